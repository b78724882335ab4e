"""Formats plans as trees and as lines, in KUDO's words, since scripts read them."""

from collections.abc import Iterator

import click

from kudo_py.api.progress import State
from kudo_py.cli.output.text import Node, printable
from kudo_py.views.plans import PhaseView, PlanTree, PlanView, StepView

_NOT_ACTIVE = "NOT ACTIVE"
_COLOURS: dict[str, str] = {
    State.IN_PROGRESS: "cyan",
    State.ERROR: "yellow",
    State.COMPLETE: "green",
    State.FATAL_ERROR: "red",
}


def instance_node(tree: PlanTree) -> Node:
    details = f'Operator-Version: "{tree.operator_version}" Active-Plan: "{tree.active_plan}"'
    plans = [plan_node(plan, dated=True) for plan in tree.plans]
    return Node(printable(f"{tree.instance} ({details})"), plans)


def plan_node(plan: PlanView, *, dated: bool = False) -> Node:
    """Return a plan as a tree. Only an active plan shows its states and details."""

    def label(title: str, entry: PlanView | PhaseView | StepView, date: str = "") -> str:
        if not plan.is_active:
            return _label(title, _NOT_ACTIVE)
        return _label(title, entry.state, entry.message) + printable(date)

    phases = [
        Node(
            label(f"Phase {phase.name}{_strategy_note(phase.strategy)}", phase),
            [
                Node(label(f"Step {step.name}", step), _details(step) if plan.is_active else ())
                for step in phase.steps
            ],
        )
        for phase in plan.phases
    ]
    note = " (built in)" if plan.is_built_in else _strategy_note(plan.strategy)
    when = plan.updated_at.replace("T", " ").removesuffix("Z")
    date = f", last updated {when}" if dated and when else ""
    return Node(label(f"Plan {plan.name}{note}", plan, date), phases)


def progress_lines(before: PlanView | None, plan: PlanView) -> Iterator[str]:
    """Yield a line for the start of a run, for each step that has changed, and for its end."""
    title = f"Plan {plan.name}"
    if before is None:
        yield _label(title, State.IN_PROGRESS)
    known = _step_lines(before) if before else []
    yield from (line for line in _step_lines(plan) if line not in known)
    if plan.state.terminal and (before is None or before.state != plan.state):
        yield _label(title, plan.state)


def _details(step: StepView) -> list[Node]:
    """Return a step's retries and items. Its message says if it is skipped or awaits approval."""
    retries = [Node(f"Retries used: {step.retries_used}")] if step.retries_used else []
    return [*retries, *(Node(_label(item.title, item.state)) for item in step.items)]


def _step_lines(plan: PlanView) -> list[str]:
    return [
        _label(f"  Step {phase.name}/{step.name}", step.state, step.message)
        for phase in plan.phases
        for step in phase.steps
        if step.state is not State.PENDING
    ]


def _label(title: str, state: str, message: str = "") -> str:
    badge = click.style(f"[{state}]", fg=_COLOURS.get(state), dim=state not in _COLOURS)
    return f"{printable(title)} {badge}" + (f" ({printable(message)})" if message else "")


def _strategy_note(strategy: str | None) -> str:
    return "" if strategy is None else f" ({strategy} strategy)"
