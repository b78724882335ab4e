"""Says why probes have no result, without repeating it at every poll."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from kudo_py.engine.probes.results import ProbeResult, ProbeResults, Reason, Result
from kudo_py.engine.runs.step_progress import step_logs
from kudo_py.errors import listing

_QUIET_SECONDS = 600
_MAX_MESSAGE_BYTES = 1200


def redacted(results: ProbeResults, redact: Callable[[str], str]) -> ProbeResults:
    """Take secret values and control characters out of the messages. The values stay."""

    def clean(result: Result) -> Result:
        if not result.reason:
            return result
        return replace(result, message=step_logs.tail(redact(result.message), _MAX_MESSAGE_BYTES))

    return ProbeResults(
        {
            name: ProbeResult(
                {pod: clean(result) for pod, result in probe.pods.items()},
                probe.problem and clean(probe.problem),
            )
            for name, probe in results.by_probe.items()
        }
    )


class Reporter:
    """Remembers what has been reported of one Instance's probes."""

    def __init__(self) -> None:
        self._reported_at: dict[tuple[str, Reason], float] = {}
        self._standing: dict[tuple[str, Reason], str] = {}
        """The reports that have been made, and whose reason has held ever since."""

    def news(self, results: ProbeResults, now: float) -> list[str]:
        """Return the reports to make: at most one in ten minutes for each probe and reason."""
        current, news = dict(_reports(results)), []
        self._standing = {key: text for key, text in self._standing.items() if key in current}
        self._reported_at = {
            key: at for key, at in self._reported_at.items() if now - at < _QUIET_SECONDS
        }
        for key, text in current.items():
            if key not in self._reported_at and self._standing.get(key) != text:
                self._reported_at[key], self._standing[key] = now, text
                news.append(text)
        return news


def _reports(results: ProbeResults) -> Iterator[tuple[tuple[str, Reason], str]]:
    for name, probe in results.by_probe.items():
        by_reason: dict[Reason, dict[str, str]] = {}
        for pod, result in probe.missing():
            if result.reason and result.reason is not Reason.NOT_ASKED:
                by_reason.setdefault(result.reason, {})[pod] = result.message
        for reason, messages in by_reason.items():
            (pod, message), *others = messages.items()
            where = f" from Pod {pod}" if pod else ""
            if others:
                where += f" or from {listing((each for each, _ in others), limit=3)}"
            yield (name, reason), f'Probe "{name}" has no result{where} ({reason}): {message}'
