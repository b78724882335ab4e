"""What the copy of an OperatorVersion is called, and how it is read."""

from kudo_py.api.base import Json
from kudo_py.api.status import Revision
from kudo_py.engine.spec.parsed_version import ParsedVersion

PREFIX = "kudo-snapshot-"


def blueprint_in(snapshot: Json | None, revision: Revision) -> ParsedVersion | None:
    """None unless it holds the very content that the revision had."""
    data = (snapshot or {}).get("data") or {}
    metadata = {"namespace": revision.namespace, "name": revision.operator_version}
    copy = ParsedVersion({"metadata": metadata, "spec": data.get("spec", {})})
    return copy if copy.content == revision.content else None
