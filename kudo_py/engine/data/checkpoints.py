"""What an Instance or a PlanRun must still know after a backup tool has dropped its status.

Each carries it as JSON in an annotation, which is restored together with the spec. So whatever
order a restore takes, the object itself says what has run and what it must wait for. Claims carry
the requests too, for a later Instance that picks up their data.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, Self

from pydantic import ValidationError

from kudo_py.api import well_known
from kudo_py.api.base import Json, Metadata, Model
from kudo_py.api.instance import Instance
from kudo_py.api.names import OBJECT_NAME
from kudo_py.api.plan_run import PlanRun
from kudo_py.api.progress import State
from kudo_py.api.revisions import Revision
from kudo_py.api.runs import Cause, Request
from kudo_py.api.status import FixedValue, InstanceStatus
from kudo_py.engine.base.canonical import canonical, digest_of, same
from kudo_py.engine.base.limits import MAX_SPENT_REQUESTS
from kudo_py.engine.data import volumes
from kudo_py.engine.kudo_compat.migration import needs_migration
from kudo_py.engine.objects.artifacts import artifacts
from kudo_py.engine.objects.ownership import AWAITING_RESTORE
from kudo_py.engine.parameters.values import shown
from kudo_py.engine.runs import plan_execution
from kudo_py.engine.spec import external_values
from kudo_py.engine.spec.desired_state import Blocker, DesiredState, resolve
from kudo_py.engine.spec.parsed_version import UPGRADE, ParsedVersion
from kudo_py.errors import listing

# An object's annotations hold 256 KiB in all.
_MAX_NAMES = 500
_MAX_VALUE_BYTES = 1024
_MAX_SHOWN_BYTES = 64


class _Annotation(Model):
    name: str = ""
    """The object's name. A copy under another name is a new object."""

    @classmethod
    def read(cls, text: str) -> Self | None:
        with suppress(ValidationError):  # An annotation can hold anything.
            return cls.model_validate_json(text) if text else None
        return None

    @classmethod
    def on(cls, metadata: Metadata) -> Self | None:
        return cls.read(metadata.annotations.get(well_known.CHECKPOINT, ""))

    @classmethod
    def own(cls, metadata: Metadata) -> Self | None:
        """Return the object's checkpoint, unless it was copied from one of another name."""
        checkpoint = cls.on(metadata)
        return checkpoint if checkpoint and checkpoint.name == metadata.name else None

    def __str__(self) -> str:
        return canonical(self.to_json())


class InstanceCheckpoint(_Annotation):
    """The checkpoint of an Instance, or of one of its claims."""

    namespace: str = ""
    claims: tuple[str, ...] = ()
    """The bound claims of the Instance and of its children."""
    operator_version: str = ""
    """The version that last completed on those claims."""
    parameters: Json = {}
    """The values that were set then, but for secret ones. A long one is given by its digest."""
    secrets: tuple[str, ...] = ()
    """The Secrets of retained values and of artifacts, its children's included."""
    config_maps: tuple[str, ...] = ()
    """The ConfigMaps of artifacts, likewise."""
    requests: tuple[str, ...] = ()
    """Digests of the requests that run only once, and that Git may hold."""
    plan_execution: str = ""
    """A digest of the request that is in the spec."""
    immutable: Json = {}
    """The immutable values that came from a default which has since changed."""


class PlanRunCheckpoint(_Annotation):
    """The checkpoint of a PlanRun."""

    uid: str = ""
    instance_uid: str = ""
    """The Instance with which it is deleted, if no owner reference names that."""
    status: State | None = None
    reason: str = ""
    message: str = ""
    started_at: str = ""
    finished_at: str = ""


def has_run(status: InstanceStatus) -> bool:
    """Return whether a plan has started for this very object, under us or under KUDO."""
    return status.run is not None or needs_migration(status)


