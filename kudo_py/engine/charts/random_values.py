"""Finds a chart's random values, and keeps them the same from one run to the next.

Not every chart guards its passwords with `lookup`, and that finds nothing after a reinstall. So it
is rendered twice: whatever differs is random, and gets back the value that stood in its place
before. That goes word by word, so the rest of a URL or a file still follows the parameters.
"""

import base64
import hashlib
import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field
from itertools import islice, product
from typing import Any

from kudo_py.api.base import Json
from kudo_py.engine.base.canonical import canonical, digest_of
from kudo_py.engine.base.trees import dig, merged
from kudo_py.engine.objects.health import runs_once
from kudo_py.engine.objects.kinds import group_kind
from kudo_py.engine.objects.metadata import POD_TEMPLATE_PATHS, without_string_data
from kudo_py.engine.spec.external_values import retained_key

PREFIX = "kudo.chart."

StoredRandomValues = dict[str, Json]
"""The values that hold something random, by object and then by field."""

_Path = tuple[str | int, ...]

_PEM = r"-----BEGIN [A-Z ]{1,40}-----[^-]*-----END [A-Z ]{1,40}-----"
_BCRYPT = re.compile(r"\$2[aby]\$10\$[./A-Za-z0-9]{53}")
# From fine to coarse. `randAscii` generates punctuation, which leaves no words to go by.
_GRAINS = (
    re.compile(rf"({_PEM}|{_BCRYPT.pattern}|[\w+/-]+=*)"),
    re.compile(rf"({_PEM}|[^\n]+)"),
    re.compile(r"(.+)", re.S),
)
_FIRST_WORD = re.compile(r"\W{0,80}\w{0,80}")
_CHECKSUM = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_CONTENTS = ("data", "stringData", "binaryData")
_MIN_LENGTH_UNLABELLED = 8
_MAX_HASH_CHECKS = 100


@dataclass
class _Field:
    """A value that differs between two renderings."""

    index: int
    path: _Path
    owner: str
    place: str
    lasts: bool
    """Whether it is worth remembering. What restarts pods, or is a Job's, is meant to be new."""
    value: Any
    grain: re.Pattern[str] = _GRAINS[0]
    pieces: list[str] = field(default_factory=list)
    """The pieces of a text. Those at odd positions are its words."""
    random_words: list[int] = field(default_factory=list)
    """The positions of the words that are random."""
    twins: list[str] = field(default_factory=list)
    """The pieces of the other rendering."""
    earlier: dict[int, str] = field(default_factory=dict)


