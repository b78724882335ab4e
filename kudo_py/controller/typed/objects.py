"""Reconciles one typed object. Only a fresh read leads to a change of its Instance."""

from collections.abc import Awaitable

from kudo_py.api import well_known
from kudo_py.api.base import Json
from kudo_py.api.instance import Instance
from kudo_py.api.status import READY
from kudo_py.controller.cache.stores import INSTANCES
from kudo_py.controller.runtime.clock import now
from kudo_py.controller.runtime.queue import Key
from kudo_py.controller.typed.controller import TypedController
from kudo_py.controller.typed.stores import CachedObject, Objects
from kudo_py.engine.base.canonical import digest_of
from kudo_py.engine.spec.desired_state import INVALID_SPEC, Blocker
from kudo_py.engine.status.conditions import FORBIDDEN
from kudo_py.engine.status.events import Event
from kudo_py.engine.typed.actions import (
    Annotate,
    DeleteInstance,
    NoAction,
    SetFinalizer,
    TypedAction,
    WriteInstance,
    next_action,
)
from kudo_py.engine.typed.definition import Definition
from kudo_py.engine.typed.mapping import with_editor
from kudo_py.engine.typed.status import status_of
from kudo_py.kube import ApiError
from kudo_py.kube.kinds import CRD

_MAX_MOVES = 6


async def reconcile(controller: TypedController, crd: str, key: Key, reader: Key) -> bool:
    """Reconcile the object; return False if it is to be tried again."""
    definition, objects = controller.definitions.get(crd), controller.objects.get(crd)
    if definition is None or objects is None or (record := objects.store.get(key)) is None:
        return True
    # Through a schema that someone has edited, an object may seem to have lost its values.
    if objects.generation != definition.generation:
        return True
    reconciliation = _Reconciliation(controller, objects, key, record, definition.columns)
    controller.dependents.add(reader, reconciliation.typed.spec.operator_version.name)
    try:
        return await reconciliation.run(crd)
    except ApiError as error:
        if not error.not_found:
            raise
        return False  # If it is the object that has gone, its watch is about to say so.


