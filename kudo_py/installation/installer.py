"""The requests that look at an installation and change it."""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Literal

from kudo_py.api.base import Json
from kudo_py.engine.health import Verdict, health_of
from kudo_py.engine.pods import pod_trouble
from kudo_py.errors import KudoError, listing
from kudo_py.installation.manifests import CONTROLLER, HOME, describe
from kudo_py.kube import ApiError, Client, Kind, connect
from kudo_py.kube.discovery import Discovery
from kudo_py.kube.kinds import CRD, POD

Effect = Literal["created", "configured", "unchanged"]

_DEPLOYMENT = Kind("apps/v1", "Deployment", "deployments")
_ACCOUNT = Kind("v1", "ServiceAccount", "serviceaccounts")
_ADMISSION = "admissionregistration.k8s.io/v1"
_KUDO_WEBHOOK = "kudo-manager-instance-admission-webhook-config"
_KUDO_PARTS = (
    ("apps/v1", "StatefulSet", "kudo-controller-manager"),
    (_ADMISSION, "MutatingWebhookConfiguration", _KUDO_WEBHOOK),
    (_ADMISSION, "ValidatingWebhookConfiguration", _KUDO_WEBHOOK),
)
_IMAGE_ADVICE = (
    "No image of kudo-py is published. Build its Dockerfile, put the image where the cluster can "
    "pull it, and name it with `kudo init --kudo-image`."
)


@asynccontextmanager
async def installing(kubeconfig: str | None, timeout: float | None) -> AsyncIterator["Installer"]:
    try:
        async with connect(kubeconfig, agent="kudo-cli", timeout=timeout) as client:
            yield Installer(client)
    except ApiError as error:
        if error.forbidden:
            raise KudoError(f"{error}\n`kudo init` needs the rights of cluster-admin.") from error
        raise


class Installer:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._discovery = Discovery(client)

    async def deployment(self) -> Json | None:
        return await self._client.find(_DEPLOYMENT.path(HOME, CONTROLLER))

    async def find(self, body: Json) -> Json | None:
        return await self._client.find(await self._path(body))

    async def refuse_beside_kudo(self) -> None:
        found = []
        for api_version, kind_name, name in _KUDO_PARTS:
            kind = await self._kind(api_version, kind_name)
            named = await self._client.get(kind.path(), {"fieldSelector": f"metadata.name={name}"})
            for each in named["items"]:
                namespace = each["metadata"].get("namespace")
                found.append(f"{kind_name} {namespace + '/' if namespace else ''}{name}")
        if found:
            raise KudoError(
                f"KUDO is installed in this cluster: {listing(found)}. Its manager would fight "
                "this one over the same Instances, and its webhook refuses every write while it "
                "is down. `kudo init` cannot take over from KUDO, and has changed nothing. Use "
                "another cluster, or remove those objects first. Never delete KUDO's CRDs: that "
                "deletes every application."
            )

    async def require_account(self, name: str) -> None:
        if not await self._client.find(_ACCOUNT.path(HOME, name)):
            raise KudoError(
                f'There is no ServiceAccount "{name}" in namespace "{HOME}". Create it, or use '
                f"--service-account {CONTROLLER}, which is made for you."
            )

    async def apply(self, body: Json, *, dry_run: bool = False) -> Effect:
        path = await self._path(body)
        before = await self._client.find(path)
        if before and "deletionTimestamp" in before["metadata"]:
            raise KudoError(f"The {describe(body)} is being deleted. Try again when it has gone.")
        if dry_run and before is None:
            return "created"
        query = {"fieldManager": self._client.agent, "force": "true"}
        after = await self._client.request(
            "PATCH",
            path,
            _as_kubectl_leaves_it(body),
            query=query | ({"dryRun": "All"} if dry_run else {}),
            content_type="application/apply-patch+yaml",
        )
        if before is None:
            return "created"
        return "unchanged" if _substance(before) == _substance(after) else "configured"

    async def holdup(self, objects: list[Json]) -> str:
        """Why the installation does not work yet. Empty when it does."""
        for body in objects:
            if body["kind"] not in (CRD.name, _DEPLOYMENT.name):
                continue
            live = await self.find(body)
            if live is None:
                return f"{describe(body)}: it is missing"
            health = health_of(live)
            if health.verdict is not Verdict.HEALTHY:
                trouble = await self._pod_trouble(live) if live["kind"] != CRD.name else ""
                return f"{describe(body)}: {trouble or health.detail}"
        return ""

    async def _pod_trouble(self, deployment: Json) -> str:
        labels = deployment["spec"]["selector"]["matchLabels"]
        selector = {"labelSelector": ",".join(f"{key}={value}" for key, value in labels.items())}
        for pod in (await self._client.get(POD.path(HOME), selector))["items"]:
            trouble = pod_trouble(pod.get("status", {}))
            if trouble and "deletionTimestamp" not in pod["metadata"]:
                name = pod["metadata"]["name"]
                return f"pod {name}: {trouble}. {_advice(trouble, name)}".rstrip()
        return ""

    async def _path(self, body: Json) -> str:
        kind = await self._kind(body["apiVersion"], body["kind"])
        return kind.path(HOME, body["metadata"]["name"])

    async def _kind(self, api_version: str, name: str) -> Kind:
        if kind := await self._discovery.find(api_version, name):
            return kind
        raise KudoError(f"The cluster does not serve {name} ({api_version}). Upgrade Kubernetes.")


def _advice(trouble: str, pod: str) -> str:
    if trouble.startswith(("ImagePullBackOff", "ErrImageNeverPull")):
        return _IMAGE_ADVICE
    if trouble.startswith("CrashLoopBackOff"):
        return f"See why with `kubectl logs -n {HOME} {pod} --previous`."
    return ""


def _as_kubectl_leaves_it(body: Json) -> Json:
    """With the note from which a later `kubectl apply` learns which fields to remove."""
    note = {"kubectl.kubernetes.io/last-applied-configuration": json.dumps(body)}
    return body | {"metadata": body["metadata"] | {"annotations": note}}


def _substance(live: Json) -> Json:
    """Without what the server and other controllers write."""
    return live | {"metadata": live["metadata"].get("labels"), "status": None}
