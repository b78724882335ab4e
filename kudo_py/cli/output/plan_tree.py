"""Plans as trees and as lines, in KUDO's words, since scripts read them."""

from collections.abc import Iterator

import click

from kudo_py.api.instance import Instance
from kudo_py.api.operator_version import Plan
from kudo_py.api.progress import PhaseStatus, PlanStatus, State, StepStatus
from kudo_py.api.status import Cause
from kudo_py.cli.output.text import Node, printable
from kudo_py.engine.runs import progress, steps
from kudo_py.engine.spec.parsed_version import ROLLBACK, ParsedVersion

_NOT_ACTIVE = "NOT ACTIVE"
_COLOURS: dict[str, str] = {
    State.IN_PROGRESS: "cyan",
    State.ERROR: "yellow",
    State.COMPLETE: "green",
    State.FATAL_ERROR: "red",
}


def every_plan(instance: Instance, parsed_version: ParsedVersion | None) -> dict[str, PlanStatus]:
    """By name, with those that no controller has listed yet."""
    declared = parsed_version.plans if parsed_version else {}
    unlisted = {name: progress.outline(name, declared[name], State.NEVER_RUN) for name in declared}
    return dict(sorted((unlisted | instance.status.plan_status).items()))


def instance_node(instance: Instance, parsed_version: ParsedVersion | None) -> Node:
    active = _latest_plan(instance)
    version = instance.spec.operator_version.name
    label = f'{instance.metadata.name} (Operator-Version: "{version}" Active-Plan: "{active}")'
    shown, latest = {active}, instance.status.runs
    if len(latest) > 1 and latest[0].cause in (Cause.FAILURE, Cause.ROLLBACK):
        shown.add(latest[1].plan)  # Its failure is why the latest ran.
    plans = [
        plan_node(plan, parsed_version, active=name in shown, dated=name in shown)
        for name, plan in every_plan(instance, parsed_version).items()
    ]
    return Node(printable(label), plans)


def plan_node(
    plan: PlanStatus,
    parsed_version: ParsedVersion | None,
    *,
    active: bool = True,
    dated: bool = False,
) -> Node:
    def label(title: str, entry: PlanStatus | PhaseStatus | StepStatus, date: str = "") -> str:
        if not active:
            return _label(title, _NOT_ACTIVE)
        return _label(title, entry.status or State.PENDING, entry.message) + printable(date)

    plan_note, *phase_notes = _strategy_notes(plan, parsed_version)
    phases = [
        Node(
            label(f"Phase {phase.name}{note}", phase),
            [
                Node(label(f"Step {step.name}", step), _details(step) if active else ())
                for step in phase.steps
            ],
        )
        for phase, note in zip(plan.phases, phase_notes, strict=True)
    ]
    when = (plan.last_updated_timestamp or "").replace("T", " ").removesuffix("Z")
    date = f", last updated {when}" if dated and when else ""
    return Node(label(f"Plan {plan.name}{plan_note}", plan, date), phases)


def progress_lines(before: PlanStatus | None, plan: PlanStatus) -> Iterator[str]:
    """A line for the start of a run, for each step that has changed, and for its end."""
    title = f"Plan {plan.name}"
    if before is None:
        yield _label(title, State.IN_PROGRESS)
    known = _step_lines(before) if before else []
    yield from (line for line in _step_lines(plan) if line not in known)
    if plan.status and plan.status.terminal and (before is None or before.status != plan.status):
        yield _label(title, plan.status)


def history_line(instance: Instance, plan: PlanStatus) -> str:
    run = next((run for run in instance.status.runs if run.uid == plan.uid), None)
    if plan.status in (None, State.NEVER_RUN):
        return f"{plan.name} ({State.NEVER_RUN})"
    if run and not run.status.terminal:
        return f"{plan.name} (running since {run.started_at} ({plan.status}))"
    when = run.finished_at if run else plan.last_updated_timestamp
    return f"{plan.name} (last finished run at {when} ({plan.status}))"


def _details(step: StepStatus) -> list[Node]:
    """Its tries and its items. A skipped step, or one that awaits approval, says so itself."""
    nodes = [Node(f"Retries used: {step.retried}")] if step.retried else []
    for turn, item in enumerate(step.items or ()):
        state = State.COMPLETE if item.done else step.status if item.tasks else None
        nodes.append(Node(_label(steps.label_of(step, turn), state or State.PENDING)))
    return nodes


def _latest_plan(instance: Instance) -> str:
    """A status that KUDO wrote has no `run`, only the time of each plan."""
    status = instance.status
    if status.run:
        return status.run.plan
    times = {
        name: plan.last_updated_timestamp or ""
        for name, plan in status.plan_status.items()
        if plan.uid
    }
    return max(times, key=times.__getitem__, default="")


def _step_lines(plan: PlanStatus) -> list[str]:
    return [
        _label(f"  Step {phase.name}/{step.name}", step.status, step.message)
        for phase in plan.phases
        for step in phase.steps
        if step.status not in (None, State.PENDING)
    ]


def _label(title: str, state: str, message: str = "") -> str:
    badge = click.style(f"[{state}]", fg=_COLOURS.get(state), dim=state not in _COLOURS)
    return f"{printable(title)} {badge}" + (f" ({printable(message)})" if message else "")


def _strategy_notes(plan: PlanStatus, parsed_version: ParsedVersion | None) -> list[str]:
    """Of the plan and then of each phase. Empty for a plan of another OperatorVersion."""
    declared = parsed_version.plans.get(plan.name) if parsed_version else None
    if parsed_version is None or declared is None or _phase_names(declared) != _phase_names(plan):
        step_names = [step.name for phase in plan.phases for step in phase.steps]
        is_built_in = plan.name == ROLLBACK and step_names == ["restore", "remove"]
        return [" (built in)" if is_built_in else "", *[""] * len(plan.phases)]
    strategies = [declared.strategy, *(phase.strategy for phase in declared.phases or ())]
    return [f" ({each or parsed_version.conventions.strategy} strategy)" for each in strategies]


def _phase_names(plan: Plan | PlanStatus) -> list[str]:
    return [phase.name for phase in plan.phases or ()]
