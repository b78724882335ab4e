"""Tells the defaults that the API server stored in a typed object from the values a user set.

The controller does not write `spec`, so it lists such a default in an annotation, and from then on
treats it as unset. Unlike `managedFields`, the annotation is in every backup.
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from kudo_py.api import well_known
from kudo_py.api.base import Json
from kudo_py.engine.base.canonical import canonical, digest_of, same
from kudo_py.engine.base.trees import dig
from kudo_py.engine.objects.managed_fields import entries_of, owned_names, owns, path_to
from kudo_py.engine.spec.declarations.custom_resource import OWN_FIELD
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.engine.typed.fields import default_of, is_scaled, needs_stored_default

# They own the defaults of what they create, and record what they were given.
_CLIENT_SIDE_APPLIERS = ("kubectl-client-side-apply", "argocd-controller")
_SPEC = path_to("spec")
_ANNOTATION = path_to("metadata", "annotations", well_known.IGNORED_DEFAULTS)


class StoredDefaults(NamedTuple):
    """The values in a typed object's spec that are, or may be, stored defaults."""

    ignored: Mapping[str, str]
    """The digest of each value that the annotation lists, unless it has been set since."""
    unclaimed: Sequence[str]
    """The fields that nobody is known to have set."""


def find_defaults(body: Json) -> StoredDefaults:
    spec, notes = body.get("spec", {}), body["metadata"].get("annotations", {})
    managed = entries_of(body["metadata"])
    applied = _parsed(notes.get(well_known.KUBECTL_LAST_APPLIED, ""))

    # Whoever applies the annotation too has applied a copy of the object, such as a backup.
    is_copy = dig(applied, ("metadata", "annotations", well_known.IGNORED_DEFAULTS))
    declared = set() if is_copy else _keys(applied.get("spec"))
    claimed = _keys(applied.get("spec"))
    for entry in managed:
        if entry.get("operation") == "Apply" and not owns(entry, _ANNOTATION):
            declared |= owned_names(entry, _SPEC)
        if not (applied and entry.get("manager") in _CLIENT_SIDE_APPLIERS):
            claimed |= owned_names(entry, _SPEC)

    ignored = {
        name: digest
        for name, digest in _parsed(notes.get(well_known.IGNORED_DEFAULTS, "")).items()
        if name in spec and name not in declared and digest == digest_of(spec[name])
    }
    is_tracked = any(OWN_FIELD in owned_names(entry, _SPEC) for entry in managed)
    unclaimed = spec.keys() - claimed - ignored.keys() - {OWN_FIELD} if is_tracked else set()
    return StoredDefaults(ignored, sorted(unclaimed))


def annotation_for(ignored: Mapping[str, str]) -> str:
    return canonical(dict(ignored)) if ignored else ""


def can_ignore(
    name: str,
    value: Any,
    running: ParsedVersion,
    wanted: ParsedVersion,
    versions: Iterable[ParsedVersion],
) -> bool:
    """Return whether an unclaimed value can count as unset now.

    `versions` are all those of the kind.

    That changes no running value before an upgrade. One that is no version's default stays, since a
    mutating webhook's values have no owner either.
    """
    versions = [running, wanted, *versions]
    if needs_stored_default(wanted, name) or any(is_scaled(each, name) for each in versions):
        return False
    sources = [wanted] if running.key == wanted.key else versions
    return any(name in each.parameters and same(default_of(each, name), value) for each in sources)


def _keys(value: Any) -> set[str]:
    return set(value) if isinstance(value, dict) else set()


def _parsed(text: str) -> Json:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}
