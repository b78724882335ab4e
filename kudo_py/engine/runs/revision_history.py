"""Records each spec that is attempted: who wrote it, and its outcome if it never completed.

The entries are stored in `status.trials`, newest first. One that completes leaves that list and
becomes a revision.
"""

from datetime import datetime
from itertools import takewhile

from kudo_py.api import well_known
from kudo_py.api.base import Json
from kudo_py.api.custom_resource import TYPED_API_VERSION
from kudo_py.api.instance import Instance
from kudo_py.api.revisions import Edit, Revision, RevisionHistoryEntry, RevisionOutcome
from kudo_py.api.runs import Attempt
from kudo_py.api.status import InstanceStatus
from kudo_py.engine.base import times
from kudo_py.engine.base.abridging import abridged, restored
from kudo_py.engine.base.canonical import canonical, same
from kudo_py.engine.base.limits import MAX_UNFINISHED_REVISION_BYTES, MAX_UNFINISHED_REVISIONS
from kudo_py.engine.objects.authorship import Editor, editor_of
from kudo_py.engine.spec.desired_state import DesiredState


def record_spec(
    instance: Instance, earlier: Attempt | None, target: DesiredState, now: datetime
) -> InstanceStatus:
    """Add an entry for the target, if the status now attempts it in place of `earlier`."""
    status, attempt = instance.status, instance.status.attempted
    if (earlier and earlier.digest) == (attempt and attempt.digest):
        return status
    entries, base = [with_outcome(each, earlier) for each in status.trials], status.completed
    after = base.number if base else 0
    latest = full_revision(entries[0], base) if entries and entries[0].after == after else None
    editor = _editor(instance, latest or base, target, now)
    edit = Edit(
        number=latest.edit.number + 1 if latest and latest.edit else 1,
        manager=editor.manager,
        time=editor.time,
        plans=attempt.remaining if attempt else (),
    )
    values = _differing(base, target.revision)
    values |= abridged(_public(values, target.revision), MAX_UNFINISHED_REVISION_BYTES // 2)
    entry = RevisionHistoryEntry(
        after=after,
        revision=target.revision.replace(parameters=values, edit=edit),
        outcome=None if attempt else RevisionOutcome.NO_PLAN_NEEDED,
        changed_objects=False,
    )
    return status.replace(trials=_within_limits([entry, *entries], status))


def label_of(entry: RevisionHistoryEntry) -> str:
    """Return the entry's name in the history: "3.2" is the second spec after revision 3."""
    edit = entry.revision.edit
    return f"{entry.after}.{edit.number if edit else 0}"


def with_objects_changed(status: InstanceStatus) -> InstanceStatus:
    """Record that the attempted spec changes objects. Call it before the attempt is unsettled."""
    attempt = status.attempted
    if attempt is None or not status.trials:
        return status
    latest, *older = status.trials
    if not attempt.unsettled:  # Whatever they had changed was rolled back.
        older = [
            each.replace(changed_objects=False) if each.after == latest.after else each
            for each in older
        ]
    if latest.revision.digest == attempt.digest:
        latest = latest.replace(changed_objects=True)
    return status.replace(trials=(latest, *older))


def unfinished(status: InstanceStatus) -> list[RevisionHistoryEntry]:
    """Return the specs that have changed objects since one last completed, newest first."""
    if not (status.attempted and status.attempted.unsettled):
        return []
    after = status.completed.number if status.completed else 0
    since = (each for each in status.trials if each.after == after)
    # Where it was not recorded, any spec since the last rollback may have.
    standing = takewhile(lambda each: each.outcome is not RevisionOutcome.ROLLED_BACK, since)
    return [
        each
        for each in standing
        if each.changed_objects is not False and each.outcome is not RevisionOutcome.NO_PLAN_NEEDED
    ]


def unfinished_labels(status: InstanceStatus) -> list[str]:
    return list(map(label_of, unfinished(status)))


def split_completed(
    status: InstanceStatus, revision: Revision
) -> tuple[Revision, tuple[RevisionHistoryEntry, ...]]:
    """Return the revision with the edit that it came from, and the other entries."""
    latest = status.trials[0] if status.trials else None
    if latest is None or latest.outcome or latest.revision.digest != revision.digest:
        return revision, status.trials
    return revision.replace(edit=latest.revision.edit), status.trials[1:]


def with_outcome(entry: RevisionHistoryEntry, attempt: Attempt | None) -> RevisionHistoryEntry:
    """Return the entry with the outcome that it has if it is given up now."""
    if entry.outcome:
        return entry
    if attempt is None or not attempt.failure:
        return entry.replace(outcome=RevisionOutcome.SUPERSEDED)
    outcome = RevisionOutcome.ROLLED_BACK if attempt.rolled_back else RevisionOutcome.FAILED
    return entry.replace(outcome=outcome, message=attempt.failure)


def full_revision(entry: RevisionHistoryEntry, base: Revision | None) -> Revision:
    """Return the entry's revision with all its values. `base` is the revision before it."""
    values = (base.parameters if base else {}) | entry.revision.parameters
    return entry.revision.replace(parameters=values)


def _differing(base: Revision | None, revision: Revision) -> Json:
    before, after = base.parameters if base else {}, revision.parameters
    names = (name for name in before | after if not same(before.get(name), after.get(name)))
    return {name: after.get(name) for name in names}


def _public(values: Json, revision: Revision) -> Json:
    """Return the values that are not secret. A secret is stored as a digest, whatever its size."""
    return {name: value for name, value in values.items() if name not in revision.secret}


def _size(entry: RevisionHistoryEntry) -> int:
    revision = entry.revision.replace(parameters=_public(entry.revision.parameters, entry.revision))
    return len(canonical(entry.replace(revision=revision).to_json()))


def _within_limits(
    entries: list[RevisionHistoryEntry], status: InstanceStatus
) -> tuple[RevisionHistoryEntry, ...]:
    """Drop the entries that exceed the limits, or whose base revision is gone. The first stays.

    Those that a step may need as its `previous` are limited by size alone, and go last.
    """
    numbers = {each.number for each in (status.completed, *status.revisions) if each}
    bases = numbers | {0} if not numbers or 1 in numbers else numbers
    needed = unfinished(status.replace(trials=tuple(entries)))
    origins = (each for item in status.inventory for each in (item.origin, item.pending) if each)
    labels = {*map(label_of, needed), *(each.previous for each in origins)}
    extremes = _extremes(needed)
    older = [
        each
        for age, each in enumerate(entries[1:], start=1)
        if each.after in bases and (age < MAX_UNFINISHED_REVISIONS or label_of(each) in labels)
    ]
    by_worth = sorted(
        older, key=lambda each: (label_of(each) not in extremes, label_of(each) not in labels)
    )
    while by_worth and sum(map(_size, (entries[0], *by_worth))) > MAX_UNFINISHED_REVISION_BYTES:
        by_worth.pop()
    return entries[0], *(each for each in older if each in by_worth)


def _extremes(entries: list[RevisionHistoryEntry]) -> set[str]:
    """Return the labels of the specs in which some number was at its highest or lowest."""
    numbers: dict[str, list[tuple[float, str]]] = {}
    for entry in entries:
        for name, value in entry.revision.parameters.items():
            if isinstance(value, int | float):
                numbers.setdefault(name, []).append((value, label_of(entry)))
    return {pick(each)[1] for each in numbers.values() for pick in (min, max)}


def _editor(
    instance: Instance, previous: Revision | None, target: DesiredState, now: datetime
) -> Editor:
    """Return who edited the spec: nobody, if a Secret, output or OperatorVersion changed."""
    before = _as_written(instance, previous, target) if previous else {}
    after = _as_written(instance, target.revision, target)
    if same(before, after):
        return Editor("", times.format_time(now))
    metadata, since = instance.metadata, previous.edit.time if previous and previous.edit else ""
    editor = editor_of(metadata.managed_fields, before, after, since, now)
    is_typed = any(each["apiVersion"] == TYPED_API_VERSION for each in metadata.owner_references)
    passed_on = Editor.parse(metadata.annotations.get(well_known.EDITOR, ""))
    if not (is_typed and passed_on and editor.manager in ("", well_known.FIELD_MANAGER)):
        return editor
    # An edit of the Instance itself is undone from a typed object that nobody has touched since.
    is_undoing = previous and previous.edit and previous.edit.manager and passed_on.time < since
    return editor if is_undoing else passed_on


def _as_written(instance: Instance, revision: Revision, target: DesiredState) -> Json:
    """Return the revision in the shape of the present spec, where a map may be given as text."""
    spec, values = instance.spec, restored(revision.parameters, [target.revision.parameters])
    parameters = {
        name: canonical(value) if isinstance(spec.parameters.get(name), str) else value
        for name, value in values.items()
        if name in revision.explicit and name not in target.supplied
    }
    read = [each.name for each in spec.parameters_from if each.name in revision.explicit]
    version = {"name": revision.operator_version, "namespace": revision.namespace}
    return {"spec": {"operatorVersion": version, "parameters": parameters, "parametersFrom": read}}
