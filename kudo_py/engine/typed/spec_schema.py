"""The schema of `spec` that several versions of an operator share.

The newest version that has a parameter describes it. Whatever the versions, the result never
rejects, prunes or adds to what is stored.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from kudo_py.api.base import Json
from kudo_py.api.crds import schema_of
from kudo_py.api.instance import Instance
from kudo_py.engine.base.canonical import canonical
from kudo_py.engine.base.trees import dig
from kudo_py.engine.parameters.values import shown
from kudo_py.engine.spec.declarations.custom_resource import OWN_FIELD
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.engine.typed.definition import Definition
from kudo_py.engine.typed.fields import (
    RULES,
    cel_name,
    default_of,
    field_of,
    is_required,
    needs_stored_default,
    why_unfit,
)
from kudo_py.engine.typed.structural import structural
from kudo_py.errors import listing

Specs = Mapping[str, Json]
"""The spec of each stored object, by `namespace/name`."""

_VERSION_NAME = (OWN_FIELD, "operatorVersion", "name")
_KNOWN_VERSION = "oldSelf.hasValue() || self in "
_MAX_SOURCES = 200  # CEL wants a bound on what a rule searches.


class Misfit(NamedTuple):
    """A stored object that a schema would reject, and why."""

    culprit: str
    problem: str


def misfits(
    version: ParsedVersion, present: Definition, stored: Specs, *, discreet: bool = False
) -> Iterator[Misfit]:
    """Yield each new requirement of the version that a stored object does not meet.

    `discreet` reads no text and no secret, since the answer would tell of them.
    """
    fields = present.fields
    for name, parameter in version.parameters.items():
        field = field_of(parameter)
        if field != _constraints(fields.get(name, {})):
            is_open = field.get("type") in ("integer", "number") and not parameter.is_secret
            if discreet and not is_open and "type" in field:
                field = structural({}, field["type"])
            for each in _unfit(name, field, stored):
                vague = each._replace(problem=f"spec.{name} would not fit.")
                yield vague if parameter.is_secret else each
        if is_required(parameter) and not _requires(present.spec_schema, name):
            problem = (
                f"spec.{name} is missing. Give it a default, or require it in a later version."
            )
            yield from (Misfit(key, problem) for key in stored if not _provides(stored[key], name))


def spec_schema(
    versions: Sequence[ParsedVersion], present: Definition | None, stored: Specs
) -> Json:
    """Return the schema of `spec` for all these versions. `versions` are newest first."""
    names = dict.fromkeys(name for each in versions for name in each.parameters)
    fields = {name: _field(name, versions, stored) for name in names}
    for name, earlier in present.fields.items() if present else ():
        if not any(name in spec for spec in stored.values()):
            continue
        is_kept = name in fields and _constraints(fields[name]) == _constraints(earlier)
        if not is_kept and (name not in fields or any(_unfit(name, fields[name], stored))):
            fields[name] = {key: value for key, value in earlier.items() if key != "default"}
    visible = (name for name in names if "type" in fields[name])  # to CEL
    rules = [rule for name in visible if (rule := _requirement(name, versions, stored))]
    return {
        "type": "object",
        "description": f"The parameters, and under `{OWN_FIELD}` how they are run.",
        "required": [OWN_FIELD],
        "properties": fields | {OWN_FIELD: _own_field(versions)},
    } | ({RULES: rules} if rules else {})


def version_names(present: Definition) -> set[str]:
    """Return the names of the versions that the CRD was made from."""
    path = (key for name in _VERSION_NAME for key in ("properties", name))
    for rule in dig(present.spec_schema, (*path, RULES)) or ():
        with suppress(ValueError, TypeError):  # Someone has edited it.
            return set(json.loads(rule["rule"].removeprefix(_KNOWN_VERSION)))
    return set()


def _field(name: str, versions: Sequence[ParsedVersion], stored: Specs) -> Json:
    having = [each for each in versions if name in each.parameters]
    parameter, default = having[0].parameters[name], default_of(having[0], name)
    field = field_of(parameter)
    defaults = {canonical(default_of(each, name)) for each in having}
    # The server puts a default into every object, whatever its version, even as it reads one.
    is_common = default is not None and len(having) == len(versions) and len(defaults) == 1
    is_needed = needs_stored_default(having[0], name) and not parameter.is_merged
    if is_common and is_needed and all(name in spec for spec in stored.values()):
        field["default"] = default
    notes = {
        "Required.": is_required(parameter),
        "Immutable.": parameter.immutable,
        f"Default: {shown(default)}.": default is not None and len(defaults) == 1,
        "The default depends on the version.": len(defaults) > 1,
        "Generated, unless given.": parameter.generate,
        f"Secret: give it in {OWN_FIELD}.parametersFrom.": parameter.is_secret,
        f"Only in {listing(_names(having))}.": len(having) < len(versions),
    }
    words = [parameter.description.strip(), *(note for note, applies in notes.items() if applies)]
    return field | ({"description": text} if (text := " ".join(words).strip()) else {})


def _constraints(field: Json) -> Json:
    return {key: field[key] for key in field.keys() - {"default", "description"}}


def _unfit(name: str, field: Json, stored: Specs) -> Iterator[Misfit]:
    problems: dict[str, str] = {}
    for key, spec in stored.items():
        if name in spec:
            if (text := canonical(spec[name])) not in problems:
                problems[text] = why_unfit(field, spec[name])
            if problems[text]:
                yield Misfit(key, f"spec.{name} {problems[text]}")


def _requirement(name: str, versions: Sequence[ParsedVersion], stored: Specs) -> Json | None:
    """Return the rule that requires a parameter.

    It is not `required`, since the value may come from elsewhere.
    """
    lenient = _names(
        [each for each in versions if not (name in each.parameters and _needs(each, name))]
    )
    bound = (spec for spec in stored.values() if dig(spec, _VERSION_NAME) not in lenient)
    if lenient == _names(versions) or not cel_name(name):
        return None
    if not all(_provides(spec, name) for spec in bound):
        return None
    sources = f"self.{OWN_FIELD}.parametersFrom"
    ways = [
        f"has(self.{cel_name(name)})",
        f'has({sources}) && {sources}.exists(source, source.name == "{name}")',
        *([f"self.{'.'.join(_VERSION_NAME)} in {json.dumps(lenient)}"] if lenient else ()),
    ]
    return {"rule": " || ".join(ways), "message": _missing(name), "reason": "FieldValueRequired"}


def _needs(version: ParsedVersion, name: str) -> bool:
    return is_required(version.parameters[name])


def _requires(schema: Json, name: str) -> bool:
    return any(rule.get("message") == _missing(name) for rule in schema.get(RULES, ()))


def _missing(name: str) -> str:
    return f"Set spec.{name}, or name it in spec.{OWN_FIELD}.parametersFrom."


def _provides(spec: Json, name: str) -> bool:
    sources = dig(spec, (OWN_FIELD, "parametersFrom")) or ()
    return name in spec or any(each.get("name") == name for each in sources)


def _names(versions: Sequence[ParsedVersion]) -> list[str]:
    return list(dict.fromkeys(each.name for each in versions))


def _own_field(versions: Sequence[ParsedVersion]) -> Json:
    names = _names(versions)
    name = {
        "type": "string",
        "maxLength": 253,
        "description": f"One of: {listing(names, limit=20)}.",
        # Created ahead of its version, an object would lose the fields that only that one has.
        RULES: [
            {
                "rule": f"{_KNOWN_VERSION}{json.dumps(names)}",
                "optionalOldSelf": True,
                "message": f"No such version serves this kind. Choose from: {listing(names)}.",
            }
        ],
    }
    namespace = {"type": "string", "description": "By default, the shared one that has it."}
    version = {
        "type": "object",
        "description": "The OperatorVersion to run. Changing it is an upgrade.",
        "required": ["name"],
        "properties": {"name": name, "namespace": namespace},
    }
    return {
        "type": "object",
        "description": "The fields of an Instance's spec, other than the parameters.",
        "required": ["operatorVersion"],
        "properties": _instance_fields() | {"operatorVersion": version},
    }


@cache
def _instance_fields() -> Json:
    fields: Json = schema_of(Instance)["properties"]["spec"]["properties"]
    del fields["parameters"]
    fields["parametersFrom"]["maxItems"] = _MAX_SOURCES
    # Nothing clears a request from a typed object, so one without a `uid` would never end.
    request = fields["planExecution"]
    request["required"] = ["planName", "uid"]
    request["properties"]["uid"] |= {
        "minLength": 1,
        "description": "Any text. The request runs once; change this to run the plan again.",
    }
    return fields
