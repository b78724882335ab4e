"""Finding secret values in text, in the forms in which servers and programs quote them.

The text is decoded, and the values are not encoded, so that a large value is held only once.
"""

import base64
import heapq
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any

from kudo_py.engine.base.canonical import canonical
from kudo_py.engine.base.limits import MAX_PARAMETER_BYTES
from kudo_py.engine.secrets.encodings import NOTATIONS, Notation, Span
from kudo_py.engine.secrets.text_search import PIECE, Pieces, Strings
from kudo_py.passwords import find_derived

REDACTED = "[redacted]"

_MIN_LENGTH = 4
"""Anything shorter is found in all text, so it counts only as a word of its own."""
_MAX_PASSWORDS, _MAX_PASSWORD_LENGTH = 64, 256
_HEXADECIMAL = re.compile("[0-9a-f]{32}")
_WORD_BEFORE, _WORD_AFTER = re.compile(r"(?<=[\w.-])"), re.compile(r"[\w-]")

_Path = tuple[tuple[Notation, str], ...]
"""The notations that were undone, each with the text that it was undone in."""


class Redactor:
    """Knows a set of secret values, and finds or redacts them in text."""

    def __init__(
        self,
        values: Iterable[Any] = (),
        public: Callable[[], str] = str,
        *,
        only_whole: Iterable[str] = (),
    ) -> None:
        """Start with these values.

        `public` returns text that anyone may read, so what is in it may also be in a name.

        `only_whole` are secrets whose parts are mostly ordinary text, such as a URL.
        """
        self._public = public
        self._only_whole = list(only_whole)
        self._values = {_identity(value): value for value in values if any(_texts_in(value))}
        self._prepared: _Secrets | None = None
        self._in_messages: Redactor | None = None

    def __bool__(self) -> bool:
        return bool(self._values or self._only_whole or self._in_messages)

    def add_for_messages(self, values: Iterable[str]) -> None:
        """Redact these too, but let a name hold them: a Secret also has words such as `admin`."""
        self._in_messages = self._in_messages or Redactor()
        self._in_messages.add(values)

    def add(self, values: Iterable[Any]) -> None:
        """Add the values of secret parameters and inputs.

        One that is over the limit is left out: it is rejected for its size, and nothing quotes it.
        """
        for value in values:
            identity = _identity(value)
            is_new = _fits(value, identity) and identity not in self._values
            if is_new and any(_texts_in(value)):
                self._values[identity] = value
                self._prepared = None

    def redact(self, text: str) -> str:
        """Replace each secret in the text with `REDACTED`. Doing it again changes nothing."""
        return masked(text, self.spans(text), REDACTED) if self and text else text

    def spans(self, text: str) -> Iterator[Span]:
        """Yield the places in the text that reveal a value. They may overlap."""
        if self._in_messages:
            yield from self._in_messages.spans(text)
        for reading, path in _decodings(text.replace(REDACTED, "\0" * len(REDACTED))):
            folded, is_noisy = _folded(reading), any(each.is_encoding for each, _ in path)
            found = self._secrets.spans_in(folded, words_too=not is_noisy)
            spans = _merged((*found, *_derived(folded, path)))
            for notation, source in reversed(path) if spans else ():
                spans = list(notation.located(source, spans))
            yield from spans

    def holds_secret(self, value: Any) -> bool:
        """Return whether a whole secret is in it. A name may well share a few letters with one."""
        if not self:
            return False
        secrets, texts = self._secrets, [*_texts_in(value), *_keys_in(value)]
        found = set(map(_folded, secrets.tiny.intersection(texts)))
        joined = "\0".join(texts)
        if isinstance(value, list):  # It may be a text that was cut up, as by the filter `list`.
            joined += "\0" + "".join(_texts_in(value, blank_too=True))
        for reading, path in _decodings(joined):
            folded = _folded(reading)
            if _derived(folded, path):
                return True
            found.update(folded[start:end] for start, end in secrets.wholes_in(folded))
        public = _folded(self._public()) if found else ""
        return any(each not in public for each in found)

    @property
    def _secrets(self) -> "_Secrets":
        """The values prepared for searching, which most reconciles never need."""
        if self._prepared is None:
            self._prepared = _Secrets([*_texts_in([*self._values.values()])], self._only_whole)
        return self._prepared


