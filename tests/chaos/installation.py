"""Applies and deletes the CRDs and deploy/, as an administrator would."""

import asyncio

from kudo_py.installation.manifests import SYSTEM_NAMESPACE, ManifestOptions, manifests
from kudo_py.kube import ApiError, kinds
from kudo_py.kube.discovery import Discovery
from kudo_py.sandbox.flags import LOOPBACK

_POLL_SECONDS = 0.2
_WEBHOOK_SECONDS = 1
"""Cut like the Lease, of which it is usually a third."""


class Installation:
    def __init__(self, client, webhook_port):
        self._client = client
        self._discovery = Discovery(client)
        self._bodies = [_adapted(each, webhook_port) for each in manifests(ManifestOptions())]

    async def apply(self):
        """Waits until a namespace that is being deleted has gone, and applies everything."""
        while await self._is_home_terminating():
            await asyncio.sleep(_POLL_SECONDS)
        for body in self._bodies:
            await self._client.apply(await self._path_of(body), body)

    async def delete(self, random):
        """Deletes everything in a random order. Like kubectl, it goes on after a refusal."""
        for body in random.sample(self._bodies, len(self._bodies)):
            try:
                await self._client.delete(await self._path_of(body))
            except ApiError as error:
                if not (error.forbidden or error.invalid):
                    raise

    async def _is_home_terminating(self):
        home = await self._client.find(kinds.NAMESPACE.path(name=SYSTEM_NAMESPACE))
        return home is not None and "deletionTimestamp" in home["metadata"]

    async def _path_of(self, body):
        kind = await self._discovery.find(body["apiVersion"], body["kind"])
        return kind.path(body["metadata"].get("namespace", ""), body["metadata"]["name"])


def _adapted(body, webhook_port):
    """The replicas are the suite's own processes, so nothing may be sent to a pod's address."""
    if body["kind"] == "Deployment":
        body["spec"]["replicas"] = 0
    for webhook in body.get("webhooks", ()):
        path = webhook["clientConfig"]["service"].get("path", "")
        webhook["clientConfig"] = {"url": f"https://{LOOPBACK}:{webhook_port}{path}"}
        webhook["timeoutSeconds"] = _WEBHOOK_SECONDS
    return body
