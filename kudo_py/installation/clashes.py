"""The objects that several Instances render under one name, and that they cannot share."""

from collections import defaultdict
from collections.abc import AsyncIterator
from typing import NamedTuple

from kudo_py.api.base import Json
from kudo_py.api.instance import Instance
from kudo_py.engine.kudo_compat.migration import entry_for
from kudo_py.engine.kudo_compat.sharing import why_not_shared
from kudo_py.engine.objects.metadata import ref_of
from kudo_py.engine.objects.ownership import claim_of
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.installation.outlook import Finding, Topic, subject_of
from kudo_py.kube import Client, Kind
from kudo_py.kube.kinds import is_name
from kudo_py.render import Manifest


class Want(NamedTuple):
    instance: Instance
    """With its status taken over."""
    parsed_version: ParsedVersion
    kind: Kind
    manifest: Manifest


async def clashes(client: Client, wants: list[Want]) -> AsyncIterator[Finding]:
    by_object: dict[object, list[Want]] = defaultdict(list)
    for want in wants:
        namespace = want.instance.metadata.namespace if want.kind.namespaced else ""
        by_object[namespace, ref_of(want.manifest.body).key].append(want)
    for rivals in by_object.values():
        first, ref = rivals[0], ref_of(rivals[0].manifest.body)
        if all(each.instance is first.instance for each in rivals) or not is_name(ref.name):
            continue
        live = await client.find(first.kind.path(first.instance.metadata.namespace, ref.name))
        owner = next((each for each in rivals if live and _owns(each, live)), None)
        # What nobody owns goes to the first that writes it.
        holder, held = (owner, live) if owner and live else (first, first.manifest.body)
        for want in rivals:
            if want.instance is not holder.instance and (cause := _cause(want, held)):
                whose = f"{ref} is also rendered by {subject_of(holder.instance)}"
                detail = f"{want.manifest.template}: {whose}. {cause}"
                yield Finding(Topic.CLASHES, subject_of(want.instance), detail)


def _owns(want: Want, live: Json) -> bool:
    metadata = want.instance.metadata
    is_marked = claim_of(live).instance == (metadata.namespace, metadata.name)
    return is_marked or entry_for(live, want.instance) is not None


def _cause(want: Want, held: Json) -> str:
    if not want.parsed_version.conventions.shares:
        return "A Jinja package shares no object."
    return why_not_shared(want.manifest.body, held)
