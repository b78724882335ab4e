"""The cluster as a task may use it. The controller and `kudo diff` each implement it."""

from collections.abc import Awaitable, Callable, Hashable, Sequence
from typing import Protocol, TypeVar

from kudo_py.api.base import Json
from kudo_py.api.progress import ObjectRef
from kudo_py.engine.fields.replicas import Autoscaler
from kudo_py.engine.objects.observed import Observed
from kudo_py.kube import Kind
from kudo_py.kube.execution import Command, Execution, Transcript
from kudo_py.kube.watch import Labels

T = TypeVar("T")


class Cluster(Protocol):
    """The cluster as one Instance may use it. Names are in the Instance's namespace."""

    @property
    def namespace(self) -> str: ...

    def within(self, namespace: str) -> "Cluster":
        """Return a view whose names are in that namespace, or in the Instance's if it is empty.

        Its requests are refused if `why_out_of_reach` gives a reason.
        """

    def why_out_of_reach(self, namespace: str) -> str:
        """Say why the Instance may make no request in that namespace, and what to do."""

    async def kind_of(self, ref: ObjectRef) -> Kind | None:
        """In exactly the version that `ref` names."""

    async def kind_in_any_version(self, ref: ObjectRef) -> Kind | None:
        """In any version that is served."""

    async def is_served(self, ref: ObjectRef) -> bool:
        """Like `locate`, but asked now: its CRD may have gone."""

    def kinds_in(self, api_version: str) -> Sequence[str]: ...

    async def get_cached(self, kind: Kind, name: str) -> Observed | None:
        """What the watches know of a managed object, without a request. It may have just gone."""

    async def read(self, kind: Kind, name: str) -> Json | None: ...

    async def select(self, kind: Kind, labels: str) -> list[Json]:
        """List the objects of the namespace that match a label selector, which may be empty."""

    async def read_watched(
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

    async def get_uncached(self, kind: Kind, name: str) -> Observed | None:
        """Asks the server, so it finds unmanaged objects too."""

    async def autoscalers(self, kind: Kind, name: str) -> list[Autoscaler]:
        """Return those that target the workload, whoever made them."""

    async def apply(self, kind: Kind, body: Json) -> Json: ...

    async def dry_run_patch(self, kind: Kind, name: str, change: Json) -> Json:
        """Like `patch`, as a dry run."""

    async def patch(self, kind: Kind, name: str, change: Json) -> Json:
        """Send a JSON merge patch, and return the object."""

    async def dry_run_create(self, kind: Kind, body: Json) -> None:
        """Raise what creating the object would, and write nothing."""

    async def mark_kept(self, kind: Kind, live: Json) -> None:
        """Marks it to outlive its Instance, provided that it is still as it was read."""

    async def delete(self, kind: Kind, name: str, seen: Observed, cascade: str) -> None:
        """Starts the deletion, whose end `seen` will show."""

    async def execute(
        self, pod: str, container: str, command: Sequence[str], max_bytes: int
    ) -> Execution: ...

    async def run(self, pod: str, command: Command, heard: Transcript) -> int | None: ...

    async def has_instance(self, namespace: str, name: str) -> bool: ...
