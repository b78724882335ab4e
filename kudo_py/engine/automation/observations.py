"""What checks and triggers are judged on, and whether an expression's result rests on all of it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

from kudo_py.api.base import Json
from kudo_py.engine.automation.verdicts import Unusable, Verdict
from kudo_py.engine.base import times
from kudo_py.engine.base.canonical import digest_of
from kudo_py.engine.probes.results import ProbeResults, Reason

Read = Sequence[str]
"""A path from the variables, such as `("probes", "state", "db-0")`, and all that is under it.

`("now", time)` says that the clock was compared with that time.
"""

# To count these as none would fail over a healthy application.
_NOT_THE_APPLICATIONS_FAULT = (Reason.FORBIDDEN, Reason.INVALID)
_LONG_AGO = datetime.fromtimestamp(0, UTC)


@dataclass(frozen=True)
class Observations:
    """The state of an application at one moment."""

    probes: ProbeResults = field(default_factory=ProbeResults)
    outputs: Json = field(default_factory=dict)
    unhealthy: Sequence[str] = ()
    checks: Mapping[str, Verdict] = field(default_factory=dict)
    """The verdicts so far. A check sees those that are declared before it."""
    now: datetime = _LONG_AGO

    @property
    def variables(self) -> Json:
        return {
            "probes": self.probes.values,
            "outputs": self.outputs,
            "unhealthy": list(self.unhealthy),
            "checks": {name: verdict is True for name, verdict in self.checks.items()},
            "now": self.now.isoformat(),
        }

    def digest_at(self, reads: Iterable[Read]) -> str:
        """Return a digest that changes when an expression with these reads may change its value."""
        variables = self.variables
        return digest_of([self.unhealthy, *(_at(variables, read) for read in reads)])

    def turning_points(self, reads: Iterable[Read]) -> list[datetime]:
        """Return the coming times at which an expression with these reads may change its value."""
        compared = (times.parse_time(read[1]) for read in reads if read[0] == "now")
        return [each for each in compared if each > self.now]

    def lacks(self, reads: Iterable[Read]) -> bool:
        """Return whether anything that was read is not known yet."""
        return any(map(self._is_unknown, reads))

    def error_in(self, reads: Sequence[Read]) -> Unusable | None:
        """Return an error if it read a probe that may not run, or a check that has an error."""
        for name in dict.fromkeys(read[1] for read in reads if read[0] == "probes"):
            for _, result in self.probes.by_probe[name].missing():
                if result.reason in _NOT_THE_APPLICATIONS_FAULT:
                    return Unusable(f'Probe "{name}" cannot run: {result.message}')
        names = (name for read in reads for name in self._checks_at(read))
        broken = next((name for name in names if isinstance(self.checks[name], Unusable)), None)
        return (
            Unusable(f'It reads check "{broken}", which cannot be evaluated.') if broken else None
        )

    def _is_unknown(self, read: Read) -> bool:
        if read[0] != "probes":
            return any(self.checks[name] is None for name in self._checks_at(read))
        probe = self.probes.by_probe[read[1]]
        unasked = {pod for pod, result in probe.missing() if result.reason is Reason.NOT_ASKED}
        return bool(unasked & {"", *read[2:]} if read[2:] else unasked)

    def _checks_at(self, read: Read) -> list[str]:
        if read[0] != "checks":
            return []
        return [name for name in read[1:] or self.checks if name in self.checks]


def _at(variables: Json, read: Read) -> list[object]:
    """Return the value at a path in a list, which is empty if there is none."""
    if read[0] == "now":
        return [times.has_passed(read[1], times.parse_time(variables["now"]))]
    value = variables
    for key in read:
        if key not in value:
            return []
        value = value[key]
    return [value]
