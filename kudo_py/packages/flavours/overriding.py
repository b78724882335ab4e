"""Overrides a base's operator.yaml and params.yaml with those of a flavour."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from operator import attrgetter
from typing import Any

from kudo_py.engine.spec.declarations import health_rules
from kudo_py.errors import suggest
from kudo_py.kyaml.layering import overlaid, patched
from kudo_py.packages.files.document import M, ParsedFile
from kudo_py.packages.files.findings import Finding
from kudo_py.packages.flavours.source_map import FieldPath, SourceLocation, SourceMap
from kudo_py.packages.loading.schema import OperatorFile, ParameterEntry, ParamsFile, PlanEntry

_by_name = attrgetter("name")
_IDENTITY_IN: dict[str, Callable[[Any], Hashable]] = {
    "tasks": _by_name,
    "outputs": _by_name,
    "probes": _by_name,
    "checks": _by_name,
    "triggers": _by_name,
    "schedules": _by_name,
    "validations": attrgetter("message"),
    "health": health_rules.subject_of,
    "patches": attrgetter("template", "target"),
}
_NEEDED_IN = {
    "probes": ("command",),
    "checks": ("ok",),
    "triggers": ("when", "plan"),
    "schedules": ("plan",),
    "validations": ("ok",),
}
_NOT_INHERITED = ("extends", "insert", "custom_resource")  # Two operators cannot share a kind.


def override_operator(
    base: OperatorFile, own: ParsedFile[OperatorFile], source_map: SourceMap
) -> OperatorFile:
    file, location = own.content, SourceLocation(own.source, ())
    changes: dict[str, Any] = {}
    for name in {*file.model_fields_set, *_NOT_INHERITED} & OperatorFile.model_fields.keys():
        old, new, key = getattr(base, name), getattr(file, name), _key_of(file, name)
        if name in _IDENTITY_IN:
            changes[name] = _override_list(
                old, new, _IDENTITY_IN[name], location.inside(key), source_map
            )
        elif name == "imports":
            changes[name] = old | new
            for each in new:
                source_map.record((key, each), location.inside(key, each))
        elif name == "plans":
            changes[name] = old | {
                plan: _override_plan(old.get(plan), entry, location.inside(key, plan), source_map)
                for plan, entry in new.items()
            }
        else:
            changes[name] = new
            source_map.record((key,), location.inside(key))
    return base.replace(**changes)


def override_params(
    base: ParamsFile, own: ParsedFile[ParamsFile], source_map: SourceMap
) -> ParamsFile:
    def merged(key: str) -> tuple[Any, ...]:
        old, new, location = (
            getattr(base, key),
            getattr(own.content, key),
            SourceLocation(own.source, (key,)),
        )
        return _override_list(old, new, _by_name, location, source_map, by_field=True)

    return base.replace(parameters=merged("parameters"), groups=merged("groups"))


def missing_plan_errors(
    base: OperatorFile, own: ParsedFile[OperatorFile], name: str
) -> Iterator[Finding]:
    """Report each plan with no phases that the base `name` lacks: it can only amend one."""
    for plan, entry in own.content.plans.items():
        if entry.phases is None and plan not in base.plans:
            message = f'{name} has no plan "{plan}" to change. {suggest(plan, base.plans)}'
            yield own.source.finding(("plans", plan), f"{message} To add one, give its `phases`.")


def partial_entry_errors(base: OperatorFile, own: ParsedFile[OperatorFile]) -> Iterator[Finding]:
    """Report each entry that gives only some fields, as though it amended the base's."""
    for key in _NEEDED_IN:
        inherited = set(map(_IDENTITY_IN[key], getattr(base, key)))
        for index, entry in enumerate(getattr(own.content, key)):
            if _IDENTITY_IN[key](entry) in inherited and (lacking := _lacking(key, entry)):
                problem = f"This entry replaces the base's whole, and has no `{lacking}`."
                advice = "Repeat every field that it should keep."
                yield own.source.finding((key, index), f"{problem} {advice}")


def _lacking(key: str | int, entry: M) -> str:
    """Return the first field that an entry of this list cannot do without, and lacks."""
    needed = _NEEDED_IN.get(str(key), ())
    return next((name for name in needed if name not in entry.model_fields_set), "")


def _override_list(
    old: Sequence[M],
    new: Sequence[M],
    identity: Callable[[M], Hashable],
    location: SourceLocation,
    source_map: SourceMap,
    by_field: bool = False,
) -> tuple[M, ...]:
    """Replace entries by identity, and append the rest. A duplicate is appended for the checks."""
    result, places = list(old), {identity(each): index for index, each in enumerate(old)}
    for written_at, entry in enumerate(new):
        index = places.pop(identity(entry), len(result))
        at, source = (*location.at, index), location.inside(written_at)
        if index < len(result) and _lacking(location.at[-1], entry):
            continue  # `partial_entry_errors` says why, in better words than the later checks.
        if by_field and index < len(result):
            result[index] = _override_fields(result[index], entry, at, source, source_map)
        else:
            result[index : index + 1] = [entry]
            source_map.record(at, source)
    return tuple(result)


def _override_plan(
    old: PlanEntry | None, new: PlanEntry, location: SourceLocation, source_map: SourceMap
) -> PlanEntry:
    if old is None or new.phases is not None:
        source_map.record(location.at, location)
        return new
    for name in new.model_fields_set:
        source_map.record((*location.at, _key_of(new, name)), location.inside(_key_of(new, name)))
    return old.replace(**_set_fields(new))


def _override_fields(
    old: M, new: M, at: FieldPath, location: SourceLocation, source_map: SourceMap
) -> M:
    """Override an entry field by field. A problem with the whole is reported in the last layer."""
    kept = [(*at, _key_of(old, name)) for name in old.model_fields_set - new.model_fields_set]
    locations = list(map(source_map.location_of, kept))
    source_map.record(at, location)
    for place, earlier in zip(kept, locations, strict=True):
        source_map.record(place, earlier)
    changes = _set_fields(new)
    if isinstance(old, ParameterEntry) and old.chart_value and "default" in changes:
        changes["default"] = overlaid(old.default, changes["default"])  # As values files merge.
    elif (
        isinstance(old, ParameterEntry) and changes.get("merge", old.merge) and "default" in changes
    ):
        changes["default"] = patched(old.default, changes["default"])
    return old.replace(**changes)


def _set_fields(entry: M) -> dict[str, Any]:
    return {name: getattr(entry, name) for name in entry.model_fields_set}


def _key_of(entry: M, name: str) -> str:
    return type(entry).model_fields[name].alias or name
