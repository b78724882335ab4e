"""Finds the mistakes in an OperatorVersion that show without running it."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from kudo_py import durations
from kudo_py.api.plans import Plan
from kudo_py.api.tasks import Task
from kudo_py.engine.base.limits import MAX_PLAN_NAME_LENGTH, MAX_STEPS
from kudo_py.engine.base.plan_steps import Position, steps_of
from kudo_py.engine.parameters.constraints import is_constrained
from kudo_py.engine.parameters.values import BadValueError
from kudo_py.engine.spec import inline, outputs
from kudo_py.engine.spec.declarations import (
    follow_ups,
    health_rules,
    imports,
    parameter_rules,
    probes,
    step_validation,
)
from kudo_py.engine.spec.parsed_version import CLEANUP, DEPLOY, ParsedVersion
from kudo_py.errors import suggest

TaskCheck = Callable[[Task, ParsedVersion], Iterable[str]]

INVALID_OPERATOR_VERSION = "InvalidOperatorVersion"
LABEL_VALUE = re.compile(r"([A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?)?", re.ASCII)
STRATEGIES = ("serial", "parallel")


@dataclass(frozen=True)
class Fault:
    """One mistake. `path` leads to it from the OperatorVersion's spec."""

    path: tuple[str | int, ...]
    message: str
    reason: str = INVALID_OPERATOR_VERSION
    position: Position | None = None


def size_faults(parsed_version: ParsedVersion) -> Iterator[Fault]:
    entries = sum(
        1 + sum(max(len(phase.steps), 1) for phase in plan.phases or ())
        for plan in parsed_version.plans.values()
    )
    if entries > MAX_STEPS:
        yield Fault(
            ("plans",),
            f"There are {entries} plans and steps, and the limit is {MAX_STEPS}. "
            "Put several tasks in one step.",
        )


def blocking_faults(parsed_version: ParsedVersion) -> list[Fault]:
    """Return the faults that keep every Instance from using the version.

    A KUDO package has few, since KUDO let a mistake pass until it mattered.
    """
    if parsed_version.conventions.lenient:
        finders = _capacity_faults, _import_and_rule_faults, _automation_faults, _schedule_faults
        return [fault for find in finders for fault in find(parsed_version)]
    return [*declaration_faults(parsed_version), *trigger_faults(parsed_version)]


def tolerated_faults(parsed_version: ParsedVersion) -> list[Fault]:
    """Return the faults with which a KUDO package still runs."""
    faults = [*declaration_faults(parsed_version), *trigger_faults(parsed_version)]
    blocking = blocking_faults(parsed_version)
    return [fault for fault in faults if fault not in blocking]


def _capacity_faults(parsed_version: ParsedVersion) -> Iterator[Fault]:
    yield from size_faults(parsed_version)
    if not LABEL_VALUE.fullmatch(name := parsed_version.spec.operator.name):
        yield Fault(
            ("operator", "name"),
            f'The operator\'s name "{name}" cannot be a label. '
            'Use at most 63 letters, digits, "-", "_" and ".".',
        )


def _automation_faults(parsed_version: ParsedVersion) -> Iterator[Fault]:
    for path, problem in probes.declaration_problems(parsed_version.spec):
        yield Fault(path, problem)
    if parsed_version.spec.checks or parsed_version.spec.triggers:
        from kudo_py.engine.spec.declarations import automation

        yield from automation.faults(parsed_version)


def _import_and_rule_faults(parsed_version: ParsedVersion) -> Iterator[Fault]:
    spec, engine = parsed_version.spec, parsed_version.conventions.engine
    for path, problem in (*imports.problems(spec, engine), *parameter_rules.problems(spec)):
        yield Fault(path, problem)


def declaration_faults(parsed_version: ParsedVersion) -> Iterator[Fault]:
    """Yield the faults in the version's size, name, parameters, task names and outputs."""
    yield from _capacity_faults(parsed_version)
    yield from _import_and_rule_faults(parsed_version)
    for name, index in repeats(each.name for each in parsed_version.spec.parameters).items():
        yield Fault(("parameters", index), f'Parameter "{name}" is declared twice. Remove one.')
    for name, index in repeats(task.name for task in parsed_version.spec.tasks).items():
        yield Fault(("tasks", index), f'Task "{name}" is declared twice. Rename one.')
    yield from (
        Fault(*each)
        for each in outputs.declaration_problems(parsed_version.spec, parsed_version.kinds)
    )
    for index, parameter in enumerate(parsed_version.spec.parameters):
        if parameter.generate and (parameter.value_type not in ("", "string") or parameter.enum):
            message = "can be generated only as a string with no `enum`. Remove `generate`."
            yield Fault(("parameters", index), f'Parameter "{parameter.name}" {message}')
        if parameter.chart_value and not parsed_version.spec.chart:
            message = "has a `chartValue`, and the package has no `chart`. Remove it."
            yield Fault(("parameters", index), f'Parameter "{parameter.name}" {message}')
        is_read = parameter.name in parsed_version.defaults and not is_constrained(parameter)
        if is_read and not parsed_version.conventions.values_are_text:
            continue
        try:
            parsed_version.value(parameter, parameter.default)
        except BadValueError as error:
            yield Fault(("parameters", index), f'As declared, parameter "{parameter.name}" {error}')


