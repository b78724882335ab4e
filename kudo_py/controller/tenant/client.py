"""Makes the API requests on an Instance's behalf. Each goes through `TenantAccess`."""

from collections.abc import Awaitable, Callable, Hashable, Sequence
from copy import copy
from datetime import datetime
from typing import TypeVar

from kudo_py.api import well_known
from kudo_py.api.base import Json, Metadata
from kudo_py.api.instance import Instance
from kudo_py.api.progress import ObjectRef
from kudo_py.controller.cache.caches import Caches
from kudo_py.controller.cache.objects import ManagedKind, Place
from kudo_py.controller.cache.stores import INSTANCES
from kudo_py.controller.tenant.access import TenantAccess
from kudo_py.engine.base.outcome import Waiting
from kudo_py.engine.fields.replicas import Autoscaler
from kudo_py.engine.objects.health import UNSEEN
from kudo_py.engine.objects.observed import Observed, outlives_deletion
from kudo_py.engine.objects.ownership import ownership_of
from kudo_py.kube import ApiError, Client, Kind
from kudo_py.kube.discovery import Discovery
from kudo_py.kube.execution import Command, Execution, Transcript, execute, run
from kudo_py.kube.kinds import POD
from kudo_py.kube.lookups import look_up
from kudo_py.kube.watch import Labels

T = TypeVar("T")


