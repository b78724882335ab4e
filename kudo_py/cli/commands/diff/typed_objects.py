"""Predicts the Instance that the controller would write for a typed object."""

from collections.abc import Mapping
from copy import copy

from kudo_py.api.base import Json
from kudo_py.api.instance import Instance
from kudo_py.api.operator_version import OperatorVersion
from kudo_py.api.status import KIND_SERVED, Condition
from kudo_py.cli.cluster.resources import ClusterClient
from kudo_py.engine.spec.declarations.custom_resource import OWN_FIELD
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.engine.typed.actions import WriteInstance, align
from kudo_py.engine.typed.mapping import Catalogue, TypedObject
from kudo_py.engine.typed.serving import SERVED
from kudo_py.errors import KudoError
from kudo_py.kube import ApiError, Kind
from kudo_py.tasks.registry import KINDS


async def served_kind(cluster: ClusterClient, body: Json) -> Kind:
    """Return the kind of a typed object. Fail if the cluster does not serve it."""
    api_version, name = body["apiVersion"], str(body.get("kind"))
    if kind := await cluster.discovery.find(api_version, name):
        return kind
    raise KudoError(
        f'The cluster has no kind "{name}" in {api_version}. Check the spelling, or first install '
        "the OperatorVersion that asks for it in a shared namespace."
    )


async def instance_after(
    cluster: ClusterClient, body: Json, in_files: Mapping[tuple[str, str], ParsedVersion]
) -> Instance:
    """Return the Instance as it would be once the typed object `body` is stored.

    The versions `in_files` are assumed to be served.
    """
    typed = TypedObject.parse(body)
    path = Kind.of(Instance).path(typed.metadata.namespace, typed.metadata.name)
    found = await cluster.client.find(path)
    instance = Instance.model_validate(found) if found else None
    versions = {each.key: each for each in await _stored_versions(cluster, typed, instance)}
    versions |= {key: _as_served(each) for key, each in in_files.items()}
    move = align(typed, instance, Catalogue(versions, shared=None))
    if isinstance(move, WriteInstance):
        metadata = move.wanted.metadata  # A new one needs a uid, for its objects to refer to.
        return move.wanted.replace(
            metadata=metadata.replace(uid=metadata.uid or typed.metadata.uid)
        )
    if move.blocker:
        raise KudoError(f"{typed}: {move.blocker.message}")
    assert instance
    return instance


async def _stored_versions(
    cluster: ClusterClient, typed: TypedObject, instance: Instance | None
) -> list[ParsedVersion]:
    """Return the OperatorVersions that have the name that the typed object asks for."""
    asked, kind = typed.spec.operator_version, Kind.of(OperatorVersion)
    try:
        listed = await cluster.client.get(
            kind.path(), {"fieldSelector": f"metadata.name={asked.name}"}
        )
    except ApiError as error:
        if not error.forbidden:
            raise
    else:
        return [ParsedVersion(each, KINDS) for each in listed["items"]]
    namespace = asked.namespace or (instance and instance.operator_version_key[0])
    if not namespace:
        raise KudoError(
            f"{typed}: you may not search every namespace for its version. Set "
            f"spec.{OWN_FIELD}.operatorVersion.namespace."
        )
    version = await cluster.version_at(namespace, asked.name)
    return [version] if version else []


def _as_served(version: ParsedVersion) -> ParsedVersion:
    condition = Condition(
        type=KIND_SERVED,
        status="True",
        reason=SERVED,
        message="",
        last_transition_time="",
        observed_generation=version.generation,
    )
    served = copy(version)
    served.status = version.status.replace(conditions=(condition,))
    return served
