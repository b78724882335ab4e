"""Applies, deletes and checks a cluster's objects for tests."""

import asyncio
import itertools
import time
from collections.abc import AsyncIterator
from contextlib import suppress

from kudo_py.api.base import Json
from kudo_py.engine.objects.conversion import converted
from kudo_py.errors import KudoError, listing, suggest
from kudo_py.kube import ApiError, Client, Kind
from kudo_py.kube.discovery import Discovery
from kudo_py.kube.kinds import CRD
from kudo_py.testing import matching
from kudo_py.testing.documents import YamlDocument
from kudo_py.testing.schema import Deletion

_LENIENT = {"fieldValidation": "Ignore"}
_MERGE_PATCH = "application/merge-patch+json"
_NEW_KIND_SECONDS = 3


async def poll(seconds: float) -> AsyncIterator[None]:
    """Yield at once, then at intervals that grow to a second, and a last time at the deadline."""
    deadline = time.monotonic() + seconds
    for number in itertools.count(1):
        last = time.monotonic() >= deadline
        yield
        if last:
            return
        await asyncio.sleep(min(number / 10, 1, deadline - time.monotonic()))


class ObjectClient:
    """Acts on objects and remembers those that it creates. `namespace` is the default one."""

    def __init__(self, client: Client, namespace: str) -> None:
        self._client = client
        self._discovery = Discovery(client)
        self._namespace = namespace
        self._created: list[tuple[str, str]] = []

    async def apply(self, document: YamlDocument, seconds: int) -> str:
        """Create the object or merge into it, and return a log line that says which."""
        try:
            body, version = await self._served(document.body), document.body["apiVersion"]
            kind = await self._awaited_kind(body["apiVersion"], document.kind)
            live, verb = await self._write(kind, self._placed(kind, body), seconds)
            if kind.name == CRD.name:
                await self._established(live["metadata"]["name"], seconds)
        except KudoError as error:
            raise document.error_at(f"Cannot apply {_title(document.body)}: {error}") from None
        note = (
            "" if kind.api_version == version else f" as {kind.api_version}: {version} is removed"
        )
        return f"{_title(live)} {verb}{note}"

    async def delete(self, deletion: Deletion, seconds: int) -> str:
        """Delete the selected objects, wait until they are gone, and return a log line."""
        served = await self._served({"apiVersion": deletion.api_version, "kind": deletion.kind})
        kind = await self._kind(served["apiVersion"], deletion.kind)
        namespace = deletion.namespace or self._namespace
        found = await self._find(kind, namespace, deletion.name, deletion.labels)
        uids = {each["metadata"]["name"]: each["metadata"]["uid"] for each in found}
        for name, uid in uids.items():
            await self._delete(kind.path(namespace, name), uid)
        async for _ in poll(seconds):
            # By UID, since a controller may make another of the same name at once.
            now = await self._find(kind, namespace, deletion.name, deletion.labels)
            left = [each for each in now if each["metadata"]["uid"] in uids.values()]
            if not left:
                return (
                    f"{kind.name} {listing(uids)} deleted" if uids else f"No {kind.name} to delete"
                )
        finalizers = {name for each in left for name in each["metadata"].get("finalizers", ())}
        held = f" Finalizers: {listing(sorted(finalizers))}." if finalizers else ""
        raise KudoError(f"{listing(map(_title, left))} is still there after {seconds} s.{held}")

    async def delete_created(self) -> None:
        for path, uid in reversed(self._created):
            await self._delete(path, uid)

    async def check_present(self, document: YamlDocument) -> str:
        """Return why nothing matches the assertion, or empty text if something does."""
        expected, found = await self._candidates(document.body, document.name)
        if any(matching.matches(expected, each) for each in found):
            return ""
        if not found:
            namespace = expected["metadata"].get("namespace")
            return f"There is no {_title(expected)}{f' in {namespace}' if namespace else ''}."
        closest = matching.nearest(expected, found)
        others = f", the nearest of {len(found)}," if len(found) > 1 else ""
        return f"{_title(closest)}{others} differs:\n{matching.explain_mismatch(expected, closest)}"

    async def check_absent(self, document: YamlDocument) -> str:
        """Return what matches an object that must not exist, or empty text if nothing does."""
        served = await self._served(document.body)
        expected, found = await self._candidates(served, document.name)
        # Conversion writes out old defaults, which must not let a match slip through.
        as_written = document.body | {key: expected[key] for key in ("apiVersion", "metadata")}
        matched = [
            _title(each)
            for each in found
            if matching.matches(expected, each) or matching.matches(as_written, each)
        ]
        return f"{listing(matched)} matches, and must not." if matched else ""

    async def _served(self, body: Json) -> Json:
        """Convert the object to a newer API version if the cluster no longer serves its own."""
        successor = converted(body)
        if successor and not await self._discovery.find(body["apiVersion"], body["kind"]):
            return successor
        return body

    async def _candidates(self, body: Json, name: str) -> tuple[Json, list[Json]]:
        kind = await self._kind(body["apiVersion"], body["kind"])
        expected = self._placed(kind, body)
        namespace = expected["metadata"].get("namespace", "")
        return expected, await self._find(kind, namespace, name, {})

    async def _find(self, kind: Kind, namespace: str, name: str, labels: Json) -> list[Json]:
        if name:
            found = await self._client.find(kind.path(namespace, name))
            return [found] if found else []
        selector = ",".join(f"{key}={value}" for key, value in labels.items())
        listed = await self._client.get(kind.path(namespace), {"labelSelector": selector})
        return [{"apiVersion": kind.api_version, "kind": kind.name} | i for i in listed["items"]]

    async def _write(self, kind: Kind, body: Json, seconds: int) -> tuple[Json, str]:
        namespace, name = (body["metadata"].get(key) or "" for key in ("namespace", "name"))
        path, request = kind.path(namespace, name), self._client.request
        async for _ in poll(seconds):
            try:
                if name and await self._client.find(path):
                    live = await request(
                        "PATCH", path, body, query=_LENIENT, content_type=_MERGE_PATCH
                    )
                    return live, "updated"
                live = await request("POST", kind.path(namespace), body, query=_LENIENT)
            except ApiError as error:
                if not error.conflict:
                    raise
                conflict = error
            else:
                made = live["metadata"]
                self._created.append((kind.path(namespace, made["name"]), made.get("uid", "")))
                return live, "created"
        raise conflict

    async def _delete(self, path: str, uid: str) -> None:
        try:
            await self._client.delete(path, uid=uid)
        except ApiError as error:
            if not error.conflict:  # Another object has taken its name.
                raise

    async def _established(self, name: str, seconds: int) -> None:
        async for _ in poll(seconds):
            status = (await self._client.get(CRD.path(name=name))).get("status", {})
            conditions = {each["type"]: each for each in status.get("conditions") or ()}
            if conditions.get("Established", {}).get("status") == "True":
                return
        cause = conditions.get("NamesAccepted", {}).get("message", "")
        raise KudoError(f"It is not established after {seconds} s. {cause}".strip())

    def _placed(self, kind: Kind, body: Json) -> Json:
        metadata = dict(body.get("metadata") or {})
        namespace = metadata.pop("namespace", "") or self._namespace
        return body | {"metadata": metadata | ({"namespace": namespace} if kind.namespaced else {})}

    async def _awaited_kind(self, api_version: str, name: str) -> Kind:
        """Look up a kind, retrying because discovery lags behind a new CRD."""
        async for _ in poll(_NEW_KIND_SECONDS):
            with suppress(KudoError):
                return await self._kind(api_version, name)
        return await self._kind(api_version, name)

    async def _kind(self, api_version: str, name: str) -> Kind:
        if kind := await self._discovery.find(api_version, name):
            return kind
        if other := await self._discovery.other_version(api_version, name):
            advice = f"Write it for {other.api_version}."
        elif known := self._discovery.known(api_version):
            advice = suggest(name, known)
        else:
            advice = "Check `apiVersion`, or install its CRD."
        raise KudoError(f"The cluster does not serve {name} in {api_version}. {advice}")


def _title(body: Json) -> str:
    return f"{body['kind']} {(body.get('metadata') or {}).get('name') or ''}".strip()
