"""A typed kind's manual, in the form that KubePlus's tools read."""

import json
from collections.abc import Sequence

from kudo_py.api import well_known
from kudo_py.api.base import API_VERSION, Json
from kudo_py.api.instance import Instance
from kudo_py.api.operator_version import OperatorVersion
from kudo_py.engine.manual import sections
from kudo_py.engine.manual.entries import kinds_made
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.engine.typed.definition import Definition

TYPE_PREFIX = "typedir."

# No key and no name has a dot, since other tools split an annotation at every one.
_KEYS = {
    well_known.USAGE: "usage",
    well_known.CONSTANTS: "constants",
    well_known.OPENAPI_SPEC: "openapispec",
}


def config_map_name(definition: Definition) -> str:
    return f"kudo-manual-{definition.plural}"


def config_map(definition: Definition, newest: ParsedVersion) -> Json:
    """Return the manual's ConfigMap.

    It lives beside the version that it describes, and goes with it.
    """
    owner = {"apiVersion": API_VERSION, "kind": OperatorVersion.KIND}
    return {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {
            "name": config_map_name(definition),
            "labels": {well_known.DOCUMENTATION: "true", well_known.KIND_OF: definition.operator},
            "ownerReferences": [owner | {"name": newest.name, "uid": newest.uid}],
        },
        "data": {
            _KEYS[well_known.USAGE]: sections.usage(newest, definition.kind),
            _KEYS[well_known.CONSTANTS]: sections.constants(newest),
            _KEYS[well_known.OPENAPI_SPEC]: json.dumps(_types(definition), separators=(",", ":")),
        },
    }


def pointers(definition: Definition, newest: ParsedVersion) -> dict[str, str]:
    """Return the CRD's annotations that say where each part of the manual is."""
    place = f"{newest.namespace}.{config_map_name(definition)}"
    return {annotation: f"{place}.{key}" for annotation, key in _KEYS.items()}


def composition(versions: Sequence[ParsedVersion]) -> dict[str, str]:
    """Return the CRD's annotation that lists the kinds which its objects create."""
    kinds = {Instance.KIND}.union(*map(kinds_made, versions))
    return {well_known.COMPOSITION: ", ".join(sorted(kinds))}


def annotated(definition: Definition, notes: dict[str, str]) -> Json:
    """Return the CRD, with these in place of the annotations that it had of a manual."""
    metadata = definition.body["metadata"]
    others = {
        key: value
        for key, value in metadata.get("annotations", {}).items()
        if key not in (*_KEYS, well_known.COMPOSITION)
    }
    return definition.body | {"metadata": metadata | {"annotations": others | notes}}


def _types(definition: Definition) -> Json:
    root = f"{TYPE_PREFIX}{definition.kind}"
    fields, types = dict(definition.schema.get("properties", {})), {}
    for field in sorted(fields.keys() & {"spec", "status"}):
        name = f"{root}{field.capitalize()}"
        types[name], fields[field] = fields[field], {"$ref": f"#/definitions/{name}"}
    return {"definitions": {root: definition.schema | {"properties": fields}} | types}
