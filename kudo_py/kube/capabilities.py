"""What a cluster is and serves, as a Helm chart may ask."""

import asyncio
from collections.abc import Iterator

from kudo_py.api.base import Json
from kudo_py.kube.client import Client

# One answer for all groups, from the API server's cache, so a dead APIService holds nothing up.
_AGGREGATED = ",".join(
    f"application/json;g=apidiscovery.k8s.io;v={version};as=APIGroupDiscoveryList"
    for version in ("v2", "v2beta1")
)


async def capabilities(client: Client) -> tuple[str, list[str]]:
    """Its version, and each `group/version` and `group/version/Kind`."""
    version, *listings = await asyncio.gather(
        client.get("/version"),
        *(client.get(path, accept=_AGGREGATED) for path in ("/api", "/apis")),
    )
    groups = (group for listing in listings for group in listing.get("items", ()))
    return version["gitVersion"], sorted({api for group in groups for api in _apis(group)})


def _apis(group: Json) -> Iterator[str]:
    for version in group.get("versions", ()):
        api = f"{group['metadata'].get('name', '')}/{version['version']}".removeprefix("/")
        yield api
        for resource in version.get("resources", ()):
            if kind := (resource.get("responseKind") or {}).get("kind"):
                yield f"{api}/{kind}"
