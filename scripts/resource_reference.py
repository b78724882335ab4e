"""The reference page of the resources, from the same schemas as the CRDs."""

from collections.abc import Iterator

from kudo_py.api import crds
from kudo_py.api.base import API_VERSION, Json
from scripts.tables import table

_INTRODUCTION = f"""\
# Resources

All four are namespaced, in `{API_VERSION}`. `kubectl explain` gives the same text, and
`kubectl get kudo` lists them all. In a path, `[]` is a list's item and `*` any key of a map."""
# Their fields are listed once, where they first appear.
_SAME_AS = {
    "status.history[]": "status.run",
    "status.sources[]": "status.run",
    "status.revisions[]": "status.completed",
    "status.inventory[].pending": "status.inventory[].origin",
    "status.planStatus.*.phases[].steps[].items[].tasks[]": (
        "status.planStatus.*.phases[].steps[].tasks[]"
    ),
    "status.phases[]": "status.planStatus.*.phases[]",
    "spec.plans.*.inputs[]": "spec.parameters[]",
    "status.run.revision": "status.completed",
    "spec.upgradableFrom[]": "spec.operator",
}


def page() -> str:
    parts = [_INTRODUCTION]
    for resource in crds.RESOURCES:
        schema = crds.schema_of(resource)
        parts += [f"## {resource.KIND}", schema["description"]]
        for section in ("spec", "status"):
            if rows := list(_rows(section, schema["properties"][section])):
                parts.append(table(("Field", "Type", "Meaning"), rows))
    return "\n\n".join(parts) + "\n"


def _rows(path: str, schema: Json) -> Iterator[tuple[str, str, str]]:
    for name, field in schema.get("properties", {}).items():
        inner, suffix = _innermost(field)
        inner_path = f"{path}.{name}{suffix}"
        twin = _SAME_AS.get(inner_path)
        meaning = field["description"] + (f" Its fields are those of `{twin}`." if twin else "")
        yield f"`{path}.{name}`", _type_of(field), meaning
        if not twin:
            yield from _rows(inner_path, inner)


def _innermost(field: Json) -> tuple[Json, str]:
    if "items" in field:
        return field["items"], "[]"
    return (field["additionalProperties"], ".*") if "additionalProperties" in field else (field, "")


def _type_of(field: Json) -> str:
    inner, suffix = _innermost(field)
    if suffix:
        return f"{'list' if suffix == '[]' else 'map'} of {_type_of(inner)}"
    return str(field.get("type", "any"))
