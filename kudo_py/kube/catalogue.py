"""Every kind that the cluster serves, in one answer."""

import asyncio
from dataclasses import dataclass

from kudo_py.kube.client import Client
from kudo_py.kube.kinds import Kind

# It comes from the API server's cache, so a dead APIService holds nothing up.
_AGGREGATED = ",".join(
    f"application/json;g=apidiscovery.k8s.io;v={version};as=APIGroupDiscoveryList"
    for version in ("v2", "v2beta1")
)


@dataclass(frozen=True)
class Served:
    """A kind as aggregated discovery lists it."""

    kind: Kind
    short_names: tuple[str, ...]
    verbs: tuple[str, ...]
    stale: bool = False
    """Whether its APIService has stopped answering."""


async def catalogue(client: Client) -> dict[str, list[Served]]:
    """Return every served kind by API version, with a group's preferred version first."""
    listings = await asyncio.gather(
        *(client.get(path, accept=_AGGREGATED) for path in ("/api", "/apis"))
    )
    return {
        api: [
            Served(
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
