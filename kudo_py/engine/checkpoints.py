"""What an Instance or a PlanRun must still know after a backup tool has dropped its status.

Each carries it as JSON in an annotation, which is restored together with the spec. So whatever
order a restore takes, the object itself says what has run and what it must wait for. Claims carry
the requests too, for a later Instance that picks up their data.
"""

from collections.abc import Iterable
from contextlib import suppress
from typing import Self

from pydantic import ValidationError

from kudo_py.api import marks
from kudo_py.api.base import Json, Metadata, Model
from kudo_py.api.instance import Instance
from kudo_py.api.names import OBJECT_NAME
from kudo_py.api.plan_run import PlanRun
from kudo_py.api.progress import State
from kudo_py.api.status import Cause, FixedValue, InstanceStatus, Request
from kudo_py.engine import plan_execution, supply, volumes
from kudo_py.engine.artifacts import artifacts
from kudo_py.engine.blueprint import UPGRADE, Blueprint
from kudo_py.engine.canonical import canonical, digest_of, same
from kudo_py.engine.limits import REMEMBERED_REQUESTS
from kudo_py.engine.ownership import AWAITING_RESTORE
from kudo_py.engine.succession import is_inherited
from kudo_py.engine.target import Obstacle
from kudo_py.engine.values import shown

# An object's annotations hold 256 KiB in all.
_MAX_NAMES = 500
_MAX_VALUE_BYTES = 1024


class _Annotation(Model):
    name: str = ""
    """Of the object. A copy under another name is a new object."""

    @classmethod
    def read(cls, text: str) -> Self | None:
        with suppress(ValidationError):  # An annotation can hold anything.
            return cls.model_validate_json(text) if text else None
        return None

    @classmethod
    def on(cls, metadata: Metadata) -> Self | None:
        return cls.read(metadata.annotations.get(marks.CHECKPOINT, ""))

    def __str__(self) -> str:
        return canonical(self.to_json())


class InstanceCheckpoint(_Annotation):
    namespace: str = ""
    claims: tuple[str, ...] = ()
    """The bound claims of the Instance and of its children."""
    operator_version: str = ""
    """The version that last completed on those claims."""
    secrets: tuple[str, ...] = ()
    """Their Secrets of retained values, and those that hold artifacts."""
    config_maps: tuple[str, ...] = ()
    """Their ConfigMaps that hold artifacts."""
    requests: tuple[str, ...] = ()
    """Digests of the requests that run only once, and that Git may hold."""
    plan_execution: str = ""
    """A digest of the request that is in the spec."""
    immutable: Json = {}
    """The immutable values that came from a default which has since changed."""


class PlanRunCheckpoint(_Annotation):
    uid: str = ""
    status: State | None = None
    reason: str = ""
    message: str = ""
    started_at: str = ""
    finished_at: str = ""


def has_run(status: InstanceStatus) -> bool:
    """Return whether a plan has started for this very object, under us or under KUDO."""
    return status.run is not None or is_inherited(status)


