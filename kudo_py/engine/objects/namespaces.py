"""Which namespace an object goes to, when its template names another than the Instance's.

No owner reference reaches across namespaces, so an annotation names the Instance's namespace.
"""

from collections.abc import Collection, Iterable

from kudo_py.api import well_known
from kudo_py.api.base import Json
from kudo_py.api.inventory import InventoryEntry
from kudo_py.api.progress import ObjectRef
from kudo_py.engine.base.trees import dig, merged
from kudo_py.engine.objects import metadata, storage
from kudo_py.engine.objects.kinds import group_kind
from kudo_py.errors import listing

_ANNOTATIONS = ("metadata", "annotations")
_HOLDS_DATA = (storage.CLAIM, storage.STATEFUL_SET)


def requested(body: Json, home: str, cluster_scoped: Collection[tuple[str, str]] = ()) -> str:
    """Return the namespace that the template names, unless it is `home` or has no meaning."""
    namespace = body["metadata"].get("namespace")
    is_other = isinstance(namespace, str) and namespace != home
    return str(namespace) if is_other and group_kind(body) not in cluster_scoped else ""


def with_instance_namespace(body: Json, home: str) -> Json:
    """Annotate an object in another namespace, and its pods and claims, with the Instance's."""
    annotation = {well_known.INSTANCE_NAMESPACE: home}
    body = merged(body, _ANNOTATIONS, annotation)
    if (path := metadata.POD_TEMPLATE_PATHS.get(group_kind(body))) and dig(body, path):
        body = merged(body, (*path, *_ANNOTATIONS), annotation)
    claims = dig(body, ("spec", "volumeClaimTemplates"))
    if group_kind(body) == storage.STATEFUL_SET and isinstance(claims, list):
        claims = [merged(claim, _ANNOTATIONS, annotation) for claim in claims]
        body = merged(body, ("spec",), {"volumeClaimTemplates": claims})
    return body


def without_instance_namespace(body: Json) -> Json:
    """Remove that annotation, which a template that was pasted from a cluster may have."""
    notes = dig(body, _ANNOTATIONS)
    if not (isinstance(notes, dict) and well_known.INSTANCE_NAMESPACE in notes):
        return body
    others = {key: text for key, text in notes.items() if key != well_known.INSTANCE_NAMESPACE}
    return merged(body, ("metadata",), {"annotations": others})


def why_out_of_reach(ref: ObjectRef, refusal: str) -> str:
    """Return the error for an object in a namespace that the Instance may not write to."""
    return f'The package puts {ref.kind} {ref.name} in namespace "{ref.namespace}". {refusal}'


def needs_account(ref: ObjectRef) -> str:
    """Return the advice for one who has the package, but no Instance yet."""
    return (
        f'{ref.kind} {ref.name} goes to namespace "{ref.namespace}". An Instance in any other is '
        "refused, unless its spec.serviceAccountName (`kudo install --service-account`) names an "
        "account that has rights there."
    )


def why_not_moved(ref: ObjectRef, inventory: Iterable[InventoryEntry], run: int) -> str:
    """Return an error if an empty claim or StatefulSet would replace one in another namespace."""
    if ref.key[:2] not in _HOLDS_DATA:
        return ""
    for entry in inventory:
        is_namesake = (entry.kind, entry.name) == (ref.kind, ref.name) and entry.key != ref.key
        is_in_use = entry.uid and not (entry.deleted or entry.optional)
        if is_namesake and is_in_use and entry.run != run:
            return (
                f"{ref} would take the place of {entry}, but data does not move between "
                "namespaces. Undo the change of namespace, or give the new one another name."
            )
    return ""


def why_not_left(ref: ObjectRef, claims: Iterable[str], home: str) -> str:
    """Return the error for a StatefulSet whose kept claims are in the Instance's namespace."""
    return (
        f"{ref} would start empty, since PersistentVolumeClaim {listing(claims, 3)} is kept in "
        f'namespace "{home}", and data does not move between namespaces. To use that data, have '
        f'the StatefulSet in "{home}". To go without, delete those claims and run the plan again.'
    )
