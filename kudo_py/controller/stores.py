"""The controller's copies of Instances and OperatorVersions."""

import asyncio
import json
from typing import NamedTuple

from kudo_py.api.base import Json
from kudo_py.api.instance import Instance
from kudo_py.api.operator_version import OperatorVersion
from kudo_py.controller.queue import Interests, Key, WorkQueue
from kudo_py.engine.blueprint import Blueprint
from kudo_py.kube import Client, Kind
from kudo_py.kube.kinds import is_name
from kudo_py.kube.watch import version_of

INSTANCES = Kind.of(Instance)
OPERATOR_VERSIONS = Kind.of(OperatorVersion)

_DIRECTIVES = ("uid", "generation", "deletionTimestamp", "finalizers")
_METADATA = ("name", "namespace", "resourceVersion", *_DIRECTIVES)


def key_of(body: Json) -> Key:
    return body["metadata"]["namespace"], body["metadata"]["name"]


class _Record(NamedTuple):
    version: int
    generation: int
    directives: int
    text: str
    """As JSON it takes a tenth of the memory that models would."""


class Instances:
    """Fed by the watch and by the answers to our own writes, whichever comes first."""

    def __init__(self, queue: WorkQueue) -> None:
        self._queue = queue
        self._records: dict[Key, _Record] = {}

    def get(self, key: Key) -> Instance | None:
        record = self._records.get(key)
        return Instance.model_validate_json(record.text) if record else None

    def generation(self, key: Key) -> int | None:
        return self._records[key].generation if key in self._records else None

    def put(self, body: Json) -> None:
        key, version = key_of(body), version_of(body)
        earlier = self._records.get(key)
        if earlier and earlier.version >= version:
            return
        metadata = {name: body["metadata"][name] for name in _METADATA if name in body["metadata"]}
        slim = {
            "metadata": metadata,
            "spec": body.get("spec", {}),
            "status": body.get("status", {}),
        }
        directives = hash(str([metadata.get(name) for name in _DIRECTIVES]))
        text = json.dumps(slim, separators=(",", ":"))
        self._records[key] = _Record(version, metadata["generation"], directives, text)
        # A change of status alone is our own doing.
        if earlier is None or earlier.directives != directives:
            self._queue.add(key)

    def remove(self, key: Key, version: int) -> None:
        """Unless it has been created again since that version."""
        if key in self._records and self._records[key].version <= version:
            del self._records[key]
            self._queue.add(key)


class Blueprints:
    def __init__(self, client: Client, interests: Interests) -> None:
        self._client = client
        self._interests = interests
        self._known: dict[Key, Blueprint | None] = {}
        self._versions: dict[Key, int] = {}
        self._asking = asyncio.Lock()

    async def get(self, key: Key, reader: Key) -> Blueprint | None:
        self._interests.note(reader, (OPERATOR_VERSIONS, key))
        if key not in self._known and all(map(is_name, key)):
            async with self._asking:
                await self._ask(key)
        return self._known.get(key)

    def put(self, body: Json, *, deleted: bool = False) -> None:
        key, version = key_of(body), version_of(body)
        if version < self._versions.get(key, 0):
            return
        self._versions[key] = version
        self._known[key] = None if deleted else Blueprint(body)
        self._interests.notify((OPERATOR_VERSIONS, key))

    async def _ask(self, key: Key) -> None:
        """The watch may be behind, so it cannot say that something is missing."""
        if key not in self._known:
            if body := await self._client.find(OPERATOR_VERSIONS.path(*key)):
                self.put(body)
            self._known.setdefault(key, None)
