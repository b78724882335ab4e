"""Reads what the cluster publishes about a kind: its CRD and its schema."""

from dataclasses import dataclass

from kudo_py.api import well_known
from kudo_py.api.base import GROUP, Json
from kudo_py.api.custom_resource import TYPED_GROUP
from kudo_py.api.instance import Instance
from kudo_py.discovery.manuals.schema import Schema
from kudo_py.discovery.reader import Reader
from kudo_py.engine.base.trees import dig
from kudo_py.kube import ApiError, Kind
from kudo_py.kube.kinds import CRD, api_path


@dataclass(frozen=True)
class KindInfo:
    """A kind and its CRD, if it has one."""

    kind: Kind
    crd: Json | None
    crd_is_hidden: bool = False
    """Whether reading CRDs is forbidden, so that it is unknown whether the kind has one."""

    @property
    def is_instance(self) -> bool:
        return (self.kind.group, self.kind.name) == (GROUP, Instance.KIND)

    @property
    def is_typed(self) -> bool:
        is_claimed = self.crd_is_hidden or dig(self.crd, ("metadata", "labels", well_known.KIND_OF))
        return self.kind.group == TYPED_GROUP and bool(is_claimed)

    def annotation(self, key: str) -> str | None:
        value: str | None = dig(self.crd, ("metadata", "annotations", key))
        return value


async def read_kind_info(reader: Reader, kind: Kind) -> KindInfo:
    """Read the kind's CRD without checking the caller's rights.

    OpenAPI shows everyone the schema, and the annotations only name ConfigMaps.
    """
    if "." not in kind.group:  # The group of a CRD has one.
        return KindInfo(kind, None)
    try:
        return KindInfo(
            kind, await reader.unchecked.find(CRD.path(name=f"{kind.plural}.{kind.group}"))
        )
    except ApiError as error:
        if not error.forbidden:
            raise
        return KindInfo(kind, None, crd_is_hidden=True)


async def read_schema(reader: Reader, info: KindInfo) -> Schema:
    """Return the kind's schema from its CRD, or else from the cluster's OpenAPI document."""
    kind = info.kind
    version = kind.api_version.rpartition("/")[2]
    for each in info.crd["spec"]["versions"] if info.crd else ():
        if each["name"] == version:
            return Schema(dig(each, ("schema", "openAPIV3Schema")) or {})
    document = await reader.unchecked.find(f"/openapi/v3{api_path(kind.api_version)}")
    types = dig(document, ("components", "schemas")) or {}
    identity = {"group": kind.group, "version": version, "kind": kind.name}
    found = (
        each
        for each in types.values()
        if identity in each.get("x-kubernetes-group-version-kind", ())
    )
    return Schema(next(found, {}), types)
