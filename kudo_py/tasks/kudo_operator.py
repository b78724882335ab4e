"""KudoOperator: installs another operator as a child Instance, and is done when that is ready."""

from collections.abc import Iterator

from kudo_py.api import marks
from kudo_py.api.base import Json
from kudo_py.api.operator_version import Task
from kudo_py.engine import children, outputs, sharding
from kudo_py.engine.blueprint import Blueprint
from kudo_py.engine.outcome import Done, Failed, Outcome
from kudo_py.engine.trees import dig, merged
from kudo_py.engine.values import stored_text
from kudo_py.render import Manifest, RenderError
from kudo_py.tasks import apply
from kudo_py.tasks.rendering import StepRendering, ref_of
from kudo_py.tasks.scope import Scope

_PARAMETERS = ("spec", "parameters")


def check(task: Task, blueprint: Blueprint) -> Iterator[str]:
    if not task.spec.package:
        yield "has no `package`. Name the operator to install."
    if task.spec.parameter_file:
        yield from apply.check_templates([task.spec.parameter_file], blueprint)


async def applies(task: Task, step: StepRendering) -> list[Manifest]:
    parameters = await _parameters(task.spec.parameter_file, step)
    if not task.spec.operator_version:  # A package whose dependencies are not resolved yet.
        return []
    body = children.child(task, step.target.blueprint, step.instance, parameters)
    label = {marks.OPERATOR: task.spec.package} | sharding.key_in(step.instance.metadata.labels)
    body = merged(step.stamped("", body).body, ("metadata", "labels"), label)
    return [Manifest(task.spec.parameter_file, body)]


async def run(task: Task, scope: Scope) -> Outcome:
    parent = scope.journal.metadata.name
    if children.child_name(task, parent) == parent:
        message = f'Task "{task.name}" gives its child this Instance\'s own name. Rename one.'
        return Failed("TaskBuildError", message)

    keeps = scope.target.blueprint.conventions.children_keep_parameters

    async def child() -> list[Manifest]:
        [manifest] = await applies(task, scope.step)
        if scope.journal.holds_secret(dig(manifest.body, _PARAMETERS)):
            scope.journal.warn(
                "SecretInChildSpec",
                f'Task "{task.name}" puts a secret value in the spec of {ref_of(manifest.body)}, '
                "for all to read who may read Instances. Pass the name of a Secret instead.",
            )
        return [await _with_earlier_parameters(scope, manifest) if keeps else manifest]

    outcome = await apply.converge(scope, child, controlled=False, repeatable=not keeps)
    if not isinstance(outcome, Done):
        return outcome
    told = await scope.cluster.outputs_of(children.child_name(task, parent))
    name = outputs.written_by(task)
    return scope.journal.record_output(name, told or None, derived=True) or outcome


async def _parameters(template: str, step: StepRendering) -> Json:
    values = await step.document(template) if template else None
    if not isinstance(values, dict | None):
        raise RenderError(template, None, "a parameterFile must be a map of names to values.")
    values = values or {}
    for name, value in values.items():
        if value is None:
            raise RenderError(template, None, f'"{name}" has no value. Give "" or leave it out.')
    if step.target.blueprint.conventions.engine == "go":
        return {name: stored_text(value) for name, value in values.items()}
    return values


async def _with_earlier_parameters(scope: Scope, child: Manifest) -> Manifest:
    ref = ref_of(child.body)
    kind = await scope.cluster.kind_of(ref)
    earlier = dig(await scope.cluster.read(kind, ref.name) if kind else None, _PARAMETERS)
    if not earlier:
        return child
    parameters = earlier | (dig(child.body, _PARAMETERS) or {})
    return Manifest(child.template, merged(child.body, _PARAMETERS, parameters))
