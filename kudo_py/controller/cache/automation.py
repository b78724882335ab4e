"""What the controller remembers in order to judge one Instance's checks and triggers."""

from dataclasses import dataclass, field
from datetime import datetime

from kudo_py.engine.automation.verdicts import Stopwatch
from kudo_py.render.observed import Evaluation


@dataclass(repr=False)
class AutomationMemory:
    """It is lost with the process or the leadership, so that each `for` then starts again."""

    revision: tuple[str, int]
    """The Instance's UID and the number of its completed revision."""
    disturbances: frozenset[int] = frozenset()
    """The ended runs after which the probes have been asked again."""
    unhealthy: list[str] = field(default_factory=list)
    failing: dict[str, Stopwatch] = field(default_factory=dict)
    """How long each check has not been fine."""
    reworded: dict[str, datetime] = field(default_factory=dict)
    """When each failing check's message was last replaced."""
    holding: dict[str, Stopwatch] = field(default_factory=dict)
    """How long each trigger's `when` has been true."""
    evaluations: dict[str, tuple[str, Evaluation]] = field(default_factory=dict)
    """The last result of each expression, after a digest of what it read."""
