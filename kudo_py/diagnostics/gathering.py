"""Reads an Instance, its children, their objects and the controller's objects from the cluster."""

from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import quote

from kudo_py.api import well_known
from kudo_py.api.base import Json, Resource
from kudo_py.api.instance import Instance
from kudo_py.api.operator import Operator
from kudo_py.api.operator_version import OperatorVersion
from kudo_py.api.plan_run import PlanRun
from kudo_py.engine.base.trees import dig
from kudo_py.engine.objects.ownership import instance_namespace, ownership_of
from kudo_py.engine.secrets.sealing import secrets_in
from kudo_py.engine.spec.external_values import retained_secret_name, values_secret_name
from kudo_py.kube import ApiError, Client, Kind, UnreachableError, kinds
from kudo_py.kube.kinds import CLAIM, JOB, REPLICA_SET

CONTROLLER_FOLDER = PurePosixPath("kudo")

_CONTROLLER = ("kudo-system", "app.kubernetes.io/name in (kudo-py,kudo-py-shard)")
_CONTROLLER_KINDS = (kinds.POD, kinds.SERVICE, kinds.DEPLOYMENT, kinds.SERVICE_ACCOUNT)
_INSTANCE_KINDS = (
    *_CONTROLLER_KINDS,
    kinds.STATEFUL_SET,
    REPLICA_SET,
    Kind("apps/v1", "DaemonSet", "daemonsets"),
    JOB,
    CLAIM,
    kinds.SECRET,
    Kind(kinds.RBAC, "Role", "roles"),
    Kind(kinds.RBAC, "RoleBinding", "rolebindings"),
    kinds.CLUSTER_ROLE,
    kinds.CLUSTER_ROLE_BINDING,
)


@dataclass
class GatheredObjects:
    """Unredacted objects and read errors, by their path in the bundle without its suffix."""

    single: dict[PurePosixPath, Json] = field(default_factory=dict)
    lists: dict[PurePosixPath, list[Json]] = field(default_factory=dict)
    failures: dict[PurePosixPath, str] = field(default_factory=dict)
    secrets: dict[tuple[str, str], Json] = field(default_factory=dict)
    """Secrets by namespace and name. Those that are only referred to are read but not written."""
    lacks_secrets: bool = False

    @property
    def objects(self) -> list[Json]:
        return [*self.single.values(), *(body for each in self.lists.values() for body in each)]


async def gather(client: Client, instance: Json) -> GatheredObjects:
    gatherer = _Gatherer(client, instance["metadata"]["namespace"])
    await gatherer.read_instances(instance)
    await gatherer.read_referenced_secrets()
    for kind in _CONTROLLER_KINDS:
        await gatherer.read_labelled(CONTROLLER_FOLDER, kind, *_CONTROLLER)
    return gatherer.found


