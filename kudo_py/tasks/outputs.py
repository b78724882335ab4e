"""Evaluates the outputs that an OperatorVersion declares."""

from collections.abc import AsyncIterator, Callable, Container
from typing import Any, Literal

from kudo_py.engine.base.outcome import Failed
from kudo_py.engine.spec import outputs
from kudo_py.render import RenderError
from kudo_py.tasks.rendering.plans import PlanRendering
from kudo_py.tasks.state import InstanceState

Field = Literal["value", "default"]


async def evaluate(
    rendering: PlanRendering, field: Field, existing: Callable[[], Container[str]]
) -> AsyncIterator[tuple[str, Any]]:
    """Yield the name of each output that has the field, with its value or a `RenderError`.

    They come one at a time, so that each can use those that the caller has recorded before it. An
    output that exists gets no default.
    """
    for index, output in enumerate(rendering.target.parsed_version.spec.outputs):
        written = getattr(output, field)
        if written is None or (field == "default" and output.name in existing()):
            continue
        try:
            value = await rendering.evaluate_field(("outputs", index, field), written)
        except RenderError as error:
            value = error
        yield output.name, value


async def fill_in_defaults(state: InstanceState, rendering: PlanRendering) -> Failed | None:
    """Record the default of each output that has no value yet."""
    return await _record(state, rendering, "default")


async def publish(
    state: InstanceState, rendering: PlanRendering, *, settles: bool
) -> Failed | None:
    """Record all the outputs at the end of a run, or none if one fails.

    A run that `settles` the spec also removes the outputs that only another version declared.
    """
    before = state.status
    if settles:
        state.update(outputs.without_outdated, rendering.target.parsed_version)
    failure = await fill_in_defaults(state, rendering)
    if failure := failure or await _record(state, rendering, "value"):
        state.reset(before)
    return failure


async def _record(state: InstanceState, rendering: PlanRendering, field: Field) -> Failed | None:
    async for name, value in evaluate(rendering, field, lambda: state.outputs):
        if isinstance(value, RenderError):
            return Failed("InvalidOutput", f'Output "{name}": {value}', final=True)
        if failure := state.record_output(name, value, derived=field == "value"):
            return failure
    return None
