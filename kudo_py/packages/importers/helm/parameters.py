"""Declares parameters for a chart's values: one for each top-level key and for each password."""

import re
from collections.abc import Iterator
from typing import Any

from kudo_py.api.base import Json
from kudo_py.engine.base.trees import dig
from kudo_py.engine.parameters.chart_values import dotted
from kudo_py.render.helm.files import Files, default_values, flattened, map_in, text_of
from kudo_py.render.helm.schemas import schema_in

_TYPES = {
    str: "string",
    int: "integer",
    float: "number",
    bool: "boolean",
    list: "array",
    dict: "map",
}
_SCHEMA_TYPES = {name: name for name in _TYPES.values()} | {"object": "map"}
_READ = re.compile(r"""\.Values(?:\.(\w+)|\)?\s+"([-\w]+)")""")
_SUBCHART = re.compile(r"(charts/[^/]+/)Chart\.yaml")
_SECRET_KEY = re.compile(r"(password|passphrase|token|(secret|api|access|private)_?key)$", re.I)
_NAMES_A_SECRET = re.compile(r"existing|automount|^use|^enable", re.I)
_NUMBER_OR_TEXT = re.compile(r"(maxUnavailable|minAvailable|maxSurge|targetPort)$", re.I)
# The key is optional, or a comment above none would be searched again from each of its lines.
_COMMENTED_KEY = re.compile(r"""((?:^#.*\n)+)(?:["']?([^\s#:"']+)["']?:)?""", re.M)
_MAX_DESCRIPTION_LENGTH = 300


def parameters_for(packed: Files) -> list[Json]:
    """Return the entries of params.yaml. Defaults are read from the chart when the package
    loads."""
    chart = flattened(packed)
    values, schema = default_values(chart), schema_in(chart, "values.schema.json")
    properties = found if isinstance(found := dig(schema, ("properties",)), dict) else {}
    subcharts = {name: _values_of(chart, folder) for name, folder in _subcharts(chart)}
    keys = dict.fromkeys([*values, *properties, *subcharts, *_switches(chart), "global"])
    known = {key.lower() for key in keys}
    keys |= dict.fromkeys(sorted(key for key in _keys_read(chart) if key.lower() not in known))
    comments = _comments(text_of(chart, "values.yaml"))
    maps = {key for key in (*subcharts, "global") if isinstance(values.get(key), dict | None)}
    entries: dict[tuple[str, ...], Json] = {
        (key,): {
            "description": _shortened(dig(properties, (key, "description")) or comments.get(key)),
            "type": "map" if key in maps else _type(key, values, properties),
        }
        for key in keys
    }
    passwords = [*_passwords(subcharts, ()), *_passwords(values, ())]
    secret = {"type": "string", "secret": True}
    whole = entries | {path: entries.get(path, {}) | secret for path in passwords}
    return [
        {
            "name": ".".join(path),
            **{field: each for field, each in entry.items() if each},
            "chartValue": dotted(path),
            "required": False,
        }
        for path, entry in whole.items()
    ]


def _subcharts(chart: Files) -> Iterator[tuple[str, str]]:
    """Yield each subchart's key in the values, and its folder. A library chart has no values."""
    listed = _dependencies(chart)
    for folder, about in _charts_inside(chart):
        name = str(about.get("name"))
        uses = [each for each in listed if each.get("name") == name] or [{}]
        if about.get("type") != "library":
            yield from ((str(each.get("alias") or name), folder) for each in uses)


def _switches(chart: Files) -> Iterator[str]:
    """Yield the keys that turn subcharts on and off, which values.yaml need not have."""
    for each in _dependencies(chart):
        conditions = str(each.get("condition") or "").split(",")
        yield from filter(None, (path.strip().partition(".")[0] for path in conditions))
        if each.get("tags"):
            yield "tags"


def _dependencies(chart: Files) -> list[Json]:
    """Return the chart's dependencies, which `apiVersion: v1` lists in requirements.yaml."""
    about = map_in(chart, "Chart.yaml") | map_in(chart, "requirements.yaml")
    listed = about.get("dependencies")
    return [each for each in listed if isinstance(each, dict)] if isinstance(listed, list) else []


def _charts_inside(chart: Files) -> Iterator[tuple[str, Json]]:
    for found in filter(None, map(_SUBCHART.fullmatch, chart)):
        yield found[1], map_in(chart, found[0])


def _values_of(chart: Files, folder: str) -> Json:
    return map_in(chart, f"{folder}values.yaml")


def _keys_read(chart: Files) -> set[str]:
    """Return the keys that templates read, which values.yaml may lack or have only as a comment."""
    libraries = (
        folder for folder, about in _charts_inside(chart) if about.get("type") == "library"
    )
    folders = tuple(f"{folder}templates/" for folder in ("", *libraries))
    texts = (text_of(chart, name) for name in chart if name.startswith(folders))
    return {field or quoted for text in texts for field, quoted in _READ.findall(text)} - {"AsMap"}


def _type(key: str, values: Json, properties: Json) -> str:
    """Return the key's type, or empty text if it is unknown or the schema allows several."""
    own = _TYPES.get(type(values.get(key)), "")
    if key not in properties:
        return own if _shows_its_type(key, values.get(key)) else ""
    allowed = _SCHEMA_TYPES.get(str(dig(properties, (key, "type"))), "")
    return allowed if own in ("", allowed) or (own, allowed) == ("integer", "number") else ""


def _shows_its_type(key: str, default: Any) -> bool:
    """Return whether the default reveals the type.

    Charts write any of "", [] and {} for what is unset, and often accept another type for it.
    """
    is_too_long = isinstance(default, int) and abs(default) >= 2**63
    return not (default in ("", [], {}) or is_too_long or _NUMBER_OR_TEXT.search(key))


def _passwords(values: Json, path: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    for key, value in values.items():
        if isinstance(value, dict):
            yield from _passwords(value, (*path, key))
        elif _may_be_secret(value) and _SECRET_KEY.search(key) and not _NAMES_A_SECRET.search(key):
            yield *path, key


def _may_be_secret(default: Any) -> bool:
    return default is None or (isinstance(default, str) and default not in ("true", "false"))


def _comments(text: str) -> dict[str, str]:
    found = (each for each in _COMMENTED_KEY.findall(re.sub("\r\n?", "\n", text)) if each[1])
    return {key: re.sub(r"(?m)^#+( --| @param \S+)?", "", comment) for comment, key in found}


def _shortened(description: Any) -> str:
    text = " ".join(str(description or "").split())
    return (
        text
        if len(text) <= _MAX_DESCRIPTION_LENGTH
        else f"{text[: _MAX_DESCRIPTION_LENGTH - 3]}..."
    )
