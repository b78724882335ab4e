"""Passes secret values to a child Instance in a Secret, so that its spec does not show them."""

import base64
from collections.abc import Callable
from functools import partial
from itertools import filterfalse
from typing import Any, NamedTuple

from kudo_py.api.base import Json
from kudo_py.api.instance import Instance
from kudo_py.api.progress import ObjectRef
from kudo_py.engine.base.trees import dig, maps_in
from kudo_py.engine.parameters.values import stored_text
from kudo_py.engine.secrets import sealing
from kudo_py.engine.secrets.redaction import Redactor
from kudo_py.engine.spec.desired_state import DesiredState
from kudo_py.engine.spec.external_values import retained_key
from kudo_py.engine.spec.public_text import public_text


class Entry(NamedTuple):
    """One entry of the Secret's `data`."""

    key: str
    encoded: str


def secret_ref(child: str) -> ObjectRef:
    return ObjectRef(api_version="v1", kind="Secret", name=f"{child}-kudo-parameters")


def secret_detector(
    parent: Instance, target: DesiredState, inputs: Json, plan: str
) -> Callable[[Any], bool]:
    """Return a test of whether a value holds one of the parent's secrets, now or earlier."""
    revision, parsed_version = target.revision, target.parsed_version
    public = partial(
        public_text, parent.metadata, parsed_version, revision.parameters, revision.secret
    )
    values = [
        *map(revision.parameters.get, revision.secret),
        *(inputs.get(each.name) for each in parsed_version.plans[plan].inputs if each.secret),
        *sealing.secrets_in(parent.status),
    ]
    return Redactor(filterfalse(sealing.is_sealed, values), public).holds_secret


def entries_for(values: Json, run: int) -> dict[str, Entry]:
    """Return the entries by parameter name.

    Each run has its own keys. So the child's spec changes with a value: the child takes all its
    new values at once, and the parent can tell when it has.
    """
    return {
        name: Entry(
            f"{retained_key(name)}.{run}", base64.b64encode(stored_text(value).encode()).decode()
        )
        for name, value in values.items()
    }


def keys_read_by(child: Json | None) -> dict[str, str]:
    """Return the keys of the Secret that a live child reads, by parameter name."""
    secret = secret_ref(child["metadata"]["name"]).name if child else ""
    return {
        each["name"]: each["secretKeyRef"]["key"]
        for each in maps_in(dig(child, ("spec", "parametersFrom")))
        if dig(each, ("secretKeyRef", "name")) == secret
    }


def parameters_from(child: str, entries: dict[str, Entry]) -> list[Json]:
    """Return the child's `parametersFrom`."""
    return [
        {"name": name, "secretKeyRef": {"name": secret_ref(child).name, "key": entry.key}}
        for name, entry in sorted(entries.items())
    ]


def secret_manifest(child: str, entries: list[Entry]) -> Json:
    metadata = {"name": secret_ref(child).name}
    return {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": dict(entries)}
