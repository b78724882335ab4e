"""Records the specs of every kind whose CRD enables provenance.

Any number of replicas may do so at once: a record takes only a later generation than its last, and
is written against the version that was read.
"""

import asyncio
import logging
from contextlib import aclosing
from datetime import UTC, datetime
from typing import NamedTuple

from kudo_py.api.base import Json
from kudo_py.discovery.provenance import records
from kudo_py.engine.base.canonical import digest_of
from kudo_py.errors import KudoError
from kudo_py.kube import ApiError, Change, Client, Kind, Listed, follow
from kudo_py.kube.kinds import CRD, SECRET
from kudo_py.kube.watch import list_all, list_one

log = logging.getLogger(__name__)

_PAUSE_SECONDS = 10


async def record_forever(client: Client, server_namespace: str) -> None:
    """Watch the CRDs, and run a recorder for each that enables recording or has records.

    It needs to read CRDs and their objects, and to get, list, create, update and delete Secrets in
    `server_namespace`, which only the server should use.
    """
    with_records = await _crds_with_records(client, server_namespace)
    running: dict[str, tuple[object, asyncio.Task[None]]] = {}

    def stop(uid: str) -> None:
        if uid in running:
            running.pop(uid)[1].cancel()

    crds = follow(client, CRD, metadata_only=True, on_error=_log_failure)
    async with asyncio.TaskGroup() as tasks, aclosing(crds):
        async for event in crds:
            if isinstance(event, Listed):
                for uid in running.keys() - event.uids:
                    stop(uid)
                continue
            crd, is_enabled = event.body["metadata"], records.is_recording_enabled(event.body)
            uid, settings = crd["uid"], (is_enabled, crd["generation"])
            if event.deleted:
                stop(uid)
            elif (is_enabled or uid in with_records) and running.get(uid, (None,))[0] != settings:
                stop(uid)
                with_records.add(uid)
                recorder = _KindRecorder(client, server_namespace, crd, is_recording=is_enabled)
                running[uid] = settings, tasks.create_task(recorder.run())


async def _crds_with_records(client: Client, server_namespace: str) -> set[str]:
    while True:
        try:
            found = await list_all(
                client, SECRET, server_namespace, labels=records.CRD_UID_LABEL, metadata_only=True
            )
            return {each["metadata"]["labels"][records.CRD_UID_LABEL] for each in found}
        except KudoError as error:
            _log_failure(error)
        await asyncio.sleep(_PAUSE_SECONDS)


def _log_failure(error: KudoError) -> None:
    log.warning("Cannot record provenance: %s", error)


class _Seen(NamedTuple):
    generation: int
    digest: str


