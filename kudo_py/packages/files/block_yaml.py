"""Writes YAML that a person will edit: keys in their order, and each scalar on one line."""

import json
import re
from collections.abc import Iterator
from typing import Any

from kudo_py import kyaml

_ESCAPED_IN_YAML = re.compile(r"[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")  # And not in JSON.


def dump_block(value: Any, margin: str = "", indent_lists: bool = True) -> str:
    """Return block-style YAML, with keys in the order given."""
    return "".join(f"{margin}{line}\n" for line in _lines(value, indent_lists))


def _lines(value: Any, indent_lists: bool) -> Iterator[str]:
    if not (value and isinstance(value, dict | list)):
        yield _one_line(value)
    elif isinstance(value, list):
        for item in value:
            first, *rest = _lines(item, indent_lists)
            yield from (f"- {first}", *(f"  {line}" for line in rest))
    else:
        for key, item in value.items():
            if item and isinstance(item, dict | list):
                margin = "  " if indent_lists or isinstance(item, dict) else ""
                yield f"{_one_line(key)}:"
                yield from (margin + line for line in _lines(item, indent_lists))
            else:
                yield f"{_one_line(key)}: {_one_line(item)}"


def _one_line(value: Any) -> str:
    text = kyaml.dump(value).removesuffix("\n")
    return dump_flow(value) if "\n" in text or text == "<<" else text


def dump_flow(value: Any) -> str:
    """Return flow-style YAML on one line."""
    text = json.dumps(value, ensure_ascii=False)
    return _ESCAPED_IN_YAML.sub(lambda found: f"\\u{ord(found[0]):04x}", text)