class _Secrets:
    """The values, prepared for searching folded text."""

    def __init__(self, texts: list[str], only_whole: list[str]) -> None:
        self.tiny = {text for text in texts if len(text.strip()) < _MIN_LENGTH}
        self._only_whole = Strings(map(_folded, only_whole))
        self._forms = [*map(_folded, texts), *map(_folded, _undecodable_forms(texts))]
        self._short = Strings(part for part in self._parts() if len(part) < PIECE)

    def spans_in(self, text: str, *, words_too: bool) -> Iterator[Span]:
        for start, end in self._short.spans_in(text):
            if end - start >= _MIN_LENGTH or (words_too and _is_word(text, start, end)):
                yield start, end
        yield from self._pieces.spans_in(text)
        yield from self._only_whole.spans_in(text)

    def wholes_in(self, text: str) -> Iterator[Span]:
        for strings in (self._short, self._long, self._only_whole):
            yield from (span for span in strings.spans_in(text) if span[1] - span[0] >= _MIN_LENGTH)

    @cached_property
    def _pieces(self) -> Pieces:
        return Pieces(self._forms)

    @cached_property
    def _long(self) -> Strings:
        return Strings(part for part in self._parts() if len(part) >= PIECE)

    def _parts(self) -> Iterator[str]:
        """Yield each value, and each of its lines."""
        for form in self._forms:
            yield form
            yield form.strip()
            if not form.isprintable():
                lines = map(str.strip, form.splitlines())
                yield from (line for line in lines if len(line) >= _MIN_LENGTH)


def masked(text: str, spans: Iterable[Span], mark: str) -> str:
    """Replace the spans with `mark`. Spans that overlap or touch become one."""
    parts: list[str] = []
    shown_from = 0
    for start, end in _merged(spans):
        parts += text[shown_from:start], mark
        shown_from = end
    return "".join(parts) + text[shown_from:]


def without_value(message: str, given: Any, type_name: str) -> str:
    """Remove a secret value from an error about it. One about YAML may quote any part of it."""
    if isinstance(given, dict | list) or type_name in ("array", "map"):
        return f"is not a valid {type_name or 'string'} as declared. Correct its secret value."
    return Redactor([given]).redact(message)


def _merged(spans: Iterable[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(merged[-1][1], end)
        else:
            merged.append((start, end))
    return merged


def _decodings(text: str) -> Iterator[tuple[str, _Path]]:
    """Yield the text, and each different one that it decodes to."""
    seen = {hash(text), hash("")}

    def decoded(
        source: str, notations: Iterable[Notation], path: _Path
    ) -> Iterator[tuple[str, _Path]]:
        for notation in notations:
            reading, longer = notation.decoded(source), (*path, (notation, source))
            if hash(reading) not in seen:
                seen.add(hash(reading))
                yield reading, longer
            if reading and reading != source:
                yield from decoded(reading, notation.inner, longer)

    yield text, ()
    yield from decoded(text, NOTATIONS, ())


def _derived(folded: str, path: _Path) -> list[Span]:
    """Find derived passwords. No escape changes one, since it is all letters and digits."""
    may_be_new = not path or path[-1][0].is_encoding
    return find_derived(folded) if may_be_new and _HEXADECIMAL.search(folded) else []


def _undecodable_forms(texts: list[str]) -> Iterator[str]:
    """Yield passwords reversed, out of base64, and in base64 that is short or has changed case."""
    for text in heapq.nsmallest(_MAX_PASSWORDS, texts, key=len):
        if len(text) <= _MAX_PASSWORD_LENGTH:
            yield base64.b64encode(text.encode(errors="replace")).decode()
            if len(text) >= PIECE:
                yield text[::-1]
                with suppress(ValueError):
                    yield base64.b64decode(text.strip(), validate=True).decode()


def _identity(value: Any) -> str:
    return value if isinstance(value, str) else repr(value)


def _fits(value: Any, identity: str) -> bool:
    """Return whether the value is within the size limit, which is on JSON and not on `repr`."""
    return len(identity) <= MAX_PARAMETER_BYTES or (
        not isinstance(value, str) and len(canonical(value)) <= MAX_PARAMETER_BYTES
    )


def _texts_in(value: Any, *, blank_too: bool = False) -> Iterator[str]:
    pending = [value]
    while pending:
        if isinstance(each := pending.pop(), str):
            if blank_too or each.strip():
                yield each
        elif isinstance(each, dict | list | tuple):
            pending += reversed(each.values() if isinstance(each, dict) else each)
        elif each is not None and not isinstance(each, bool):
            yield str(each)


def _keys_in(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list | tuple):
        yield from map(str, value) if isinstance(value, dict) else ()
        for each in value.values() if isinstance(value, dict) else value:
            yield from _keys_in(each)


def _is_word(text: str, start: int, end: int) -> bool:
    return not (_WORD_BEFORE.match(text, start) or _WORD_AFTER.match(text, end))


def _folded(text: str) -> str:
    """Return the text in lower case, with every character still in its place."""
    folded = text.replace("İ", "i").lower().replace("ς", "σ")  # noqa: RUF001
    return text if folded == text else folded  # Which saves a copy.
