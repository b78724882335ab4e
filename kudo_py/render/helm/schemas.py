"""A chart's JSON Schemas, without what would make helm fetch a URL or read a file."""

import json
import re
from typing import Any

from kudo_py.kyaml import MAX_DEPTH
from kudo_py.render.helm.files import ChartError, Files, text_of

_SCHEMA = re.compile(r"(charts/[^/]+/)*values\.schema\.json")
_REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")
_BUILT_IN = re.compile(
    r"https?://json-schema\.org/(draft-0[467]/|draft/(2019-09|2020-12)/|)schema#?"
)


def self_contained(files: Files) -> dict[str, bytes]:
    """Return the chart's schemas without external references.

    What those would check is accepted.
    """
    names = (name for name in files if _SCHEMA.fullmatch(name) and files[name].strip())
    return {name: json.dumps(_local(schema_in(files, name))).encode() for name in names}


def schema_in(files: Files, name: str) -> Any:
    try:
        schema = json.loads(text_of(files, name).strip() or "{}")
        _check_depth(schema, MAX_DEPTH)
        # Python also takes NaN, and half of a surrogate pair.
        json.dumps(schema, ensure_ascii=False, allow_nan=False).encode()
    except ValueError as error:
        raise ChartError(f"has a {name} that is not JSON: {error}. Correct it.") from None
    except RecursionError:
        raise ChartError(
            f"has a {name} that nests more than {MAX_DEPTH} deep. Flatten it."
        ) from None
    return schema


def _check_depth(data: Any, room: int) -> None:
    if isinstance(data, dict | list):
        if not room:
            raise RecursionError
        for each in data.values() if isinstance(data, dict) else data:
            _check_depth(each, room - 1)


def _local(schema: Any) -> Any:
    if isinstance(schema, list):
        return list(map(_local, schema))
    if not isinstance(schema, dict):
        return schema
    return {
        key: _local(each) for key, each in schema.items() if not _is_external_reference(key, each)
    }


def _is_external_reference(keyword: str, value: Any) -> bool:
    if not isinstance(value, str):
        return False
    if keyword == "$schema":
        return not _BUILT_IN.fullmatch(value)
    return keyword in _REFERENCES and not value.startswith("#")
