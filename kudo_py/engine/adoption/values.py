"""The values of a release that is being adopted: which are secret, and which are random.

Helm keeps them all in a Secret. One may go in an Instance only if it could be read without that
Secret already.
"""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from kudo_py.api.base import Json
from kudo_py.engine.charts import random_values
from kudo_py.engine.charts.random_values import RandomValues, StoredRandomValues
from kudo_py.engine.parameters.chart_values import dotted
from kudo_py.engine.spec.external_values import TAGS

_WORD = re.compile(r"\w+")
_SECRET_KEY = re.compile(r"pass(word|wd|phrase)?s?$|pwd?$|tokens?$|credentials?$", re.I)
_NAMES_A_SECRET = re.compile("existing", re.I)
_MAX_COUNT = 999
_PRINTED_WITH_EXPONENT = 10**6


class Exposure:
    """Knows what a release shows to those who may not read Secrets."""

    def __init__(self, objects: Iterable[Json], chart: Iterable[str]) -> None:
        """`objects` are the release's, and `chart` is the text of its chart's files."""
        shown, hidden = list[str](), list[str]()
        for body in objects:
            if random_values.is_secret(body):
                hidden += random_values.secret_data(body).values()
            shown += _texts(body.get("metadata") if random_values.is_secret(body) else body)
        self._shown, self._hidden = "\n".join(shown), "\n".join(hidden)
        self._words = {word for text in (self._shown, *chart) for word in _WORD.findall(text)}

    def is_secret(self, key: str, value: Any) -> bool:
        """Return whether any part of the value may be a password."""
        if isinstance(value, dict):
            return any(self.is_secret(name, each) for name, each in value.items())
        if isinstance(value, list):
            return any(self.is_secret(key, each) for each in value)
        if value is None or value == "" or isinstance(value, bool):
            return False
        if _SECRET_KEY.search(key) and not _NAMES_A_SECRET.search(key):
            return True
        if not isinstance(value, str) and abs(value) <= _MAX_COUNT:
            return False
        text = str(value)
        if any(
            re.search(rf"(?<!\w){re.escape(each)}(?!\w)", self._shown)
            for each in (text, _as_float(value))
        ):
            return False
        return text in self._hidden or not self._words.issuperset(_WORD.findall(text))

    def integers_in(self, value: Any, path: tuple[str, ...] = ()) -> Iterator[str]:
        """Return the paths of the large numbers that Helm did not print as floats.

        A release does not record which came from a file, as floats, and which from `--set`.
        """
        if isinstance(value, dict):
            for key, each in value.items():
                yield from self.integers_in(each, (*path, key))
        elif isinstance(value, list):
            if any(each for item in value for each in self.integers_in(item, path)):
                yield dotted(path)
        elif (text := _as_float(value)) != str(value) and text not in self._shown + self._hidden:
            yield dotted(path)


def as_text(value: Any) -> str:
    """Return the text from which `parametersFrom` gives this value back."""
    return value if isinstance(value, str) else TAGS[type(value)] + json.dumps(value)


def _as_float(value: Any) -> str:
    """Return what a template prints for a number from a values file."""
    if type(value) is not int or abs(value) < _PRINTED_WITH_EXPONENT:
        return str(value)
    digits = str(abs(value))
    mantissa = f"{digits[0]}.{digits[1:]}".rstrip("0").rstrip(".")
    return f"{mantissa}e+{len(digits) - 1:02}"


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        yield from value
        value = list(value.values())
    if isinstance(value, list):
        for each in value:
            yield from _texts(each)
    else:
        yield str(value)


def random_values_in(found: RandomValues, pairs: Iterable[tuple[Json, Json]]) -> StoredRandomValues:
    """Return what Helm's objects have wherever a rendering is random.

    Each pair is a rendered object and Helm's.
    """
    stored: StoredRandomValues = {}
    for ours, helms in pairs:
        key = random_values.storage_key(ours["kind"], ours["metadata"]["name"])
        if not (places := found.places(key)):
            continue
        if random_values.is_secret(ours):
            values = random_values.secret_data(helms)
        else:
            values = RandomValues([("", helms)], [ours]).with_earlier({})[1].get(key, {})
        if kept := {place: values[place] for place in places & values.keys()}:
            stored[key] = kept
    return stored
