"""What a cluster is and serves, as a Helm chart may ask."""

import asyncio

from kudo_py.kube.catalogue import catalogue
from kudo_py.kube.client import Client


async def capabilities(client: Client) -> tuple[str, list[str]]:
    """Return the cluster's version and each `group/version[/Kind]`, as a Helm chart needs them."""
    version, served = await asyncio.gather(client.get("/version"), catalogue(client))
    kinds = {f"{api}/{each.kind.name}" for api, entries in served.items() for each in entries}
    return version["gitVersion"], sorted({*served, *kinds})