def deploy_faults(parsed_version: ParsedVersion) -> Iterator[Fault]:
    if DEPLOY not in parsed_version.plans:
        yield Fault(
            ("plans",), f'There is no "{DEPLOY}" plan, which installs an Instance. Add one.'
        )


def trigger_faults(parsed_version: ParsedVersion) -> Iterator[Fault]:
    """Yield the faults in what starts plans: parameters, recovery, triggers and schedules."""
    for index, parameter in enumerate(parsed_version.spec.parameters):
        if parameter.trigger and (problem := why_not_runnable(parsed_version, parameter.trigger)):
            yield Fault(
                ("parameters", index, "trigger"),
                f'Parameter "{parameter.name}" triggers a plan that cannot run. {problem}',
            )
    if recovery := parsed_version.spec.recovery:
        if problem := why_not_runnable(parsed_version, recovery.plan):
            yield Fault(("recovery", "plan"), f"The recovery plan cannot run. {problem}")
        if not durations.parse_duration(recovery.after):
            problem = durations.not_a_duration(recovery.after)
            message = f'Recovery\'s `after`, "{recovery.after}", {problem}'
            yield Fault(("recovery", "after"), message)
        if recovery.limit < 1:
            yield Fault(("recovery", "limit"), "Recovery's `limit` must be at least 1.")
    yield from _automation_faults(parsed_version)
    yield from _schedule_faults(parsed_version)


def _schedule_faults(parsed_version: ParsedVersion) -> Iterator[Fault]:
    if parsed_version.spec.schedules:
        from kudo_py.engine.spec.declarations import schedules

        yield from schedules.faults(parsed_version)


def why_not_runnable(parsed_version: ParsedVersion, plan: str) -> str:
    """Return why a live Instance cannot run this plan, or "" if it can."""
    if plan not in parsed_version.plans:
        return f'{parsed_version} has no plan "{plan}". {suggest(plan, parsed_version.plans)}'
    if len(plan) > MAX_PLAN_NAME_LENGTH:
        limit = MAX_PLAN_NAME_LENGTH
        return f'Plan "{plan[:40]}..." has a name of over {limit} characters. Rename it.'
    if plan == CLEANUP:
        return f'The "{CLEANUP}" plan runs only when the Instance is deleted.'
    return ""


def plan_faults(parsed_version: ParsedVersion, name: str, check_task: TaskCheck) -> Iterator[Fault]:
    """Yield the faults that keep a plan from running. `check_task` is `tasks.registry`'s."""
    plan = parsed_version.plans[name]
    yield from _strategy_faults(plan, name)
    yield from _pipe_faults(parsed_version, name)
    yield from _remediation_faults(parsed_version, name)
    yield from _input_faults(parsed_version, name)
    yield from _patch_faults(parsed_version)
    for index, problem in health_rules.problems(parsed_version.spec):
        yield Fault(("health", index), problem)
    for position, _, step in steps_of(plan):
        for field, problem in step_validation.problems(parsed_version, step):
            path = (*inline.step_path(name, *position), field)
            message = f'Step "{step.name}" of plan "{name}" {problem}'
            yield Fault(path, message, position=position)
    task_index = {task.name: index for index, task in enumerate(parsed_version.spec.tasks)}
    for position, _, step in steps_of(plan):
        for task in step.tasks:
            if task not in parsed_version.tasks:
                yield Fault(
                    ("plans", name, "phases", position.phase, "steps", position.step, "tasks"),
                    f'Step "{step.name}" of plan "{name}" names the unknown task "{task}". '
                    + suggest(task, parsed_version.tasks),
                    "UnknownTaskName",
                    position,
                )
                continue
            for problem in check_task(parsed_version.tasks[task], parsed_version):
                path = ("tasks", task_index[task])
                yield Fault(path, f'Task "{task}" {problem}', "TaskBuildError", position)


