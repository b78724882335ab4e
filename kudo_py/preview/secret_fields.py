"""Finds the fields that depend on a secret value, by rendering again with another value.

Searching for the value would miss an encoding or a hash of it, and the value that it replaces.
"""

from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from kudo_py.api.base import Json
from kudo_py.api.progress import ObjectRef
from kudo_py.api.revisions import Revision
from kudo_py.api.tasks import Task
from kudo_py.engine.base.plan_steps import Position, steps_of
from kudo_py.engine.base.trees import Path, differing
from kudo_py.engine.charts import helm_hooks
from kudo_py.engine.objects.metadata import ref_of, without_string_data
from kudo_py.engine.spec.desired_state import DesiredState
from kudo_py.engine.spec.validation import plan_faults
from kudo_py.engine.status.drift import ObjectKey
from kudo_py.kube import ApiError
from kudo_py.preview.dry_run_context import DryRunContext
from kudo_py.render import RenderError
from kudo_py.tasks.registry import KINDS, check_task
from kudo_py.tasks.rendering.plans import PlanRendering
from kudo_py.tasks.rendering.steps import StepRendering
from kudo_py.tasks.rendering.template_context import RunInfo

_Place = tuple[int, str, ObjectKey]
"""An object's place in a step: the number of the `forEach` item, the task, and its key."""


async def find_secret_fields(
    dry_run: DryRunContext, target: DesiredState, plan: str, run_info: RunInfo | None
) -> AsyncIterator[tuple[ObjectKey, Path]]:
    """Yield each object and path in which a plan puts a secret value."""
    names, parsed_version = set(target.revision.secret), target.parsed_version
    inputs = {each.name for each in parsed_version.plans[plan].inputs if each.secret}
    if next(plan_faults(parsed_version, plan, check_task), None):
        return
    if parsed_version.spec.chart:
        async for field in _looked_up(dry_run, target, plan, run_info):
            yield field
    if not (names or inputs):
        return
    values = target.revision.parameters
    dry_run.redactor.add(values.get(name) for name in names)
    run_info = run_info or RunInfo.for_next_run(dry_run.state.instance, target, plan)
    dry_run.redactor.add(run_info.inputs.get(name) for name in inputs)
    real = dry_run.renderings.of_plan(target, plan, run_info)
    decoy = replace(target, revision=target.revision.replace(parameters=_altered(values, names)))

    def altered(earlier: Revision) -> Revision:
        return earlier.replace(parameters=_altered(earlier.parameters, {*names, *earlier.secret}))

    run_info = replace(
        run_info,
        previous=run_info.previous and altered(run_info.previous),
        unfinished=tuple(
            replace(each, revision=altered(each.revision)) for each in run_info.unfinished
        ),
        inputs=_altered(run_info.inputs, inputs),
    )
    other = dry_run.renderings.of_decoy(decoy, plan, run_info)
    for position, _, _ in steps_of(parsed_version.plans[plan]):
        decoys = await _objects(other, position)
        for place, body in (await _objects(real, position)).items():
            # With no decoy to compare it to, all of an object is secret.
            for path in differing(body, decoys.get(place)):
                yield place[-1], path


async def _looked_up(
    dry_run: DryRunContext, target: DesiredState, plan: str, run_info: RunInfo | None
) -> AsyncIterator[tuple[ObjectKey, Path]]:
    """Yield where a chart puts the Secrets that it looks up: in this run, or else in past ones."""
    manifests = [] if run_info else await dry_run.charts.stored()
    with suppress(RenderError, ApiError):  # The step will report it.
        if run_info and helm_hooks.parts_in(target.parsed_version, plan):
            manifests = await dry_run.renderings.of_plan(target, plan, run_info).chart.whole()
    for manifest in (each for each in manifests if each.secret_paths):
        dry_run.redactor.add_for_messages(manifest.secrets)
        body, metadata = manifest.body, manifest.body["metadata"]
        ref = ObjectRef(api_version=body["apiVersion"], kind=body["kind"], name=metadata["name"])
        for each in (ref, ref.replace(namespace=str(metadata.get("namespace") or ""))):
            for path in manifest.secret_paths:
                yield each.key, tuple(path)


def task_key(task: Task) -> ObjectKey:
    """Return the key under which the secret paths in a task's own fields are reported."""
    return "", task.kind, task.name


async def _objects(rendering: PlanRendering, position: Position) -> dict[_Place, Json]:
    """Render the objects and the own fields of a step's tasks.

    A failure leaves out only what failed to render, since the preview still shows the rest.
    """
    found: dict[_Place, Json] = {}
    with suppress(RenderError):
        for number, step in enumerate(await rendering.iterations(position)):
            for name in step.declared.tasks:
                task = step.target.parsed_version.tasks[name]
                for render in (_task_objects, _task_fields):
                    with suppress(RenderError):
                        for key, body in await render(task, step) if await step.is_wanted() else ():
                            found[number, name, key] = body
    return found


async def _task_objects(task: Task, step: StepRendering) -> list[tuple[ObjectKey, Json]]:
    bodies = (each.body for each in await KINDS[task.kind].applies(task, step))
    return [(ref_of(body).key, without_string_data(body)) for body in bodies]


async def _task_fields(task: Task, step: StepRendering) -> list[tuple[ObjectKey, Json]]:
    return [(task_key(task), await KINDS[task.kind].preview_fields(task, step))]


def _altered(values: Json, names: set[str]) -> Json:
    return {name: _other_value(value) if name in names else value for name, value in values.items()}


def _other_value(value: Any) -> Any:
    """Return a value of the same type that differs in every character."""
    if isinstance(value, dict):
        return {key: _other_value(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_other_value, value))
    if isinstance(value, str):
        return "".join("y" if each.lower() == "x" else "x" for each in value) + "z"
    if isinstance(value, bool):
        return not value
    return value if value is None else value + 1
