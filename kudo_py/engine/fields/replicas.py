"""When a workload's `replicas` is not the template's to set."""

from collections.abc import Sequence

from kudo_py.api.base import Json
from kudo_py.engine.fields.autoscalers import Autoscaler
from kudo_py.engine.trees import dig

PATH = ("f:spec", "f:replicas")


def count_of(body: Json) -> int | None:
    count = dig(body, ("spec", "replicas"))
    return count if type(count) is int else None


def would_change(wanted: Json, live: Json) -> bool:
    return count_of(live) is not None and count_of(wanted) != count_of(live)


def is_left_alone(
    wanted: Json, live: Json, autoscalers: Sequence[Autoscaler], *, is_plan: bool
) -> bool:
    """Return whether the live count stays, though the template has another or none."""
    if not would_change(wanted, live):
        return False
    if not isinstance(dig(wanted, ("spec", "replicas")), int | None):
        return False  # The server will say what is wrong with it.
    if any(each.scales_from_zero for each in autoscalers):
        return True
    # At zero an autoscaler is switched off, so only the template can stop or start the workload.
    if 0 in (count_of(wanted), count_of(live)):
        return False
    # A plan may drop the field before the autoscaler is there.
    return bool(autoscalers) or (is_plan and count_of(wanted) is None)
