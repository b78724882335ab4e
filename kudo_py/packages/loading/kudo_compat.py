"""Stores the values of a KUDO package as KUDO would: as text, after YAML has read them."""

from typing import Any

from kudo_py import kyaml
from kudo_py.engine.parameters.values import stored_text
from kudo_py.packages.loading.schema import ParameterEntry

_EMPTY_COLLECTION = "null\n"


def map_key(written: Any) -> str:
    """Return a map's key. KUDO reads it as YAML and then makes it text, so `on` is "true"."""
    if isinstance(written, kyaml.BooleanText | kyaml.NumberText):
        return stored_text(written.value)
    return str(written)


def implied_default(entry: ParameterEntry) -> str | None:
    """Return the default of a parameter that declares none. Only a list or a map gets one."""
    return _EMPTY_COLLECTION if entry.type in ("array", "map") else None
