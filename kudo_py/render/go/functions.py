"""The functions that KUDO gives a template: those of Sprig 2.22, and `toYaml`."""

from collections.abc import Callable
from typing import Any

from gotpl.funcs.sprig import text_func_map

from kudo_py import kyaml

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

FIELDS = ("Cert", "Key")
METHODS = ("Major", "Minor", "Patch")


def _to_yaml(value: object) -> str:
    return kyaml.dump(value)


_sprig = text_func_map()
FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: _sprig[name] for name in _SPRIG.split()},
    "toYaml": _to_yaml,
}
