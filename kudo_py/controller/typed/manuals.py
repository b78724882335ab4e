"""Keeps each typed kind's manual in a ConfigMap, and its CRD's annotations pointing there."""

import logging
from collections.abc import Sequence

from kudo_py.api import well_known
from kudo_py.api.base import Json
from kudo_py.controller.typed.controller import KINDS, TypedController
from kudo_py.engine.base.trees import dig
from kudo_py.engine.manual import publication
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.engine.typed.definition import Definition
from kudo_py.errors import KudoError
from kudo_py.kube import ApiError
from kudo_py.kube.kinds import CONFIG_MAP, CRD

log = logging.getLogger(__name__)


async def publish(controller: TypedController, crd: str, served: Sequence[ParsedVersion]) -> bool:
    """Publish a kind's manual; return False if it is to be tried again.

    `served` are newest first. The kind works without its manual.
    """
    definition = controller.definitions.get(crd)
    if definition is None or definition.deleting:
        return True
    try:
        annotations = await _annotations(controller, definition, served) if served else {}
        if (body := publication.annotated(definition, annotations)) != definition.body:
            written = await controller.manager.client.replace(CRD.path(name=crd), body)
            controller.definitions.store.put(written)
    except KudoError as error:
        if not (isinstance(error, ApiError) and error.conflict):
            log.warning("Cannot publish the manual of %s: %s", crd, error)
        return False
    return True


async def _annotations(
    controller: TypedController, definition: Definition, served: Sequence[ParsedVersion]
) -> dict[str, str]:
    """Write the ConfigMap and return the CRD's annotations.

    The result is cached until the ConfigMap, the schema or a version changes.
    """
    newest = served[0]

    async def write() -> dict[str, str]:
        annotations = publication.composition(served)
        wanted = publication.config_map(definition, newest)
        if blocker := await _store(controller, newest.namespace, wanted):
            log.warning("The manual of %s is not published: %s", definition.name, blocker)
            return annotations
        return annotations | publication.pointers(definition, newest)

    subject = CONFIG_MAP, newest.namespace, publication.config_map_name(definition)
    sources = definition.uid, definition.generation, *((each.uid, each.content) for each in served)
    return await controller.reference_watches.cached_read(subject, KINDS, sources, write)


async def _store(controller: TypedController, namespace: str, wanted: Json) -> str:
    """Create or update the ConfigMap; return what blocks that permanently, if anything does."""
    # As an Instance of that namespace would, so the controller needs no access to ConfigMaps.
    tenancy, client = controller.manager.tenancy, controller.manager.client
    if tenancy.default_user:
        client = client.acting_as(tenancy.default_user, tenancy.group)
    ours = wanted["metadata"]
    path = CONFIG_MAP.path(namespace, ours["name"])
    present = await client.find(path)
    if present and not dig(present, ("metadata", "labels", well_known.KIND_OF)):
        return f"the ConfigMap {namespace}/{ours['name']} is someone else's. Remove it."
    try:
        if present is None:
            await client.create(CONFIG_MAP.path(namespace), wanted)
        elif (body := _merged(present, wanted)) != present:
            await client.replace(path, body)
    except ApiError as error:
        if not error.invalid:
            raise
        return str(error)
    return ""


def _merged(present: Json, wanted: Json) -> Json:
    """Return the ConfigMap with our data. Others' labels and annotations stay."""
    labels = present["metadata"]["labels"] | wanted["metadata"]["labels"]
    metadata = present["metadata"] | wanted["metadata"] | {"labels": labels}
    return present | {"metadata": metadata, "data": wanted["data"]}