class RandomValues:
    """The fields in which two renderings of a chart differ."""

    def __init__(self, objects: Sequence[tuple[str, Json]], twins: Sequence[Json]) -> None:
        """Compare two renderings. Each object comes with the name of its template."""
        self._bodies = [body for _, body in objects]
        self._fields: list[_Field] = []
        counts = Counter[str]()
        for index, ((template, body), twin) in enumerate(zip(objects, twins, strict=False)):
            counts[template] += 1
            name = body["metadata"]["name"]
            if name != twin["metadata"]["name"]:
                name = digest_of([template, counts[template]])
            if body != twin and body["kind"] == twin["kind"]:
                self._fields += _fields(index, storage_key(body["kind"], name), body, twin)

    def secrets(self) -> dict[str, str]:
        """Return the names of the Secrets that hold something random, by their storage keys."""
        bodies = ((each.owner, self._bodies[each.index]) for each in self._fields)
        return {owner: body["metadata"]["name"] for owner, body in bodies if is_secret(body)}

    def places(self, owner: str) -> set[str]:
        """Return the fields of one object that are random."""
        return {each.place for each in self._fields if each.owner == owner}

    def new(self, earlier: StoredRandomValues) -> list[str]:
        """Return the objects that have something which `earlier` cannot give."""
        lasting = (each for each in self._fields if each.lasts)
        new = (each for each in lasting if each.place not in earlier.get(each.owner, ()))
        return [each.owner.removeprefix(PREFIX).replace(".", " ", 1) for each in new]

    def with_earlier(
        self, earlier: StoredRandomValues, *, renews: bool = False
    ) -> tuple[list[Json], StoredRandomValues]:
        """Return the objects with their earlier random values, and all that there is to store now.

        One that `renews` keeps no certificate that has expired or lacks a name.
        """
        for each in self._fields:
            old = earlier.get(each.owner, {}).get(each.place) if each.lasts else None
            if old is not None and not each.pieces:
                each.value = old
            elif isinstance(old, str):
                each.earlier = _earlier_words(each, old)
        self._drop_hashes_of_given_passwords()
        if renews:
            self._drop_outdated_certificates()
        bodies, stored, by_new = (
            list(self._bodies),
            self._still_wanted(earlier),
            self._earlier_by_new(),
        )
        for index in {each.index for each in self._fields}:
            bodies[index] = deepcopy(bodies[index])
        for each in self._fields:
            value = _filled(each, by_new) if each.pieces else each.value
            _put(bodies[each.index], each.path, value)
            if each.lasts:
                stored.setdefault(each.owner, {})[each.place] = value
        bodies = [_without_blanks(body, earlier) if is_secret(body) else body for body in bodies]
        self._stabilize_checksums(bodies)
        return bodies, {owner: values for owner, values in stored.items() if values}

    def _stabilize_checksums(self, bodies: list[Json]) -> None:
        """Replace the checksums of random settings with a stable one.

        One of a password that has since been put back would restart the pods for nothing.
        """
        if not any(each.lasts and _is_settings(bodies[each.index]) for each in self._fields):
            return
        checksum = settings_checksum(bodies)
        for each in self._fields:
            is_for_restarts = not (each.lasts or runs_once(bodies[each.index]))
            if is_for_restarts and _CHECKSUM.fullmatch(str(each.value)):
                _put(bodies[each.index], each.path, checksum)

    def _earlier_by_new(self) -> dict[str, str]:
        """Map each new word to its earlier one.

        That includes their base64, in which a webhook names a certificate authority.
        """
        texts = [each for each in self._fields if each.earlier]
        words = {each.pieces[at]: old for each in texts for at, old in each.earlier.items()}
        return {_encoded(each.value): _encoded(_filled(each, words)) for each in texts} | words

    def _still_wanted(self, earlier: StoredRandomValues) -> StoredRandomValues:
        """Return the earlier values to keep.

        An object that is switched off may come back. A password that was given wins.
        """
        stored = {owner: dict(values) for owner, values in earlier.items()}
        for body in filter(is_secret, self._bodies):
            remembered = stored.get(storage_key("Secret", body["metadata"]["name"]), {})
            for place in secret_data(body):
                remembered.pop(place, None)
        return stored

    def _drop_hashes_of_given_passwords(self) -> None:
        """Forget the hashes that match no generated password.

        `htpasswd` is random by its salt. To keep its hash would be to ignore a new password.
        """
        words = {old for each in self._fields for old in each.earlier.values()}
        hashes = set(filter(_BCRYPT.fullmatch, words))
        if not hashes:
            return
        import bcrypt

        passwords = [word for word in map(_bytes, sorted(words - hashes)) if len(word) <= 72]
        for each, word in islice(product(sorted(hashes), passwords), _MAX_HASH_CHECKS):
            with suppress(ValueError):
                if each in hashes and bcrypt.checkpw(word, each.encode()):
                    hashes.remove(each)
        self._forget(hashes)

    def _drop_outdated_certificates(self) -> None:
        from kudo_py.engine.charts.certificate_renewal import Generated, outdated

        texts = [
            Generated(each.pieces[at], each.twins[at], old)
            for each in self._fields
            for at, old in each.earlier.items()
        ]
        self._forget(outdated(texts))

    def _forget(self, words: set[str]) -> None:
        for text in self._fields:
            text.earlier = {at: old for at, old in text.earlier.items() if old not in words}


def settings_checksum(bodies: Sequence[Json]) -> str:
    """Return what stands in a pod's annotation for a checksum of something random."""
    settings = [[body.get(key) for key in _CONTENTS] for body in filter(_is_settings, bodies)]
    return hashlib.sha256(canonical(settings).encode()).hexdigest()


def pod_checksums(body: Json) -> Json:
    """Return those annotations of a workload's pods that look like checksums."""
    path = None if runs_once(body) else POD_TEMPLATE_PATHS.get(group_kind(body))
    notes = dig(body, (*path, "metadata", "annotations")) if path else None
    entries = notes.items() if isinstance(notes, dict) else ()
    return {key: text for key, text in entries if _CHECKSUM.fullmatch(str(text))}


def with_live_checksums(body: Json, live: Json, checksum: str) -> Json:
    """Keep `settings_checksum` where the live pods have it, until the settings do change."""
    own, path = pod_checksums(body), POD_TEMPLATE_PATHS[group_kind(body)]
    same = {
        key: text for key, text in pod_checksums(live).items() if key in own and text == checksum
    }
    return merged(body, (*path, "metadata", "annotations"), same)


def storage_key(kind: str, name: str) -> str:
    """Return the key under which an object's random values are stored."""
    return retained_key(f"{PREFIX}{kind}.{name}")


def secret_data(body: Json) -> Json:
    """Return the Secret's values that are not empty, by field."""
    data = without_string_data(body).get("data")
    entries = data.items() if isinstance(data, dict) else ()
    return {f"data.{key}": _decoded(text) for key, text in entries if text}


