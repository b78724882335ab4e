"""Reading the status that KUDO left as if we had written it, so that nothing runs twice."""

from datetime import datetime

from kudo_py.api import well_known
from kudo_py.api.base import Json
from kudo_py.api.instance import Instance
from kudo_py.api.inventory import InventoryEntry, Origin
from kudo_py.api.progress import PlanStatus, State
from kudo_py.api.runs import Attempt, Cause, Request, Run
from kudo_py.api.status import InstanceStatus
from kudo_py.engine.base import times
from kudo_py.engine.base.limits import MAX_HISTORY, clipped
from kudo_py.engine.base.outcome import Done
from kudo_py.engine.base.plan_steps import steps_of
from kudo_py.engine.kudo_compat.dependencies_hash import (
    is_hashed,
    live_content_hash,
    mounts_hash_of,
)
from kudo_py.engine.objects.health import runs_once
from kudo_py.engine.objects.metadata import KEPT_KINDS
from kudo_py.engine.objects.ownership import ownership_of
from kudo_py.engine.runs import origins, plan_execution, progress, transitions
from kudo_py.engine.spec.desired_state import DesiredState, resolve
from kudo_py.engine.spec.parsed_version import CLEANUP, DEPLOY, UPGRADE, ParsedVersion

KUDO_WEBHOOK = "kudo-manager-instance-admission-webhook-config"
"""The last part of KUDO's installation that the migration removes."""

_FAILED = "FailedUnderKudo"
_ABANDONED = "KUDO did not finish this run, and no longer had it scheduled."


def needs_migration(status: InstanceStatus) -> bool:
    """Return whether KUDO ran its plans, and we have not taken over yet."""
    return status.run is None and any(plan.uid for plan in status.plan_status.values())


def stored_status_needs_migration(status: Json) -> bool:
    """Return the same for a status as it is stored, which may not parse."""
    plans = status.get("planStatus", {}) if "run" not in status else {}
    return any(plan.get("uid") for plan in plans.values())


def baseline_status(instance: Instance, parsed_version: ParsedVersion | None) -> Json:
    """Return the status fields that record the spec which KUDO saw last."""
    fields: Json = {"observedGeneration": instance.metadata.generation}
    desired = resolve(instance, parsed_version)
    if (
        isinstance(desired, DesiredState)
        and _is_installed(instance.status)
        and not desired.revision.secret
    ):
        fields["completed"] = desired.revision.replace(number=1).to_json()
    return fields


def is_edited(instance: Instance) -> bool:
    """Return whether the spec has changed since KUDO saw it."""
    return instance.status.observed_generation not in (-1, instance.metadata.generation)


def _is_installed(status: InstanceStatus) -> bool:
    return any(plan.status is State.COMPLETE for plan in status.plan_status.values())


def migrated_status(instance: Instance, desired: DesiredState, now: datetime) -> InstanceStatus:
    """Return the status as if we had run KUDO's plans.

    KUDO's webhook scheduled a plan for every edit, so the spec is what its last plan was for.
    """
    status, asked = instance.status, instance.spec.plan_execution
    plans = _in_order(instance, desired.parsed_version)
    installed = _is_installed(status)
    made = [
        _run(instance, desired, plan, number, installed=installed, now=times.format_time(now))
        for number, plan in enumerate(plans, start=1)
    ]
    request = next(
        (run for run in made if (run.plan, run.uid) == (asked.plan_name, asked.uid)), None
    )
    return status.replace(
        plan_status=status.plan_status | {plan.name: plan for plan in plans},
        run=made[-1],
        history=tuple(reversed(made[:-1]))[:MAX_HISTORY],
        completed=desired.revision.replace(number=1) if installed else None,
        attempted=_attempt(instance, desired, made),
        immutable_parameters=desired.immutable_parameters,
        last_request=request and _request(instance, request),
    )


def _request(instance: Instance, run: Run) -> Request:
    """Return the record of the request in the spec.

    Only a run that KUDO had begun can have been abandoned.
    """
    said, begun = instance.spec.plan_execution.status, instance.status.plan_status.get(run.plan)
    is_abandoned = said == State.FATAL_ERROR and begun is not None and begun.uid == run.uid
    stale = "" if is_abandoned else plan_execution.terminal_status(instance.spec.plan_execution)
    return Request(plan_name=run.plan, uid=run.uid, run=run.number, stale_status=stale)


def entry_for(body: Json, instance: Instance) -> InventoryEntry | None:
    """Return the inventory entry of an object, if KUDO made it for this Instance.

    The Instance's status must have been migrated already.
    """
    claim, metadata = ownership_of(body), body["metadata"]
    uid = metadata.get("annotations", {}).get(well_known.RUN)
    run = next((run.number for run in instance.status.runs if run.uid == uid), 0)
    cluster_scoped = "namespace" not in metadata
    # A cluster-scoped object has no owner, and its labels fit any Instance of that name.
    if not (run if cluster_scoped else claim.owner_uid == instance.metadata.uid):
        return None
    return InventoryEntry(
        api_version=body["apiVersion"],
        kind=body["kind"],
        name=metadata["name"],
        uid=metadata["uid"],
        run=run,
        cluster_scoped=cluster_scoped,
        # KUDO never deleted a cluster-scoped object, and other Instances may rely on it.
        keep=cluster_scoped or claim.keep or body["kind"] in KEPT_KINDS,
        one_off=runs_once(body),
        optional=runs_once(body),
        hash=live_content_hash(body) if is_hashed(body) else "",
    )


