"""Finds in a release the values that its chart drew at random."""

from collections.abc import Iterable

from kudo_py.api.base import Json
from kudo_py.engine import draws
from kudo_py.engine.draws import Drawn, Draws


def drawn_in(found: Draws, pairs: Iterable[tuple[Json, Json]]) -> Drawn:
    """Return what Helm's objects have wherever a rendering is random.

    Each pair is a rendered object and Helm's.
    """
    drawn: Drawn = {}
    for ours, helms in pairs:
        key = draws.key_of(ours["kind"], ours["metadata"]["name"])
        if not (places := found.places(key)):
            continue
        if draws.is_secret(ours):
            values = draws.in_secret(helms)
        else:
            values = Draws([("", helms)], [ours]).settled({})[1].get(key, {})
        if kept := {place: values[place] for place in places & values.keys()}:
            drawn[key] = kept
    return drawn