def all_faults(parsed_version: ParsedVersion, check_task: TaskCheck) -> list[Fault]:
    faults = [
        *declaration_faults(parsed_version),
        *deploy_faults(parsed_version),
        *trigger_faults(parsed_version),
    ]
    for name in parsed_version.plans:
        faults += plan_faults(parsed_version, name, check_task)
    if parsed_version.spec.custom_resource:
        from kudo_py.engine.spec.declarations import custom_resource

        faults += custom_resource.faults(parsed_version)
    return list({fault.message: fault for fault in faults}.values())


def repeats(names: Iterable[str]) -> dict[str, int]:
    """Return each name that occurs more than once, with its last index."""
    first: dict[str, int] = {}
    return {name: at for at, name in enumerate(names) if first.setdefault(name, at) != at}


def _strategy_faults(plan: Plan, name: str) -> Iterator[Fault]:
    places: list[tuple[tuple[str | int, ...], str, str]] = [((), f'Plan "{name}"', plan.strategy)]
    for index, phase in enumerate(plan.phases or ()):
        places.append((("phases", index), f'Phase "{phase.name}" of plan "{name}"', phase.strategy))
    for path, what, strategy in places:
        if strategy and strategy not in STRATEGIES:
            yield Fault(
                ("plans", name, *path, "strategy"),
                f'{what} has the unknown strategy "{strategy}". {suggest(strategy, STRATEGIES)}',
            )


def _remediation_faults(parsed_version: ParsedVersion, name: str) -> Iterator[Fault]:
    plan = parsed_version.plans[name]
    if durations.is_misspelt(plan.timeout):
        problem = durations.not_a_duration(plan.timeout)
        message = f'The timeout of plan "{name}", "{plan.timeout}", {problem}'
        yield Fault(("plans", name, "timeout"), message)
    for field, message in follow_ups.problems(parsed_version, name, why_not_runnable):
        yield Fault(("plans", name, field), message)
    for step in repeats(step.name for _, _, step in steps_of(plan) if step.approval):
        message = f'Two steps "{step}" of plan "{name}" ask for approval. Rename one.'
        yield Fault(("plans", name), message)
    for step in (step.name for _, _, step in steps_of(plan) if step.warning and not step.approval):
        message = f'Step "{step}" of plan "{name}" has a `warning`, which only an `approval` shows.'
        yield Fault(("plans", name), message)


def _input_faults(parsed_version: ParsedVersion, name: str) -> Iterator[Fault]:
    inputs = parsed_version.plans[name].inputs
    is_automatic = name in parsed_version.lifecycle_plans or name == CLEANUP
    for index, each in enumerate(inputs):
        path, subject = ("plans", name, "inputs", index), f'input "{each.name}" of plan "{name}"'
        try:
            if any(other.name == each.name for other in inputs[:index]):
                raise BadValueError("appears twice. Remove one.")
            if each.generate:
                raise BadValueError("has `generate`, which only a parameter can. Remove it.")
            if is_automatic and each.required and each.default is None:
                raise BadValueError("needs a default, since the plan also runs unasked.")
            parsed_version.value(each, each.default)
        except BadValueError as error:
            yield Fault(path, f"As declared, {subject} {error}")


def _patch_faults(parsed_version: ParsedVersion) -> Iterator[Fault]:
    templates = parsed_version.spec.templates
    for index, patch in enumerate(parsed_version.spec.patches):
        if not (patch.template and patch.target.kind):
            message = f"Patch {index + 1} needs a `template`, and a `target` with a `kind`."
            yield Fault(("patches", index), message)
        elif patch.template not in templates:
            message = f'A patch names the unknown template "{patch.template}".'
            hint = suggest(patch.template, templates)
            yield Fault(("patches", index, "template"), f"{message} {hint}")


def _pipe_faults(parsed_version: ParsedVersion, name: str) -> Iterator[Fault]:
    """Yield the clashes among the keys and names in a plan's variable `pipes`."""
    artifacts = list(parsed_version.pipes(name))
    keys = repeats(key for key, _ in artifacts)
    for key in keys:
        message = f'Plan "{name}" makes the pipe key "{key}" twice. Rename one.'
        yield Fault(("plans", name), message, "PipeTaskError")
    for artifact in () if keys else repeats(artifact for _, artifact in artifacts):
        message = f'Two pipe keys of plan "{name}" give the one name "{artifact}". Rename one.'
        yield Fault(("plans", name), message, "PipeTaskError")
