"""What a task is given to work with, and what it must offer in return."""

from collections.abc import Awaitable, Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, Protocol, Self, TypeVar

from kudo_py.api.base import Json, Metadata
from kudo_py.api.instance import Instance
from kudo_py.api.inventory import InventoryEntry
from kudo_py.api.operator_version import Task
from kudo_py.api.progress import ObjectRef, TaskProgress
from kudo_py.api.status import InstanceStatus, Run
from kudo_py.engine.base.outcome import Failed, Outcome
from kudo_py.engine.fields.autoscalers import Autoscaler
from kudo_py.engine.objects.health import Health
from kudo_py.engine.objects.observed import Observed
from kudo_py.engine.runs.commands import Slot
from kudo_py.engine.spec.desired_state import DesiredState
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.kube import Kind
from kudo_py.kube.execution import Command, Execution, Transcript
from kudo_py.kube.watch import Labels
from kudo_py.render import Manifest
from kudo_py.tasks.commands import Commands
from kudo_py.tasks.rendering.plans import StepRendering

T = TypeVar("T")
Inventory = Mapping[tuple[str, str, str], InventoryEntry]


class Cluster(Protocol):
    """The cluster as one Instance may use it. Names are in the Instance's namespace."""

    def within(self, namespace: str) -> "Cluster":
        """Return a view whose names are in that namespace, or in the Instance's if it is empty.

        Its requests are refused if `why_out_of_reach` gives a reason.
        """

    def why_out_of_reach(self, namespace: str) -> str:
        """Say why the Instance may make no request in that namespace, and what to do."""

    async def kind_of(self, ref: ObjectRef) -> Kind | None:
        """In exactly the version that `ref` names."""

    async def locate(self, ref: ObjectRef) -> Kind | None:
        """In any version that is served."""

    async def is_served(self, ref: ObjectRef) -> bool:
        """Like `locate`, but asked now: its CRD may have gone."""

    def kinds_in(self, api_version: str) -> Sequence[str]: ...

    async def seen(self, kind: Kind, name: str) -> Observed | None:
        """What the watches know of a managed object, without a request. It may have just gone."""

    async def health(
        self, kind: Kind, name: str, seen: Observed, rules: ParsedVersion | None
    ) -> Health:
        """Its own health, in the light of its pods and its storage class, or by a rule."""

    def deeds(self, run: str) -> set[Hashable]:
        """What this controller has done in the run, and must not do over and over."""

    async def read(self, kind: Kind, name: str) -> Json | None: ...

    async def select(self, kind: Kind, labels: str) -> list[Json]:
        """List the objects of the namespace that match a label selector, which may be empty."""

    async def follow(
        self,
        kind: Kind,
        name: str,
        what: Hashable,
        extract: Callable[[Json | None], Awaitable[T] | T],
    ) -> T:
        """Part of any object, read again only when it has changed. A change calls for another
        look. `what` names the part, which alone is remembered."""

    async def wait_for(
        self, kind: Kind, which: str | Labels, what: Hashable, judge: Callable[[Json | None], T]
    ) -> T:
        """The verdict on an object of the namespace, or on a list of them. While it is `Waiting`
        this is like `follow`. Any other is the server's present word, and needs no watch."""

    async def outputs_of(self, child: str) -> Json: ...

    async def inspect(self, kind: Kind, name: str) -> Observed | None:
        """Asks the server, so it finds unmanaged objects too."""

    async def autoscalers(self, kind: Kind, name: str) -> list[Autoscaler]:
        """Return those that target the workload, whoever made them."""

    async def apply(self, kind: Kind, body: Json) -> Json: ...

    async def try_patch(self, kind: Kind, name: str, change: Json) -> Json:
        """Like `patch`, as a dry run."""

    async def patch(self, kind: Kind, name: str, change: Json) -> Json:
        """Send a JSON merge patch, and return the object."""

    async def try_create(self, kind: Kind, body: Json) -> None:
        """Raise what creating the object would, and write nothing."""

    async def keep(self, kind: Kind, live: Json) -> None:
        """Marks it to outlive its Instance, provided that it is still as it was read."""

    async def delete(self, kind: Kind, name: str, seen: Observed, cascade: str) -> None:
        """Starts the deletion, whose end `seen` will show."""

    async def execute(
        self, pod: str, container: str, command: Sequence[str], max_bytes: int
    ) -> Execution: ...

    async def run(self, pod: str, command: Command, heard: Transcript) -> int | None: ...

    async def has_instance(self, namespace: str, name: str) -> bool: ...


class Journal(Protocol):
    """The Instance's record of its work. Notes are lost in a crash until they are secured."""

    @property
    def metadata(self) -> Metadata: ...

    @property
    def instance(self) -> Instance: ...

    @property
    def inventory(self) -> Inventory: ...

    @property
    def commands(self) -> Commands: ...

    @property
    def status(self) -> InstanceStatus: ...

    @status.setter
    def status(self, status: InstanceStatus) -> None: ...

    def record_output(self, name: str, value: Any, *, derived: bool = False) -> Failed | None: ...

    def note(self, entry: InventoryEntry) -> None: ...

    def drop(self, ref: ObjectRef) -> None: ...

    async def last_applied(self, entry: InventoryEntry) -> Json | None:
        """Render the object as the last work that ended applied it, if that can be done."""

    async def leftovers(self, target: DesiredState, run: Run) -> list[InventoryEntry]:
        """Return the objects that no plan renders any longer; none if a plan has a fault."""

    def inform(self, reason: str, message: str) -> None: ...

    def warn(self, reason: str, message: str) -> None: ...

    def keyed(self, digest: str) -> str:
        """A digest of the same length that cannot confirm a guess at what was hashed."""

    def redact(self, text: str) -> str:
        """Without the Instance's secret values. Call it before cutting the text short."""

    def holds_secret(self, value: object) -> bool:
        """Whether a secret value is in it, so that it must not be put in status."""

    def now(self) -> datetime: ...

    def wake_at(self, moment: datetime) -> None:
        """Asks for another look then. Ask again at each look until it has come."""

    async def engage(self, target: DesiredState) -> None:
        """Call before changing any object."""

    async def secure(self) -> None:
        """Call before an action that must not repeat, or that garbage collection cannot undo."""


@dataclass
class ApplyContext:
    """All that it takes to write an object for a run."""

    cluster: Cluster
    journal: Journal
    target: DesiredState
    run: Run

    def within(self, namespace: str) -> Self:
        """Return the same, for an object with this `ObjectRef.namespace`."""
        return replace(self, cluster=self.cluster.within(namespace))


@dataclass
class TaskContext(ApplyContext):
    """One task of one step of one run."""

    slot: Slot
    is_too_late: Callable[[], bool]
    """To begin anything new."""
    progress: TaskProgress
    step: StepRendering
    render_nearby: Callable[[], Awaitable[list[Manifest]]]
    """All that this step, and the steps that may run at the same time, apply."""
    on_progress: Callable[[TaskProgress], None]

    def advance(self, **changes: object) -> None:
        self.progress = self.progress.replace(**changes)
        self.on_progress(self.progress)


class TaskKind(Protocol):
    def check(self, task: Task, parsed_version: ParsedVersion) -> Iterable[str]:
        """Its mistakes, each worded to follow the task's name."""

    async def applies(self, task: Task, step: StepRendering) -> list[Manifest]:
        """The objects that it would apply, in order."""

    async def run(self, task: Task, ctx: TaskContext) -> Outcome:
        """Does what can be done now. It is called again, from `scope.progress`, until done."""
