"""What an unquoted scalar means to Kubernetes, whose rules are neither YAML 1.1 nor 1.2."""

import math
import re
from decimal import Decimal
from typing import Self

Value = str | int | float | bool | None


def _spellings(words: str, value: Value) -> dict[str, Value]:
    return {case(word): value for word in words.split() for case in (str, str.title, str.upper)}


_WORDS: dict[str, Value] = {
    **_spellings("y yes true on", True),
    **_spellings("n no false off", False),
    **_spellings("~ null", None),
    **_spellings(".inf +.inf", math.inf),
    **_spellings("-.inf", -math.inf),
    **dict.fromkeys((".nan", ".NaN", ".NAN"), math.nan),
    "": None,
}
_NUMBER_STARTS = frozenset("+-.0123456789")
_INTEGER = re.compile(
    r"[-+]?(?:0[xX][0-9a-fA-F]+|0[oO][0-7]+|0[bB][01]+|(?P<octal>0[0-7]*)|[1-9][0-9]{0,19})"
)
_SIGNED_BINARY = re.compile(r"0b[-+][01]{1,63}")  # An accident of Go's parser.
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_STRAY_UNDERSCORE = re.compile(r"(?<![0-9])_|_(?![0-9])")
_INT64 = range(-(2**63), 2**63)
_UINT64 = range(2**64)


class NumberText(str):
    """A number as it was typed, so that version `1.10` does not become `1.1`."""

    value: int | float

    def __new__(cls, text: str, value: int | float) -> Self:
        number = super().__new__(cls, text)
        number.value = value
        return number

    def __reduce__(self) -> tuple[type[Self], tuple[str, int | float]]:
        return type(self), (str(self), self.value)


class BooleanText(str):
    """A boolean as it was typed, so that the country code `no` does not become `false`."""

    @property
    def value(self) -> bool:
        return _WORDS[self] is True


def resolve(text: str) -> Value:
    """Return the value of an unquoted scalar."""
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in _NUMBER_STARTS or (text[0] == "." and _STRAY_UNDERSCORE.search(text)):
        return text
    digits = text.replace("_", "")
    if match := _INTEGER.fullmatch(digits):
        integer = int(digits, 8 if match["octal"] else 0)
        if integer in _INT64 or (integer in _UINT64 and digits[0] != "+"):
            return integer
    if _SIGNED_BINARY.fullmatch(digits):
        return int(digits[2:], 2)
    if _FLOAT.fullmatch(digits) and math.isfinite(number := float(digits)):
        return int_if_whole(number)
    return text


def int_if_whole(number: float) -> int | float:
    """Return a whole float as an int.

    Kubernetes passes YAML through JSON, where Go writes 2.0 as 2.
    """
    if number.is_integer() and (int(number) in _INT64 or int(number) in _UINT64):
        return int(number)
    return number


def format_scalar(value: int | float | bool | None) -> str:
    """Return a number, boolean or null as Go writes it."""
    if value is None:
        return "null"
    if isinstance(value, int):
        return str(value).lower()
    shortest = Decimal(repr(value)).normalize()
    if -4 <= shortest.adjusted() < 6:
        return f"{shortest:f}"
    mantissa, exponent = f"{shortest:e}".split("e")
    return f"{mantissa}e{int(exponent):+03}"
