"""The error that is shown to users, and functions that help to word its messages."""

import difflib
from collections.abc import Iterable

_MAX_LISTED = 8


class KudoError(Exception):
    """An error for the user that says what is wrong, where, and what to do. It has no traceback."""


def suggest(word: str, known: Iterable[str]) -> str:
    """Return a sentence that offers the nearest known name, or else lists the known ones."""
    by_folded = {name.casefold(): name for name in known}
    if not by_folded:
        return "There are none."
    # Cut short because the cost of a comparison grows with the square of the length.
    nearest = difflib.get_close_matches(word.casefold()[:100], by_folded, n=1)
    if nearest:
        return f'Did you mean "{by_folded[nearest[0]]}"?'
    return f"Choose from: {listing(sorted(by_folded.values()))}."


def listing(items: Iterable[str], limit: int = _MAX_LISTED, separator: str = ", ") -> str:
    """Join the first few items, and add a count of the rest."""
    everything = list(items)
    shown = separator.join(everything[:limit])
    return shown if len(everything) <= limit else f"{shown} (and {len(everything) - limit} more)"


def sentences(*parts: str) -> str:
    """Join texts into one message, with a full stop after each but the last that lacks one."""
    *first, last = [each for each in parts if each] or [""]
    return " ".join((*(each if each[-1] in ".?!" else f"{each}." for each in first), last))


def dotted(path: Iterable[str | int]) -> str:
    """Return a field's path as text, such as `plans.deploy.phases[0]`."""
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)
    return "".join(steps).removeprefix(".")
