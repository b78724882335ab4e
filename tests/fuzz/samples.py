"""The project's own files, from which every case starts."""

from functools import cache

from tests.support.paths import REPOSITORY

_SUBSCHEMA = {"$ref": "#/$defs/JsonSchema"}
_TYPES = ["string", "integer", "number", "boolean", "array", "object", "null"]
_REFERENCES = ["#", "#/$defs/a", "#/definitions/a", "#/properties/a", "#/allOf/0", "#a", "a.json"]
JSON_SCHEMA = {
    "properties": {
        "type": {"enum": _TYPES},
        "$ref": {"enum": _REFERENCES},
        **{key: {} for key in ("default", "const", "required", "description", "dependencies")},
        **{key: {"type": "string"} for key in ("pattern", "format", "$id", "$schema")},
        **{key: {"type": "number"} for key in ("minimum", "maximum", "multipleOf", "maxLength")},
        **{key: {"type": "boolean"} for key in ("writeOnly", "uniqueItems")},
        "enum": {"type": "array"},
        **dict.fromkeys(("items", "not", "if", "additionalProperties"), _SUBSCHEMA),
        **{key: {"type": "array", "items": _SUBSCHEMA} for key in ("allOf", "anyOf", "oneOf")},
        **{
            key: {"type": "object", "additionalProperties": _SUBSCHEMA}
            for key in ("properties", "patternProperties", "$defs", "definitions")
        },
    }
}
"""The shape of the JSON Schemas that users write, which the models take as any map."""


@cache
def schema_of(model):
    schema = model.model_json_schema()
    definitions = schema.setdefault("$defs", {})
    for shape in (schema, *definitions.values()):
        fields = shape.get("properties", {})
        if "schema" in fields:
            fields["schema"] = _SUBSCHEMA
        if "definitions" in fields:
            fields["definitions"] = {"type": "object", "additionalProperties": _SUBSCHEMA}
    definitions["JsonSchema"] = JSON_SCHEMA
    return schema


def found(*patterns):
    paths = [path for pattern in patterns for path in sorted(REPOSITORY.glob(pattern))]
    assert paths, f"Nothing matches {patterns}"
    return paths


@cache
def files_in(folder):
    paths = (path for path in sorted(folder.rglob("*")) if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder
