"""Checks the fields by which a task names objects: `apiVersion`, `name` and `selector`."""

import re
from collections.abc import Iterator, Mapping

from kudo_py.api.names import LABEL_KEY
from kudo_py.api.progress import ObjectRef
from kudo_py.engine.spec.validation import LABEL_VALUE

NAME = re.compile(r"(?!\.\.?\Z)[^/%\s]{1,253}")
"""A name that an object of some kind can have."""

_API_VERSION = re.compile(r"([a-z0-9][-a-z0-9.]*/)?[a-z0-9]+")


def why_not_api_version(text: str) -> str:
    if _API_VERSION.fullmatch(text):
        return ""
    return f'has the `apiVersion` "{text}". Write one such as "v1" or "apps/v1".'


def not_served(ref: ObjectRef) -> str:
    unserved = f"the cluster does not serve {ref.kind} in {ref.api_version}"
    return f"{unserved}. Check the spelling, or install its CRD."


def label_key_problems(selector: Mapping[str, str] | None) -> Iterator[str]:
    for key in selector or ():
        if not LABEL_KEY.fullmatch(key):
            yield f'has "{key}" in its `selector`, which cannot be the key of a label.'


def why_not_label_values(selector: Mapping[str, str] | None) -> str:
    for key, value in (selector or {}).items():
        if not LABEL_VALUE.fullmatch(value):  # Or it could add terms to the selector.
            return f'"{value}" cannot be a value of the label {key}.'
    return ""
