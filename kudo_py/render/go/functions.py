"""The functions that KUDO gives a template: Go's own, those of Sprig 2.22, and `toYaml`.

gotpl has Sprig 3. Here is what Sprig 2.22 does differently, and what gotpl does not get right.
"""

import base64
import hashlib
import math
import re
from collections.abc import Callable
from functools import wraps
from typing import Any

from gotpl.funcs.sprig import text_func_map

from kudo_py import kyaml
from kudo_py.render.errors import UsageError
from kudo_py.render.go.builtins import BUILTINS
from kudo_py.render.go.data import Moment, NilSlice, TextMap, as_json, decoded, encoded
from kudo_py.render.go.version_ranges import satisfies

# Listed, so that nothing which gotpl adds arrives unasked.
_SPRIG = """
    abbrev abbrevboth add add1 adler32sum ago append atoi b32dec b32enc b64dec b64enc biggest
    buildCustomCert camelcase cat ceil coalesce compact concat contains date dateInZone dateModify
    date_in_zone date_modify decryptAES deepCopy deepEqual default derivePassword dict div empty
    encryptAES fail first float64 floor genCA genPrivateKey genSelfSignedCert genSignedCert has
    hasKey hasPrefix hasSuffix hello htmlDate htmlDateInZone indent initial initials int int64 join
    kebabcase keys kindIs kindOf last list lower max merge mergeOverwrite min mod mul nindent
    nospace now omit pick pluck plural prepend push quote randAlpha randAlphaNum randAscii
    randNumeric regexFind regexFindAll regexMatch regexReplaceAll regexReplaceAllLiteral regexSplit
    repeat replace rest reverse round semver semverCompare set sha1sum sha256sum shuffle slice
    snakecase sortAlpha split splitList splitn squote sub substr swapcase ternary title toDate
    toDecimal toJson toPrettyJson toString toStrings trim trimAll trimPrefix trimSuffix trimall
    trunc tuple typeIs typeIsLike typeOf uniq unixEpoch unset until untilStep untitle upper urlJoin
    urlParse uuidv4 values without wrap wrapWith
"""

_ARITHMETIC = "add add1 biggest div int int64 max min mod mul sub"
_DECIMAL = re.compile(r"([+-]?)0*([0-9]{1,19})")

SPRIG_3: dict[str, Callable[..., Any]] = text_func_map()


def _decimal(value: Any) -> Any:
    """Parse text as Sprig 2.22 does: "010", "0x10" and "1.0" are 10, 0 and 0, not 8, 16 and 1."""
    if not isinstance(value, str):
        return value
    number = int(found[1] + found[2]) if (found := _DECIMAL.fullmatch(value)) else 0
    return number if -(2**63) <= number < 2**63 else 0


def _atoi(text: str) -> int:
    """Parse an integer. Unlike `int`, return the nearest int64 for a number that is too large."""
    number = int(text) if re.fullmatch("[+-]?[0-9]+", text) else 0
    return max(-(2**63), min(number, 2**63 - 1))


def _camelcase(text: str) -> str:
    return str(SPRIG_3["camelcase"](SPRIG_3["lower"](text)))


def _round(value: Any, places: int, up_from: float = 0.5) -> float:
    scaled = SPRIG_3["float64"](value) * 10.0**places
    rounded = SPRIG_3["ceil" if math.modf(scaled)[0] >= up_from else "floor"](scaled)
    return float(rounded / 10.0**places)


def _trunc(length: int, text: str) -> str:
    if length < 0:
        raise UsageError('the length cannot be negative. For the end of a text, use "substr".')
    return decoded(encoded(text)[:length])


def _b64enc(text: str) -> str:
    return base64.b64encode(encoded(text)).decode()


def _b64dec(text: str) -> str:
    """Decode, keeping bytes that are not UTF-8. For bad input, Sprig returns the error's text."""
    result: str = SPRIG_3["b64dec"](text)
    return decoded(base64.b64decode(text)) if "\N{REPLACEMENT CHARACTER}" in result else result


def _checksum(algorithm: str) -> Callable[[str], str]:
    def checksum(text: str) -> str:
        return hashlib.new(algorithm, encoded(text), usedforsecurity=False).hexdigest()

    return checksum


def _with_converted_arguments(
    convert: Callable[[Any], Any], names: str
) -> dict[str, Callable[..., Any]]:
    def adapted(function: Callable[..., Any]) -> Callable[..., Any]:
        return wraps(function)(lambda *arguments: function(*map(convert, arguments)))

    return {name: adapted(SPRIG_3[name]) for name in names.split()}


def _with_converted_result(
    convert: Callable[[Any], Any], names: str
) -> dict[str, Callable[..., Any]]:
    def adapted(function: Callable[..., Any]) -> Callable[..., Any]:
        return wraps(function)(lambda *arguments: convert(function(*arguments)))

    return {name: adapted(SPRIG_3[name]) for name in names.split()}


FUNCTIONS: dict[str, Callable[..., Any]] = {
    **BUILTINS,
    **{name: SPRIG_3[name] for name in _SPRIG.split()},
    **_with_converted_arguments(_decimal, _ARITHMETIC),
    **_with_converted_arguments(as_json, "toJson toPrettyJson"),
    **_with_converted_result(Moment.of, "now toDate dateModify date_modify"),
    **_with_converted_result(TextMap, "split splitn"),
    **_with_converted_result(lambda found: found or NilSlice(), "regexFindAll"),
    **_with_converted_result(lambda part: None if isinstance(part, NilSlice) else part, "slice"),
    "atoi": _atoi,
    "b64dec": _b64dec,
    "b64enc": _b64enc,
    "camelcase": _camelcase,
    "round": _round,
    "semverCompare": satisfies,
    "sha1sum": _checksum("sha1"),
    "sha256sum": _checksum("sha256"),
    "toYaml": lambda value: kyaml.dump(as_json(value)),
    "trunc": _trunc,
}
