"""The outputs that a plan's templates will find, for rendering it without running it."""

import re
from contextlib import suppress

from kudo_py.api.base import Json
from kudo_py.engine import children, commands, outputs
from kudo_py.engine.blueprint import DEPLOY, Blueprint
from kudo_py.render import RenderError
from kudo_py.tasks.rendering import Rendering

UNKNOWN = "unknown"


async def foresee_outputs(rendering: Rendering) -> None:
    """Those that the Instance has, then the declared ones, then stand-ins for the rest."""
    blueprint, status = rendering.target.blueprint, rendering.instance.status
    known = _stand_ins(blueprint) | status.outputs
    rendering.outputs = lambda: known
    follows_a_run = status.completed is not None or rendering.plan != DEPLOY
    for field in ("default", "value") if follows_a_run else ("default",):
        for index, output in enumerate(blueprint.spec.outputs):
            written = getattr(output, field)
            if written is not None and output.name not in status.outputs:
                with suppress(RenderError):  # The run reports it.
                    path = "outputs", index, field
                    known[output.name] = await rendering.filled_in(path, written)


def _stand_ins(blueprint: Blueprint) -> Json:
    stand_ins: Json = {}
    for task in blueprint.spec.tasks:
        name = outputs.written_by(task)
        if task.kind == commands.KIND and outputs.is_name(name):
            stand_ins[name] = UNKNOWN
        elif task.kind == children.KIND:  # It is taken to have whatever is asked of it.
            asked = re.compile(rf"""\b{re.escape(name)}(?:["']\])?(?:\.|\[["'])([-\w]+)""")
            texts = (text for text in blueprint.templates.values() if "outputs" in text)
            stand_ins[name] = {key: UNKNOWN for text in texts for key in asked.findall(text)}
    return stand_ins
