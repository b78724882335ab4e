"""The webhook's checks of typed objects, and of versions that ask for a kind."""

from kudo_py.api.base import Json, Reference
from kudo_py.api.instance import Instance
from kudo_py.api.status import InstanceStatus
from kudo_py.controller.manager import Manager
from kudo_py.engine.spec.desired_state import Blocker
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.engine.typed.mapping import Catalogue, TypedObject, instance_for
from kudo_py.engine.typed.serving import is_shared
from kudo_py.packages.typed_kind import list_definitions, predict_rejection


async def why_rejected(manager: Manager, version: ParsedVersion) -> str:
    """Return why the version's kind cannot be served, if it cannot.

    Anyone who can reach the port may ask, so no tenant's object is named and no text read.
    """
    shared, client = manager.tenancy.shared, manager.client
    if not (version.spec.custom_resource and is_shared(version.namespace, shared)):
        return ""
    others = list(manager.caches.operator_versions.store.values())
    definitions = await list_definitions(client)
    decision = await predict_rejection(client, version, others, definitions, shared, discreet=True)
    return decision.message if decision else ""


def instances_for(
    manager: Manager, new: Json, old: Json | None
) -> tuple[Instance, Instance | None] | Blocker:
    """Return the Instance as it would be and as it was, from the admission request alone."""
    typed = TypedObject.parse(new)
    version = Catalogue(manager.caches.operator_versions.store, manager.tenancy.shared).choose(
        typed, None
    )
    if isinstance(version, Blocker):
        return version
    if old is None:
        return instance_for(typed, version, None), None
    before, status = TypedObject.parse(old), InstanceStatus.model_validate(old.get("status", {}))
    had = Reference(name=before.spec.operator_version.name, namespace=version.namespace)
    wanted, earlier = instance_for(typed, version, None), instance_for(before, had, None)
    return wanted.replace(status=status), earlier.replace(status=status)
