"""The contexts that tasks are given. The controller and `kudo diff` each supply the parts."""

from collections.abc import Awaitable, Callable, Hashable
from dataclasses import dataclass, fields, replace
from datetime import datetime
from typing import Any, Protocol, Self

from kudo_py.api.base import Json
from kudo_py.api.inventory import InventoryEntry
from kudo_py.api.progress import TaskProgress
from kudo_py.api.revisions import Revision
from kudo_py.api.runs import Run
from kudo_py.engine.objects.health import Health
from kudo_py.engine.objects.observed import Observed
from kudo_py.engine.runs.step_progress.commands import Slot
from kudo_py.engine.secrets.redaction import Redactor
from kudo_py.engine.spec.desired_state import DesiredState
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.kube import Kind
from kudo_py.render import Manifest
from kudo_py.tasks.cluster import Cluster
from kudo_py.tasks.commands import Commands
from kudo_py.tasks.rendering.plans import PlanRendering
from kudo_py.tasks.rendering.steps import StepRendering
from kudo_py.tasks.rendering.template_context import RunInfo
from kudo_py.tasks.state import InstanceState

HealthCheck = Callable[[Cluster, Kind, str, Observed, ParsedVersion | None], Awaitable[Health]]
"""Returns a named object's health, by a rule of that OperatorVersion or else by built-in checks."""


class StatusStore(Protocol):
    """Writes the status ahead of the actions that depend on it."""

    async def begin_changes(
        self, run: Run, target: DesiredState, *, is_preflight: bool = False
    ) -> None:
        """Record that the run changes objects. Call it before changing any."""

    async def flush(self) -> None:
        """Write the status, before an action that must not repeat or cannot be undone."""

    def keyed_digest(self, digest: str) -> str:
        """Return a digest of the same length that cannot confirm a guess at what was hashed."""


class Events(Protocol):
    """Posts events about the Instance, without its secret values."""

    def inform(self, reason: str, message: str) -> None: ...

    def warn(self, reason: str, message: str) -> None: ...


class Clock(Protocol):
    def now(self) -> datetime: ...

    def requeue_at(self, moment: datetime) -> None:
        """Ask for a reconcile at that moment. Ask again in each reconcile until it has come."""


class RunMemory(Protocol):
    """The state of the Instance's runs that lasts between reconciles. A crash loses it."""

    @property
    def commands(self) -> Commands: ...

    def actions(self, run_uid: str) -> set[Hashable]:
        """Return the actions that were taken in the run, and must not be taken over and over."""


class Renderings(Protocol):
    """Renders the Instance's plans, at its present revision or an earlier one."""

    def of_plan(
        self,
        target: DesiredState,
        plan: str,
        run_info: RunInfo | None = None,
        *,
        announce: bool = False,
    ) -> PlanRendering:
        """Prepare a plan's rendering. `announce` posts its warnings, which only a run should."""

    async def target_of(self, revision: Revision) -> DesiredState | None:
        """Return a revision with its OperatorVersion as it was, if a copy of that is left."""

    async def last_applied(self, ctx: "InstanceContext", entry: InventoryEntry) -> Json | None:
        """Render the object as the last finished run applied it, if that can be done."""

    async def leftovers(self, target: DesiredState, run: Run) -> list[InventoryEntry]:
        """Return the objects that no plan renders any longer; none if a plan has a fault."""


@dataclass
class InstanceContext:
    """The parts that all work on one Instance shares."""

    cluster: Cluster
    check_health: HealthCheck
    state: InstanceState
    store: StatusStore
    renderings: Renderings
    redactor: Redactor
    """Knows the Instance's secret values. Redact a text before cutting it short."""
    events: Events
    clock: Clock
    memory: RunMemory

    def for_run(self, target: DesiredState, run: Run) -> "ApplyContext":
        return ApplyContext(**self._parts(), target=target, run=run)

    def _parts(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _SHARED_PARTS}


_SHARED_PARTS = [each.name for each in fields(InstanceContext)]


@dataclass
class ApplyContext(InstanceContext):
    """The context in which a run writes objects."""

    target: DesiredState
    run: Run

    async def begin_changes(self) -> None:
        """Record that the run has effects. Call it before the first."""
        await self.store.begin_changes(self.run, self.target)

    def within(self, namespace: str) -> Self:
        """Return the same context for an object with this `ObjectRef.namespace`."""
        return replace(self, cluster=self.cluster.within(namespace))


@dataclass
class TaskContext(ApplyContext):
    """The context of one task, in one step of one run."""

    slot: Slot
    is_too_late: Callable[[], bool]
    """Whether the task must begin nothing new."""
    progress: TaskProgress
    step: StepRendering
    render_nearby: Callable[[], Awaitable[list[Manifest]]]
    """Renders all that this step, and the steps that may run at the same time, apply."""
    on_progress: Callable[[TaskProgress], None]

    async def begin_changes(self) -> None:
        is_preflight = self.step.declared.preflight
        await self.store.begin_changes(self.run, self.target, is_preflight=is_preflight)

    def advance(self, **changes: object) -> None:
        """Change these fields of the task's progress, in the status too."""
        self.progress = self.progress.replace(**changes)
        self.on_progress(self.progress)