def with_origin(
    entry: InventoryEntry, body: Json, status: InstanceStatus, places: dict[str, Origin]
) -> InventoryEntry:
    """Add the entry's origin, so that a rollback or a repair can render it.

    `places` are by plan.
    """
    run = origins.run_numbered(status, entry.run)
    if run is None or run.plan not in places or entry.one_off:
        return entry
    return entry.replace(
        origin=places[run.plan].replace(run=run.number, mounts=mounts_hash_of(body))
    )


def _in_order(instance: Instance, parsed_version: ParsedVersion) -> list[PlanStatus]:
    """Return the latest run of each plan, oldest first. Only the last can be unfinished."""
    asked, recorded = instance.spec.plan_execution, instance.status.plan_status
    ran = [plan.replace(name=name) for name, plan in recorded.items() if plan.uid]
    # Times are in whole seconds, and nothing runs before the first `deploy`.
    ran.sort(key=lambda plan: (plan.last_updated_timestamp or "", plan.name != DEPLOY))
    same = next(
        (plan for plan in ran if (plan.name, plan.uid) == (asked.plan_name, asked.uid)), None
    )
    if not asked.uid or asked.plan_name not in parsed_version.plans or (same and _has_ended(same)):
        return [_ended(plan) for plan in ran]
    resumed = progress.initial_status(
        asked.plan_name, parsed_version.plans[asked.plan_name], asked.uid
    )
    if same and _shape(same) == _shape(resumed):
        for position, _, _ in steps_of(parsed_version.plans[same.name]):
            if progress.step_at(same, position).status is State.COMPLETE:
                resumed = progress.with_outcome(resumed, position, Done())
    return [*(_ended(plan) for plan in ran if plan.name != resumed.name), resumed]


def _has_ended(plan: PlanStatus) -> bool:
    return plan.status is not None and plan.status.terminal


def _ended(plan: PlanStatus) -> PlanStatus:
    return plan if _has_ended(plan) else progress.stopped(plan, _ABANDONED)


def _shape(plan: PlanStatus) -> list[list[str]]:
    return [[step.name for step in phase.steps] for phase in plan.phases]


def _run(
    instance: Instance,
    desired: DesiredState,
    plan: PlanStatus,
    number: int,
    *,
    installed: bool,
    now: str,
) -> Run:
    cause = _cause(desired.parsed_version, plan.name, installed=installed)
    time = plan.last_updated_timestamp or now
    run = Run(
        number=number,
        uid=plan.uid,
        plan=plan.name,
        cause=cause,
        status=plan.status or State.IN_PROGRESS,
        generation=instance.metadata.generation,
        operator_version=desired.parsed_version.name,
        digest=desired.revision.digest,
        started_at=time,
        finished_at=time if _has_ended(plan) else "",
        revision=desired.revision if cause is Cause.REQUEST and not _has_ended(plan) else None,
    )
    if plan.status is not State.FATAL_ERROR:
        return run
    steps = (step for _, _, step in steps_of(plan))
    messages = (step.message for step in steps if step.status is State.FATAL_ERROR)
    message = plan.message or next(filter(None, messages), "KUDO recorded no cause.")
    reason = transitions.CANCELLED if message == _ABANDONED else _FAILED
    return run.replace(reason=reason, message=clipped(message))


def _cause(parsed_version: ParsedVersion, plan: str, *, installed: bool) -> Cause:
    """Infer a run's cause from what its plan is for, since KUDO did not record one."""
    if plan == CLEANUP:
        return Cause.DELETION
    if plan not in parsed_version.lifecycle_plans:
        return Cause.REQUEST
    if plan == DEPLOY or not installed:
        return Cause.INSTALL
    return Cause.UPGRADE if plan == UPGRADE else Cause.UPDATE


def _attempt(instance: Instance, desired: DesiredState, made: list[Run]) -> Attempt | None:
    digest = desired.revision.digest
    last = next((run for run in reversed(made) if run.cause.lifecycle), None)
    # The spec that KUDO saw is not known, so neither is what has changed.
    recorded = instance.status.completed
    edited = is_edited(instance) and not (recorded and recorded.digest == digest)
    if last is None or last.status is State.COMPLETE:
        plans = (desired.parsed_version.update_plan,)
        return Attempt(digest=digest, cause=Cause.UPDATE, remaining=plans) if edited else None
    return Attempt(
        digest=digest,
        cause=last.cause,
        remaining=(last.plan,),
        failure="" if edited else last.message,
        unsettled=(last.plan,) if last.message else (),
        upgrading=last.cause is Cause.UPGRADE,
    )