class _Reconciliation:
    """One reconcile of one object, which takes steps until the Instance matches it."""

    def __init__(
        self,
        controller: TypedController,
        objects: Objects,
        key: Key,
        record: CachedObject,
        columns: list[str],
    ) -> None:
        self._columns = columns
        self._controller, self._objects, self._key = controller, objects, key
        self._client = controller.manager.client
        self._path = objects.kind.path(*key)
        self._instance = controller.manager.caches.instances.get(key)
        self._crd_is_deleting = False
        self._managed_fields: list[Json] = []
        self._load(record)

    async def run(self, crd: str) -> bool:
        if not self._is_settled():
            await self._read_live(crd)
        for _ in range(_MAX_MOVES):
            match self._move():
                case NoAction(blocker):
                    return await self._report(blocker)
                case Annotate(changes):
                    await self._set_metadata({"annotations": changes})
                case SetFinalizer(present):
                    await self._set_finalizer(present=present)
                    if not present:
                        return True
                case DeleteInstance():
                    assert self._instance
                    path, uid = INSTANCES.path(*self._key), self._instance.metadata.uid
                    await self._client.delete(path, uid=uid)
                    return True
                case WriteInstance(wanted):
                    if refusal := await self._write_instance(wanted):
                        await self._report(refusal)
                        return False
        return False  # Something, such as a mutating webhook, undoes what is written.

    def _is_settled(self) -> bool:
        """Return whether the cached copies show that there is nothing to change.

        For some seconds after a CRD changes, a watch still prunes and defaults by the old schema.
        So it is not trusted for a spec that is new.
        """
        generation = self.typed.metadata.generation
        is_known = any(each.observed_generation == generation for each in self._conditions)
        is_running = self._instance is not None and not self.typed.deleting
        return is_known and is_running and isinstance(self._move(), NoAction)

    def _move(self) -> TypedAction:
        catalogue, is_going = self._controller.catalogue, self._crd_is_deleting
        return next_action(self.typed, self._instance, catalogue, kind_is_going=is_going)

    def _load(self, record: CachedObject) -> None:
        self._record = record
        self.typed, self._conditions = record.read()

    async def _load_response(self, request: Awaitable[Json]) -> Json:
        body = await request
        self._managed_fields = body["metadata"].get("managedFields", [])
        self._load(self._objects.update(body))
        return body

    async def _read_live(self, crd: str) -> None:
        """Read the object and its Instance from the API server.

        The object comes first: an orphaning deletion frees the Instance before it shows as over.
        """
        await self._load_response(self._client.get(self._path))
        body = await self._client.find(INSTANCES.path(*self._key))
        self._instance = Instance.model_validate(body) if body else None
        if self.typed.deleting and self._instance:
            self._crd_is_deleting = Definition(await self._client.get(CRD.path(name=crd))).deleting

    async def _set_finalizer(self, *, present: bool) -> None:
        metadata, ours = self.typed.metadata, well_known.TYPED_FINALIZER
        finalizers = [each for each in metadata.finalizers if each != ours] + [ours] * present
        await self._set_metadata({"finalizers": finalizers})

    async def _set_metadata(self, fields: Json) -> None:
        change = fields | {"resourceVersion": self.typed.metadata.resource_version}
        await self._load_response(self._client.merge(self._path, {"metadata": change}))

    async def _write_instance(self, wanted: Instance) -> Blocker | None:
        wanted = with_editor(wanted, self._instance, self._managed_fields, now())
        try:
            body = await (self._patch(wanted) if self._instance else self._create(wanted))
        except ApiError as error:
            if not (error.invalid or error.forbidden):
                raise
            reason = FORBIDDEN if error.forbidden else INVALID_SPEC
            return Blocker(reason, f"Its Instance was refused: {error}")
        self._controller.manager.caches.instances.put(body)
        self._instance = Instance.model_validate(body)
        return None

    def _create(self, wanted: Instance) -> Awaitable[Json]:
        version = self._controller.catalogue.versions.get(wanted.operator_version_key)
        labels = {well_known.OPERATOR: version.spec.operator.name} if version else {}
        if restore := self.typed.metadata.labels.get(well_known.VELERO_RESTORE):
            labels[well_known.VELERO_RESTORE] = restore  # It stands in for the one in the backup.
        labelled = wanted.replace(
            metadata=wanted.metadata.replace(labels=wanted.metadata.labels | labels)
        )
        return self._client.create(INSTANCES.path(self._key[0]), labelled.manifest())

    def _patch(self, wanted: Instance) -> Awaitable[Json]:
        fields = {
            "/metadata/resourceVersion": wanted.metadata.resource_version,
            "/metadata/labels": wanted.metadata.labels,
            "/metadata/annotations": wanted.metadata.annotations,
            "/metadata/ownerReferences": wanted.metadata.owner_references,
            "/spec": wanted.spec.to_json(),
        }
        patch = [{"op": "add", "path": path, "value": value} for path, value in fields.items()]
        return self._client.request(
            "PATCH",
            INSTANCES.path(*self._key),
            patch,
            query={
                "fieldManager": well_known.FIELD_MANAGER
            },  # The policy in deploy/ looks for this.
            content_type="application/json-patch+json",
        )

    async def _report(self, blocker: Blocker | None) -> bool:
        """Write the status; return False if the API server, behind on the CRD, dropped columns."""
        typed, earlier, controller = self.typed, self._conditions, self._controller
        status = status_of(
            typed, self._instance, blocker, controller.catalogue, earlier, now(), self._columns
        )
        if status is None or digest_of(status) == self._record.status:
            return True
        written = await self._load_response(
            self._client.set_status(self._path, status, typed.metadata.resource_version)
        )
        reported = [each.message for each in earlier if each.type == READY]
        if blocker and blocker.stalled and blocker.message not in reported:
            event = Event(blocker.reason, blocker.message, warning=True)
            controller.manager.events.record(
                typed.metadata, event, typed.kind, self._objects.kind.api_version
            )
        return "columns" not in status or "columns" in written["status"]
