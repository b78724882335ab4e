"""Decodes the escapes and encodings that programs use, so that a secret can be found in text."""

import binascii
import html
import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from urllib.parse import unquote_plus

Span = tuple[int, int]


@dataclass(frozen=True)
class Notation:
    """One way to escape or encode text."""

    pattern: re.Pattern[str]
    decode: Callable[[str], str]
    """Takes one match of the pattern."""
    inner: tuple["Notation", ...] = ()
    """Those to try on the result. Trying every pair would be too slow for a log."""
    is_encoding: bool = False
    """Whether it changes every character, so that the text around a match is of no interest.
    Ordinary words and numbers match such a pattern too, and decode to noise."""

    def decoded(self, text: str) -> str:
        if self.is_encoding:
            return "".join(map(self.decode, self.pattern.findall(text)))
        return self.pattern.sub(lambda match: self.decode(match[0]), text)

    def located(self, text: str, spans: Iterable[Span]) -> Iterator[Span]:
        """Map spans of the decoded text back to `text`. One that touches a match covers it all."""
        places = [(0, 0, 0, 0)]
        for match in self.pattern.finditer(text):
            _, end, _, source_end = places[-1]
            start = end if self.is_encoding else end + match.start() - source_end
            places.append((start, start + len(self.decode(match[0])), *match.span()))

        def source_of(index: int) -> Span:
            place = places[bisect_right(places, index, key=lambda each: each[0]) - 1]
            _, end, source_start, source_end = place
            plain = source_end + index - end
            return (source_start, source_end) if index < end else (plain, plain + 1)

        return ((source_of(start)[0], source_of(end - 1)[1]) for start, end in spans)


def _text(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


_LETTERS = dict(zip("0abtnvfreZN_LP", "\0\a\b\t\n\v\f\r\x1b\x1a\x85\xa0\u2028\u2029", strict=True))
_BACKSLASH = (
    r"\\(?:u[dD][89abAB]\p{2}\\u[dD][c-fC-F]\p{2}|x\p{2}|u\p{4}|U00(?:0\p|10)\p{4}|\n *|.)"
).replace(r"\p", "[0-9a-fA-F]")


def _unescaped(escape: str) -> str:
    """Decode a backslash escape of JSON, Go, Python, Starlark, JavaScript, YAML or SQL."""
    if escape[1] == "\n":
        return ""
    if len(escape) == 2:
        return _LETTERS.get(escape[1], escape[1])
    if len(escape) == 12:
        return bytes.fromhex(escape.replace("\\u", "")).decode("utf-16-be")
    return chr(int(escape[2:], 16))


def _unquoted(escaped: str) -> str:
    return unquote_plus(escaped, errors="surrogateescape")


def _in_each_alignment(group: int, decode: Callable[[str], bytes]) -> Callable[[str], str]:
    """Return a decoder that tries every starting offset.

    An encoding may begin anywhere in a run of its characters, as in `-pc2VjcmV0`.
    """

    def decode_all(run: str) -> str:
        digits = run.rstrip("=")
        readings = (decode(digits[skipped:]) for skipped in range(min(group, len(digits) - 3)))
        return _text(b"\0".join((*readings, b"")))

    return decode_all


def _base64(digits: str) -> bytes:
    return binascii.a2b_base64(digits + "A" * (-len(digits) % 4))


_BASE32 = str.maketrans("ABCDEFGHIJKLMNOPQRSTUVWXYZ234567", "0123456789abcdefghijklmnopqrstuv")


def _base32(digits: str) -> bytes:
    whole = digits.translate(_BASE32) + "0" * (-len(digits) % 8)
    return int(whole, 32).to_bytes(len(whole) // 8 * 5)


def _hexadecimal(digits: str) -> bytes:
    return bytes.fromhex(digits[: len(digits) // 2 * 2])


def _listed_bytes(listed: str) -> str:
    numbers = (int(each, 16 if "x" in each else 10) for each in listed.replace(",", "").split())
    return _text(bytes((*(number % 256 for number in numbers), 0)))


def _escape(pattern: str, decode: Callable[[str], str], *inner: Notation) -> Notation:
    return Notation(re.compile(pattern), decode, inner)


def _encoding(pattern: str, decode: Callable[[str], str], *inner: Notation) -> Notation:
    return Notation(re.compile(pattern), decode, inner, is_encoding=True)


def _unescaped_any(escape: str) -> str:
    if escape[0] in "'\"`":
        return escape[0]
    return _unquoted(escape) if escape[0] == "%" else _unescaped(escape)


_SHELL = r"""'\\''|'"'"'"""
_PERCENT = "(?:%[0-9a-fA-F]{2})+"
_BASE64_RUN = "[A-Za-z0-9+/]{6,}+(?:=+|(?<=[A-Za-z0-9+/]{8}))"

_BACKSLASHES = _escape(_BACKSLASH, _unescaped)
_ANY_ESCAPE = _escape(f"{_SHELL}|''|{_BACKSLASH}|{_PERCENT}", _unescaped_any)
_BASE64 = _encoding(_BASE64_RUN, _in_each_alignment(4, _base64))

# Each is tried alone, since a value in one notation may itself hold what looks like another.
NOTATIONS = (
    _escape(_BACKSLASH, _unescaped, _BACKSLASHES, _escape(_SHELL, _unescaped_any), _ANY_ESCAPE),
    _escape(_SHELL, _unescaped_any, _ANY_ESCAPE),
    _escape(f"''|{_BACKSLASH}", _unescaped_any),  # A literal of MySQL's or PostgreSQL's.
    # A literal of SQL's or YAML's, and YAML's folding of a long line.
    _escape(r"''|\n +", lambda found: "'" if found == "''" else " "),
    _escape('""', _unescaped_any),
    _escape("``", _unescaped_any),
    _escape(r"\$\$", lambda _: "$"),  # In a container's command and variables.
    _escape(_PERCENT, _unquoted, _ANY_ESCAPE, _BASE64),
    _escape(rf"{_PERCENT}|\+", _unquoted),  # In a query, + is a space.
    _escape(r"&(?:#[0-9]{1,7}|amp|lt|gt|quot|apos);", html.unescape),
    _encoding(_BASE64_RUN, _BASE64.decode, _BACKSLASHES, _ANY_ESCAPE, _BASE64),
    _encoding("[A-Z2-7]{7,}=*", _in_each_alignment(8, _base32)),
    _encoding("[0-9a-fA-F]{8,}", _in_each_alignment(2, _hexadecimal)),
    # How Go prints bytes.
    _encoding("[0-9]{1,3}(?: [0-9]{1,3}){3,}", _listed_bytes),
    _encoding("0x[0-9a-f]{1,2}(?:, 0x[0-9a-f]{1,2}){3,}", _listed_bytes),
)
