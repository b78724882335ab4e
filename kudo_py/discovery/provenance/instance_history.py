"""Builds the history of an Instance or a typed object from its own status."""

from collections.abc import Iterator
from typing import NamedTuple

from kudo_py.api.base import Json
from kudo_py.api.instance import Instance
from kudo_py.api.revisions import Revision, RevisionHistoryEntry
from kudo_py.api.status import READY, InstanceStatus
from kudo_py.discovery.provenance.history import HiddenSecret, SpecHistory, SpecRevision
from kudo_py.engine.base.abridging import restored
from kudo_py.engine.base.canonical import canonical
from kudo_py.engine.runs import revision_history
from kudo_py.engine.spec.declarations.custom_resource import OWN_FIELD
from kudo_py.engine.status.automation_conditions import EXHAUSTED_REASONS
from kudo_py.engine.status.conditions import (
    DELETING,
    PLAN_FAILED,
    PLAN_IN_PROGRESS,
    ROLLED_BACK,
    UNHEALTHY_REASONS,
)
from kudo_py.engine.typed.mapping import TypedObject

COMPLETED = "Completed"
_IN_PROGRESS = "InProgress"
_NO_BLOCKER = (
    DELETING,
    PLAN_FAILED,
    PLAN_IN_PROGRESS,
    ROLLED_BACK,
    *UNHEALTHY_REASONS,
    *EXHAUSTED_REASONS,
)


class _Spec(NamedTuple):
    after: int
    """The revision that had completed last."""
    number: int
    """The position among the specs that were attempted after that revision."""
    revision: Revision
    attempt: RevisionHistoryEntry | None = None


def history_of(body: Json, *, is_typed: bool) -> SpecHistory:
    instance = _as_instance(body) if is_typed else Instance.model_validate(body)
    specs = sorted(_specs(instance.status), key=lambda each: (each.after, each.number))
    # What is secret in any revision is hidden in all, or an old value would give a clue to it.
    secret = {name for each in specs for name in each.revision.secret}
    secret |= {each.name for each in instance.spec.parameters_from if each.secret_key_ref}
    others = [each.revision.parameters for each in specs]
    entries = []
    for spec, earlier in zip(specs, (None, *specs), strict=False):
        revision, edit = spec.revision, spec.revision.edit
        values = {
            name: HiddenSecret(canonical(value)) if name in secret else value
            for name, value in restored(revision.parameters, others).items()
            if value is not None
        }
        outcome, failure = _outcome(spec.attempt, instance.status)
        entries.append(
            SpecRevision(
                label=f"{spec.after}.{spec.number}" if spec.attempt else str(revision.number),
                time=edit.time if edit else revision.completed_at,
                manager=edit.manager if edit else "",
                content=_content(instance, revision, values, is_typed=is_typed),
                after_gap=not _follows(spec, earlier),
                plans=edit.plans if edit else (),
                outcome=outcome,
                message=failure or _edit_in_place(revision, earlier),
            )
        )
    return SpecHistory(entries, list(_notes(instance)))


def _as_instance(body: Json) -> Instance:
    typed, status = TypedObject.parse(body), InstanceStatus.model_validate(body.get("status", {}))
    return Instance(metadata=typed.metadata, spec=typed.spec, status=status)


def _specs(status: InstanceStatus) -> Iterator[_Spec]:
    completed = {each.number: each for each in (status.completed, *status.revisions) if each}
    for each in completed.values():
        yield _Spec(each.number - 1, each.edit.number if each.edit else 1, each)
    for attempt in status.trials:
        if (edit := attempt.revision.edit) and (attempt.after in completed or attempt.after == 0):
            revision = revision_history.full_revision(attempt, completed.get(attempt.after))
            yield _Spec(attempt.after, edit.number, revision, attempt)


def _follows(spec: _Spec, earlier: _Spec | None) -> bool:
    if earlier is None:
        is_from_kudo = not (spec.revision.edit or spec.revision.completed_at)
        return (spec.after, spec.number) == (0, 1) and not is_from_kudo
    following = (earlier.after, earlier.number + 1) if earlier.attempt else (earlier.after + 1, 1)
    return (spec.after, spec.number) == following


def _outcome(attempt: RevisionHistoryEntry | None, status: InstanceStatus) -> tuple[str, str]:
    if attempt is None:
        return COMPLETED, ""
    if attempt.outcome is None and not (status.attempted and status.attempted.failure):
        return _IN_PROGRESS, ""
    attempt = revision_history.with_outcome(attempt, status.attempted)
    return str(attempt.outcome), attempt.message


def _content(instance: Instance, revision: Revision, values: Json, *, is_typed: bool) -> Json:
    version = {"name": revision.operator_version}
    if revision.namespace != instance.metadata.namespace:
        version["namespace"] = revision.namespace
    own = {"operatorVersion": version}
    return {"spec": values | {OWN_FIELD: own} if is_typed else own | {"parameters": values}}


def _edit_in_place(revision: Revision, earlier: _Spec | None) -> str:
    is_same = earlier and earlier.revision.operator_version_key == revision.operator_version_key
    if earlier and is_same and earlier.revision.content != revision.content:
        return f'OperatorVersion "{revision.operator_version}" was edited in place.'
    return ""


def _notes(instance: Instance) -> Iterator[str]:
    ready = instance.status.condition(READY)
    if instance.status.observed_generation != instance.metadata.generation:
        yield "The controller has yet to see the present spec."
    elif ready and ready.status == "False" and ready.reason not in _NO_BLOCKER:
        yield f"The present spec may be missing, since it is held up: {ready.message}"
