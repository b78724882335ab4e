"""Reads an object or a list in the form in which Helm's `lookup` gives it."""

import json

from kudo_py.api.base import Json
from kudo_py.kube.client import Client
from kudo_py.kube.kinds import Kind

_PAGE = "100"
_MAX_BYTES = 8 * 2**20
"""The size at which a list is cut off. It is over a chart's limit, so such a list is rejected."""


async def look_up(client: Client, kind: Kind, namespace: str, name: str) -> Json:
    """Return the object, or nothing; or without a name the list, cut off once it is too large.

    A list without a namespace spans all of them.
    """
    path = kind.path(namespace, name)
    if name:
        body = await client.find(path)
        return _trimmed(body) if body else {}
    items: list[Json] = []
    query, size = {"limit": _PAGE}, 0
    while True:
        page = await client.get(path, query)
        typed = {"apiVersion": kind.api_version, "kind": kind.name}
        more = [_trimmed(each) | typed for each in page.get("items") or ()]
        items += more
        size += len(json.dumps(more, separators=(",", ":"), ensure_ascii=False))
        if size > _MAX_BYTES or not (token := page["metadata"].get("continue")):
            return {**page, "metadata": {}, "items": items}
        query = {"limit": _PAGE, "continue": token}


def _trimmed(body: Json) -> Json:
    metadata = {key: each for key, each in body["metadata"].items() if key != "managedFields"}
    return body | {"metadata": metadata}