class TenantClient:
    """The `Cluster` that tasks are given.

    It holds no `Client` of its own: it gets one for each request from `TenantAccess.authorize`.
    Apart from that it uses only API discovery and five caches, which the controller fills with its
    own rights.
    """

    def __init__(
        self, access: TenantAccess, caches: Caches, discovery: Discovery, instance: Metadata
    ) -> None:
        self._access = access
        self._discovery = discovery
        self._objects = caches.objects
        self._instances = caches.instances
        self._reference_watches = caches.reference_watches
        self._autoscalers = caches.autoscalers
        self._unreachable_nodes = caches.unreachable_nodes
        self.namespace = instance.namespace
        self._key = instance.namespace, instance.name
        self.unobserved: list[tuple[ManagedKind, Place]] = []
        """The workloads that have been applied, and that Kubernetes has yet to observe."""

    def within(self, namespace: str) -> "TenantClient":
        if (namespace := namespace or self._key[0]) == self.namespace:
            return self
        view = copy(self)
        view.namespace = namespace
        return view

    def why_out_of_reach(self, namespace: str) -> str:
        return self._access.why_out_of_reach(namespace)

    async def kind_of(self, ref: ObjectRef) -> Kind | None:
        return await self._discovery.find(ref.api_version, ref.kind)

    async def kind_in_any_version(self, ref: ObjectRef) -> Kind | None:
        return await self.kind_of(ref) or await self._discovery.other_version(
            ref.api_version, ref.kind
        )

    async def is_served(self, ref: ObjectRef) -> bool:
        return await self._access.is_served(ref)

    def kinds_in(self, api_version: str) -> Sequence[str]:
        return self._discovery.known(api_version)

    async def get_cached(self, kind: Kind, name: str) -> Observed | None:
        return (await self._objects.informer(kind)).get(self._place(kind, name))

    async def read(self, kind: Kind, name: str) -> Json | None:
        client, path = self._access.authorize_reading(kind, self.namespace, name)
        return await client.find(path)

    async def select(self, kind: Kind, labels: str, *, limit: int = 0) -> list[Json]:
        client, path = self._authorize(kind, "")
        query = {"labelSelector": labels} | ({"limit": str(limit)} if limit else {})
        items = (await client.get(path, query))["items"]
        return [each | {"apiVersion": kind.api_version, "kind": kind.name} for each in items]

    async def cached_pods(self) -> dict[str, Observed]:
        pods = (await self._objects.informer(POD)).in_namespace(self.namespace)
        return {name: pod for name, pod in pods if pod.ownership.instance == self._key}

    async def read_log(self, pod: str, container: str, lines: int, max_bytes: int) -> bytes:
        client, path = self._authorize(POD, pod)
        query = {"container": container, "tailLines": str(lines), "limitBytes": str(max_bytes)}
        return await client.read(f"{path}/log", query)

    async def unreachable_since(self, node: str) -> datetime | None:
        return await self._unreachable_nodes.since(node, self._key)

    async def look_up(self, kind: Kind, namespace: str, name: str) -> Json:
        """Read for a chart's `lookup`, where no namespace means all of them."""
        client, _ = self._access.authorize(kind, namespace, name)
        return await look_up(client, kind, namespace, name)

    async def read_watched(
        self,
        kind: Kind,
        name: str,
        what: Hashable,
        extract: Callable[[Json | None], Awaitable[T] | T],
    ) -> T:
        async def read() -> T:
            part = extract(await self.read(kind, name))
            return await part if isinstance(part, Awaitable) else part

        identity = self._access.identity(kind)
        self._authorize(kind, name)  # Even a cached result needs the check.
        subject = kind, *self._place(kind, name)
        return await self._reference_watches.cached_read(subject, self._key, (identity, what), read)

    async def wait_for(
        self, kind: Kind, which: str | Labels, what: Hashable, evaluate: Callable[[Json | None], T]
    ) -> T:
        async def read() -> T:
            if isinstance(which, str):
                return evaluate(await self.read(kind, which))
            client, path = self._authorize(kind, "")
            return evaluate(await client.get(path, {"labelSelector": which.selector}))

        watches, subject = self._reference_watches, (kind, self.namespace, which)
        if subject not in watches and not isinstance(result := await read(), Waiting):
            return result
        identity = self._access.identity(kind)
        result = await watches.cached_read(subject, self._key, (identity, what), read)
        return result if isinstance(result, Waiting) else await read()

    async def outputs_of(self, child: str) -> Json:
        """Return a child's outputs, with no request unless the cached Instance is out of date."""
        cached, seen = (
            self._instances.get((self.namespace, child)),
            await self.get_cached(INSTANCES, child),
        )
        if cached and seen and int(cached.metadata.resource_version) >= seen.version:
            return cached.status.outputs
        body = await self.read(INSTANCES, child)
        return Instance.model_validate(body).status.outputs if body else {}

    async def get_uncached(self, kind: Kind, name: str) -> Observed | None:
        body = await self.read(kind, name)
        return (await self._objects.informer(kind)).record(body) if body else None

    async def refresh_cache(self, ref: ObjectRef) -> None:
        """Read the object into the cache, whose watch may be behind another process's writes."""
        if kind := await self.kind_in_any_version(ref):
            before = await self.get_cached(kind, ref.name)
            if await self.get_uncached(kind, ref.name) is None and before:
                informer = await self._objects.informer(kind)
                informer.mark_gone(self._place(kind, ref.name), before.uid)

    async def autoscalers(
        self, kind: Kind, name: str, *, rediscover: bool = True
    ) -> list[Autoscaler]:
        workload = self._place(kind, name)[0], kind.group, kind.name, name
        return await self._autoscalers.for_workload(workload, self._key, rediscover=rediscover)

    async def apply(self, kind: Kind, body: Json) -> Json:
        informer = await self._objects.informer(kind)
        client, path = self._authorize(kind, body["metadata"]["name"])
        seen = informer.record(written := await client.apply(path, body))
        if kind.group == "apps" and seen.health == UNSEEN:
            self.unobserved.append((informer, self._place(kind, body["metadata"]["name"])))
        return written

    async def create(self, kind: Kind, body: Json) -> Json:
        client, path = self._authorize(kind, "")
        is_managed = well_known.HERITAGE in body["metadata"].get("labels", {})
        informer = await self._objects.informer(kind) if is_managed else None
        created = await client.create(path, body)
        if informer is not None:
            informer.record(created)
        return created

    async def dry_run_patch(self, kind: Kind, name: str, change: Json) -> Json:
        client, path = self._authorize(kind, name)
        return await client.request(
            "PATCH",
            path,
            change,
            query={"dryRun": "All"},
            content_type="application/merge-patch+json",
        )

    async def dry_run_create(self, kind: Kind, body: Json) -> None:
        client, path = self._authorize(kind, "")
        await client.request("POST", path, body, query={"dryRun": "All"})

    async def put(self, kind: Kind, body: Json) -> Json:
        """Replace the version that `body` names, or create the object if it names none."""
        client, path = self._authorize(kind, body["metadata"]["name"])
        if "resourceVersion" in body["metadata"]:
            return await client.replace(path, body)
        return await client.create(path.rpartition("/")[0], body)

    async def delete(self, kind: Kind, name: str, seen: Observed, cascade: str) -> None:
        informer = await self._objects.informer(kind)
        client, path = self._authorize(kind, name)
        if informer.get(self._place(kind, name)) is None or seen.ownership.instance != self._key:
            await self.label_for_watch(kind, name, seen.uid)
        answer = await client.delete(path, uid=seen.uid, cascade=cascade)
        if answer and outlives_deletion(answer):
            informer.record(answer)
        else:
            informer.mark_gone(self._place(kind, name), seen.uid)

    async def force_delete(self, pod: str, seen: Observed) -> None:
        client, path = self._authorize(POD, pod)
        options = {"gracePeriodSeconds": 0, "preconditions": {"uid": seen.uid}}
        try:
            await client.request("DELETE", path, options)
        except ApiError as error:
            if not (error.not_found or error.conflict):  # Either way, that pod has gone.
                raise

    async def execute(
        self, pod: str, container: str, command: Sequence[str], max_bytes: int
    ) -> Execution:
        return await execute(*self._authorize(POD, pod), container, command, max_bytes)

    async def run(self, pod: str, command: Command, transcript: Transcript) -> int | None:
        return await run(*self._authorize(POD, pod), command, transcript)

    async def has_instance(self, namespace: str, name: str) -> bool:
        return await self._access.has_instance(namespace, name)

    async def disown(self, kind: Kind, name: str, owner_uid: str) -> None:
        """Remove an owner reference, so that the garbage collector leaves the object alone."""
        if body := await self.read(kind, name):
            metadata = body["metadata"]
            others = [
                each for each in metadata.get("ownerReferences", ()) if each["uid"] != owner_uid
            ]
            change = {"ownerReferences": others, "resourceVersion": metadata["resourceVersion"]}
            await self.patch_metadata(kind, name, change)

    async def mark_kept(self, kind: Kind, live: Json) -> None:
        ownership, metadata = ownership_of(live), live["metadata"]
        if ownership.keep and not ownership.owner_uid:
            return
        owners = metadata.get("ownerReferences", ())
        change = {
            "annotations": {well_known.KEEP: "true"},
            "ownerReferences": [each for each in owners if each["uid"] != ownership.owner_uid],
            "resourceVersion": metadata["resourceVersion"],
        }
        await self.patch_metadata(kind, metadata["name"], change)

    async def label_for_watch(self, kind: Kind, name: str, uid: str) -> None:
        """Add the labels without which the watch would not report the object to this Instance."""
        labels = {well_known.HERITAGE: well_known.HERITAGE_VALUE, well_known.INSTANCE: self._key[1]}
        change: Json = {"uid": uid, "labels": labels}
        if self._place(kind, name)[0] != self._key[0]:
            change["annotations"] = {well_known.INSTANCE_NAMESPACE: self._key[0]}
        await self.patch_metadata(kind, name, change)

    async def patch(self, kind: Kind, name: str, change: Json) -> Json:
        informer = await self._objects.informer(kind)
        client, path = self._authorize(kind, name)
        informer.record(body := await client.merge(path, change))
        return body

    async def patch_metadata(self, kind: Kind, name: str, metadata: Json) -> None:
        """Merge these fields into the object's metadata, if it exists."""
        try:
            await self.patch(kind, name, {"metadata": metadata})
        except ApiError as error:
            if not error.not_found:
                raise

    def _authorize(self, kind: Kind, name: str) -> tuple[Client, str]:
        return self._access.authorize(kind, self.namespace, name)

    def _place(self, kind: Kind, name: str) -> Place:
        return self.namespace if kind.namespaced else "", name
