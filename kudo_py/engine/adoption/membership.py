"""Which Helm release an object is part of."""

from kudo_py.api import marks
from kudo_py.api.base import Json
from kudo_py.engine.trees import dig

_FIELD = ("fieldsV1", "f:metadata", "f:annotations", f"f:{marks.HELM_NAME}")


def release_of(body: Json) -> tuple[str, str] | None:
    """Return the release's namespace and name, unless only our own template says so."""
    metadata = body["metadata"]
    notes = metadata.get("annotations", {})
    if not (name := notes.get(marks.HELM_NAME)):
        return None
    entries = metadata.get("managedFields", ())
    owners = {each["manager"] for each in entries if dig(each, _FIELD) is not None}
    namespace = notes.get(marks.HELM_NAMESPACE) or metadata.get("namespace")
    return (namespace, name) if namespace and owners != {marks.FIELD_MANAGER} else None
