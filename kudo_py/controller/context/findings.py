"""What a reconcile has found out, besides what it has put in the status."""

from dataclasses import dataclass, field

from kudo_py.engine.base.outcome import Retry
from kudo_py.engine.scheduling.proposals import Confirmed
from kudo_py.engine.spec.desired_state import Blocker
from kudo_py.engine.status.conditions import DriftReport


@dataclass
class ReconcileFindings:
    """What the stages have found. Each write of the status turns it into conditions."""

    drift: DriftReport | None
    blocker: Blocker | None = None
    retries: list[Retry] = field(default_factory=list)
    """Faults outside any step, after which no watch will ask for another reconcile."""
    confirmed: Confirmed = field(default_factory=Confirmed)
    is_loss_accepted: bool = False
    """Whether `accept-loss` has had its effect on the status, so that it can be removed."""
