"""Reads Instances, typed objects and OperatorVersions from files, as they would be once applied."""

import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from kudo_py import kyaml
from kudo_py.api.base import API_VERSION, Json
from kudo_py.api.crds import RESOURCES
from kudo_py.api.custom_resource import TYPED_GROUP
from kudo_py.api.instance import Instance
from kudo_py.api.operator_version import OperatorVersion
from kudo_py.api.well_known import KUBECTL_LAST_APPLIED
from kudo_py.cli.cluster.resources import ClusterClient
from kudo_py.cli.commands.diff.typed_objects import instance_after, served_kind
from kudo_py.cli.output.text import warn
from kudo_py.engine.base.trees import dig
from kudo_py.engine.objects.managed_fields import owners_of, path_to
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.errors import KudoError, suggest
from kudo_py.kube import ApiError, Kind
from kudo_py.packages.files.folder import read_text
from kudo_py.tasks.registry import KINDS

_KINDS = {each.KIND: Kind.of(each) for each in (OperatorVersion, Instance)}
_EVERY_KIND = [each.KIND for each in RESOURCES]
_SUFFIXES = (".yaml", ".yml", ".json")
_DRY_RUN = {"dryRun": "All", "fieldValidation": "Strict"}


async def affected_instances(
    cluster: ClusterClient, paths: Iterable[Path]
) -> list[tuple[Instance, ParsedVersion | None]]:
    """Return the Instances in the files, and those that use an OperatorVersion in the files."""
    bodies = [body for path in paths for body in _read(path)]
    if not bodies:
        raise KudoError(
            f"The files hold no Instance or OperatorVersion of {API_VERSION}, and no typed object."
        )
    operator_versions: dict[tuple[str, str], ParsedVersion] = {}
    instances = {}
    for body in sorted(bodies, key=_is_typed):  # after the versions that they may name
        body["metadata"].setdefault("namespace", cluster.namespace)
        key = body["metadata"]["namespace"], body["metadata"]["name"]
        kind = await served_kind(cluster, body) if _is_typed(body) else _KINDS[body["kind"]]
        stored = await _dry_run_apply(cluster, kind, body)
        if _is_typed(body):
            instances[key] = await instance_after(cluster, stored, operator_versions)
        elif kind.name == OperatorVersion.KIND:
            operator_versions[key] = ParsedVersion(stored, KINDS)
        else:
            instances[key] = Instance.model_validate(stored)
    for user in await _possible_users(cluster, {namespace for namespace, _ in operator_versions}):
        if user.operator_version_key in operator_versions and not user.deleting:
            instances.setdefault((user.metadata.namespace, user.metadata.name), user)
    return [
        (each, operator_versions.get(each.operator_version_key) or await cluster.find_version(each))
        for each in instances.values()
    ]


def _read(path: Path) -> Iterator[Json]:
    if str(path) == "-":
        text = sys.stdin.buffer.read().decode("utf-8-sig", errors="replace")
    elif path.is_dir():
        for file in sorted(path.iterdir()):
            yield from _read(file) if file.suffix.lower() in _SUFFIXES else ()
        return
    else:
        text = read_text(path)
    for document in kyaml.load_all(text, source=str(path)):
        is_list = dig(document, ("kind",)) == "List"
        for body in document.get("items") or () if is_list else [document]:
            kind, is_ours = str(dig(body, ("kind",))), dig(body, ("apiVersion",)) == API_VERSION
            if is_ours and kind not in _EVERY_KIND:
                hint = suggest(kind, _EVERY_KIND)
                warn(f'{path}: {API_VERSION} has no kind "{kind}", so that is left out. {hint}')
            elif (is_ours and kind in _KINDS) or _is_typed(body):
                if not isinstance(dig(body, ("metadata", "name")), str):
                    raise KudoError(f"{path}: one {kind} has no metadata.name. Give it one.")
                yield body


def _is_typed(body: Any) -> bool:
    return str(dig(body, ("apiVersion",))).startswith(f"{TYPED_GROUP}/")


async def _dry_run_apply(cluster: ClusterClient, kind: Kind, body: Json) -> Json:
    """Return the object as it would be stored once applied.

    It is applied as whoever applied it last, so that a field which has left the file is removed,
    and one that someone else set stays.
    """
    path = kind.path(body["metadata"]["namespace"], body["metadata"]["name"])
    live = await cluster.client.find(path)
    if last := _applied_client_side(live):
        patch = _with_removals(body, last)
        return await cluster.client.request(
            "PATCH", path, patch, query=_DRY_RUN, content_type="application/merge-patch+json"
        )
    return await cluster.client.request(
        "PATCH",
        path,
        body,
        query=_DRY_RUN
        | {"force": "true", "fieldManager": _last_field_manager(live) or cluster.client.agent},
        content_type="application/apply-patch+yaml",
    )


def _last_field_manager(live: Json | None) -> str:
    appliers = [
        (entry.get("time", ""), str(entry["manager"]))
        for entry in owners_of(dig(live, ("metadata",)) or {}, path_to("spec"))
        if entry["operation"] == "Apply"
    ]
    return max(appliers)[1] if appliers else ""


def _applied_client_side(live: Json | None) -> Any:
    """Return what client-side `kubectl apply` last sent, if that is how the object is managed."""
    text = (
        None
        if _last_field_manager(live)
        else dig(live, ("metadata", "annotations", KUBECTL_LAST_APPLIED))
    )
    return kyaml.load(text, source=KUBECTL_LAST_APPLIED) if text else None


def _with_removals(wanted: Any, last: Any) -> Any:
    """Return the merge patch that kubectl would send."""
    if not (isinstance(wanted, dict) and isinstance(last, dict)):
        return wanted
    kept = {key: _with_removals(value, last.get(key)) for key, value in wanted.items()}
    return dict.fromkeys(last) | kept


async def _possible_users(cluster: ClusterClient, namespaces: set[str]) -> list[Instance]:
    """Return all Instances, since an OperatorVersion can be used from any namespace."""
    if not namespaces:
        return []
    kind = Kind.of(Instance)
    try:
        listings = [await cluster.client.get(kind.path())]
    except ApiError as error:
        if not error.forbidden:
            raise
        warn("You may not list the Instances of other namespaces, so they are left out.")
        listings = [await cluster.client.get(kind.path(each)) for each in sorted(namespaces)]
    return [Instance.model_validate(body) for each in listings for body in each["items"]]
