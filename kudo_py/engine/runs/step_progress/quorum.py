"""Decides the outcome of a step with `need`, of whose items only some must succeed.

Each item ends as a success, a failure or skipped. The outcome is known once enough have succeeded,
or too few are left to. The other items then get a moment to finish, and the step ends without them.
"""

import re
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from typing import Any

from kudo_py.api.plans import Step
from kudo_py.api.progress import ItemProgress, StepStatus
from kudo_py.engine.base import times
from kudo_py.engine.base.outcome import Done, Failed, Outcome, Waiting, with_subject, worst
from kudo_py.engine.runs.step_progress import items, steps
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.errors import listing

NOT_MET = "NeedNotMet"
GRACE = "1s"
"""How long the other items of a parallel step may take once its outcome is known."""

_ITEM = re.compile(r"(?<![\w.])item\b")


def count_from(result: Any) -> int | None:
    """Return the number that a `need` gave, or None unless it is a whole number of at least 1."""
    is_number = re.fullmatch(r"[0-9]{1,9}", text := str(result).strip())
    return int(text) if is_number and int(text) >= 1 else None


def condition_reads_item(step: Step, parsed_version: ParsedVersion) -> bool:
    """Return whether `when` may choose among the items, itself or through a file that it uses."""
    when = str(step.when)
    files = (text for name, text in parsed_version.spec.templates.items() if name in when)
    return bool(_ITEM.search(parsed_version.imports.expanded("\n".join((when, *files)))))


def successes(step: StepStatus) -> list[ItemProgress]:
    return [item for item in step.items or () if item.done and not item.skipped]


def pending(step: StepStatus) -> list[int]:
    """Return the indexes of the items that may yet succeed in this try."""
    return [at for at, item in enumerate(step.items or ()) if not (item.done or item.failure)]


def is_met(step: StepStatus) -> bool:
    return 0 < step.need <= len(successes(step))


def is_out_of_reach(step: StepStatus) -> bool:
    return bool(step.need) and len(successes(step)) + len(pending(step)) < step.need


def without_successes(step: StepStatus) -> StepStatus:
    """Forget what the items have done, so that each runs again."""
    fresh = (ItemProgress(value=item.value, previous=item.previous) for item in step.items or ())
    return step.replace(items=tuple(fresh))


def with_grace(step: StepStatus, index: int, now: datetime) -> StepStatus:
    """Bring the item's deadline forward to the end of the grace period, if that is sooner."""
    deadline = items.deadline_of(step, index)
    if times.has_passed(deadline, times.parse_time(times.deadline_after(GRACE, now))):
        return step
    return items.with_timeout(step, index, GRACE, now)


def timed_out(step: StepStatus, index: int, outcome: Outcome) -> Failed:
    """Return the failure of an item whose deadline has passed."""
    timeout = steps.item_at(step, index).timeout
    if timeout == GRACE and (is_met(step) or is_out_of_reach(step)):
        return left_behind(outcome)
    return steps.timed_out("It", timeout, outcome)


def left_behind(outcome: Outcome) -> Failed:
    """Return the failure of an item that the step no longer waits for."""
    where = f" It was at: {outcome.message}" if outcome.message else ""
    return Failed(steps.TIMED_OUT, f"The step stopped waiting for it.{where}")


def outcome(step: StepStatus, waits: Mapping[int, Outcome]) -> Outcome:
    """Return the step's outcome. `waits` has what holds up each pending item that has begun."""
    if is_out_of_reach(step):
        return _failure(step)
    tally = f"{len(successes(step))} of {len(step.items or ())} items succeeded"
    if not pending(step):
        return Done(" ".join(filter(None, (f"{tally}.", _failures(step)))))
    labelled = (
        with_subject(steps.label_of(step, index), wait)
        for index, wait in waits.items()
        if wait.message
    )
    wait = worst([Waiting(""), *labelled])
    said = "; ".join(filter(None, (wait.message, _failures(step))))
    tally += f" so far, and it needs {step.need}"
    return with_subject(tally, replace(wait, message=said)) if said else Waiting(f"{tally}.")


def _failure(step: StepStatus) -> Failed:
    every = step.items or ()
    skipped = sum(item.skipped for item in every)
    failures = [item.failure for item in every if item.failure]
    hopeless = skipped + sum(failure.final for failure in failures)
    counts = (f"{len(failures)} failed" if failures else "", skipped and f"`when` skips {skipped}")
    if why := " and ".join(each for each in counts if each):
        message = f"It needs {step.need} of its {len(every)} items to succeed, but {why}."
    else:
        message = f"It needs {step.need} items to succeed, but `forEach` gives {len(every)}."
    is_final = len(every) - hopeless < step.need
    return Failed(NOT_MET, f"{message} {_failures(step)}".strip(), is_final)


def _failures(step: StepStatus) -> str:
    said = (
        f"{steps.label_of(step, index)} failed: {item.failure.message.rstrip('.')}."
        for index, item in enumerate(step.items or ())
        if item.failure
    )
    return listing(said, limit=3, separator=" ")
