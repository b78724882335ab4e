"""How long to wait for the first status of a custom resource whose CRD declares one.

kstatus counts an object without a status as current, and many kinds never get one. The grace is
worked out from the objects' own timestamps, so a restart of the controller does not renew it.
"""

from collections.abc import Sequence
from datetime import datetime, timedelta

from kudo_py.engine.objects.health import UNREPORTED
from kudo_py.engine.objects.observed import Observed

GRACE = timedelta(seconds=20)
LONG_GRACE = timedelta(minutes=2)
"""For a kind whose controller is known to write, and so is only slow."""


def grace_ends(
    seen: Observed,
    same_kind: Sequence[Observed],
    workloads: Sequence[Observed],
    run_started: datetime | None,
) -> datetime:
    """Return when an object that has no status starts to count as healthy.

    `same_kind` and `workloads` are its Instance's. The objects of one kind share a grace.
    """
    first = min(each.created for each in (seen, *same_kind) if each.health == UNREPORTED)
    start = first
    if run_started and first >= run_started:
        # One of these may be its controller, which can report only once it is up.
        start = max([first, *(each.changed for each in workloads if each.created < first + GRACE)])
    if any(each.health != UNREPORTED and each.held_by is None for each in same_kind):
        return max(start + LONG_GRACE, seen.created + GRACE)
    return start + GRACE
