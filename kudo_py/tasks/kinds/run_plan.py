"""RunPlan: runs a plan of another Instance in the namespace, and is done when that has completed.

The PlanRun is in `progress.awaiting` from before it is created, and `issued` is set afterwards.
`controller/instance/called_plans.py` cancels it if the task stops waiting.
"""

import re
from collections.abc import Awaitable, Callable, Iterator

from kudo_py.api.base import Json
from kudo_py.api.instance import Instance
from kudo_py.api.names import is_valid_name
from kudo_py.api.plan_run import PlanRun, PlanRunSpec
from kudo_py.api.progress import State
from kudo_py.api.tasks import Task
from kudo_py.engine.base.outcome import Done, Failed, Outcome, Waiting
from kudo_py.engine.parameters.values import shown
from kudo_py.engine.runs import progress
from kudo_py.engine.runs.step_progress import calls
from kudo_py.engine.spec import outputs
from kudo_py.engine.spec.inputs import why_too_large
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.engine.spec.task_declaration import FieldType, texts_in
from kudo_py.kube import ApiError, Kind
from kudo_py.tasks import api_errors
from kudo_py.tasks.context import TaskContext
from kudo_py.tasks.effects import Action, Effect
from kudo_py.tasks.protocol import Previewer, TaskKind, applies_nothing
from kudo_py.tasks.rendering.steps import StepRendering

_INSTANCES, _PLAN_RUNS = Kind.of(Instance), Kind.of(PlanRun)
_CANNOT_RUN, _FAILED = "CannotRunPlan", "PlanRunFailed"
_OWN_NAME = re.compile(r"\{\{-?\s*name\s*-?\}\}")
_PARAMETER = re.compile(r"""\bparams(?:\.|\[["'])([-\w]+)""")
_NOT_ITSELF = "An Instance would wait for ever for its own plan. Put that plan's steps in this one."
_NO_SECRETS = "Anyone who may view a PlanRun can read its inputs, so pass the name of a Secret."


def check(task: Task, parsed_version: ParsedVersion) -> Iterator[str]:
    spec = task.spec
    if not (spec.instance and spec.plan):
        yield "needs `instance`, the name of another Instance, and `plan`, one of its plans."
    if _OWN_NAME.fullmatch(spec.instance.strip()):
        yield f"names its own Instance. {_NOT_ITSELF}"
    read = {name for _, text in texts_in(spec.inputs) for name in _PARAMETER.findall(text)}
    for name in sorted(read & parsed_version.parameters.keys()):
        if parsed_version.parameters[name].is_secret:
            yield f'has the secret parameter "{name}" in its `inputs`. {_NO_SECRETS}'


async def check_rendered(task: Task, step: StepRendering) -> str:
    spec, output = await _render(task, step)
    if not is_valid_name(spec.instance):
        return f"{shown(spec.instance)} cannot be the name of an Instance."
    if spec.instance == step.instance.metadata.name:
        return f'"{spec.instance}" is this Instance. {_NOT_ITSELF}'
    if not spec.plan:
        return "its `plan` is empty."
    if output and not outputs.is_name(output):
        return f"{shown(output)} {outputs.NOT_A_NAME}"
    return why_too_large(spec.inputs)


async def run(task: Task, ctx: TaskContext) -> Outcome:
    if not ctx.progress.issued and (unstarted := await _create(task, ctx)):
        return unstarted
    name, instance = (ref.name for ref in ctx.progress.awaiting)
    plan_run = await ctx.cluster.wait_for(_PLAN_RUNS, name, KIND.name, _if_ended)
    if isinstance(plan_run, Waiting):
        # A parent does not check before it waits for its child, so the child keeps checking.
        is_child = any(
            each["kind"] == Instance.KIND for each in ctx.state.metadata.owner_references
        )
        deadlock = await _why_deadlocked(ctx, instance, watch=True) if is_child else None
        return deadlock or plan_run
    if plan_run is None:
        problem = f'PlanRun {name} was deleted before Instance "{instance}" was seen to finish it.'
        return Failed(_FAILED, f"{problem} Check what it has done, and retry.", final=True)
    if plan_run.status.status is not State.COMPLETE:
        return Failed(_FAILED, f"{_title(plan_run)} failed: {plan_run.status.message}")
    _, output = await _render(task, ctx.step)
    failure = output and ctx.state.record_output(output, plan_run.status.outputs, slot=ctx.slot)
    return failure or Done()


async def preview(task: Task, ctx: TaskContext, previewer: Previewer) -> list[Effect]:
    if failure := await _why_invalid(task, ctx):
        return [Effect(Action.FAIL, failure.message)]
    safe = await previewer.masked_fields(task, ctx.step)
    if not isinstance(safe, dict):
        return [Effect(Action.RUN, f'the plan of task "{task.name}" {safe}')]
    inputs = safe.get("inputs", {})
    details = (
        [f"{name}: {shown(value)}" for name, value in inputs.items()]
        if isinstance(inputs, dict)
        else [inputs]
    )
    subject = f'plan "{safe["plan"]}" of Instance {safe["instance"]}'
    return [Effect(Action.RUN, subject, tuple(details))]


