import re

import pytest

from kudo_py.engine.parameters.values import BadValueError
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.engine.spec.validation import declaration_faults
from kudo_py.tasks.registry import KINDS
from tests.support.manifests import operator_version

EVIL, BAIT = "^(a+)+$", "a" * 200 + "!"
PORTS = {"items": {"$ref": "#/$defs/p"}, "$defs": {"p": {"properties": {"port": {"maximum": 9}}}}}
CLOSED = {"patternProperties": {EVIL: True}, "additionalProperties": False}
DOUBLING = {
    "$ref": "#/$defs/0",
    "$defs": {str(n): {"allOf": [{"$ref": f"#/$defs/{n + 1}"}] * 2} for n in range(40)}
    | {"40": {}},
}


def declaring(type_name, fields):
    return ParsedVersion(
        operator_version(parameters=[{"name": "p", "value-type": type_name, **fields}]), KINDS
    )


@pytest.mark.parametrize(
    ("type_name", "fields", "good", "bad", "message"),
    [
        ("integer", {"minimum": 0}, 0, -1, "must be at least 0."),
        ("number", {"maximum": 0.5}, 0.5, "0.6", "must be at most 0.5."),
        ("string", {"pattern": EVIL}, "aa", BAIT, "must match the pattern"),
        ("string", {"pattern": "^a$"}, "a", "a\n", "must match the pattern"),
        ("string", {"pattern": "Gi$", "description": "As in 8Gi."}, "1Gi", "1GB", ": As in 8Gi."),
        ("string", {"schema": {"minLength": 2}}, "ab", "a", "at least 2 characters"),
        ("array", {"schema": PORTS}, [{"port": 9}], [{}, {"port": 10}], "at [1].port: it must be"),
        ("array", {"schema": {"items": {"pattern": EVIL}}}, ["a"], [BAIT], "at [0]"),
        ("array", {"schema": {"uniqueItems": True}}, [1, True], [{}, {}], "twice"),
        ("map", {"schema": CLOSED}, {"a": 1}, {BAIT: 1}, "cannot have the key"),
        ("map", {"schema": {"required": ["a", "b"]}}, {"a": 1, "b": 1}, {"a": 1}, '["b"]'),
        ("", {"chartValue": "p", "schema": {"required": ["a"]}}, {"a": 1}, {"b": 1}, '["a"]'),
        ("", {"chartValue": "p", "pattern": "^a$"}, "a", ["a"], "must be a string"),
        ("map", {"schema": DOUBLING}, None, {}, "too much work"),
        ("map", {"schema": {"$ref": "#"}}, None, {}, "leads back to itself"),
    ],
)
def test_values(type_name, fields, good, bad, message):
    parsed_version = declaring(type_name, fields)
    assert parsed_version.value(parsed_version.parameters["p"], good) == good
    with pytest.raises(BadValueError, match=re.escape(message)):
        parsed_version.value(parsed_version.parameters["p"], bad)


@pytest.mark.parametrize(
    ("type_name", "fields", "message"),
    [
        ("string", {"minimum": 1}, "needs the type integer or number"),
        ("integer", {"minimum": 2, "maximum": 1}, "Swap them"),
        ("integer", {"minimum": 2, "default": 1}, "at least 2"),
        ("string", {"pattern": "(?=a)"}, "RE2"),
        ("map", {"schema": {"$ref": "other.json"}}, "Nothing is fetched"),
        ("map", {"schema": {"not": {"$schema": "x"}}}, "unknown keyword"),
        ("array", {"schema": {"maxitems": 1}}, "maxItems"),
        ("array", {"schema": {"items": {"type": "text"}}}, "wrong at items.type"),
    ],
)
def test_bad_declarations(type_name, fields, message):
    (fault,) = declaration_faults(declaring(type_name, fields))
    assert message in fault.message
