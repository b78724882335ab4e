"""Keeps a server's certificate current: in its Secret, in the API server's CA bundle, and in use.

Every replica does this. They share the Secret, where the first write wins.
"""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from yarl import URL

from kudo_py.api.base import Json
from kudo_py.errors import KudoError
from kudo_py.kube import ApiError, Client, Kind
from kudo_py.kube.kinds import SECRET
from kudo_py.kube.watch import Latest
from kudo_py.serving.certificates import Certificate

log = logging.getLogger(__name__)

_RETRY_SECONDS, _RECHECK_SECONDS = 5, 3600


@dataclass(frozen=True)
class Registration:
    """The object that tells the API server where a server is, and which certificate to trust."""

    kind: Kind
    name: str
    secret: str
    targets: Callable[[Json], dict[str, Json]]
    """Returns its parts that have a `service` or `url` and a `caBundle`, by JSON pointer."""
    path_for: Callable[[Certificate], str] | None = None
    """Returns the path at which to call the server, if that depends on the certificate."""

    def __str__(self) -> str:
        return f"{self.kind.name} {self.name}"


class CertificateManager:
    """Issues and renews the certificate, publishes its CA bundle, and passes it to `serve`."""

    def __init__(
        self,
        client: Client,
        namespace: str,
        registration: Registration,
        serve: Callable[[Certificate], None],
    ) -> None:
        self.tried = False
        """Whether the first attempt has finished, successfully or not."""
        self._client = client
        self._namespace = namespace
        self._registration = registration
        self._serve = serve
        self._changed = asyncio.Event()
        self._secret = Latest(client, SECRET, namespace, registration.secret, self._changed)
        self._registered = Latest(client, registration.kind, "", registration.name, self._changed)
        self._served: Certificate | None = None
        self._problem = ""

    def why_no_certificate(self) -> str:
        if self._served:
            return ""
        if self._registered.known and not self._registered.body:
            return f"There is no {self._registration}."
        complaint = self._secret.complaint or self._registered.complaint or self._problem
        return complaint or f"{self._registration} has no certificate yet."

    async def keep_forever(self) -> None:
        async with asyncio.TaskGroup() as watches:
            watches.create_task(self._secret.follow_forever())
            watches.create_task(self._registered.follow_forever())
            while True:
                self._changed.clear()
                pause = await self._attempt()
                with suppress(TimeoutError):
                    async with asyncio.timeout(pause):
                        await self._changed.wait()

    async def _attempt(self) -> float:
        if not (self._secret.known and self._registered.known):
            return _RECHECK_SECONDS
        try:
            # Without the registration nothing calls the server.
            if registered := self._registered.body:
                targets = self._registration.targets(registered)
                certificate = await self._current(sorted(set(map(_host, targets.values()))))
                await self._publish(registered, certificate)
                if certificate != self._served:
                    self._serve(certificate)
                    self._served = certificate
        except (KudoError, OSError) as error:
            if isinstance(error, ApiError) and error.conflict:  # Another replica was quicker.
                return _RETRY_SECONDS
            self._problem = f"The certificate of {self._registration} is not in place: {error}"
            log.warning("%s", self._problem)
            self.tried = True
            return _RETRY_SECONDS
        self.tried = True
        return _RECHECK_SECONDS

    async def _current(self, hosts: list[str]) -> Certificate:
        secret, name, now = self._secret.body, self._registration.secret, datetime.now(UTC)
        stored = Certificate.read(secret.get("data", {})) if secret else None
        if stored and stored.is_good_for(hosts, now):
            return stored
        issued = Certificate.issue(hosts, now, stored or self._served)
        if secret:
            path = SECRET.path(self._namespace, name)
            await self._client.replace(path, secret | {"data": issued.data})
        else:
            secret = {"metadata": {"name": name}, "type": "kubernetes.io/tls"}
            await self._client.create(SECRET.path(self._namespace), secret | {"data": issued.data})
        log.info("Issued a certificate for %s, at %s", self._registration, ", ".join(hosts))
        return issued

    async def _publish(self, registered: Json, certificate: Certificate) -> None:
        registration = self._registration
        path = registration.path_for(certificate) if registration.path_for else ""
        # No manifest sets these fields, so it can be applied again without a conflict.
        patch = [
            {"op": "add", "path": f"{pointer}{field}", "value": value}
            for pointer, target in registration.targets(registered).items()
            for field, value in _outdated_fields(target, certificate.data["ca.crt"], path).items()
        ]
        if patch:
            # Or a replica that is behind would undo an edit of the URL.
            version = registered["metadata"]["resourceVersion"]
            patch.append({"op": "replace", "path": "/metadata/resourceVersion", "value": version})
            await self._client.request(
                "PATCH",
                registration.kind.path(name=registration.name),
                patch,
                content_type="application/json-patch+json",
            )


def _outdated_fields(target: Json, bundle: str, path: str) -> dict[str, str]:
    """Return the values that the target lacks, by their JSON pointers."""
    fields = {"/caBundle": bundle} if target.get("caBundle") != bundle else {}
    if path and "service" in target and target["service"].get("path") != path:
        fields["/service/path"] = path
    if path and "url" in target and URL(target["url"]).path != path:
        fields["/url"] = str(URL(target["url"]).with_path(path))
    return fields


def _host(target: Json) -> str:
    if "service" in target:
        return "{name}.{namespace}.svc".format_map(target["service"])
    return str(URL(target["url"]).host)
