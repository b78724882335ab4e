"""Validates values against a tenant's JSON Schema. It is slow to import, so it is imported lazily.

Only known keywords are allowed: `$schema` or `$id` deeper down, or a `$ref` into data, would lead
the library away from the counted and linear-time keywords below.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from jsonschema import Draft202012Validator, SchemaError, ValidationError, validators
from referencing import Registry

from kudo_py.api.base import Json
from kudo_py.engine.base.canonical import canonical
from kudo_py.engine.parameters.patterns import WorkBudget, compiled, matches
from kudo_py.engine.parameters.values import BadValueError, shown
from kudo_py.errors import dotted, suggest

ONE_SCHEMA = {"items", "contains", "additionalProperties", "propertyNames"}
ONE_SCHEMA |= {"not", "if", "then", "else"}
LIST_OF_SCHEMAS = {"allOf", "anyOf", "oneOf", "prefixItems"}
MAP_OF_SCHEMAS = {"properties", "patternProperties", "dependentSchemas", "$defs"}
_REQUIREMENTS = {
    "type": "must be of type {}",
    "enum": "must be one of {}",
    "const": "must be {}",
    "minimum": "must be at least {}",
    "maximum": "must be at most {}",
    "exclusiveMinimum": "must be above {}",
    "exclusiveMaximum": "must be below {}",
    "multipleOf": "must be a multiple of {}",
    "minLength": "must have at least {} characters",
    "maxLength": "must have at most {} characters",
    "pattern": "must match the pattern {}",
    "minItems": "must have at least {} items",
    "maxItems": "must have at most {} items",
    "uniqueItems": "must not hold an item twice",
    "minProperties": "must have at least {} keys",
    "maxProperties": "must have at most {} keys",
    "required": "must have the keys {}",
}
KEYWORDS = {*_REQUIREMENTS, *ONE_SCHEMA, *LIST_OF_SCHEMAS, *MAP_OF_SCHEMAS, "$ref"}
KEYWORDS |= {"minContains", "maxContains", "dependentRequired"}
KEYWORDS |= {"title", "description", "default", "examples", "format", "deprecated", "$comment"}
_STEPS_PER_SUBSCHEMA, _CHARACTERS_PER_STEP = 30, 200
_TOO_DEEP = "has a `schema` that nests too deeply. Look for a `$ref` that leads back to itself."


def check_schema(schema: Any, effort: WorkBudget) -> None:
    if not isinstance(schema, dict):
        raise BadValueError("has a `schema` that is not a map. Write one such as {maxItems: 3}.")
    schema = _without_dialect(schema)
    definitions = schema.get("$defs")
    names = definitions if isinstance(definitions, dict) else ()
    targets = {"#", *(f"#/$defs/{name}" for name in names if not {*name} & {*"/~%"})}
    effort.spend(len(repr(schema)) // 10)
    try:
        _check_keywords(schema, targets, effort)
        Draft202012Validator.check_schema(schema, format_checker=None)
    except SchemaError as error:
        where = _path(error)
        raise BadValueError(f"has a `schema` that is wrong{where}: {error.message}.") from None
    except RecursionError:
        raise BadValueError(_TOO_DEEP) from None


def check_value(schema: Json, value: Any, effort: WorkBudget) -> None:
    own = {
        "pattern": partial(_pattern, effort),
        "patternProperties": partial(_pattern_properties, effort),
        "additionalProperties": partial(_additional_properties, effort),
        "uniqueItems": _unique_items,
    }
    keywords = {**Draft202012Validator.VALIDATORS, **own}
    counted = {name: partial(_counted, effort, keyword) for name, keyword in keywords.items()}
    validator = validators.extend(Draft202012Validator, counted)
    try:
        errors = validator(_without_dialect(schema), registry=Registry()).iter_errors(value)
        error = next(errors, None)
    except RecursionError:
        raise BadValueError(_TOO_DEEP) from None
    if error:
        raise BadValueError(f"does not fit its schema{_path(error)}: it {_requirement(error)}.")


def walk(schema: Any) -> Iterator[tuple[tuple[str | int, ...], Json]]:
    """Yield the schema and each one inside it, with its path.

    It need not have passed `check_schema`.
    """
    left: list[tuple[tuple[str | int, ...], Any]] = [((), schema)]
    while left:
        path, each = left.pop()
        if isinstance(each, dict):
            yield path, each
            for keyword, given in each.items():
                left += (
                    ((*path, keyword, *at), inner) for at, inner in _subschemas(keyword, given)
                )


def _without_dialect(schema: Json) -> Json:
    return {keyword: each for keyword, each in schema.items() if keyword != "$schema"}


def _check_keywords(schema: Any, targets: set[str], effort: WorkBudget) -> None:
    effort.spend(_STEPS_PER_SUBSCHEMA)
    for keyword, given in schema.items() if isinstance(schema, dict) else ():
        if keyword not in KEYWORDS:
            advice = suggest(keyword, sorted(KEYWORDS))
            raise BadValueError(f'has a `schema` with the unknown keyword "{keyword}". {advice}')
        if keyword == "$ref" and str(given) not in targets:
            raise BadValueError(
                f"has a `schema` with the `$ref` {shown(given)}. Nothing is fetched: put it under "
                '`$defs`, and write "#/$defs/NAME".'
            )
        if keyword == "pattern" and isinstance(given, str):
            compiled(given, effort)
        for pattern in given if keyword == "patternProperties" and isinstance(given, dict) else ():
            compiled(pattern, effort)
        for _, subschema in _subschemas(keyword, given):
            _check_keywords(subschema, targets, effort)


def _subschemas(keyword: str, given: Any) -> list[tuple[tuple[str | int, ...], Any]]:
    if keyword in LIST_OF_SCHEMAS and isinstance(given, list):
        return [((index,), each) for index, each in enumerate(given)]
    if keyword in MAP_OF_SCHEMAS and isinstance(given, dict):
        return [((key,), each) for key, each in given.items()]
    return [((), given)] if keyword in ONE_SCHEMA else []


def _counted(
    effort: WorkBudget,
    keyword: Callable[..., Any],
    validator: Any,
    rule: Any,
    value: Any,
    schema: Json,
) -> Any:
    # The library's messages spell out both, and `true` as a subschema calls no keyword.
    members = sum(len(each) for each in (rule, value) if isinstance(each, list | dict))
    effort.spend(1 + members // 4 + len(repr((rule, value))) // _CHARACTERS_PER_STEP)
    return keyword(validator, rule, value, schema)


def _pattern(effort: WorkBudget, _: Any, pattern: str, value: Any, schema: Json) -> Iterator[Any]:
    if isinstance(value, str) and not matches(pattern, value, effort):
        yield ValidationError("")


def _pattern_properties(
    effort: WorkBudget, validator: Any, rules: Json, value: Any, schema: Json
) -> Iterator[Any]:
    for key in value if isinstance(value, dict) else ():
        for pattern, rule in rules.items():
            if matches(pattern, key, effort):
                yield from validator.descend(value[key], rule, path=key)


def _additional_properties(
    effort: WorkBudget, validator: Any, rule: Any, value: Any, schema: Json
) -> Iterator[Any]:
    named, patterns = schema.get("properties", {}), schema.get("patternProperties", {})
    for key in value if isinstance(value, dict) else ():
        if key in named or any(matches(each, key, effort) for each in patterns):
            continue
        if rule is False:
            yield ValidationError(f"cannot have the key {shown(key)}. {suggest(key, named)}")
        else:
            yield from validator.descend(value[key], rule, path=key)


def _unique_items(_: Any, wanted: bool, value: Any, schema: Json) -> Iterator[Any]:
    if wanted and isinstance(value, list) and len(set(map(canonical, value))) < len(value):
        yield ValidationError("")


def _path(error: Any) -> str:
    return f" at {path}" if (path := dotted(error.absolute_path)) else ""


def _requirement(error: Any) -> str:
    keyword, rule = error.validator, error.validator_value
    if keyword == "additionalProperties":
        return str(error.message).rstrip(". ")
    if keyword == "required":
        rule = [key for key in rule if key not in error.instance]
    if keyword == "pattern" and "format" in error.schema:
        return f"must be in the format {shown(error.schema['format'])}, and match {shown(rule)}"
    if keyword is None:
        return "is not allowed"
    return _REQUIREMENTS.get(keyword, f"must satisfy `{keyword}`: {{}}").format(shown(rule))