def instance_annotation(
    instance: Instance,
    defaults: Json,
    applied: Iterable[PlanRun],
    children: Iterable[str],
) -> str:
    """Return the annotation, or nothing if there is nothing to know.

    `applied` are the PlanRuns that a tool may create again, and `children` the checkpoints of its
    child Instances.
    """
    metadata, status, asked = instance.metadata, instance.status, instance.spec.plan_execution
    claims = {each.name for each in status.claims if each.is_wanted and not each.ref.namespace}
    secrets = {external_values.retained_secret_name(metadata.name)} if status.retained else set()
    files = artifacts(status)
    secrets |= {each.name for each in files if each.kind == "Secret"}
    config_maps = {each.name for each in files if each.kind == "ConfigMap"}
    for child in filter(None, map(InstanceCheckpoint.read, children)):
        config_maps.update(child.config_maps)
        claims.update(child.claims)
        secrets.update(child.secrets)
    completed = status.completed if claims else None
    checkpoint = InstanceCheckpoint(
        claims=tuple(sorted(claims)[:_MAX_NAMES]),
        operator_version=completed.operator_version if completed else "",
        parameters=_public_values(completed) if completed else {},
        secrets=tuple(sorted(secrets)[:_MAX_NAMES]),
        config_maps=tuple(sorted(config_maps)[:_MAX_NAMES]),
        requests=requests_of(status, applied),
        plan_execution=plan_execution.digest(asked) if asked.plan_name else "",
        immutable={
            name: each.value
            for name, each in status.immutable_parameters.items()
            if not (each.explicit or each.secret or same(each.value, defaults.get(name)))
            and len(canonical(each.value)) <= _MAX_VALUE_BYTES
        },
    )
    if checkpoint == InstanceCheckpoint():
        return ""
    return str(checkpoint.replace(name=metadata.name, namespace=metadata.namespace))


def requests_of(status: InstanceStatus, plan_runs: Iterable[PlanRun]) -> tuple[str, ...]:
    """Return the digests of the requests that must not run again."""
    return _latest(*sorted(map(_digest, plan_runs)), *status.spent_requests)


def claim_annotation(present: str, requests: tuple[str, ...]) -> str:
    """Return a claim's annotation, with these requests added to those that it has."""
    known = _requests_in(present) if requests else ()
    if set(requests) <= set(known):
        return present
    return str(InstanceCheckpoint(requests=_latest(*requests, *known)))


def with_requests_of_claim(status: InstanceStatus, checkpoint: str) -> InstanceStatus:
    """Have an install remember what ran on a claim's data under an earlier Instance."""
    if not (checkpoint and status.run and status.run.cause is Cause.INSTALL):
        return status
    return status.replace(spent_requests=_latest(*status.spent_requests, *_requests_in(checkpoint)))


def awaited_objects(instance: Metadata) -> tuple[list[str], list[str], list[str]]:
    """Return the claims, Secrets and ConfigMaps that a restored Instance must wait for."""
    checkpoint, accepted = InstanceCheckpoint.own(instance), volumes.accepted_losses(instance)
    if checkpoint is None:
        return [], [], []

    def wanted(names: tuple[str, ...]) -> list[str]:
        return [each for each in names[:_MAX_NAMES] if OBJECT_NAME.fullmatch(each)]

    claims, secrets, config_maps = (
        [name for name in wanted(names) if name not in accepted]
        for names in (checkpoint.claims, checkpoint.secrets, checkpoint.config_maps)
    )
    return claims, secrets, config_maps


def skipped_change(instance: Instance, parsed_version: ParsedVersion | None) -> Blocker | None:
    """Return a blocker if `deploy` would bring restored data to a new spec with no update plan."""
    checkpoint = InstanceCheckpoint.own(instance.metadata)
    if not (checkpoint and checkpoint.operator_version):
        return None
    if not isinstance(desired := resolve(instance, parsed_version), DesiredState):
        return None
    earlier = [
        f"{name}={shown(value)}" for name, value in _values_to_go_back_to(checkpoint, desired)
    ]
    if (
        checkpoint.operator_version != desired.parsed_version.name
        and UPGRADE in desired.parsed_version.plans
    ):
        earlier.insert(0, f"OperatorVersion {shown(checkpoint.operator_version)}")
    if not earlier:
        return None
    return Blocker(
        AWAITING_RESTORE,
        f"Its data was backed up at {listing(earlier, 5)}, and `deploy` would skip the steps that "
        "lead from there to this spec. Set that in the spec, and make the change again once it is "
        f"ready. To go on without those steps, remove the annotation {well_known.CHECKPOINT}.",
    )


