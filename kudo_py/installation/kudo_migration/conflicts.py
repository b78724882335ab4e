"""Finds the objects that several Instances render under one name and cannot share."""

from collections import defaultdict
from collections.abc import AsyncIterator
from typing import NamedTuple

from kudo_py.api.base import Json
from kudo_py.api.instance import Instance
from kudo_py.engine.kudo_compat.migration import entry_for
from kudo_py.engine.kudo_compat.sharing import why_not_shared
from kudo_py.engine.objects.metadata import ref_of
from kudo_py.engine.objects.ownership import ownership_of
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.installation.kudo_migration.findings import (
    FindingCategory,
    MigrationFinding,
    subject_of,
)
from kudo_py.kube import Client, Kind
from kudo_py.kube.kinds import is_name
from kudo_py.render import Manifest


class RenderedObject(NamedTuple):
    """An object that one of an Instance's plans would apply."""

    instance: Instance
    """The Instance, with its status migrated."""
    parsed_version: ParsedVersion
    kind: Kind
    manifest: Manifest


async def find_conflicts(
    client: Client, rendered: list[RenderedObject]
) -> AsyncIterator[MigrationFinding]:
    by_object: dict[object, list[RenderedObject]] = defaultdict(list)
    for candidate in rendered:
        namespace = candidate.instance.metadata.namespace if candidate.kind.namespaced else ""
        by_object[namespace, ref_of(candidate.manifest.body).key].append(candidate)
    for candidates in by_object.values():
        first, ref = candidates[0], ref_of(candidates[0].manifest.body)
        if all(each.instance is first.instance for each in candidates) or not is_name(ref.name):
            continue
        live = await client.find(first.kind.path(first.instance.metadata.namespace, ref.name))
        owner = next((each for each in candidates if live and _owns(each, live)), None)
        # What nobody owns goes to the first that writes it.
        holder, held = (owner, live) if owner and live else (first, first.manifest.body)
        for candidate in candidates:
            if candidate.instance is not holder.instance and (
                cause := _why_not_shareable(candidate, held)
            ):
                whose = f"{ref} is also rendered by {subject_of(holder.instance)}"
                detail = f"{candidate.manifest.template}: {whose}. {cause}"
                yield MigrationFinding(
                    FindingCategory.CLASHES, subject_of(candidate.instance), detail
                )


def _owns(candidate: RenderedObject, live: Json) -> bool:
    metadata = candidate.instance.metadata
    is_marked = ownership_of(live).instance == (metadata.namespace, metadata.name)
    return is_marked or entry_for(live, candidate.instance) is not None


def _why_not_shareable(candidate: RenderedObject, held: Json) -> str:
    if not candidate.parsed_version.conventions.shares:
        return "A Jinja package shares no object."
    return why_not_shared(candidate.manifest.body, held)
