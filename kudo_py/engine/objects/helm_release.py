"""Which Helm release an object is part of."""

from kudo_py.api import well_known
from kudo_py.api.base import Json
from kudo_py.engine.objects.managed_fields import managers_of, path_to

_RELEASE_NAME = path_to("metadata", "annotations", well_known.HELM_NAME)


def release_of(body: Json) -> tuple[str, str] | None:
    """Return the release's namespace and name, unless only our own template says so."""
    metadata = body["metadata"]
    notes = metadata.get("annotations", {})
    if not (name := notes.get(well_known.HELM_NAME)):
        return None
    owners = managers_of(metadata, _RELEASE_NAME)
    namespace = notes.get(well_known.HELM_NAMESPACE) or metadata.get("namespace")
    return (namespace, name) if namespace and owners != {well_known.FIELD_MANAGER} else None