def _values_to_go_back_to(
    checkpoint: InstanceCheckpoint, desired: DesiredState
) -> Iterator[tuple[str, Any]]:
    """Yield the earlier value of each changed parameter, if a plan does more for such a change."""
    parsed_version, revision = desired.parsed_version, desired.revision
    changeable = revision.parameters.keys() - {*revision.secret, *desired.supplied}
    for name in sorted(changeable & {*checkpoint.parameters, *revision.explicit}):
        was = checkpoint.parameters.get(name, _short(parsed_version.defaults.get(name)))
        matters = parsed_version.settable[name].trigger or parsed_version.reads_previous
        if matters and not same(was, _short(revision.parameters[name])):
            yield name, was


def first_status(instance: Instance) -> InstanceStatus:
    """Return the status with which a new Instance begins: if it is restored, what it knew."""
    metadata, status, asked = instance.metadata, instance.status, instance.spec.plan_execution
    checkpoint = InstanceCheckpoint.on(metadata)
    if checkpoint is None and well_known.VELERO_RESTORE in metadata.labels:
        checkpoint = InstanceCheckpoint(plan_execution=plan_execution.digest(asked))
    if checkpoint is None:
        return status
    spent = checkpoint.requests
    if asked.plan_name and plan_execution.digest(asked) == checkpoint.plan_execution:
        status = status.replace(
            last_request=Request(plan_name=asked.plan_name, uid=asked.uid, run=0)
        )
        spent = (checkpoint.plan_execution, *spent) if asked.uid else spent
    status = status.replace(spent_requests=_latest(*spent))
    if checkpoint.name != metadata.name:
        return status
    fixed = {name: FixedValue(value=value) for name, value in checkpoint.immutable.items()}
    return status.replace(restored_from=checkpoint.namespace, immutable_parameters=fixed)


def plan_run_annotation(plan_run: PlanRun, instance_uid: str = "") -> str | None:
    """Return the annotation. A restored copy keeps what it came with until it has ended."""
    metadata, status = plan_run.metadata, plan_run.status
    if is_unended_copy(plan_run):
        return metadata.annotations.get(well_known.CHECKPOINT)
    checkpoint = PlanRunCheckpoint(name=metadata.name, uid=metadata.uid, instance_uid=instance_uid)
    if plan_run.has_ended:
        fields = ("status", "reason", "message", "started_at", "finished_at")
        checkpoint = checkpoint.replace(**{name: getattr(status, name) for name in fields})
    return str(checkpoint)


def is_unended_copy(plan_run: PlanRun) -> bool:
    """Return whether it was restored, and has yet to get its result."""
    return not plan_run.has_ended and original_of(plan_run, InstanceStatus()) is not None


def instance_uid_of(plan_run: Metadata) -> str:
    """Return the Instance that its checkpoint names. That of a restored copy does not count."""
    checkpoint = PlanRunCheckpoint.on(plan_run)
    return checkpoint.instance_uid if checkpoint and checkpoint.uid == plan_run.uid else ""


def original_of(plan_run: PlanRun, status: InstanceStatus) -> PlanRunCheckpoint | None:
    """Return what is known of the PlanRun that this is a restored copy of, or None if it is new."""
    metadata = plan_run.metadata
    checkpoint = PlanRunCheckpoint.on(metadata)
    if checkpoint and checkpoint.name == metadata.name and checkpoint.uid != metadata.uid:
        return checkpoint
    is_known = bool(status.spent_requests) and _digest(plan_run) in status.spent_requests
    is_labelled = checkpoint is None and well_known.VELERO_RESTORE in metadata.labels
    return PlanRunCheckpoint() if is_known or is_labelled else None


def _digest(plan_run: PlanRun) -> str:
    return digest_of([plan_run.KIND, plan_run.metadata.name, plan_run.spec.plan])


def _requests_in(text: str) -> tuple[str, ...]:
    checkpoint = InstanceCheckpoint.read(text)
    return checkpoint.requests if checkpoint else ()


def _latest(*digests: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(digests))[:MAX_SPENT_REQUESTS]


def _public_values(revision: Revision) -> Json:
    names = sorted((revision.parameters.keys() & set(revision.explicit)) - set(revision.secret))
    return {name: _short(revision.parameters[name]) for name in names[:_MAX_NAMES]}


def _short(value: Any) -> Any:
    is_short = len(canonical(value)) <= _MAX_SHOWN_BYTES
    return value if is_short else f"(its earlier value, {digest_of(value)})"
