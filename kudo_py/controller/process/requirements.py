"""Checks at start-up that the cluster has what the controller needs."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable

from kudo_py.api.base import GROUP, VERSION, Json
from kudo_py.api.crds import schema_of
from kudo_py.api.instance import Instance
from kudo_py.api.operator_version import OperatorVersion
from kudo_py.api.plan_run import PlanRun
from kudo_py.controller.cache.plan_runs import PLAN_RUNS
from kudo_py.controller.cache.stores import INSTANCES, OPERATOR_VERSIONS
from kudo_py.engine.base import sharding
from kudo_py.engine.kudo_compat.migration import KUDO_WEBHOOK
from kudo_py.errors import KudoError, listing
from kudo_py.kube import ApiError, Client, Kind
from kudo_py.kube.discovery import Discovery
from kudo_py.kube.kinds import CRD, LEASE
from kudo_py.kube.lease import DURATION_SECONDS
from kudo_py.kube.watch import list_all

log = logging.getLogger(__name__)

HOME = "kudo-system"
"""Where deploy/ puts the Leases."""

BESIDE_KUDO = (
    "KUDO is installed in this cluster, and two controllers would fight over the same Instances. "
    "Take over with `kudo init --upgrade`. If KUDO's manager has gone already, delete the "
    f"MutatingWebhookConfiguration {KUDO_WEBHOOK}."
)

_WEBHOOKS = Kind(
    "admissionregistration.k8s.io/v1",
    "MutatingWebhookConfiguration",
    "mutatingwebhookconfigurations",
    namespaced=False,
)
_RETRY_SECONDS = 2
# An API server that is starting refuses everyone, and does not know the CRDs yet.
_WARM_UP_SECONDS = 30
_POLL_SECONDS = 0.5


async def outlast_outage(client: Client, check: Callable[[], Awaitable[None]]) -> None:
    """Repeat the check until the API server has given its real answer."""
    retry_until = 0.0 if await _is_ready(client) else time.monotonic() + _WARM_UP_SECONDS
    logged = ""
    while True:
        try:
            return await check()
        except KudoError as error:
            if isinstance(error, ApiError) and error.outage:
                retry_until = time.monotonic() + _WARM_UP_SECONDS
            if time.monotonic() > retry_until:
                raise
            if logged != str(error):
                log.warning("Waiting for the API server. %s", logged := str(error))
        await asyncio.sleep(_RETRY_SECONDS)


async def _is_ready(client: Client) -> bool:
    try:
        await client.read("/readyz", {})
    except ApiError:
        return False
    return True


async def refuse_beside_installed(client: Client) -> None:
    """Raise if an installed controller is running, for one that does not contend for its Lease."""
    for shard in await _installed_shards(client):
        lease, deployment = sharding.lease_of(shard), f"kudo-controller-{shard}".rstrip("-")
        if holder := await _live_holder(client, LEASE.path(HOME, lease)):
            raise KudoError(
                f"This cluster has a controller already: {holder} holds the Lease {HOME}/{lease}. "
                "A second one would run every plan too, with its own rights in place of the "
                f"tenants'. Stop that one first, with `kubectl scale -n {HOME} "
                f"deployment/{deployment} --replicas=0` if it is installed, or use another cluster."
            )


async def is_kudo_installed(client: Client) -> bool:
    """Return whether KUDO's webhook exists. Any tenant could imitate its manager's StatefulSet."""
    try:
        found = await client.get(
            _WEBHOOKS.path(), {"fieldSelector": f"metadata.name={KUDO_WEBHOOK}"}
        )
    except ApiError as error:
        if not error.forbidden:
            raise
        return False
    return bool(found["items"])


async def _installed_shards(client: Client) -> list[str]:
    try:
        leases = await list_all(client, LEASE, HOME, metadata_only=True)
    except ApiError as error:
        if not error.forbidden:
            raise
        return [sharding.DEFAULT]
    shards = (sharding.shard_of(each["metadata"]["name"]) for each in leases)
    return [each for each in shards if each is not None]


async def _live_holder(client: Client, path: str) -> str:
    """Return the Lease's holder if it is seen to renew. Clocks differ, so its times say nothing."""

    async def read_spec() -> Json:
        spec: Json = (await client.find(path) or {}).get("spec", {})
        return spec

    try:
        first = await read_spec()
        if holder := first.get("holderIdentity"):
            log.info("Waiting to see whether %s still leads", holder)
        ends = time.monotonic() + first.get("leaseDurationSeconds", DURATION_SECONDS)
        while holder and time.monotonic() < ends:
            await asyncio.sleep(_POLL_SECONDS)
            if (latest := await read_spec()) != first:
                return str(latest.get("holderIdentity", ""))
    except ApiError as error:
        if not error.forbidden:
            raise
    return ""


async def check_cluster(client: Client, discovery: Discovery, namespace: str) -> None:
    """Raise unless the CRDs are installed and current, and their objects may be listed."""
    await discovery.require(Instance, OperatorVersion, PlanRun)
    try:
        for kind in (INSTANCES, OPERATOR_VERSIONS, PLAN_RUNS):
            await client.get(kind.path(namespace), {"limit": "1"})
    except ApiError as error:
        if not error.forbidden:
            raise
        raise KudoError(f"{error}. Grant that, or confine it with --namespace.") from error
    try:
        _check_schema(await client.get(CRD.path(name=f"{Instance.PLURAL}.{GROUP}")))
    except ApiError as error:
        if not error.forbidden:  # Confined to a namespace, it has to take the CRD on trust.
            raise


def _check_schema(definition: Json) -> None:
    # The server would silently drop these from the status, and plans would run again and again.
    missing = set(schema_of(Instance)["properties"]["status"]["properties"])
    for version in definition["spec"]["versions"]:
        if version["name"] == VERSION:
            fields = version["schema"]["openAPIV3Schema"].get("properties", {})
            missing -= set(fields.get("status", {}).get("properties", {}))
    if missing:
        raise KudoError(
            f"The cluster's CRD for Instance is KUDO's or an older one: its status lacks "
            f"{listing(sorted(missing), limit=3)}. Update it with `kubectl apply -f crds/`."
        )
