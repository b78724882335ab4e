"""The API requests that inspect and change an installation."""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Literal

from kudo_py.api import well_known
from kudo_py.api.base import Json
from kudo_py.api.instance import Instance
from kudo_py.engine.objects.health import HealthState, health_of
from kudo_py.engine.objects.pods import pod_trouble
from kudo_py.errors import KudoError
from kudo_py.installation.manifests import CONTROLLER, SYSTEM_NAMESPACE, describe
from kudo_py.kube import ApiError, Client, Kind, connect
from kudo_py.kube.discovery import Discovery
from kudo_py.kube.kinds import CRD, DEPLOYMENT, POD, SERVICE_ACCOUNT

ApplyResult = Literal["created", "configured", "unchanged"]

_IMAGE_ADVICE = (
    "No image of kudo-py is published. Build its Dockerfile, put the image where the cluster can "
    "pull it, and name it with `kudo init --kudo-image`."
)


@asynccontextmanager
async def connect_installer(
    kubeconfig: str | None, timeout: float | None
) -> AsyncIterator["Installer"]:
    """Connect to the cluster, and explain a denied request by the rights that are needed."""
    try:
        async with connect(kubeconfig, agent="kudo-cli", timeout=timeout) as client:
            yield Installer(client)
    except ApiError as error:
        if error.forbidden:
            raise KudoError(f"{error}\n`kudo init` needs the rights of cluster-admin.") from error
        raise


class Installer:
    def __init__(self, client: Client) -> None:
        self.client = client
        self._discovery = Discovery(client)

    async def deployment(self) -> Json | None:
        return await self.client.find(DEPLOYMENT.path(SYSTEM_NAMESPACE, CONTROLLER))

    async def find(self, body: Json) -> Json | None:
        return await self.client.find(await self._path(body))

    async def require_account(self, name: str) -> None:
        if not await self.client.find(SERVICE_ACCOUNT.path(SYSTEM_NAMESPACE, name)):
            raise KudoError(
                f'There is no ServiceAccount "{name}" in namespace "{SYSTEM_NAMESPACE}". Create '
                f"it, or use --service-account {CONTROLLER}, which is made for you."
            )

    async def apply(self, body: Json, *, dry_run: bool = False) -> ApplyResult:
        path = await self._path(body)
        before = await self.client.find(path)
        if before and "deletionTimestamp" in before["metadata"]:
            raise KudoError(f"The {describe(body)} is being deleted. Try again when it has gone.")
        if dry_run and before is None:
            return "created"
        query = {"fieldManager": self.client.agent, "force": "true"}
        after = await self.client.request(
            "PATCH",
            path,
            _with_last_applied(body),
            query=query | ({"dryRun": "All"} if dry_run else {}),
            content_type="application/apply-patch+yaml",
        )
        return _apply_result(before, after)

    async def apply_without_annotation(self, body: Json) -> ApplyResult:
        """Apply an object without kubectl's annotation, so `kubectl apply --prune` leaves it."""
        path = await self._path(body)
        before = await self.client.find(path)
        return _apply_result(before, await self.client.apply(path, body))

    async def has_instances(self) -> bool:
        try:
            listed = await self.client.get(Kind.of(Instance).path(), {"limit": "1"})
        except ApiError as error:
            if not error.not_found:  # A CRD that has just been created is not served yet.
                raise
            return False
        return bool(listed["items"])

    async def why_not_ready(self, objects: list[Json]) -> str:
        """Return why the installation does not work yet, or "" once it does."""
        for body in objects:
            if body["kind"] not in (CRD.name, DEPLOYMENT.name):
                continue
            live = await self.find(body)
            if live is None:
                return f"{describe(body)}: it is missing"
            health = health_of(live)
            if health.state is not HealthState.HEALTHY:
                trouble = await self._pod_trouble(live) if live["kind"] != CRD.name else ""
                return f"{describe(body)}: {trouble or health.detail}"
        return ""

    async def _pod_trouble(self, deployment: Json) -> str:
        labels = deployment["spec"]["selector"]["matchLabels"]
        selector = {"labelSelector": ",".join(f"{key}={value}" for key, value in labels.items())}
        for pod in (await self.client.get(POD.path(SYSTEM_NAMESPACE), selector))["items"]:
            trouble = pod_trouble(pod.get("status", {}))
            if trouble and "deletionTimestamp" not in pod["metadata"]:
                name = pod["metadata"]["name"]
                return f"pod {name}: {trouble}. {_advice(trouble, name)}".rstrip()
        return ""

    async def _path(self, body: Json) -> str:
        kind = await self._kind(body["apiVersion"], body["kind"])
        return kind.path(SYSTEM_NAMESPACE, body["metadata"]["name"])

    async def _kind(self, api_version: str, name: str) -> Kind:
        if kind := await self._discovery.find(api_version, name):
            return kind
        raise KudoError(f"The cluster does not serve {name} ({api_version}). Upgrade Kubernetes.")


def _advice(trouble: str, pod: str) -> str:
    if trouble.startswith(("ImagePullBackOff", "ErrImageNeverPull")):
        return _IMAGE_ADVICE
    if trouble.startswith("CrashLoopBackOff"):
        return f"See why with `kubectl logs -n {SYSTEM_NAMESPACE} {pod} --previous`."
    return ""


def _with_last_applied(body: Json) -> Json:
    """Add the annotation from which a later `kubectl apply` learns which fields to remove."""
    last_applied = {well_known.KUBECTL_LAST_APPLIED: json.dumps(body)}
    annotations = body["metadata"].get("annotations", {}) | last_applied
    return body | {"metadata": body["metadata"] | {"annotations": annotations}}


def _apply_result(before: Json | None, after: Json) -> ApplyResult:
    if before is None:
        return "created"
    return "unchanged" if _comparable(before) == _comparable(after) else "configured"


def _comparable(live: Json) -> Json:
    """Return the object without what the server and other controllers write."""
    return live | {"metadata": live["metadata"].get("labels"), "status": None}
