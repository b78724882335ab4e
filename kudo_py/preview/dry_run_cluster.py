"""A `Cluster` that sends each write as a dry run, and records it."""

from collections.abc import Awaitable, Callable, Hashable, Sequence
from copy import copy
from dataclasses import dataclass
from datetime import datetime
from http import HTTPStatus
from typing import TypeVar

from kudo_py.api import well_known
from kudo_py.api.base import Json
from kudo_py.api.instance import Instance
from kudo_py.api.progress import ObjectRef
from kudo_py.engine.base.trees import merged
from kudo_py.engine.fields.merging import applied, merge_patch
from kudo_py.engine.fields.replicas import HPA, SCALED_OBJECT, Autoscaler, autoscaler_of
from kudo_py.engine.objects.metadata import SERVER_SET
from kudo_py.engine.objects.observed import Observed, observe
from kudo_py.engine.replacement.allocations import allocations_of
from kudo_py.engine.spec.tenancy import Tenancy
from kudo_py.errors import KudoError
from kudo_py.kube import ApiError, Client, Kind
from kudo_py.kube.discovery import Discovery
from kudo_py.kube.execution import Command, Execution, Transcript
from kudo_py.kube.kinds import POD
from kudo_py.kube.lookups import look_up
from kudo_py.kube.watch import Labels
from kudo_py.preview import successors

T = TypeVar("T")
_Key = tuple[str, str, str, str]

_DRY_RUN = {"dryRun": "All", "fieldManager": well_known.FIELD_MANAGER}
_PRECONDITIONS = ("uid", "resourceVersion")


@dataclass(frozen=True)
class Write:
    """An object before and after one write. None means that it does not exist."""

    before: Json | None
    after: Json | None


