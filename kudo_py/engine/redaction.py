"""Finding secret values in text, in the forms in which servers and programs quote them."""

import base64
import json
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any
from urllib.parse import quote, quote_plus

from kudo_py.passwords import derived_in

REDACTED = "[redacted]"

_PIECE = 8
"""So many characters in a row give a value away, wherever it was cut."""
_SHORTEST = 4
"""Anything shorter is found in all text, so it counts only as a word of its own."""
_BASE64 = re.compile(r"[A-Za-z0-9+/]{43,}")


class Redactor:
    def __init__(self, values: Iterable[Any] = (), public: Callable[[], str] = str) -> None:
        """`public` gives text that anyone may read, so what is in it may also be in a name."""
        self._public = public
        self._texts: set[str] = set()
        self._forms: set[str] | None = None
        self._pieces: set[str] = set()
        self.add(values)

    def __bool__(self) -> bool:
        return bool(self._texts)

    def add(self, values: Iterable[Any]) -> None:
        if new := {text for value in values for text in _texts_in(value)} - self._texts:
            self._texts |= new
            self._forms = None

    def redact(self, text: str) -> str:
        """Doing it again changes nothing."""
        return REDACTED.join(map(self._redact, text.split(REDACTED))) if self and text else text

    def _redact(self, text: str) -> str:
        return masked(text, self._spans(text), REDACTED)

    def holds_secret(self, value: Any) -> bool:
        """Whether a whole secret is in it. A name may well share a few letters with one."""
        if not self._texts:
            return False
        texts = [*_texts_in(value), *_keys_in(value)]
        folded = _folded("\0".join(texts))
        found = [form for form in self._prepared() if len(form) >= _SHORTEST and form in folded]
        found += map(_folded, self._texts.intersection(texts))
        public = _folded(self._public()) if found else ""
        return any(form not in public for form in found) or any(map(_derived, texts))

    def _spans(self, text: str) -> Iterator[tuple[int, int]]:
        folded = _folded(text)
        for form in self._prepared():
            if len(form) < _PIECE:
                pattern = re.escape(form)
                if len(form) < _SHORTEST:
                    pattern = rf"(?<![\w.-]){pattern}(?![\w-])"
                yield from (match.span() for match in re.finditer(pattern, folded))
        for start in range(len(folded) - _PIECE + 1):
            if folded[start : start + _PIECE] in self._pieces:
                yield start, start + _PIECE
        yield from _derived(text)

    def _prepared(self) -> set[str]:
        """Worked out when first needed, since most looks at an Instance have nothing to say."""
        if self._forms is None:
            self._forms = {_folded(form) for text in self._texts for form in _forms_of(text)}
            self._pieces = {
                form[start : start + _PIECE]
                for form in self._forms
                for start in range(len(form) - _PIECE + 1)
            }
        return self._forms


def masked(text: str, spans: Iterable[tuple[int, int]], mark: str) -> str:
    """Spans that overlap or touch become one mark."""
    parts: list[str] = []
    shown_from = 0
    for start, end in sorted(spans):
        if start > shown_from or not parts:
            parts += text[shown_from:start], mark
        shown_from = max(shown_from, end)
    return "".join(parts) + text[shown_from:]


def without_value(message: str, given: Any, type_name: str) -> str:
    """A complaint about a secret value. One about YAML may quote any scrap of it."""
    if isinstance(given, dict | list) or type_name in ("array", "map"):
        return f"is not a valid {type_name or 'string'} as declared. Correct its secret value."
    return Redactor([given]).redact(message)


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list | tuple):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(each)
    elif value is not None and not isinstance(value, bool) and str(value).strip():
        yield str(value)


def _keys_in(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list | tuple):
        yield from map(str, value) if isinstance(value, dict) else ()
        for each in value.values() if isinstance(value, dict) else value:
            yield from _keys_in(each)


def _forms_of(text: str) -> Iterator[str]:
    lines = (line.strip() for line in text.splitlines())
    for part in {text, text.strip(), *(line for line in lines if len(line) >= _SHORTEST)}:
        escaped = json.dumps(part, ensure_ascii=False)[1:-1]
        yield from (part, escaped, json.dumps(escaped)[1:-1], json.dumps(part)[1:-1])
        yield from (repr(part)[1:-1], part.replace("'", "''"), part.replace("'", "'\"'\"'"))
        yield re.sub("[<>&]", lambda match: f"\\u{ord(match[0]):04x}", escaped)  # Go's JSON.
        yield "".join(map(_as_starlark_quotes, part))
    data = text.encode(errors="replace")
    yield from (quote(data, safe=""), quote_plus(data), base64.b64encode(data).decode())
    if len(data) >= _PIECE:
        yield " ".join(map(str, data))  # How Go prints bytes.
        yield ", ".join(map(hex, data))
        # Within longer text, the encoding depends on where the value starts.
        for skipped in range(3):
            rest = data[skipped:]
            yield base64.b64encode(rest[: len(rest) // 3 * 3]).decode()


def _as_starlark_quotes(character: str) -> str:
    if character > "\xff" and character.isalnum():
        return character
    return '\\"' if character == '"' else ascii(character)[1:-1]


def _derived(text: str) -> list[tuple[int, int]]:
    spans = derived_in(_folded(text))
    for match in _BASE64.finditer(text):
        decoded = base64.b64decode(match[0] + "A" * (-len(match[0]) % 4))
        if _derived(decoded.decode("latin-1")):
            spans.append(match.span())
    return spans


def _folded(text: str) -> str:
    """In lower case, with every character still in its place."""
    return text.replace("İ", "i").lower()