@dataclass
class _Gatherer:
    client: Client
    namespace: str
    found: GatheredObjects = field(default_factory=GatheredObjects)

    async def read_instances(self, root: Json) -> None:
        """Read an Instance and all its descendants, with their objects."""
        everyone = await self._list(
            PurePosixPath("instancelist"), Kind.of(Instance), self.namespace
        )
        queue, seen = [(PurePosixPath(), root)], {root["metadata"]["uid"]}
        for parent_place, body in queue:
            place = await self._read_instance(parent_place, body)
            for other in everyone:
                uid = other["metadata"]["uid"]
                if ownership_of(other).owner_uid == body["metadata"]["uid"] and uid not in seen:
                    seen.add(uid)
                    queue.append((place, other))

    async def read_labelled(
        self,
        folder: PurePosixPath,
        kind: Kind,
        namespace: str,
        selector: str,
        belongs: Callable[[Json], bool] = lambda body: True,
    ) -> list[Json]:
        """Read and record the objects that match the selector and that `belongs` accepts."""
        place = folder / f"{kind.name.lower()}list"
        listed = await self._list(place, kind, namespace, selector)
        bodies = list(filter(belongs, listed))
        if kind == kinds.POD:
            for pod in bodies:
                name = pod["metadata"]["name"]
                self.found.single[folder / f"pod_{name}" / name] = pod
        elif bodies:
            self.found.lists[place] = bodies
        if kind == kinds.SECRET:
            self.found.secrets |= {(namespace, each["metadata"]["name"]): each for each in bodies}
            self.found.lacks_secrets |= place in self.found.failures
        return bodies

    async def read_referenced_secrets(self) -> None:
        """Read the Secrets that the objects refer to, so that their values can be redacted."""
        wanted, names = set[tuple[str, str]](), set[str]()
        for body in self.found.objects:
            if body["kind"] != Instance.KIND:
                # A shared OperatorVersion's references are to the Instance's namespace.
                is_shared = body["kind"] in (Operator.KIND, OperatorVersion.KIND)
                namespace = (not is_shared and body["metadata"].get("namespace")) or self.namespace
                wanted |= {(namespace, name) for name in _secret_names(body.get("spec"))}
            else:
                instance = Instance.model_validate(body)
                names.update(_secret_names(body.get("spec", {}).get("parametersFrom")))
                if instance.status.generated:
                    names.add(retained_secret_name(instance.metadata.name))
                if secrets_in(instance.status):  # It has earlier values too, as do old pods.
                    names.add(values_secret_name(instance.metadata.name))
        wanted |= {(self.namespace, name) for name in names}
        for namespace, name in sorted(wanted - self.found.secrets.keys()):
            prefix = "" if namespace == self.namespace else f"{namespace}_"
            place = PurePosixPath(f"secret_{prefix}{_path_segment(name)}")
            read = self.client.find(kinds.SECRET.path(namespace, name))
            if secret := await self._attempt(place, read):
                self.found.secrets[namespace, name] = secret
            self.found.lacks_secrets |= place in self.found.failures

    async def _read_instance(self, parent_place: PurePosixPath, body: Json) -> PurePosixPath:
        """Read one Instance with its package and objects, and return its operator's folder."""
        instance = Instance.model_validate(body)
        name, (source, version_name) = instance.metadata.name, instance.operator_version_key
        version = await self._fetch(OperatorVersion, source, version_name)
        labelled_as = dig(body, ("metadata", "labels", well_known.OPERATOR))
        operator = dig(version, ("spec", "operator", "name")) or labelled_as or "unknown"
        place = parent_place / f"operator_{_path_segment(operator)}"
        self._keep(place / _path_segment(operator), await self._fetch(Operator, source, operator))
        version_name = _path_segment(version_name or "unknown")
        self._keep(place / f"operatorversion_{version_name}" / version_name, version)

        folder = place / f"instance_{name}"
        self.found.single[folder / name] = body
        await self._read_objects(folder, instance, self.namespace)
        others = {each.namespace for each in instance.status.inventory if each.uid} - {""}
        for namespace in sorted(others):
            await self._read_objects(
                folder / f"namespace_{_path_segment(namespace)}", instance, namespace
            )
        await self.read_labelled(
            folder,
            Kind.of(PlanRun),
            self.namespace,
            "",
            lambda run: run["spec"]["instance"] == name,
        )
        return place

    async def _read_objects(
        self, folder: PurePosixPath, instance: Instance, namespace: str
    ) -> None:
        """Read the Instance's objects in one namespace, and the events about them."""
        uids, selector = {instance.metadata.uid}, f"{well_known.INSTANCE}={instance.metadata.name}"
        for kind in _INSTANCE_KINDS:
            if kind.namespaced or namespace == self.namespace:
                bodies = await self.read_labelled(
                    folder, kind, namespace, selector, lambda each: _belongs(each, instance)
                )
                uids |= {each["metadata"]["uid"] for each in bodies}
        await self.read_labelled(
            folder, kinds.EVENT, namespace, "", lambda event: dig(event, _SUBJECT) in uids
        )

    async def _fetch(self, resource: type[Resource], namespace: str, name: str) -> Json | ApiError:
        try:
            return await self.client.get(Kind.of(resource).path(namespace, name or "unknown"))
        except UnreachableError:
            raise
        except ApiError as error:
            return error

    def _keep(self, place: PurePosixPath, fetched: Json | ApiError) -> None:
        if isinstance(fetched, ApiError):
            self.found.failures[place] = str(fetched)
        else:
            self.found.single[place] = fetched

    async def _list(
        self, place: PurePosixPath, kind: Kind, namespace: str, selector: str = ""
    ) -> list[Json]:
        read = self.client.get(kind.path(namespace), {"labelSelector": selector})
        listing = await self._attempt(place, read) or {}
        typed = {"apiVersion": kind.api_version, "kind": kind.name}
        return [typed | body for body in listing.get("items") or ()]

    async def _attempt(self, place: PurePosixPath, read: Awaitable[Json | None]) -> Json | None:
        try:
            return await read
        except UnreachableError:
            raise
        except ApiError as error:
            self.found.failures[place] = str(error)
            return None


_SUBJECT = ("involvedObject", "uid")


def _belongs(body: Json, instance: Instance) -> bool:
    """Return whether a labelled object is this Instance's, and not a namesake's elsewhere."""
    if body["metadata"].get("namespace"):  # `ownership_of` would miss a chart's `heritage: Helm`.
        return instance_namespace(body["metadata"]) == instance.metadata.namespace
    if owner := ownership_of(body).instance:
        return owner[0] == instance.metadata.namespace
    run = dig(body, ("metadata", "annotations", well_known.RUN))
    return bool(run) and any(plan.uid == run for plan in instance.status.plan_status.values())


def _secret_names(value: Any) -> Iterator[str]:
    """Yield the names of the Secrets that variables, volumes and image pulls refer to."""
    if isinstance(value, list):
        for item in value:
            yield from _secret_names(item)
    elif isinstance(value, dict):
        for key, item in value.items():
            if key in ("secretKeyRef", "secretRef", "secret", "imagePullSecrets"):
                for reference in item if isinstance(item, list) else [item]:
                    name = dig(reference, ("name",)) or dig(reference, ("secretName",))
                    if name and kinds.is_name(name):
                        yield name
            else:
                yield from _secret_names(item)


def _path_segment(name: str) -> str:
    """Escape a name for use in a path.

    A reference in a spec is free text, and must not lead out of the folder.
    """
    return quote(name, safe="")[:200].replace("..", "%2E%2E")
