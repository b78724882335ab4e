"""The tree of an Instance's plans, phases, steps and items, with the state of each."""

from dataclasses import dataclass
from itertools import islice

from kudo_py.api.instance import Instance
from kudo_py.api.plans import Plan
from kudo_py.api.progress import PhaseStatus, PlanStatus, State, StepStatus
from kudo_py.engine.base.plan_steps import steps_of
from kudo_py.engine.runs import progress
from kudo_py.engine.runs.step_progress import steps
from kudo_py.engine.spec.parsed_version import ROLLBACK, ParsedVersion


@dataclass(frozen=True)
class ItemView:
    """One item of a step's `forEach`."""

    title: str
    state: State


@dataclass(frozen=True)
class StepView:
    name: str
    state: State
    message: str
    retries_used: int
    items: tuple[ItemView, ...]


@dataclass(frozen=True)
class PhaseView:
    name: str
    state: State
    message: str
    strategy: str | None
    """The strategy, or None if the OperatorVersion does not declare this plan and phases."""
    steps: tuple[StepView, ...]


@dataclass(frozen=True)
class PlanView:
    """The latest run of a plan."""

    name: str
    uid: str
    """The run's UID. It is empty if the plan has never run."""
    state: State
    message: str
    strategy: str | None
    """The strategy, or None if the OperatorVersion does not declare this plan and phases."""
    is_built_in: bool
    """Whether it is the rollback plan that the controller supplies."""
    is_active: bool
    """Whether it has not ended, has failed on request, or is the latest run or its cause."""
    updated_at: str
    phases: tuple[PhaseView, ...]


@dataclass(frozen=True)
class PlanTree:
    """All the plans of an Instance, in order of name."""

    instance: str
    operator_version: str
    active_plan: str
    """The name of the plan that is running or ran last. It is empty if none has run."""
    plans: tuple[PlanView, ...]


def plan_tree(instance: Instance, parsed_version: ParsedVersion | None) -> PlanTree:
    """Return the Instance's plans. Without its OperatorVersion, only those in its status."""
    latest_plan, runs = _latest_plan(instance), instance.status.runs
    active = {latest_plan, *(run.plan for run in instance.status.active_runs)}
    # A later run must not hide that the last backup has failed.
    active.update(each.plan for each in instance.status.failed_runs)
    if runs and runs[0].cause.follow_up:  # The run that it follows is why it ran.
        earlier = (run for run in runs[1:] if runs[0].follows in (0, run.number))
        active.update(run.plan for run in islice(earlier, 1))
    plans = tuple(
        plan_view(plan, parsed_version, is_active=name in active)
        for name, plan in plan_statuses(instance, parsed_version).items()
    )
    return PlanTree(instance.metadata.name, instance.spec.operator_version.name, latest_plan, plans)


def plan_view(
    plan: PlanStatus, parsed_version: ParsedVersion | None, *, is_active: bool = True
) -> PlanView:
    """Return one run of a plan, with the strategies that the OperatorVersion declares for it."""
    strategy, *phase_strategies = _strategies(plan, parsed_version)
    step_names = [step.name for _, _, step in steps_of(plan)]
    looks_built_in = plan.name == ROLLBACK and step_names == ["restore", "remove"]
    return PlanView(
        name=plan.name,
        uid=plan.uid,
        state=plan.status or State.PENDING,
        message=plan.message,
        strategy=strategy,
        is_built_in=looks_built_in and strategy is None,
        is_active=is_active,
        updated_at=plan.last_updated_timestamp or "",
        phases=tuple(map(_phase_view, plan.phases, phase_strategies)),
    )


def plan_statuses(
    instance: Instance, parsed_version: ParsedVersion | None
) -> dict[str, PlanStatus]:
    """Return each plan's status by name, including plans that no controller has listed yet."""
    declared = parsed_version.plans if parsed_version else {}
    unlisted = {name: progress.outline(name, declared[name], State.NEVER_RUN) for name in declared}
    return dict(sorted((unlisted | instance.status.plan_status).items()))


def _phase_view(phase: PhaseStatus, strategy: str | None) -> PhaseView:
    step_views = tuple(map(_step_view, phase.steps))
    return PhaseView(phase.name, phase.status or State.PENDING, phase.message, strategy, step_views)


def _step_view(step: StepStatus) -> StepView:
    items = []
    for index, item in enumerate(step.items or ()):
        state = State.COMPLETE if item.done else step.status if item.tasks else None
        title = steps.label_of(step, index) + (", skipped" if item.skipped else "")
        items.append(ItemView(title, State.FATAL_ERROR if item.failure else state or State.PENDING))
    state = step.status or State.PENDING
    return StepView(step.name, state, step.message, step.retried, tuple(items))


def _latest_plan(instance: Instance) -> str:
    """Return the name of the plan that is running or ran last."""
    status = instance.status
    if runs := status.active_runs or status.runs:
        return runs[0].plan
    # A status that KUDO wrote has no `run`, only the time of each plan.
    times = {
        name: plan.last_updated_timestamp or ""
        for name, plan in status.plan_status.items()
        if plan.uid
    }
    return max(times, key=times.__getitem__, default="")


def _strategies(plan: PlanStatus, parsed_version: ParsedVersion | None) -> list[str | None]:
    """Return the plan's strategy and then each phase's, or Nones if another version ran it."""
    declared = parsed_version.plans.get(plan.name) if parsed_version else None
    if parsed_version is None or declared is None or _phase_names(declared) != _phase_names(plan):
        return [None] * (1 + len(plan.phases))
    strategies = [declared.strategy, *(phase.strategy for phase in declared.phases or ())]
    return [each or parsed_version.conventions.strategy for each in strategies]


def _phase_names(plan: Plan | PlanStatus) -> list[str]:
    return [phase.name for phase in plan.phases or ()]
