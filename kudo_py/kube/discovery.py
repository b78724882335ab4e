"""API discovery: which kinds the cluster serves, one API version at a time or all at once."""

import asyncio
from collections import defaultdict
from dataclasses import dataclass

from kudo_py.api.base import API_VERSION, Resource
from kudo_py.errors import KudoError
from kudo_py.kube.client import Client
from kudo_py.kube.kinds import Kind, api_path

# Aggregated discovery comes from the API server's cache, so a dead APIService holds nothing up.
_AGGREGATED = ",".join(
    f"application/json;g=apidiscovery.k8s.io;v={version};as=APIGroupDiscoveryList"
    for version in ("v2", "v2beta1")
)


class Discovery:
    """Caches kinds by API version, so that a dead APIService affects only its own kinds."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._served: dict[str, dict[str, Kind]] = {}
        self._locks: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def find(self, api_version: str, name: str) -> Kind | None:
        """Return the kind, or None. A miss is never cached, since its CRD may have just arrived."""
        if name not in self._served.get(api_version, {}):
            async with self._locks[api_version]:
                if name not in self._served.get(api_version, {}):
                    self._served[api_version] = await self._read_kinds(api_version)
        return self._served[api_version].get(name)

    def known(self, api_version: str) -> list[str]:
        return list(self._served.get(api_version, {}))

    def forget(self, api_version: str) -> None:
        self._served[api_version] = {}

    async def other_version(self, api_version: str, name: str) -> Kind | None:
        """Return the same kind in whichever version of its group the cluster serves."""
        group = api_version.rpartition("/")[0]
        listing = await self._client.find(api_path(api_version).rpartition("/")[0]) if group else {}
        for version in (listing or {}).get("versions", []):
            if kind := await self.find(version["groupVersion"], name):
                return kind
        return None

    async def serves(self, api_version: str, name: str) -> bool:
        """Return whether the cluster serves the kind in any version of its group."""
        return bool(
            await self.find(api_version, name) or await self.other_version(api_version, name)
        )

    async def require(self, *resources: type[Resource]) -> None:
        """Fail unless our own CRDs are installed."""
        for resource in resources:
            if not await self.find(API_VERSION, resource.KIND):
                raise KudoError(
                    f"The cluster at {self._client.credentials.server} has no CRD for "
                    f"{resource.KIND} ({API_VERSION}). Install it with `kubectl apply -f crds/` "
                    "or `kudo init --crd-only`."
                )

    async def _read_kinds(self, api_version: str) -> dict[str, Kind]:
        listing = await self._client.find(api_path(api_version)) or {}
        return {
            entry["kind"]: Kind(api_version, entry["kind"], entry["name"], entry["namespaced"])
            for entry in listing.get("resources", [])
            if "/" not in entry["name"]
        }


@dataclass(frozen=True)
class ServedKind:
    """A kind as aggregated discovery lists it."""

    kind: Kind
    short_names: tuple[str, ...]
    verbs: tuple[str, ...]
    stale: bool = False
    """Whether its APIService has stopped answering."""


async def list_served_kinds(client: Client) -> dict[str, list[ServedKind]]:
    """Return every served kind by API version, with a group's preferred version first."""
    listings = await asyncio.gather(
        *(client.get(path, accept=_AGGREGATED) for path in ("/api", "/apis"))
    )
    return {
        api: [
            ServedKind(
                Kind(api, name, entry["resource"], entry["scope"] == "Namespaced"),
                tuple(entry.get("shortNames", ())),
                tuple(entry.get("verbs") or ()),
                version.get("freshness") == "Stale",
            )
            for entry in version.get("resources", ())
            if (name := (entry.get("responseKind") or {}).get("kind"))
        ]
        for listing in listings
        for group in listing.get("items", ())
        for version in group.get("versions", ())
        for api in [f"{group['metadata'].get('name', '')}/{version['version']}".removeprefix("/")]
    }


async def capabilities(client: Client) -> tuple[str, list[str]]:
    """Return the cluster's version and each `group/version[/Kind]`, as a Helm chart needs them."""
    version, served = await asyncio.gather(client.get("/version"), list_served_kinds(client))
    kinds = {f"{api}/{each.kind.name}" for api, entries in served.items() for each in entries}
    return version["gitVersion"], sorted({*served, *kinds})
