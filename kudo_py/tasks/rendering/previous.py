"""Chooses the spec that a step gets as `previous`, when unfinished specs have changed objects."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any, NamedTuple, Protocol

from kudo_py.api.base import Json
from kudo_py.api.revisions import Revision
from kudo_py.engine.base.canonical import same
from kudo_py.engine.runs.unfinished import UnfinishedSpec
from kudo_py.engine.secrets.sealing import is_sealed
from kudo_py.render import RenderError


class SpecChange(NamedTuple):
    """One spec as `previous`, and another as `params`."""

    before: Revision | None
    after: Revision


class IterationQueries(Protocol):
    """What can be asked of one step with one item. Each method may raise `RenderError`."""

    item: Any

    async def condition_for(self, change: SpecChange) -> bool:
        """Return whether its `when` is true."""

    async def items_for(self, change: SpecChange) -> list[Any] | None:
        """Return the items of its `forEach`."""

    async def refuses(self, change: SpecChange) -> bool:
        """Return whether its tasks would stop the plan, whatever the cluster holds."""


async def best_previous(
    step: IterationQueries, own: SpecChange, specs: Sequence[UnfinishedSpec], *, is_wanted: bool
) -> UnfinishedSpec | None:
    """Return the unfinished spec for which the step must run, in place of the completed one.

    `is_wanted`: whether it runs for its `own` change, from the completed spec.
    """
    present = own.after
    # What also runs when nothing has changed, as with `previous is not none`, undoes no change.
    if (is_wanted and own.before is None) or await runs_for(step, SpecChange(present, present)):
        return None
    best, furthest = None, own.before if is_wanted else None
    for spec in specs:
        if not await runs_for(step, SpecChange(spec.revision, present)):
            continue
        back = SpecChange(present, spec.revision)
        if await runs_for(step, back) and await step.refuses(back):
            continue  # It forbids the change either way, so that spec never got past it.
        if furthest is None or await _is_beyond(step, spec.revision, furthest):
            best, furthest = spec, spec.revision
    return best


async def check_unfinished_specs(
    render: Callable[[SpecChange], Awaitable[object]],
    present: Revision,
    specs: Sequence[UnfinishedSpec],
    step: IterationQueries | None = None,
) -> None:
    """Raise the error, such as a `fail()`, that rendering meets with one of these as `previous`.

    With a `step`, only the specs for which it would run count.
    """
    for spec in specs:
        change = SpecChange(spec.revision, present)
        if (error := await _error_of(render(change))) is None:
            continue
        is_excused = (
            await _error_of(render(SpecChange(present, present)))
            # It forbids the change either way, so that spec never got past it.
            or await _error_of(render(SpecChange(present, spec.revision)))
            or (step is not None and not await runs_for(step, change))
        )
        if not is_excused:
            problem = f"{error.problem.rstrip('.')}. {spec.advice}, and run the plan again."
            raise RenderError(error.template, error.line, problem)


async def runs_for(step: IterationQueries, change: SpecChange) -> bool:
    """Return whether the step's `forEach` gives its item, and its `when` is true."""
    try:
        items = await step.items_for(change)
        is_given = items is None or any(same(each, step.item) for each in items)
        return is_given and await step.condition_for(change)
    except RenderError:
        return False


async def _is_beyond(step: IterationQueries, one: Revision, other: Revision) -> bool:
    """Return whether `when` orders the two, as `params.size < previous.size` puts 7 beyond 5."""
    try:
        there, back = SpecChange(one, other), SpecChange(other, one)
        return await step.condition_for(there) and not await step.condition_for(back)
    except RenderError:
        return False


async def _error_of(rendering: Awaitable[object]) -> RenderError | None:
    try:
        await rendering
    except RenderError as error:
        return error
    return None


def previous_values(previous: Revision | None, present: Revision) -> Json | None:
    """Return the parameters that templates see as `previous`.

    A secret value that is lost counts as unchanged, or no plan could ever run again.
    """
    if previous is None:
        return None
    values = previous.parameters
    lost = (name for name in previous.secret if is_sealed(values.get(name)))
    return values | {name: present.parameters.get(name) for name in lost}
