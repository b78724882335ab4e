"""Finds a cluster's typed kinds, and predicts whether it would serve a package's kind."""

from collections.abc import Collection, Iterable

from kudo_py.api import well_known
from kudo_py.api.base import Json
from kudo_py.api.custom_resource import TYPED_API_VERSION, TYPED_GROUP
from kudo_py.engine.spec.declarations.custom_resource import custom_resource_of
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.engine.typed import serving
from kudo_py.engine.typed.definition import Definition
from kudo_py.engine.typed.manifest import crd_name
from kudo_py.engine.typed.serving import ServingDecision
from kudo_py.kube import Client, Kind
from kudo_py.kube.kinds import CRD
from kudo_py.packages.versions import PackageRelease


def newest_first(versions: Iterable[ParsedVersion]) -> list[ParsedVersion]:
    """Sort versions from the newest. Of two with the same numbers, the later created is newer."""
    return sorted(
        versions,
        key=lambda each: (
            PackageRelease.from_spec(each.spec).sort_key(),
            not each.created,
            each.created,
            each.key,
        ),
        reverse=True,
    )


def is_typed_crd(crd: Json) -> bool:
    """Return whether the CRD is that of an operator's typed kind."""
    return bool(crd["spec"]["group"] == TYPED_GROUP and Definition(crd).operator)


def kind_of(definition: Definition) -> Kind:
    return Kind(TYPED_API_VERSION, definition.kind, definition.plural)


async def list_definitions(client: Client) -> list[Definition]:
    listed = await client.get(CRD.path(), {"labelSelector": well_known.KIND_OF})
    return [Definition(each) for each in listed["items"] if is_typed_crd(each)]


async def predict_rejection(
    client: Client,
    version: ParsedVersion,
    others: Iterable[ParsedVersion],
    definitions: Collection[Definition],
    shared: frozenset[str] | None,
    *,
    discreet: bool = False,
) -> ServingDecision | None:
    """Return why the controller would not serve the version's kind, if stored with `others`."""
    if decision := serving.rejection_of(version, shared, definitions):
        return decision
    name = crd_name(custom_resource_of(version))
    present = next((each for each in definitions if each.name == name), None)
    if present is None:
        # It need not be a stranger's: the controller may have created it since it was listed.
        found = await client.find(CRD.path(name=name))
        return serving.rejection_of(version, shared, [Definition(found)]) if found else None
    siblings = [
        each
        for each in others
        if each.key != version.key
        and crd_name(custom_resource_of(each)) == name
        and serving.is_served(each)
    ]
    if not present.established or newest_first([version, *siblings])[0] is not version:
        return None
    items = (await client.get(kind_of(present).path()))["items"]
    stored = {"{namespace}/{name}".format(**each["metadata"]): each["spec"] for each in items}
    return serving.incompatible([version], present, stored, discreet=discreet).get(version.key)