class DryRunCluster:
    """The live cluster, as it would be after the writes so far."""

    def __init__(self, client: Client, discovery: Discovery, instance: Instance) -> None:
        self._client = client
        self._discovery = discovery
        self._instance = instance
        self.namespace = instance.metadata.namespace
        self._live: dict[_Key, Json | None] = {}
        self._simulated: dict[_Key, Json | None] = {}
        self._deleted: set[_Key] = set()
        self._patched: set[_Key] = set()
        """The objects that would have been patched, so that the server cannot dry-run an apply."""
        self._writes: list[Write] = []

    def take_writes(self) -> list[Write]:
        """Return the writes since the last call."""
        writes = list(self._writes)
        self._writes.clear()  # The views of other namespaces share the list.
        return writes

    def within(self, namespace: str) -> "DryRunCluster":
        view = copy(self)
        view.namespace = namespace or self._instance.metadata.namespace
        return view

    def why_out_of_reach(self, namespace: str) -> str:
        return Tenancy().why_out_of_reach(self._instance, namespace)

    async def kind_of(self, ref: ObjectRef) -> Kind | None:
        return await self._discovery.find(ref.api_version, ref.kind)

    async def kind_in_any_version(self, ref: ObjectRef) -> Kind | None:
        discovery = self._discovery
        return await self.kind_of(ref) or await discovery.other_version(ref.api_version, ref.kind)

    async def is_served(self, ref: ObjectRef) -> bool:
        return await self._discovery.serves(ref.api_version, ref.kind)

    def kinds_in(self, api_version: str) -> Sequence[str]:
        return self._discovery.known(api_version)

    async def read(self, kind: Kind, name: str) -> Json | None:
        key = self._key(kind, name)
        if key not in self._live:
            self._live[key] = await self._client.find(kind.path(self.namespace, name))
        return self._simulated.get(key, self._live[key])

    async def look_up(self, kind: Kind, namespace: str, name: str) -> Json:
        return await look_up(self._client, kind, namespace, name)

    async def select(self, kind: Kind, labels: str, *, limit: int = 0) -> list[Json]:
        query = {"labelSelector": labels} | ({"limit": str(limit)} if limit else {})
        items = (await self._client.get(kind.path(self.namespace), query))["items"]
        return [each | {"apiVersion": kind.api_version, "kind": kind.name} for each in items]

    async def cached_pods(self) -> dict[str, Observed]:
        """Return none: a preview's deletions take effect at once, so no pod holds one up."""
        return {}

    async def read_log(self, pod: str, container: str, lines: int, max_bytes: int) -> bytes:
        raise KudoError("A preview reads no log.")

    async def unreachable_since(self, node: str) -> datetime | None:
        return None

    async def read_watched(
        self,
        kind: Kind,
        name: str,
        what: Hashable,
        extract: Callable[[Json | None], Awaitable[T] | T],
    ) -> T:
        part = extract(await self.read(kind, name))
        return await part if isinstance(part, Awaitable) else part

    async def wait_for(
        self, kind: Kind, which: str | Labels, what: Hashable, evaluate: Callable[[Json | None], T]
    ) -> T:
        if isinstance(which, str):
            return evaluate(await self.read(kind, which))
        return evaluate({"items": await self.select(kind, which.selector)})

    async def outputs_of(self, child: str) -> Json:
        body = await self.read(Kind.of(Instance), child)
        return Instance.model_validate(body).status.outputs if body else {}

    async def get_uncached(self, kind: Kind, name: str) -> Observed | None:
        body = await self.read(kind, name)
        return observe(body) if body else None

    async def get_cached(self, kind: Kind, name: str) -> Observed | None:
        return await self.get_uncached(kind, name)

    async def autoscalers(self, kind: Kind, name: str) -> list[Autoscaler]:
        bodies: dict[_Key, Json | None] = {}
        for api_version, kind_name in (HPA, SCALED_OBJECT):
            if scaler := await self._discovery.find(api_version, kind_name):
                for each in await self.select(scaler, ""):
                    bodies[self._key(scaler, each["metadata"]["name"])] = each
                place = self._key(scaler, "")[:3]
                bodies |= {key: body for key, body in self._simulated.items() if key[:3] == place}
        found = (autoscaler_of(body) for body in bodies.values() if body)
        return [each for each in found if each.target == (kind.group, kind.name, name)]

    async def apply(self, kind: Kind, body: Json) -> Json:
        metadata = _without_preconditions(body["metadata"])
        name, body = metadata["name"], body | {"metadata": metadata}
        key, before = self._key(kind, name), await self.read(kind, name)
        held = successors.allocations_held(self._live[each] for each in self._deleted)
        if (key in self._deleted and self._live[key]) or held & allocations_of(body):
            path = kind.path(self.namespace)
            after = await successors.as_created(self._client, path, body, self._live[key], held)
        elif before and self._live[key] and key in self._patched:
            after = await self._as_if_patched(kind, body, before)
        else:
            after = await self._try_apply(kind, body)
        after["metadata"] = {"uid": f"new-{name}", **after["metadata"], "resourceVersion": "0"}
        self._simulated[key] = after
        if before and self._writes and self._writes[-1].after is before:
            before = self._writes.pop().before  # A patch that only cleared the way.
        self._writes.append(Write(before, after))
        return after

    async def delete(self, kind: Kind, name: str, seen: Observed, cascade: str) -> None:
        key = self._key(kind, name)
        self._writes.append(Write(await self.read(kind, name), None))
        self._simulated[key] = None
        self._deleted.add(key)

    async def force_delete(self, pod: str, seen: Observed) -> None:
        await self.delete(POD, pod, seen, "Background")

    async def create(self, kind: Kind, body: Json) -> Json:
        return await self.apply(kind, body)

    async def put(self, kind: Kind, body: Json) -> Json:
        raise KudoError("A preview keeps no Secret.")

    async def dry_run_patch(self, kind: Kind, name: str, change: Json) -> Json:
        if "metadata" in change:
            change = change | {"metadata": _without_preconditions(change["metadata"])}
        return await self._client.request(
            "PATCH",
            kind.path(self.namespace, name),
            change,
            query=_DRY_RUN,
            content_type="application/merge-patch+json",
        )

    async def patch(self, kind: Kind, name: str, change: Json) -> Json:
        key, before = self._key(kind, name), await self.read(kind, name)
        if before and (entries := change.get("metadata", {}).get("managedFields")):
            self._patched.add(key)
            owners = {"managedFields": list(filter(None, entries))}
            self._simulated[key] = after = merged(before, ("metadata",), owners)
            return after
        after = await self.dry_run_patch(kind, name, change)
        if before and key in self._patched:
            after["metadata"]["managedFields"] = before["metadata"].get("managedFields", [])
        self._patched.add(key)
        self._simulated[key] = after
        self._writes.append(Write(before, after))
        return after

    async def dry_run_create(self, kind: Kind, body: Json) -> None:
        await self._client.request("POST", kind.path(self.namespace), body, query=_DRY_RUN)

    async def mark_kept(self, kind: Kind, live: Json) -> None:
        """Do nothing: the task's warning already shows that the object is kept."""

    async def execute(
        self, pod: str, container: str, command: Sequence[str], max_bytes: int
    ) -> Execution:
        raise KudoError("A preview runs no command.")

    async def run(self, pod: str, command: Command, transcript: Transcript) -> int | None:
        raise KudoError("A preview runs no command.")

    async def has_instance(self, namespace: str, name: str) -> bool:
        return await self._client.find(Kind.of(Instance).path(namespace, name)) is not None

    def _key(self, kind: Kind, name: str) -> _Key:
        if kind.namespaced and (refusal := self.why_out_of_reach(self.namespace)):
            raise ApiError(HTTPStatus.FORBIDDEN, refusal)
        return kind.group, kind.name, self.namespace if kind.namespaced else "", name

    async def _try_apply(self, kind: Kind, body: Json) -> Json:
        return await self._client.request(
            "PATCH",
            kind.path(self.namespace, body["metadata"]["name"]),
            body,
            query=_DRY_RUN | {"force": "true"},
            content_type="application/apply-patch+yaml",
        )

    async def _as_if_patched(self, kind: Kind, body: Json, before: Json) -> Json:
        try:
            await self._try_apply(kind, body)  # Only an apply refuses unknown fields.
        except ApiError as error:
            if error.code != HTTPStatus.UNPROCESSABLE_ENTITY:
                raise
        name, owners = body["metadata"]["name"], before["metadata"].get("managedFields", [])
        change = merge_patch(self._live[self._key(kind, name)] or {}, applied(body, before))
        for field in SERVER_SET:
            change.get("metadata", {}).pop(field, None)
        after = await self.dry_run_patch(kind, name, change)
        return merged(after, ("metadata",), {"managedFields": owners})


def _without_preconditions(metadata: Json) -> Json:
    return {key: value for key, value in metadata.items() if key not in _PRECONDITIONS}
