"""Keeps the webhook's certificate current: in its Secret, in the API server's trust, and in use.

Every replica does this. They meet in the Secret, where the first write wins.
"""

import asyncio
import logging
import ssl
import tempfile
from contextlib import suppress
from datetime import UTC, datetime

from yarl import URL

from kudo_py.api.base import Json
from kudo_py.controller.certificates import Certificate
from kudo_py.errors import KudoError
from kudo_py.kube import ApiError, Client, Kind
from kudo_py.kube.kinds import SECRET
from kudo_py.kube.watch import Latest

log = logging.getLogger(__name__)

CONFIGURATION_NAME = "kudo-validation"
SECRET_NAME = "kudo-webhook-certificate"
_CONFIGURATIONS = Kind(
    "admissionregistration.k8s.io/v1",
    "ValidatingWebhookConfiguration",
    "validatingwebhookconfigurations",
    namespaced=False,
)
_RETRY_SECONDS, _RECHECK_SECONDS = 5, 3600


class WebhookTrust:
    def __init__(self, client: Client, namespace: str) -> None:
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._tried = False
        """Whether it has had its first try. The webhook fails open, so success is not needed."""
        self._client = client
        self._namespace = namespace
        self._changed = asyncio.Event()
        self._secret = Latest(client, SECRET, namespace, SECRET_NAME, self._changed)
        self._configuration = Latest(client, _CONFIGURATIONS, "", CONFIGURATION_NAME, self._changed)
        self._served: Certificate | None = None

    def why_not_ready(self) -> str:
        if self._tried:
            return ""
        complaint = self._secret.complaint or self._configuration.complaint
        return complaint or "The webhook has no certificate yet."

    async def keep_forever(self) -> None:
        async with asyncio.TaskGroup() as watches:
            watches.create_task(self._secret.follow_forever())
            watches.create_task(self._configuration.follow_forever())
            while True:
                self._changed.clear()
                pause = await self._attempt()
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._changed.wait(), pause)

    async def _attempt(self) -> float:
        if not (self._secret.known and self._configuration.known):
            return _RECHECK_SECONDS
        try:
            # Without the configuration nothing calls the webhook.
            if configuration := self._configuration.body:
                certificate = await self._current(_hosts(configuration))
                await self._publish(configuration, certificate)
                self._serve(certificate)
        except (KudoError, OSError) as error:
            if isinstance(error, ApiError) and error.conflict:  # Another replica was quicker.
                return _RETRY_SECONDS
            log.warning(
                "The webhook's certificate is not in place, so it checks nothing: %s", error
            )
            self._tried = True
            return _RETRY_SECONDS
        self._tried = True
        return _RECHECK_SECONDS

    async def _current(self, hosts: list[str]) -> Certificate:
        secret, now = self._secret.body, datetime.now(UTC)
        stored = Certificate.read(secret.get("data", {})) if secret else None
        if stored and stored.is_good_for(hosts, now):
            return stored
        issued = Certificate.issue(hosts, now, stored or self._served)
        if secret:
            path = SECRET.path(self._namespace, SECRET_NAME)
            await self._client.replace(path, secret | {"data": issued.data})
        else:
            secret = {"metadata": {"name": SECRET_NAME}, "type": "kubernetes.io/tls"}
            await self._client.create(SECRET.path(self._namespace), secret | {"data": issued.data})
        log.info("Issued a certificate for the webhook, at %s", ", ".join(hosts))
        return issued

    async def _publish(self, configuration: Json, certificate: Certificate) -> None:
        bundle = certificate.data["ca.crt"]
        # Only this field is written, so the manifest can be applied again without a conflict.
        patch = [
            {"op": "add", "path": f"/webhooks/{index}/clientConfig/caBundle", "value": bundle}
            for index, webhook in enumerate(configuration.get("webhooks", ()))
            if webhook["clientConfig"].get("caBundle") != bundle
        ]
        if patch:
            path = _CONFIGURATIONS.path(name=CONFIGURATION_NAME)
            await self._client.request(
                "PATCH", path, patch, content_type="application/json-patch+json"
            )

    def _serve(self, certificate: Certificate) -> None:
        if certificate != self._served:
            with tempfile.NamedTemporaryFile(buffering=0) as file:  # `ssl` reads only files.
                file.write(certificate.pem + certificate.key)
                self.tls.load_cert_chain(file.name)
            self._served = certificate


def _hosts(configuration: Json) -> list[str]:
    targets = (webhook["clientConfig"] for webhook in configuration.get("webhooks", ()))
    return sorted(
        {
            "{name}.{namespace}.svc".format_map(target["service"])
            if "service" in target
            else str(URL(target["url"]).host)
            for target in targets
        }
    )