def of_instance(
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
    claims = {each.name for each in volumes.guarded(status)}
    secrets = {supply.kept_secret(metadata.name)} if status.retained else set()
    secrets |= {each.name for each in artifacts(status) if each.kind == "Secret"}
    config_maps = {each.name for each in artifacts(status) if each.kind == "ConfigMap"}
    for child in filter(None, map(InstanceCheckpoint.read, children)):
        config_maps.update(child.config_maps)
        claims.update(child.claims)
        secrets.update(child.secrets)
    checkpoint = InstanceCheckpoint(
        claims=tuple(sorted(claims)[:_MAX_NAMES]),
        operator_version=status.completed.operator_version if claims and status.completed else "",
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
    return str(checkpoint.but(name=metadata.name, namespace=metadata.namespace))


def requests_of(status: InstanceStatus, plan_runs: Iterable[PlanRun]) -> tuple[str, ...]:
    return _latest(*sorted(map(_digest, plan_runs)), *status.spent_requests)


def of_claim(present: str, requests: tuple[str, ...]) -> str:
    """Return a claim's annotation, with these requests added to those that it has."""
    known = _requests_in(present) if requests else ()
    if set(requests) <= set(known):
        return present
    return str(InstanceCheckpoint(requests=_latest(*requests, *known)))


def with_requests_of_claim(status: InstanceStatus, checkpoint: str) -> InstanceStatus:
    """Have an install remember what ran on a claim's data under an earlier Instance."""
    if not (checkpoint and status.run and status.run.cause is Cause.INSTALL):
        return status
    return status.but(spent_requests=_latest(*status.spent_requests, *_requests_in(checkpoint)))


def awaited(instance: Metadata) -> tuple[list[str], list[str], list[str]]:
    """Return the claims, Secrets and ConfigMaps that a restored Instance must wait for."""
    checkpoint, accepted = InstanceCheckpoint.on(instance), volumes.accepted_losses(instance)
    if checkpoint is None or checkpoint.name != instance.name:
        return [], [], []

    def wanted(names: tuple[str, ...]) -> list[str]:
        return [each for each in names[:_MAX_NAMES] if OBJECT_NAME.fullmatch(each)]

    claims, secrets, config_maps = (
        [name for name in wanted(names) if name not in accepted]
        for names in (checkpoint.claims, checkpoint.secrets, checkpoint.config_maps)
    )
    return claims, secrets, config_maps


def skipped_upgrade(instance: Instance, blueprint: Blueprint | None) -> Obstacle | None:
    """Say that `deploy` would put a new version on restored data, without its `upgrade` plan."""
    metadata, wanted = instance.metadata, instance.operator_version_key[1]
    checkpoint = InstanceCheckpoint.on(metadata)
    if checkpoint is None or checkpoint.name != metadata.name:
        return None
    has_plan = blueprint is not None and UPGRADE in blueprint.plans
    if checkpoint.operator_version in ("", wanted) or not has_plan:
        return None
    return Obstacle(
        AWAITING_RESTORE,
        f"Its data was backed up at OperatorVersion {shown(checkpoint.operator_version)}, and the "
        f'upgrade to "{wanted}" had not completed. Set that version in the spec, and upgrade once '
        f'it is ready. To install "{wanted}" with no upgrade plan, remove the annotation '
        f"{marks.CHECKPOINT}.",
    )


def first_status(instance: Instance) -> InstanceStatus:
    """Return the status with which a new Instance begins: if it is restored, what it knew."""
    metadata, status, asked = instance.metadata, instance.status, instance.spec.plan_execution
    checkpoint = InstanceCheckpoint.on(metadata)
    if checkpoint is None and marks.VELERO_RESTORE in metadata.labels:
        checkpoint = InstanceCheckpoint(plan_execution=plan_execution.digest(asked))
    if checkpoint is None:
        return status
    spent = checkpoint.requests
    if asked.plan_name and plan_execution.digest(asked) == checkpoint.plan_execution:
        status = status.but(last_request=Request(plan_name=asked.plan_name, uid=asked.uid, run=0))
        spent = (checkpoint.plan_execution, *spent) if asked.uid else spent
    status = status.but(spent_requests=_latest(*spent))
    if checkpoint.name != metadata.name:
        return status
    fixed = {name: FixedValue(value=value) for name, value in checkpoint.immutable.items()}
    return status.but(restored_from=checkpoint.namespace, immutable_parameters=fixed)


def of_plan_run(plan_run: PlanRun) -> str:
    metadata, status = plan_run.metadata, plan_run.status
    checkpoint = PlanRunCheckpoint(name=metadata.name, uid=metadata.uid)
    if plan_run.has_ended:
        fields = ("status", "reason", "message", "started_at", "finished_at")
        checkpoint = checkpoint.but(**{name: getattr(status, name) for name in fields})
    return str(checkpoint)


def original_of(plan_run: PlanRun, status: InstanceStatus) -> PlanRunCheckpoint | None:
    """Return what is known of the PlanRun that this is a restored copy of, or None if it is new."""
    metadata = plan_run.metadata
    checkpoint = PlanRunCheckpoint.on(metadata)
    if checkpoint and checkpoint.name == metadata.name and checkpoint.uid != metadata.uid:
        return checkpoint
    is_known = bool(status.spent_requests) and _digest(plan_run) in status.spent_requests
    is_labelled = checkpoint is None and marks.VELERO_RESTORE in metadata.labels
    return PlanRunCheckpoint() if is_known or is_labelled else None


def _digest(plan_run: PlanRun) -> str:
    return digest_of([plan_run.KIND, plan_run.metadata.name, plan_run.spec.plan])


def _requests_in(text: str) -> tuple[str, ...]:
    checkpoint = InstanceCheckpoint.read(text)
    return checkpoint.requests if checkpoint else ()


def _latest(*digests: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(digests))[:REMEMBERED_REQUESTS]
