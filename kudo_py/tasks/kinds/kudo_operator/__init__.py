"""KudoOperator: installs another operator as a child Instance, and is done when that is ready."""

from collections.abc import Iterator

from kudo_py.api import well_known
from kudo_py.api.base import API_VERSION, Json
from kudo_py.api.instance import Instance
from kudo_py.api.progress import ObjectRef
from kudo_py.api.tasks import Task
from kudo_py.engine.base import sharding
from kudo_py.engine.base.outcome import Done, Failed, Outcome
from kudo_py.engine.base.trees import dig, merged
from kudo_py.engine.objects.metadata import StandardMetadata
from kudo_py.engine.parameters.values import stored_text
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.engine.spec.task_declaration import FieldType
from kudo_py.render import Manifest, RenderError
from kudo_py.tasks.context import TaskContext
from kudo_py.tasks.kinds import apply
from kudo_py.tasks.kinds.kudo_operator import child_secrets, children, kudo_compat
from kudo_py.tasks.kinds.kudo_operator.child_secrets import Entry
from kudo_py.tasks.protocol import TaskKind, preview_by_running
from kudo_py.tasks.rendering.steps import StepRendering


def check(task: Task, parsed_version: ParsedVersion) -> Iterator[str]:
    if not task.spec.package:
        yield "has no `package`. Name the operator to install."
    if task.spec.parameter_file:
        yield from apply.check_templates([task.spec.parameter_file], parsed_version)


async def applies(task: Task, step: StepRendering) -> list[Manifest]:
    plain, secret = await _split_parameters(task, step)
    if not task.spec.operator_version:  # A package whose dependencies are not resolved yet.
        return []
    return _manifests(task, step, plain, secret, {})


async def run(task: Task, ctx: TaskContext) -> Outcome:
    parent = ctx.state.metadata.name
    if children.child_name(task, parent) == parent:
        message = f'Task "{task.name}" gives its child this Instance\'s own name. Rename one.'
        return Failed("TaskBuildError", message)

    keeps = ctx.target.parsed_version.conventions.children_keep_parameters

    async def child() -> list[Manifest]:
        plain, secret = await _split_parameters(task, ctx.step)
        earlier, in_use = await _live_parameters(ctx, task) if keeps or secret else ({}, {})
        if keeps:
            plain, secret = kudo_compat.with_earlier_parameters(plain, secret, earlier, in_use)
        return _manifests(task, ctx.step, plain, secret, in_use)

    outcome = await apply.converge(ctx, child, controlled=False, repeatable=not keeps)
    if not isinstance(outcome, Done):
        return outcome
    child_outputs = await ctx.cluster.outputs_of(children.child_name(task, parent))
    return (
        ctx.state.record_output(_output_name(task), child_outputs or None, derived=True) or outcome
    )


def also_creates(task: Task, standard: StandardMetadata) -> list[ObjectRef]:
    """Return the child's Secret, which the child reads until a plan applies the child again."""
    return [child_secrets.secret_ref(children.child_name(task, standard.instance))]


def _output_name(task: Task) -> str:
    return task.spec.output or task.name


async def _parameters(template: str, step: StepRendering) -> Json:
    values = await step.document(template) if template else None
    if not isinstance(values, dict | None):
        raise RenderError(template, None, "a parameterFile must be a map of names to values.")
    values = values or {}
    for name, value in values.items():
        if value is None:
            raise RenderError(template, None, f'"{name}" has no value. Give "" or leave it out.')
    if step.target.parsed_version.conventions.values_are_text:
        return {name: stored_text(value) for name, value in values.items()}
    return values


async def _split_parameters(task: Task, step: StepRendering) -> tuple[Json, dict[str, Entry]]:
    """Return the values for the child's spec, and those that must go in its Secret."""
    values = await _parameters(task.spec.parameter_file, step)
    inputs = step.variables["inputs"] if values else {}
    is_secret = child_secrets.secret_detector(
        step.instance, step.target, inputs, step.standard_metadata.plan
    )
    secret = {name: value for name, value in values.items() if is_secret(value)}
    plain = {name: value for name, value in values.items() if name not in secret}
    return plain, child_secrets.entries_for(secret, step.origin.run)


async def _live_parameters(ctx: TaskContext, task: Task) -> tuple[Json, dict[str, Entry]]:
    """Return the plain and the secret values that the live child has now."""

    async def read(ref: ObjectRef) -> Json | None:
        kind = await ctx.cluster.kind_of(ref)
        return await ctx.cluster.read(kind, ref.name) if kind else None

    name = children.child_name(task, ctx.state.metadata.name)
    child = await read(ObjectRef(api_version=API_VERSION, kind=Instance.KIND, name=name))
    keys = child_secrets.keys_read_by(child)
    data = dig(await read(child_secrets.secret_ref(name)) if keys else None, ("data",)) or {}
    in_use = {each: Entry(key, data[key]) for each, key in keys.items() if key in data}
    return dig(child, ("spec", "parameters")) or {}, in_use


def _manifests(
    task: Task, step: StepRendering, plain: Json, secret: dict[str, Entry], in_use: dict[str, Entry]
) -> list[Manifest]:
    """Return the child, after its Secret if it needs one.

    The Secret keeps the entries `in_use`, which the child reads until its own spec is written.
    """
    template = task.spec.parameter_file
    body = children.child_manifest(task, step.target.parsed_version, step.instance, plain)
    label = {well_known.OPERATOR: task.spec.package} | sharding.inherited_labels(
        step.instance.metadata.labels
    )
    body = merged(step.with_standard_metadata("", body).body, ("metadata", "labels"), label)
    if not secret:
        return [Manifest(template, body)]
    name = body["metadata"]["name"]
    body = merged(body, ("spec",), {"parametersFrom": child_secrets.parameters_from(name, secret)})
    holder = child_secrets.secret_manifest(name, [*in_use.values(), *secret.values()])
    return [step.with_standard_metadata(template, holder), Manifest(template, body)]


KIND = TaskKind(
    name="KudoOperator",
    fields={
        "package": FieldType.PLAIN,
        "instanceName": FieldType.PLAIN,
        "appVersion": FieldType.PLAIN,
        "operatorVersion": FieldType.PLAIN,
        "parameterFile": FieldType.DOCUMENT,
        "output": FieldType.PLAIN,
    },
    example={"package": "zookeeper", "operatorVersion": "1.0.0"},
    outputs=lambda task: [_output_name(task)],
    object_kinds=lambda task: [Instance.KIND],
    has_fixed_names=True,
    installs_child=True,
    check=check,
    applies=applies,
    also_creates=also_creates,
    has_effects=True,
    begins_changes_itself=True,
    run=run,
    preview=preview_by_running,
)