async def _render(task: Task, step: StepRendering) -> tuple[PlanRunSpec, str]:
    """Return what the PlanRun asks for, and the name of the output."""
    spec, inputs = await step.render_spec(task), await step.field_value(task, "inputs")
    instance, plan, output = (spec.get(key, "").strip() for key in ("instance", "plan", "output"))
    given = {name: value for name, value in (inputs or {}).items() if value is not None}
    return PlanRunSpec(instance=instance, plan=plan, inputs=given), output


async def _why_invalid(task: Task, ctx: TaskContext) -> Failed | None:
    spec, _ = await _render(task, ctx.step)
    problem = await check_rendered(task, ctx.step)
    if ctx.redactor.holds_secret([spec.instance, spec.plan, spec.inputs]):
        problem = f"it would put a secret value in a PlanRun. {_NO_SECRETS}"
    return Failed(_CANNOT_RUN, f'Task "{task.name}": {problem}', final=True) if problem else None


async def _create(task: Task, ctx: TaskContext) -> Outcome | None:
    """Create the PlanRun, unless it exists. Return an outcome only if that cannot be done."""
    if ctx.progress.awaiting and await ctx.cluster.read(_PLAN_RUNS, ctx.progress.awaiting[0].name):
        ctx.advance(issued=True)
        return None
    if ctx.is_too_late():
        return Waiting("")
    if failure := await _why_invalid(task, ctx):
        return failure
    (spec, _), caller = await _render(task, ctx.step), ctx.state.metadata
    if await ctx.cluster.read(_INSTANCES, spec.instance) is None:
        problem = f'there is no Instance "{spec.instance}" in namespace "{caller.namespace}".'
        return Failed(_CANNOT_RUN, f'Task "{task.name}": {problem} Create it, and retry.')
    step = progress.step_at(ctx.state.status.plan_status[ctx.run.plan], ctx.slot.position)
    name = calls.name_for(caller, ctx.run, ctx.slot, step.retried, spec)
    await ctx.begin_changes()
    # Written before the check, so that of two that call each other at once, one sees the other.
    ctx.advance(awaiting=calls.references(name, spec.instance))
    await ctx.store.flush()
    if failure := await _why_deadlocked(ctx, spec.instance, watch=False):
        return failure
    try:
        await ctx.cluster.create(_PLAN_RUNS, calls.manifest(caller, name, spec))
    except ApiError as error:
        if not error.conflict:
            advice = "Check the task's `plan` and `inputs`." if error.invalid else ""
            return api_errors.outcome_for(error, f'The PlanRun of task "{task.name}"', advice)
    ctx.advance(issued=True)
    return None


def _if_ended(body: Json | None) -> PlanRun | Waiting | None:
    if body is None:
        return None
    plan_run = PlanRun.model_validate(body)
    if plan_run.has_ended:
        return plan_run
    return Waiting(f"{_title(plan_run)}: {plan_run.status.message or 'it has not finished'}")


def _title(plan_run: PlanRun) -> str:
    spec = plan_run.spec
    return f'Plan "{spec.plan}" of Instance "{spec.instance}" (PlanRun {plan_run.metadata.name})'


async def _why_deadlocked(ctx: TaskContext, instance: str, *, watch: bool) -> Failed | None:
    """Return a failure if that Instance waits for this one, directly or through others."""

    async def cached(name: str) -> set[str]:
        return await ctx.cluster.read_watched(_INSTANCES, name, KIND.name, _awaited_by)

    async def current(name: str) -> set[str]:
        return _awaited_by(await ctx.cluster.read(_INSTANCES, name))

    own = ctx.state.metadata.name
    if watch and not await _path(instance, own, cached):
        return None
    if not (path := await _path(instance, own, current)):
        return None
    return Failed(
        "PlanCycle",
        f"These Instances would wait for each other for ever: {' -> '.join((own, *path))}. "
        "Let only one of them run the other's plans.",
    )


def _awaited_by(instance: Json | None) -> set[str]:
    return calls.awaited_instances(Instance.model_validate(instance).status) if instance else set()


async def _path(
    start: str, end: str, awaited_by: Callable[[str], Awaitable[set[str]]]
) -> list[str]:
    """Return a chain of Instances from `start` to `end`, each waiting for the next, if any."""
    paths, seen = [[start]], {start}
    for path in paths:
        if path[-1] == end:
            return path
        further = await awaited_by(path[-1]) - seen
        seen |= further
        paths += ([*path, name] for name in sorted(further))
    return []


KIND = TaskKind(
    name="RunPlan",
    fields={
        "instance": FieldType.JINJA,
        "plan": FieldType.JINJA,
        "inputs": FieldType.JINJA,
        "output": FieldType.JINJA,
    },
    example={"instance": "{{ name }}-cache", "plan": "backup"},
    outputs=lambda task: [task.spec.output],
    sample_output=lambda task: {},
    has_output_by_item=True,
    check=check,
    check_rendered=check_rendered,
    applies=applies_nothing,
    has_effects=True,
    begins_changes_itself=True,
    run=run,
    preview=preview,
)
