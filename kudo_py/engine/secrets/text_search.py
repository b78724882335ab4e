"""Searching a text for many strings, or for parts of them, at a cost near that of their size."""

import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain

from kudo_py.engine.secrets.encodings import Span

PIECE = 8
"""The length of a piece, which is also that of the machine word that holds one."""

_FEW_STRINGS = 100
_FEW_PIECES = 256
_FEW_SCANS = 8
_CHUNK = 64 * 1024
_PIECES_IN_A_BUCKET = 64


class Strings:
    """Finds whole strings."""

    def __init__(self, strings: Iterable[str]) -> None:
        self._by_length: dict[int, set[str]] = defaultdict(set)
        for string in strings:
            self._by_length[len(string)].add(string)

    def spans_in(self, text: str) -> Iterator[Span]:
        for length, strings in self._by_length.items():
            starts: Iterable[int] = range(len(text) - length + 1)
            if starts and len(strings) <= _FEW_STRINGS:
                starts = (at for each in strings if each in text for at in _starts_of(each, text))
            yield from ((at, at + length) for at in starts if text[at : at + length] in strings)


class Pieces:
    """Finds any `PIECE` characters in a row of some strings.

    A set of all their pieces would take a hundred times their size. So it is the text whose pieces
    go into a set, and the strings are scanned against that. Only when short texts keep coming do
    the strings get an index, which takes eight times their size.
    """

    def __init__(self, strings: Iterable[str]) -> None:
        self._data = _narrowed("\0".join(each for each in strings if len(each) >= PIECE))
        self._scans = 0

    def spans_in(self, text: str) -> Iterator[Span]:
        if len(self._data) <= _FEW_PIECES:  # Then `in` is faster than anything in Python.
            narrow = _narrowed(text)
            own = range(len(self._data) - PIECE + 1)
            if not any(self._data[at : at + PIECE] in narrow for at in own):
                return
        for offset in range(0, len(text), _CHUNK):
            chunk = _narrowed(text[offset : offset + _CHUNK + PIECE - 1])
            shared = self._among(set(chain(*_words(chunk))))
            for first, words in enumerate(_words(chunk) if shared else (), offset):
                starts = (first + n * PIECE for n, word in enumerate(words) if word in shared)
                yield from ((start, start + PIECE) for start in starts)

    def _among(self, words: set[int]) -> set[int]:
        if len(self._data) > len(words) * 16:  # Or else a scan is the faster anyway.
            self._scans += 1
            if self._scans > _FEW_SCANS:
                return set(filter(self._is_indexed, words))
        return words.intersection(chain(*_words(self._data)))

    def _is_indexed(self, word: int) -> bool:
        piece = word.to_bytes(PIECE, sys.byteorder)
        bucket = self._index[hash(piece) % len(self._index)]
        at = bucket.find(piece)
        while at > 0 and at % PIECE:  # It straddles two pieces.
            at = bucket.find(piece, at + 1)
        return at >= 0

    @cached_property
    def _index(self) -> list[bytearray]:
        data, count = self._data, len(self._data) // _PIECES_IN_A_BUCKET + 1
        buckets = [bytearray() for _ in range(count)]
        for offset in range(0, len(data), 4096):  # In batches, to drop most repeats.
            for piece in {data[at : at + PIECE] for at in range(offset, offset + 4096)}:
                if len(piece) == PIECE:
                    buckets[hash(piece) % count] += piece
        return buckets


def _starts_of(string: str, text: str) -> Iterator[int]:
    start = -1
    while (start := text.find(string, start + 1)) >= 0:
        yield start


def _narrowed(text: str) -> bytes:
    """Return the low byte of each character. Eight in a row hardly ever agree by chance."""
    return text.encode() if text.isascii() else text.encode("utf-32-le", "surrogatepass")[::4]


def _words(data: bytes) -> Iterator[memoryview]:
    """Yield every piece as a number, without a copy.

    First come those that start at 0, 8, ..., then those at 1, 9, ...
    """
    for first in range(PIECE):
        rest = memoryview(data)[first:]
        yield rest[: len(rest) // PIECE * PIECE].cast("Q")
