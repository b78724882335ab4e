"""The discovery and OpenAPI documents that the API server requests from every aggregated API."""

from collections.abc import Iterable

from kudo_py.api.base import Json

GROUP, VERSION = "platform-as-code", "v1"
PREFIX = f"/apis/{GROUP}/{VERSION}"


def api_documents(routes: Iterable[str]) -> dict[str, Json]:
    """Return the documents by path. The API server derives aggregated discovery from these."""
    version = {"groupVersion": f"{GROUP}/{VERSION}", "version": VERSION}
    group = {"name": GROUP, "versions": [version], "preferredVersion": version}
    # Older clients treat an empty list as an error. Without the verb `list`, the garbage collector,
    # the namespace controller and backup tools skip these.
    resources = [
        {"name": name, "singularName": name, "kind": name.title()}
        | {"namespaced": False, "verbs": ["get"]}
        for name in routes
    ]
    return {
        "/apis": {"kind": "APIGroupList", "apiVersion": "v1", "groups": [group]},
        f"/apis/{GROUP}": {"kind": "APIGroup", "apiVersion": "v1"} | group,
        PREFIX: {
            "kind": "APIResourceList",
            "apiVersion": "v1",
            "groupVersion": version["groupVersion"],
            "resources": resources,
        },
        # There are no objects to describe, but a 404 is logged as an error, again and again.
        "/openapi/v2": {
            "swagger": "2.0",
            "info": {"title": GROUP, "version": VERSION},
            "paths": {},
        },
        "/openapi/v3": {"paths": {}},
    }
