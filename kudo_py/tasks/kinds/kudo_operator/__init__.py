"""KudoOperator: installs another operator as a child Instance, and is done when that is ready."""

from collections.abc import Iterator
from typing import NamedTuple

from kudo_py.api import well_known
from kudo_py.api.base import API_VERSION, Json
from kudo_py.api.instance import Instance
from kudo_py.api.progress import ObjectRef
from kudo_py.api.tasks import Task
from kudo_py.engine.base import sharding
from kudo_py.engine.base.canonical import same
from kudo_py.engine.base.outcome import Done, Failed, Outcome
from kudo_py.engine.base.trees import dig, merged
from kudo_py.engine.objects.metadata import ref_of
from kudo_py.engine.parameters.values import stored_text
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.engine.spec.task_declaration import FieldType
from kudo_py.render import Manifest, RenderError
from kudo_py.tasks.context import TaskContext
from kudo_py.tasks.kinds import apply
from kudo_py.tasks.kinds.kudo_operator import child_secrets, children, fields, kudo_compat
from kudo_py.tasks.kinds.kudo_operator.child_secrets import Entry
from kudo_py.tasks.protocol import TaskKind, preview_by_running
from kudo_py.tasks.rendering.steps import StepRendering


class _Child(NamedTuple):
    """A child's name, and its parameters in the three forms in which it gets them."""

    name: str
    plain: Json
    secret: dict[str, Entry]
    sources: list[Json]


def check(task: Task, parsed_version: ParsedVersion) -> Iterator[str]:
    if not task.spec.package:
        yield "has no `package`. Name the operator to install."
    if task.spec.parameter_file:
        yield from apply.check_templates([task.spec.parameter_file], parsed_version)
    yield from fields.problems(task, parsed_version)


async def applies(task: Task, step: StepRendering) -> list[Manifest]:
    plain, secret = await _split_parameters(task, step)
    name = await fields.child_name(task, step)
    sources = await fields.parameter_sources(task, step, name, plain | secret)
    if not task.spec.operator_version:  # A package whose dependencies are not resolved yet.
        return []
    return _manifests(task, step, _Child(name, plain, secret, sources), {})


async def run(task: Task, ctx: TaskContext) -> Outcome:
    name = await fields.child_name(task, ctx.step)
    if problem := _name_clash(name, ctx):
        return Failed("TaskBuildError", f'Task "{task.name}" gives {problem}. Rename one.')

    keeps = ctx.target.parsed_version.conventions.children_keep_parameters

    async def child() -> list[Manifest]:
        plain, secret = await _split_parameters(task, ctx.step)
        sources = await fields.parameter_sources(task, ctx.step, name, plain | secret)
        earlier, in_use = await _live_parameters(ctx, name) if keeps or secret else ({}, {})
        if keeps:
            plain, secret = kudo_compat.with_earlier_parameters(plain, secret, earlier, in_use)
            for source in sources:
                plain.pop(source["name"], None)
                secret.pop(source["name"], None)
        return _manifests(task, ctx.step, _Child(name, plain, secret, sources), in_use)

    outcome = await apply.converge(ctx, child, controlled=False, repeatable=not keeps)
    if not isinstance(outcome, Done):
        return outcome
    outputs = await ctx.cluster.outputs_of(name)
    if ctx.step.declared.for_each is not None:
        outputs = await _outputs_of_siblings(task, ctx) | {name: outputs}
    return ctx.state.record_output(_output_name(task), outputs or None, derived=True) or outcome


async def also_creates(task: Task, step: StepRendering) -> list[ObjectRef]:
    """Return the child's Secret, which the child reads until a plan applies the child again."""
    return [child_secrets.secret_ref(await fields.child_name(task, step))]


def _child_ref(name: str) -> ObjectRef:
    return ObjectRef(api_version=API_VERSION, kind=Instance.KIND, name=name)


def _name_clash(name: str, ctx: TaskContext) -> str:
    if name == ctx.state.metadata.name:
        return "its child this Instance's own name"
    entry, own = ctx.state.inventory.get(_child_ref(name).key), ctx.step.origin
    other = (entry.pending or entry.origin) if entry else None
    is_same_step = other and (other.run, other.phase, other.step) == (own.run, own.phase, own.step)
    is_another_item = other and is_same_step and not same(other.item, own.item)
    return f'the children of two items the name "{name}"' if is_another_item else ""


async def _outputs_of_siblings(task: Task, ctx: TaskContext) -> Json:
    """Return the recorded outputs of the children that `forEach` still gives, by their names."""
    recorded = ctx.state.outputs.get(_output_name(task))
    recorded = recorded if isinstance(recorded, dict) else {}
    applied = {entry.key for entry in ctx.state.status.inventory if entry.run == ctx.run.number}
    if any(_child_ref(name).key not in applied for name in recorded):
        applied |= {ref_of(each.body).key for each in await ctx.render_nearby()}
    return {name: each for name, each in recorded.items() if _child_ref(name).key in applied}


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


async def _live_parameters(ctx: TaskContext, name: str) -> tuple[Json, dict[str, Entry]]:
    """Return the plain and the secret values that the live child has now."""

    async def read(ref: ObjectRef) -> Json | None:
        kind = await ctx.cluster.kind_of(ref)
        return await ctx.cluster.read(kind, ref.name) if kind else None

    child = await read(_child_ref(name))
    keys = child_secrets.keys_read_by(child)
    data = dig(await read(child_secrets.secret_ref(name)) if keys else None, ("data",)) or {}
    in_use = {each: Entry(key, data[key]) for each, key in keys.items() if key in data}
    return dig(child, ("spec", "parameters")) or {}, in_use


def _manifests(
    task: Task, step: StepRendering, child: _Child, in_use: dict[str, Entry]
) -> list[Manifest]:
    """Return the child, after its Secret if it needs one.

    The Secret keeps the entries `in_use`, which the child reads until its own spec is written.
    """
    template, (name, plain, secret, sources) = task.spec.parameter_file, child
    body = children.child_manifest(task, name, step.target.parsed_version, step.instance, plain)
    label = {well_known.OPERATOR: task.spec.package} | sharding.inherited_labels(
        step.instance.metadata.labels
    )
    body = merged(step.with_standard_metadata("", body).body, ("metadata", "labels"), label)
    if sources := [*child_secrets.parameters_from(name, secret), *sources]:
        body = merged(body, ("spec",), {"parametersFrom": sources})
    if not secret:
        return [Manifest(template, body)]
    holder = child_secrets.secret_manifest(name, [*in_use.values(), *secret.values()])
    return [step.with_standard_metadata(template, holder), Manifest(template, body)]


KIND = TaskKind(
    name="KudoOperator",
    fields={
        "package": FieldType.PLAIN,
        "instanceName": FieldType.JINJA,
        "appVersion": FieldType.PLAIN,
        "operatorVersion": FieldType.PLAIN,
        "parameterFile": FieldType.DOCUMENT,
        "parametersFrom": FieldType.JINJA,
        "output": FieldType.PLAIN,
    },
    example={"package": "zookeeper", "operatorVersion": "1.0.0"},
    outputs=lambda task: [_output_name(task)],
    object_kinds=lambda task: [Instance.KIND],
    installs_child=True,
    check=check,
    applies=applies,
    also_creates=also_creates,
    has_effects=True,
    begins_changes_itself=True,
    run=run,
    preview=preview_by_running,
)
