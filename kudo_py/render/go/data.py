"""Go's values as Python holds them. None is nil, and text may hold bytes that are not UTF-8."""

from collections.abc import Callable
from datetime import datetime
from typing import Any, Self

from gotime.go import Time
from gotpl._compat.gofmt.go import sprintf
from gotpl.funcs.sprig._values import NilSlice
from gotpl.funcs.sprig.crypto import Certificate
from gotpl.funcs.sprig.semver import Version

__all__ = ["NilSlice", "sprintf"]


class NilMap(dict[str, Any]):
    """Go's nil map: empty, but null in JSON and YAML."""


class TextMap(dict[str, str]):
    """Go's map of strings, in which `index` finds empty text for a missing key."""


class Moment(datetime):
    """A time that prints as Go's does."""

    @classmethod
    def of(cls, time: datetime) -> Self:
        return cls.combine(time.date(), time.timetz())

    def __str__(self) -> str:
        return str(Time.from_datetime(self))


def _time_method(method: Callable[[Time], Any]) -> Callable[[Moment], Any]:
    return lambda moment: method(Time.from_datetime(moment))


def _formatted(moment: Moment, layout: str) -> str:
    return Time.from_datetime(moment).format(layout)


_Methods = dict[str, Callable[..., Any]]

_CERTIFICATE_METHODS: _Methods = {"Cert": lambda pair: pair.Cert, "Key": lambda pair: pair.Key}
_VERSION_METHODS: _Methods = {
    "Major": lambda version: version.Major,
    "Minor": lambda version: version.Minor,
    "Patch": lambda version: version.Patch,
    "Prerelease": Version.Prerelease,
    "Metadata": Version.Metadata,
    "Original": Version.Original,
    "String": Version.__str__,
    "Compare": Version.Compare,
    "Equal": lambda version, other: version.Compare(other) == 0,
    "LessThan": lambda version, other: version.Compare(other) < 0,
    "GreaterThan": lambda version, other: version.Compare(other) > 0,
}
_TIME_METHODS: _Methods = {
    "Format": _formatted,
    "String": Moment.__str__,
    "UTC": _time_method(lambda time: Moment.of(time.utc().to_datetime())),
    "Unix": _time_method(Time.unix),
    "UnixNano": _time_method(Time.unix_nanoseconds),
    "Year": _time_method(lambda time: time.year),
    "Month": _time_method(lambda time: str(time.month)),
    "Day": _time_method(lambda time: time.day),
    "Hour": _time_method(lambda time: time.hour),
    "Minute": _time_method(lambda time: time.minute),
    "Second": _time_method(lambda time: time.second),
    "Weekday": _time_method(lambda time: str(time.weekday)),
}
# All that a dot reaches on anything but a map. No attribute of Python's is ever looked up by name.
METHODS = {Certificate: _CERTIFICATE_METHODS, Version: _VERSION_METHODS, Moment: _TIME_METHODS}

TYPE_NAMES: dict[type, str] = {
    str: "text",
    bool: "a boolean",
    int: "an integer",
    float: "a float",
    list: "a list",
    dict: "a map",
    datetime: "a time",
    Version: "a version",
    Certificate: "a certificate",
}


def type_name(value: Any) -> str:
    """Return what error messages call the value's type."""
    return next((name for kind, name in TYPE_NAMES.items() if isinstance(value, kind)), "nil")


def printed(value: Any) -> str:
    return value if isinstance(value, str) else sprintf("%v", value)


def encoded(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def decoded(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


def as_json(value: Any) -> Any:
    """Return the plain data that Go's JSON and YAML would hold."""
    match value:
        case NilSlice() | NilMap() if not value:
            return None
        case dict():
            return {key: as_json(item) for key, item in value.items()}
        case list():
            return [as_json(item) for item in value]
        case Certificate():
            return {"Cert": value.Cert, "Key": value.Key}
        case Version():
            return str(value)
        case Moment():
            return Time.from_datetime(value).marshal_text().decode()
    return value
