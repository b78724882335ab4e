"""Whether a typed object may adopt an Instance that it did not create."""

from kudo_py.api import well_known
from kudo_py.api.instance import Instance
from kudo_py.engine.base.canonical import same
from kudo_py.engine.objects.ownership import NOT_OWNED
from kudo_py.engine.spec.desired_state import Blocker, resolve
from kudo_py.engine.typed.mapping import Catalogue, TypedObject
from kudo_py.errors import listing

_COMPARED = ("parametersFrom", "serviceAccountName", "suspend", "drift", "schedules")


def was_owned(typed: TypedObject, instance: Instance) -> bool:
    """Return whether an object of this kind and name had the Instance, as before a restore."""
    if owners := instance.metadata.owner_references:
        return any(map(typed.is_named_by, owners))
    return instance.metadata.annotations.get(well_known.OWNER_KIND) == typed.kind


def may_have_been_owned(instance: Instance) -> bool:
    """Return whether the Instance looks like a typed object's from an old backup.

    Only the typed controller records an editor, and such an Instance has no other sign.
    """
    notes = instance.metadata.annotations
    return well_known.EDITOR in notes and well_known.OWNER_KIND not in notes


def why_not_offered(typed: TypedObject, instance: Instance) -> Blocker | None:
    """Return the blocker if the Instance is another's, or has not been offered for adoption."""
    name, owners = instance.metadata.name, instance.metadata.owner_references
    is_ours = was_owned(typed, instance)
    if owners and not is_ours:
        owner = f'{owners[0]["kind"]} "{owners[0]["name"]}"'
        return Blocker(NOT_OWNED, f'Instance "{name}" belongs to {owner}. Choose another name.')
    if instance.deleting:
        return Blocker(NOT_OWNED, f'Waiting for an earlier Instance "{name}" to go.', False)
    is_offered = instance.metadata.annotations.get(well_known.ADOPT) == "true"
    if not (is_ours or is_offered or may_have_been_owned(instance)):
        return Blocker(
            NOT_OWNED,
            f'Instance "{name}" exists, and is left alone. Choose another name, or hand it over '
            f"with `kubectl annotate instance {name} -n {instance.metadata.namespace} "
            f"{well_known.ADOPT}=true`.",
        )
    return None


def why_not_alike(instance: Instance, wanted: Instance, catalogue: Catalogue) -> Blocker | None:
    """Return the blocker if adopting the Instance would change its version or a value.

    A value that was forgotten in the move must not reset a running application's.
    """
    old, new = (catalogue.versions.get(each.operator_version_key) for each in (instance, wanted))
    if old is None and may_have_been_owned(instance):
        # Restored with its version into another namespace, it still names the first.
        old = new if new and new.name == instance.spec.operator_version.name else None
    subject = f'Instance "{instance.metadata.name}" is adopted only'
    if old and new and (old.name, old.spec.operator) != (new.name, new.spec.operator):
        return Blocker(NOT_OWNED, f"{subject} at the version that it runs. Name {old}.")
    before, after = resolve(instance, old), resolve(wanted, new)
    if isinstance(before, Blocker):
        return Blocker(NOT_OWNED, f"{subject} when its spec is sound. {before.message}")
    if isinstance(after, Blocker):
        return after
    had, has = before.revision.parameters, after.revision.parameters
    differing = [name for name in had | has if not same(had.get(name), has.get(name))]
    had, has = instance.spec.to_json(), wanted.spec.to_json()
    differing += (f"kudo.{key}" for key in _COMPARED if not same(had.get(key), has.get(key)))
    if differing:
        return Blocker(NOT_OWNED, f"{subject} as it is. Copy its values of: {listing(differing)}.")
    return None
