"""Checks and renders the fields that name a child and the sources of its parameters."""

import re
from collections.abc import Iterator

from kudo_py.api.base import Json, Metadata
from kudo_py.api.instance import Instance, InstanceSpec
from kudo_py.api.names import NAME_RULE, is_valid_name
from kudo_py.api.parameters import ParameterSource
from kudo_py.api.tasks import Task
from kudo_py.engine.base.plan_steps import steps_of
from kudo_py.engine.spec import inline
from kudo_py.engine.spec.external_values import source_problems
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.engine.spec.task_declaration import Path
from kudo_py.render import RenderError
from kudo_py.tasks.kinds.kudo_operator import child_secrets
from kudo_py.tasks.rendering.steps import StepRendering

_READS_ITEM = re.compile(r"\b(item|args)\b")


def problems(task: Task, parsed_version: ParsedVersion) -> Iterator[str]:
    """Yield the mistakes that show before the fields are rendered."""
    steps = (step for plan in parsed_version.plans.values() for _, _, step in steps_of(plan))
    if any(step.for_each is not None and task.name in step.tasks for step in steps):
        _, _, jinja = parsed_version.imports.expanded(task.spec.instance_name).partition("{")
        if not _READS_ITEM.search(jinja):
            yield (
                "is in a step with `forEach`, so each item needs a child of its own. "
                'Give it an `instanceName` such as "{{ name }}-{{ item }}".'
            )
    if (name := task.spec.instance_name) and "{" not in name and not is_valid_name(name):
        yield f'has the `instanceName` "{name}", which cannot name an Instance. {NAME_RULE}'
    for source in task.spec.parameters_from:
        if (source.secret_key_ref is None) == (source.output_ref is None):
            yield f'needs either secretKeyRef or outputRef for "{source.name}" in `parametersFrom`.'


async def child_name(task: Task, step: StepRendering) -> str:
    """Return the name of the child that the task installs in this iteration of its step."""
    written = task.spec.instance_name
    if "{" not in written:
        return written or f"{step.instance.metadata.name}-{task.spec.package}"
    path = _path(task, step, "instanceName")
    (name,) = await step.evaluate([path], as_text=True)
    _reject_secrets(name, path, step)
    if not is_valid_name(name):
        raise RenderError(
            inline.name_of(path), None, f'"{name}" cannot name an Instance. {NAME_RULE}'
        )
    return str(name)


async def parameter_sources(task: Task, step: StepRendering, child: str, given: Json) -> list[Json]:
    """Return the task's `parametersFrom`. `given` are the values from its `parameterFile`."""
    if not task.spec.parameters_from:
        return []
    path = _path(task, step, "parametersFrom")
    sources: list[Json] = (await step.render_spec(task))["parametersFrom"]
    _reject_secrets(sources, (*path, 0, "name"), step)
    spec = InstanceSpec(
        parameters=given, parameters_from=tuple(map(ParameterSource.model_validate, sources))
    )
    if problem := next(source_problems(Instance(metadata=Metadata(name=child), spec=spec)), ""):
        raise RenderError(
            inline.name_of((*path, 0, "name")), None, f"for the child {child}: {problem}"
        )
    return sources


def _path(task: Task, step: StepRendering, field: str) -> Path:
    return (*inline.task_path(step.target.parsed_version.spec, task), field)


def _reject_secrets(value: object, path: Path, step: StepRendering) -> None:
    inputs, plan = step.variables["inputs"], step.standard_metadata.plan
    if child_secrets.secret_detector(step.instance, step.target, inputs, plan)(value):
        problem = "this holds a secret value, and names are public. Use something else."
        raise RenderError(inline.name_of(path), None, problem)
