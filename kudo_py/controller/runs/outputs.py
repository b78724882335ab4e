"""Working out the outputs that an OperatorVersion declares."""

from typing import Literal

from kudo_py.engine.base.outcome import Failed
from kudo_py.engine.runs import outputs
from kudo_py.render import RenderError
from kudo_py.tasks.protocol import Journal
from kudo_py.tasks.rendering.plans import Rendering


async def fill_in_defaults(journal: Journal, rendering: Rendering) -> Failed | None:
    return await _work_out(journal, rendering, "default")


async def publish(journal: Journal, rendering: Rendering, *, settles: bool) -> Failed | None:
    """All or none. A run that `settles` the spec leaves nothing that needs another version's."""
    before = journal.status
    if settles:
        journal.status = outputs.without_outdated(before, rendering.target.parsed_version.spec)
    failure = await fill_in_defaults(journal, rendering)
    if failure := failure or await _work_out(journal, rendering, "value"):
        journal.status = before
    return failure


async def _work_out(
    journal: Journal, rendering: Rendering, field: Literal["value", "default"]
) -> Failed | None:
    """One at a time, so that each can use those before it."""
    for index, output in enumerate(rendering.target.parsed_version.spec.outputs):
        written = getattr(output, field)
        if written is None or (field == "default" and output.name in journal.status.outputs):
            continue
        try:
            value = await rendering.filled_in(("outputs", index, field), written)
        except RenderError as error:
            return Failed("InvalidOutput", f'Output "{output.name}": {error}', final=True)
        if failure := journal.record_output(output.name, value, derived=field == "value"):
            return failure
    return None
