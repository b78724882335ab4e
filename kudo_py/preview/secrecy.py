"""Finding the fields that depend on a secret value, by rendering again with another.

Searching for the value would miss an encoding or a hash of it, and the value that it replaces.
"""

from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from kudo_py.api.base import Json
from kudo_py.api.operator_version import Task
from kudo_py.api.progress import ObjectRef
from kudo_py.api.status import Revision
from kudo_py.engine import charts
from kudo_py.engine.checks import plan_faults
from kudo_py.engine.differences import Path, differing
from kudo_py.engine.drift import ObjectKey
from kudo_py.engine.progress import Position, steps_of
from kudo_py.engine.stamping import ref_of, without_string_data
from kudo_py.engine.target import Target
from kudo_py.kube import ApiError
from kudo_py.preview.notebook import Notebook
from kudo_py.render import RenderError
from kudo_py.tasks import execute
from kudo_py.tasks.occasion import Occasion
from kudo_py.tasks.rendering import Rendering, StepRendering
from kudo_py.tasks.table import KINDS, check_task

_Place = tuple[int, str, ObjectKey]
"""In a step: the number of the `forEach` item, the task, and what that gives."""


async def secret_fields(
    notebook: Notebook, target: Target, plan: str, occasion: Occasion | None
) -> AsyncIterator[tuple[ObjectKey, Path]]:
    names, blueprint = set(target.revision.secret), target.blueprint
    inputs = {each.name for each in blueprint.plans[plan].inputs if each.secret}
    if next(plan_faults(blueprint, plan, check_task), None):
        return
    if blueprint.spec.chart:
        async for field in _looked_up(notebook, target, plan, occasion):
            yield field
    if not (names or inputs):
        return
    values = target.revision.parameters
    notebook.redactor.add(values.get(name) for name in names)
    occasion = occasion or Occasion.imagined(notebook.instance, target, plan)
    notebook.redactor.add(occasion.inputs.get(name) for name in inputs)
    real = notebook.rendering(target, plan, occasion)
    decoy = replace(target, revision=target.revision.but(parameters=_altered(values, names)))

    def altered(earlier: Revision) -> Revision:
        return earlier.but(parameters=_altered(earlier.parameters, {*names, *earlier.secret}))

    occasion = replace(
        occasion,
        previous=occasion.previous and altered(occasion.previous),
        unfinished=tuple(
            replace(each, revision=altered(each.revision)) for each in occasion.unfinished
        ),
        inputs=_altered(occasion.inputs, inputs),
    )
    other = notebook.rendering(decoy, plan, occasion)
    for position, _, _ in steps_of(blueprint.plans[plan]):
        decoys = await _objects(other, position)
        for place, body in (await _objects(real, position)).items():
            # With no decoy to compare it to, all of an object is secret.
            for path in differing(body, decoys.get(place)):
                yield place[-1], path


async def _looked_up(
    notebook: Notebook, target: Target, plan: str, occasion: Occasion | None
) -> AsyncIterator[tuple[ObjectKey, Path]]:
    """Yield where a chart puts the Secrets that it looks up: in this run, or else in past ones."""
    manifests = [] if occasion else await notebook.charts.stored()
    with suppress(RenderError, ApiError):  # The step will report it.
        if occasion and charts.parts_in(target.blueprint, plan):
            manifests = await notebook.rendering(target, plan, occasion).chart.whole()
    for manifest in (each for each in manifests if each.secret_paths):
        notebook.redactor.add_for_messages(manifest.secrets)
        body, metadata = manifest.body, manifest.body["metadata"]
        ref = ObjectRef(api_version=body["apiVersion"], kind=body["kind"], name=metadata["name"])
        for each in (ref, ref.but(namespace=str(metadata.get("namespace") or ""))):
            for path in manifest.secret_paths:
                yield each.key, tuple(path)


async def command_of(task: Task, turn: StepRendering) -> tuple[ObjectKey, Json]:
    """An Exec task in the shape of an object, so that each argument is judged by itself."""
    order = await execute.order_of(task, turn)
    labels = ",".join(f"{key}={value}" for key, value in (order.selector or {}).items())
    where = f"Pod {order.pod}" if order.pod else f"a pod with {labels or 'any labels'}"
    words = {str(index): word for index, word in enumerate(order.command)}
    return ("", task.kind, task.name), {"where": where, "words": words, "stdin": order.stdin}


async def _objects(rendering: Rendering, position: Position) -> dict[_Place, Json]:
    """A task that fails to render costs no other its place here, since those are still shown."""
    found: dict[_Place, Json] = {}
    with suppress(RenderError):
        for number, turn in enumerate(await rendering.turns(position)):
            for name in turn.declared.tasks:
                with suppress(RenderError):
                    for key, body in await _of_task(turn.target.blueprint.tasks[name], turn):
                        found[number, name, key] = body
    return found


async def _of_task(task: Task, turn: StepRendering) -> list[tuple[ObjectKey, Json]]:
    if not await turn.is_wanted():
        return []
    if KINDS[task.kind] is execute:
        return [await command_of(task, turn)]
    bodies = (each.body for each in await KINDS[task.kind].applies(task, turn))
    return [(ref_of(body).key, without_string_data(body)) for body in bodies]


def _altered(values: Json, names: set[str]) -> Json:
    return {name: _other(value) if name in names else value for name, value in values.items()}


def _other(value: Any) -> Any:
    """Of the same type, and with no character left in its place."""
    if isinstance(value, dict):
        return {key: _other(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_other, value))
    if isinstance(value, str):
        return "".join("y" if each.lower() == "x" else "x" for each in value) + "z"
    if isinstance(value, bool):
        return not value
    return value if value is None else value + 1
