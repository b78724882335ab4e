"""The interface through which tasks use the cluster, in the controller and in `kudo diff`."""

from collections.abc import Awaitable, Callable, Hashable, Sequence
from datetime import datetime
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

        Its requests are rejected if `why_out_of_reach` gives a reason.
        """

    def why_out_of_reach(self, namespace: str) -> str:
        """Return why the Instance may make no request in that namespace, or "" if it may."""

    async def kind_of(self, ref: ObjectRef) -> Kind | None:
        """Return the kind in exactly the version that `ref` names, if that is served."""

    async def kind_in_any_version(self, ref: ObjectRef) -> Kind | None:
        """Return the kind in the version that `ref` names, or else in another served one."""

    async def is_served(self, ref: ObjectRef) -> bool:
        """Ask the server whether any version of the kind is served, since its CRD may have gone."""

    def kinds_in(self, api_version: str) -> Sequence[str]:
        """Return the names of the kinds that are known in this API version."""

    async def get_cached(self, kind: Kind, name: str) -> Observed | None:
        """Return what the watches know of a managed object, with no request.

        The result is marked `gone` if the object has just been deleted.
        """

    async def read(self, kind: Kind, name: str) -> Json | None:
        """Return the whole object from the server, or None if it does not exist."""

    async def select(self, kind: Kind, labels: str, *, limit: int = 0) -> list[Json]:
        """List the objects of the namespace that match a label selector, which may be empty."""

    async def cached_pods(self) -> dict[str, Observed]:
        """Return what the watches know of the Instance's pods, by name."""

    async def read_log(self, pod: str, container: str, lines: int, max_bytes: int) -> bytes:
        """Return the last lines of a container's log, cut off after `max_bytes`."""

    async def unreachable_since(self, node: str) -> datetime | None:
        """Return when a node stopped reporting, if it has. A change asks for a reconcile."""

    async def read_watched(
        self,
        kind: Kind,
        name: str,
        what: Hashable,
        extract: Callable[[Json | None], Awaitable[T] | T],
    ) -> T:
        """Return `extract(object)` for any object, and read it again only when it has changed.

        A change asks for another reconcile. Only the extracted part is cached, under the key
        `what`.
        """

    async def wait_for(
        self, kind: Kind, which: str | Labels, what: Hashable, evaluate: Callable[[Json | None], T]
    ) -> T:
        """Return `evaluate(...)` of an object of the namespace, or of a list of them.

        While the result is `Waiting`, this works like `read_watched`. Any other result comes
        straight from the server, and needs no watch.
        """

    async def outputs_of(self, child: str) -> Json:
        """Return the outputs of a child Instance."""

    async def get_uncached(self, kind: Kind, name: str) -> Observed | None:
        """Like `get_cached`, but ask the server, and so find unmanaged objects too."""

    async def autoscalers(self, kind: Kind, name: str) -> list[Autoscaler]:
        """Return the autoscalers that target the workload, whoever made them."""

    async def apply(self, kind: Kind, body: Json) -> Json:
        """Send a server-side apply, and return the object."""

    async def create(self, kind: Kind, body: Json) -> Json:
        """Create the object, and return it. The server answers 409 if it exists."""

    async def dry_run_patch(self, kind: Kind, name: str, change: Json) -> Json:
        """Send a JSON merge patch as a dry run, and return the object that would result."""

    async def patch(self, kind: Kind, name: str, change: Json) -> Json:
        """Send a JSON merge patch, and return the object."""

    async def dry_run_create(self, kind: Kind, body: Json) -> None:
        """Raise what creating the object would, and write nothing."""

    async def mark_kept(self, kind: Kind, live: Json) -> None:
        """Annotate the object to outlive its Instance, if it is still as it was read."""

    async def delete(self, kind: Kind, name: str, seen: Observed, cascade: str) -> None:
        """Start deleting the object. `applier.deleting.delete_object` also tells if it has gone."""

    async def force_delete(self, pod: str, seen: Observed) -> None:
        """Remove a pod without waiting for its node to confirm that it has stopped."""

    async def execute(
        self, pod: str, container: str, command: Sequence[str], max_bytes: int
    ) -> Execution:
        """Run a short command in a container, and return its result."""

    async def run(self, pod: str, command: Command, transcript: Transcript) -> int | None:
        """Run a command in a pod, stream what it prints to a transcript, and return its status."""

    async def has_instance(self, namespace: str, name: str) -> bool: ...
