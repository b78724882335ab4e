"""Writes data as YAML, byte for byte as Go's sigs.k8s.io/yaml does.

Go's emitter is a port of libyaml's, so only what Go decides above it is repeated here: the order
of keys and the style of each scalar. The dependencies hash rests on these bytes.

Three differences are known. Go escapes every character of a string that starts with a byte-order
mark, and does not indent the closing quote of one that ends in U+2028 or U+2029. It leaves
bare a key that starts with a no-break space, which `load` takes for bad indentation.
"""

import calendar
import math
import re
from collections.abc import Iterator
from functools import cmp_to_key
from typing import Any

import yaml

from kudo_py.kyaml.errors import ODD_INDENTATION
from kudo_py.kyaml.scalars import NumberText, format_scalar, int_if_whole, resolve

_WIDTH = 80
# Strings to Kubernetes, but Go quotes them for the sake of other parsers.
_BASE_60 = re.compile(r"[-+]?[0-9][0-9_]*(:[0-5]?[0-9])+(\.[0-9_]*)?")
_TIME = r"(?:[01]?\d|2[0-3]):[0-5]?\d:[0-5]?\d(?:[.,]\d+)?"
_ZONE = r"(?:Z|[-+](?:[01]\d|2[0-4]):(?:[0-5]\d|60))"
_TIMESTAMP = re.compile(
    rf"(\d{{4}})-(0?[1-9]|1[0-2])-(\d\d?)(?:[Tt]{_TIME}{_ZONE}| +{_TIME})?", re.ASCII
)
_OTHER_LINE_BREAK = re.compile(r"[\u2028\u2029]")
_DIGITS = re.compile("[0-9]{0,100}")


def dump(value: Any, *, only_newlines: bool = False) -> str:
    """Return one document with sorted keys and a final newline. `value` is plain JSON data.

    `only_newlines` escapes YAML's other line breaks, so that the text can be indented.
    """
    events = [
        yaml.StreamStartEvent(),
        yaml.DocumentStartEvent(explicit=False),
        *_events(value),
        yaml.DocumentEndEvent(explicit=False),
    ]
    for event in events if only_newlines else ():
        if isinstance(event, yaml.ScalarEvent) and _OTHER_LINE_BREAK.search(event.value):
            event.style = '"'
    # No StreamEndEvent: libyaml would answer it with "..." after a final "|+" block.
    text: str = yaml.emit(events, Dumper=yaml.CSafeDumper, width=_WIDTH, allow_unicode=True)
    return text


def _events(value: Any) -> Iterator[yaml.Event]:
    if isinstance(value, dict):
        yield yaml.MappingStartEvent(None, None, True, flow_style=False)
        for key in sorted(value, key=cmp_to_key(_compare_keys)):
            # Go leaves "<<" bare, and then cannot read its own output.
            needs_quotes = key == "<<" or ODD_INDENTATION.match(key)
            yield _scalar(str(key), '"' if needs_quotes else _style(key))
            yield from _events(value[key])
        yield yaml.MappingEndEvent()
    elif isinstance(value, list | tuple):
        yield yaml.SequenceStartEvent(None, None, True, flow_style=False)
        for item in value:
            yield from _events(item)
        yield yaml.SequenceEndEvent()
    elif isinstance(value, NumberText):
        yield _scalar(str(value))
    elif isinstance(value, str):
        yield _scalar(str(value), _style(value))
    elif isinstance(value, float) and math.isfinite(value):
        yield _scalar(format_scalar(int_if_whole(value)))
    elif value is None or isinstance(value, int):
        yield _scalar(format_scalar(value))
    else:
        raise TypeError(f"This {type(value).__name__} is not JSON data.")


def _scalar(text: str, style: str | None = None) -> yaml.ScalarEvent:
    return yaml.ScalarEvent(None, None, (True, True), text, style=style)


def _style(text: str) -> str | None:
    """Return the style to ask for.

    The emitter adds quotes where that style cannot hold the text.
    """
    if "\n" in text:
        return "|"
    if not isinstance(resolve(text), str) or _BASE_60.fullmatch(text) or _is_timestamp(text):
        return '"'
    return None


def _is_timestamp(text: str) -> bool:
    if not (match := _TIMESTAMP.fullmatch(text)):
        return False
    year, month, day = map(int, match.groups())
    return 1 <= day <= calendar.monthrange(year, month)[1]


def _compare_keys(left: str, right: str) -> int:
    """Compare in Go's natural order: "a2" before "a10", and letters after everything else."""
    at = next((i for i, (a, b) in enumerate(zip(left, right, strict=False)) if a != b), None)
    if at is None:
        return len(left) - len(right)
    if left[at].isalpha() or right[at].isalpha():
        return -1 if (left[at].isalpha(), left[at]) < (right[at].isalpha(), right[at]) else 1
    # A zero in the middle of a number counts; a leading one does not.
    in_number = "0" in (left[at], right[at]) and left[:at].rstrip("0")[-1:].isdecimal()
    return -1 if _rank(left[at:], in_number) < _rank(right[at:], in_number) else 1


def _rank(rest: str, in_number: bool) -> tuple[int, int, str]:
    digits = match[0] if (match := _DIGITS.match(rest)) else ""
    return int(f"{in_number:d}{digits}"), len(digits), rest[0]