def _without_blanks(secret: Json, earlier: StoredRandomValues) -> Json:
    """Put back each password whose key is empty, because a `lookup` found nothing."""
    remembered = earlier.get(storage_key("Secret", secret["metadata"]["name"]), {})
    for section, written in (("data", _encoded), ("stringData", str)):
        entries = secret.get(section)
        for key, value in entries.items() if isinstance(entries, dict) else ():
            if not value and (old := remembered.get(f"data.{key}")):
                secret = merged(secret, (section,), {key: written(str(old))})
    return secret


def _fields(index: int, owner: str, body: Json, twin: Json) -> Iterator[_Field]:
    restarts = (*POD_TEMPLATE_PATHS.get(group_kind(body), ("",)), "metadata", "annotations")
    counts = Counter[str]()
    for path, place, value, other in _differences(body, twin, (), ""):
        if is_secret(body) and path[0] in ("data", "stringData"):
            place = f"data.{path[-1]}"
            value, other = map(_decoded if path[0] == "data" else str, (value, other))
        counts[place] += 1
        place += f"#{counts[place]}" if counts[place] > 1 else ""
        lasts = not runs_once(body) and path[: len(restarts)] != restarts
        found = _Field(index, path, owner, place, lasts, value)
        if value and other and isinstance(value, str) and isinstance(other, str):
            _find_random_words(found, other)
        yield found


def _differences(
    one: Any, other: Any, path: _Path, place: str
) -> Iterator[tuple[_Path, str, Any, Any]]:
    """Yield each path and place where two values differ, with both.

    A place names an entry of a list by its `name`, if at all, since entries come and go.
    """
    if one == other:
        return
    if isinstance(one, dict) and isinstance(other, dict):
        for key in (key for key in one if key in other):
            inner = f"{place}.{key}" if place else key
            yield from _differences(one[key], other[key], (*path, key), inner)
    elif isinstance(one, list) and isinstance(other, list) and len(one) == len(other):
        for at, (mine, theirs) in enumerate(zip(one, other, strict=True)):
            name = dig(mine, ("name",)) if dig(mine, ("name",)) == dig(theirs, ("name",)) else ""
            yield from _differences(mine, theirs, (*path, at), f"{place}[{name or ''}]")
    else:
        yield path, place, one, other


def _find_random_words(text: _Field, twin: str) -> None:
    for grain in _GRAINS:
        pieces, others = grain.split(text.value), grain.split(twin)
        if pieces[::2] == others[::2]:
            text.pieces, text.twins, text.grain = pieces, others, grain
            text.random_words = [at for at, piece in enumerate(pieces) if piece != others[at]]
            return


def _earlier_words(text: _Field, old: str) -> dict[int, str]:
    """Return the earlier word for each random one.

    Among the words that have gone, that is the one that had the same before it, or else its length.
    """
    if text.pieces == ["", text.value, ""]:
        return {1: old}
    grain, present = text.grain, set(text.pieces)
    pieces = grain.split(old)
    by_trait: dict[Any, deque[int]] = defaultdict(deque)
    for at in (at for at in range(1, len(pieces), 2) if pieces[at] not in present):
        for trait in _traits(pieces, at, grain):
            by_trait[trait].append(at)
    found, taken = dict[int, str](), set[int]()
    for choice in range(2):
        for position in (position for position in text.random_words if position not in found):
            candidates = by_trait[_traits(text.pieces, position, grain)[choice]]
            while candidates and candidates[0] in taken:
                candidates.popleft()
            if candidates:
                taken.add(candidates[0])
                found[position] = pieces[candidates[0]]
    return found


def _traits(pieces: list[str], at: int, grain: re.Pattern[str]) -> tuple[Any, Any]:
    word = pieces[at]
    label = "".join(pieces[max(at - 2, 0) : at])
    if grain is not _GRAINS[0] and (start := _FIRST_WORD.match(word)):
        label = start[0]
    size = word[:30] if word.startswith("-----BEGIN") else len(word)
    return label, (size,) if len(word) >= _MIN_LENGTH_UNLABELLED else object()


def _filled(text: _Field, by_new: Mapping[str, str]) -> str:
    """Return the text with its earlier words.

    A word that is new in this place may have been generated for another as well.
    """
    pieces = list(text.pieces)
    for at in text.random_words:
        pieces[at] = text.earlier.get(at) or by_new.get(pieces[at], pieces[at])
    return "".join(pieces)


def _put(body: Json, path: _Path, value: Any) -> None:
    parent: Any = body
    for step in path[:-1]:
        parent = parent[step]
    parent[path[-1]] = _encoded(value) if is_secret(body) and path[0] == "data" else value


def is_secret(body: Json) -> bool:
    return group_kind(body) == ("", "Secret")


def _is_settings(body: Json) -> bool:
    return is_secret(body) or group_kind(body) == ("", "ConfigMap")


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _encoded(text: str) -> str:
    return base64.b64encode(_bytes(text)).decode()


def _decoded(text: Any) -> str:
    with suppress(ValueError, TypeError):
        return base64.b64decode(text).decode(errors="surrogateescape")
    return ""
