"""Finds in a release the values that its chart drew at random."""

from collections.abc import Iterable

from kudo_py.api.base import Json
from kudo_py.engine.charts import random_values
from kudo_py.engine.charts.random_values import RandomValues, StoredRandomValues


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
            values = RandomValues([("", helms)], [ours]).settled({})[1].get(key, {})
        if kept := {place: values[place] for place in places & values.keys()}:
            stored[key] = kept
    return stored