class _KindRecorder:
    """Records one kind. With recording off, it still deletes each record with its object."""

    def __init__(
        self, client: Client, server_namespace: str, crd: Json, *, is_recording: bool
    ) -> None:
        self._client, self._server_namespace, self._crd = client, server_namespace, crd
        self._is_recording = is_recording
        self._seen: dict[str, _Seen] = {}

    async def run(self) -> None:
        while True:
            try:
                return await self._follow()
            except TimeoutError:
                continue
            except KudoError as error:
                log.warning("Cannot record %s: %s", self._crd["name"], error)
            except Exception:  # Whatever an object holds, the other kinds go on.
                log.exception("Cannot record %s.", self._crd["name"])
            await asyncio.sleep(_PAUSE_SECONDS)

    async def _follow(self) -> None:
        """Watch the kind.

        After an error with one object it continues, and soon times out to retry.
        """
        kind, status_counts = _served(await self._client.get(CRD.path(name=self._crd["name"])))
        self._seen = {
            uid: _Seen(int(annotations[records.GENERATION]), annotations[records.DIGEST])
            for uid, annotations in (await self._stored()).items()
        } | self._seen
        events = follow(
            self._client, kind, metadata_only=not self._is_recording, on_error=_log_failure
        )
        async with asyncio.timeout(None) as retry, aclosing(events):
            async for event in events:
                try:
                    await self._handle(event, kind, status_counts=status_counts)
                except ApiError as error:
                    if retry.when() is None:
                        log.warning("Cannot record %s: %s", self._crd["name"], error)
                        retry.reschedule(asyncio.get_running_loop().time() + _PAUSE_SECONDS)
                if not (self._is_recording or self._seen):
                    return

    async def _handle(self, event: Change | Listed, kind: Kind, *, status_counts: bool) -> None:
        if isinstance(event, Listed):
            await self._delete_orphans(kind, event)
        elif event.deleted:
            await self._delete_record(event.body["metadata"]["uid"])
        elif self._is_recording:
            await self._record_if_changed(event.body, status_counts=status_counts)

    async def _record_if_changed(self, body: Json, *, status_counts: bool) -> None:
        metadata = body["metadata"]
        seen = self._seen.get(metadata["uid"], _Seen(0, ""))
        if metadata["generation"] <= seen.generation:
            return
        present = _Seen(metadata["generation"], digest_of(records.content_of(body)))
        is_next = present.generation == seen.generation + 1
        if present.digest != seen.digest or not (is_next or status_counts):
            await self._record(body, seen.generation)
        elif not is_next:
            return  # Probably only the status changed. The next copy records the gap.
        self._seen[metadata["uid"]] = present

    async def _record(self, body: Json, seen: int) -> None:
        metadata = body["metadata"]
        path = SECRET.path(self._server_namespace, records.PREFIX + metadata["uid"])
        while True:
            stored = await self._client.find(path)
            record = records.record_in(stored)
            if record.generation >= metadata["generation"]:
                return
            record = records.extended(record, body, seen, datetime.now(UTC))
            secret = records.secret_for(record, metadata, self._crd)
            try:
                if stored:
                    secret["metadata"]["resourceVersion"] = stored["metadata"]["resourceVersion"]
                    await self._client.replace(path, secret)
                else:
                    await self._client.create(SECRET.path(self._server_namespace), secret)
                return
            except ApiError as error:
                if not error.conflict:
                    raise

    async def _delete_orphans(self, kind: Kind, listed: Listed) -> None:
        """Delete the records of objects that no longer exist.

        Each is checked again, since another replica may have recorded one newer than the listing.
        """
        stored = await self._stored()
        self._seen = {uid: seen for uid, seen in self._seen.items() if uid in stored}
        for uid in stored.keys() - listed.uids:
            place = stored[uid][records.NAMESPACE], stored[uid][records.NAME]
            body = await list_one(self._client, kind, *place, metadata_only=True)
            if body is None or body["metadata"]["uid"] != uid:
                await self._delete_record(uid)

    async def _delete_record(self, uid: str) -> None:
        await self._client.delete(SECRET.path(self._server_namespace, records.PREFIX + uid))
        self._seen.pop(uid, None)

    async def _stored(self) -> dict[str, Json]:
        """Return the annotations of each record, by the UID of its object."""
        labels = f"{records.CRD_UID_LABEL}={self._crd['uid']}"
        found = await list_all(
            self._client, SECRET, self._server_namespace, labels=labels, metadata_only=True
        )
        return {
            each["metadata"]["name"].removeprefix(records.PREFIX): each["metadata"]["annotations"]
            for each in found
        }


def _served(crd: Json) -> tuple[Kind, bool]:
    """Return the kind, preferably in its storage version, and whether status bumps `generation`."""
    spec = crd["spec"]
    served = [each for each in spec["versions"] if each["served"]]
    if not served:
        raise KudoError("None of its versions is served.")
    version = max(served, key=lambda each: each["storage"])
    names, namespaced = spec["names"], spec["scope"] == "Namespaced"
    kind = Kind(f"{spec['group']}/{version['name']}", names["kind"], names["plural"], namespaced)
    return kind, "status" not in version.get("subresources", {})
