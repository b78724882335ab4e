"""The schema of a typed kind, and which versions may share it."""

from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from kudo_py.engine.parameters.values import BadValueError
from kudo_py.engine.spec.declarations import custom_resource
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.engine.typed import serving
from kudo_py.engine.typed.definition import Definition
from kudo_py.engine.typed.fields import cel_name, field_value, why_unfit
from kudo_py.engine.typed.manifest import awaits_versions, manifest
from kudo_py.engine.typed.structural import structural
from kudo_py.tasks.registry import KINDS
from tests.support.samples.typed import version_for

SIZE = {"name": "size", "value-type": "integer", "default": 1}
TEXT = {"name": "text", "default": "a"}
FIXED = {"immutable": True}


def version(number, *parameters, kind="Shop", **more):
    body = version_for(kind, number, parameters=parameters, **more)
    body["metadata"]["namespace"] = "shared"
    return ParsedVersion(body, KINDS)


def crd(*versions, present=None, **stored):
    return Definition(manifest(versions, present, stored, None))


def spec(number="1", **values):
    return values | {"kudo": {"operatorVersion": {"name": f"shop-{number}"}}}


KEYS = st.sampled_from("ab")
SCALARS = st.sampled_from([None, True, 0, 1, 2, 1.5, "", "a", "ab"])
VALUES = st.recursive(
    SCALARS, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner), max_leaves=4
)
TYPES = st.sampled_from(["string", "integer", "number", "array", "object", "null"])
SCHEMAS = st.recursive(
    st.booleans() | st.fixed_dictionaries({"type": TYPES}),
    lambda inner: st.fixed_dictionaries(
        {"type": TYPES | st.lists(TYPES, min_size=1, max_size=2, unique=True)},
        optional={
            "items": inner,
            "prefixItems": st.lists(inner, min_size=1, max_size=1),
            "properties": st.dictionaries(KEYS, inner),
            "patternProperties": st.dictionaries(KEYS, inner),
            "additionalProperties": inner,
            "not": st.fixed_dictionaries({"const": SCALARS}),
            "exclusiveMinimum": st.sampled_from([-0.5, 0, 0.5]),
            "uniqueItems": st.booleans(),
        },
    ),
    max_leaves=4,
)


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(SCHEMAS, st.lists(VALUES, min_size=8, max_size=8))
def test_a_structural_schema_takes_all_that_the_original_does(schema, values):
    field, original = structural({"items": schema}, "array"), Draft202012Validator(schema)
    assert why_unfit(field, [each for each in values if original.is_valid(each)]) == ""


def test_a_schema_that_doubles_at_each_level_stays_small():
    twice = {"type": "object", "properties": {key: {"$ref": "#"} for key in "abcdefgh"}}
    assert len(str(structural(twice, "object"))) < 100_000


def test_names_are_escaped_for_cel():
    names = ["size", "in", "a.b-c/d__e", "9lives", "a b"]
    escaped = ["size", "__in__", "a__dot__b__dash__c__slash__d__underscores__e", "", ""]
    assert list(map(cel_name, names)) == escaped


def defaults(*versions, **stored):
    fields = crd(*versions, **stored).fields
    return {name: field["default"] for name, field in fields.items() if "default" in field}


def test_only_the_scaled_and_the_immutable_defaults_are_stored():
    parameters = SIZE, TEXT, {"name": "disk", "default": "small"} | FIXED
    scaled = version("1", *parameters, request={"scale": {"parameter": "size"}})
    assert defaults(version("1", *parameters)) == {"disk": "small"}
    assert defaults(scaled) == {"size": 1, "disk": "small"}


def test_a_default_is_stored_only_if_it_is_right_for_every_object():
    size, text = SIZE | FIXED, TEXT | FIXED
    old, secret = version("1", size, text), {"name": "key", "default": "x", "secret": True} | FIXED
    assert defaults(old) == {"size": 1, "text": "a"}
    assert defaults(version("2", size | {"default": 2}, text), old) == {"text": "a"}
    assert defaults(version("2", size, text | {"name": "new"}), old) == {"size": 1}
    assert defaults(old, db=spec(size=3)) == {"size": 1}
    assert '"x"' not in str(crd(version("1", secret)).fields) and not defaults(version("1", secret))


def test_a_kudo_packages_default_is_stored_only_if_it_keeps_its_spelling():
    parameters = [
        {"name": name, "value-type": "boolean", "default": name} | FIXED
        for name in ("true", "True")
    ]
    fields = crd(version("1", *parameters, engine="go")).fields
    assert [field.get("default") for field in fields.values()] == [True, None]


def test_empty_text_is_no_default_where_the_schema_would_refuse_it():
    schemas = [{"minLength": 3}, {"const": "a"}, {"not": {"const": ""}}, {"maxLength": 3}]
    parameters = [
        {"name": f"p{n}", "default": "", "schema": each} | FIXED for n, each in enumerate(schemas)
    ]
    fields = crd(version("1", *parameters)).fields
    assert [field.get("default") for field in fields.values()] == [None, None, None, ""]


ANY_VALUE = {"name": "any", "chartValue": "any", "required": True, "immutable": True}
IMAGE = {
    "name": "image",
    "chartValue": "image",
    "value-type": "map",
    "default": {"repository": "shop", "tag": "1"},
    "schema": {"required": ["repository"]},
}


def test_a_charts_values_take_what_an_instance_would_and_pin_no_map():
    chart = version("1", ANY_VALUE, IMAGE, SIZE | {"chartValue": "size"})
    definition = crd(chart)
    fields = definition.fields
    assert [field.get("default") for field in fields.values()] == [None, None, None]
    assert not any(why_unfit(fields["any"], value) for value in (3, "a", [1], {"a": None}))
    assert not why_unfit(fields["image"], {"tag": "2"})
    assert "x-kubernetes-validations" not in str(definition.spec_schema | {"properties": fields})
    earlier, stored = crd(version("0", TEXT | {"name": "any"})), {"shop/db": spec(any="a")}
    assert not serving.incompatible([chart], earlier, stored, discreet=True)


def test_a_charts_value_is_written_as_given_and_null_is_not_taken_for_an_empty_map():
    anything, image = version("1", ANY_VALUE, IMAGE).parameters.values()
    assert [field_value(anything, each) for each in (3, [1], "null")] == [3, [1], "null"]
    with pytest.raises(BadValueError, match="cannot be null"):
        field_value(image, "null")


def test_what_is_stored_keeps_its_field_when_its_version_is_deleted():
    old, new = version("1", SIZE | {"maximum": 3}), version("2", SIZE, TEXT, {"name": "unused"})
    fields = crd(old, present=crd(new, old), db=spec("2", size=5, text="b")).fields
    assert (fields.keys(), "maximum" in fields["size"]) == ({"size", "text"}, False)
    assert crd(old, present=crd(new, old), db=spec(size=2)).fields["size"]["maximum"] == 3


def test_a_restored_crd_stays_for_a_while_until_its_versions_have_followed():
    def stored(*arguments, generation=1):
        made = version(*arguments)
        made.generation = generation
        return made

    old, new, now = stored("1", SIZE), stored("2", SIZE, TEXT), datetime(2026, 1, 1, tzinfo=UTC)
    restored = crd(new, old)
    restored.body["metadata"] |= {"generation": 1, "creationTimestamp": now.isoformat()}
    assert awaits_versions(restored, [old], now)
    assert not awaits_versions(restored, [old], now + timedelta(days=1))
    for here in ([new, old], [stored("3", SIZE)], [stored("1", SIZE, generation=2)]):
        assert not awaits_versions(restored, here, now)


def test_only_the_versions_that_require_a_parameter_demand_it():
    both = version("2", SIZE, {"name": "key", "required": True}), version("1", SIZE)
    [rule] = crd(*both, db=spec(size=1)).spec_schema["x-kubernetes-validations"]
    assert rule["rule"].endswith('self.kudo.operatorVersion.name in ["shop-1"]')
    assert "x-kubernetes-validations" not in crd(both[0], db=spec(size=1)).spec_schema


MAP = {"name": "map", "value-type": "map", "schema": {"propertyNames": {"maxLength": 1}}}
CLOSED = {"properties": {"a": {}}, "additionalProperties": False}


@pytest.mark.parametrize(
    ("parameters", "problem", "discreetly"),
    [
        ([SIZE | {"maximum": 3}], "must be at most 3", True),
        ([SIZE | {"value-type": "string"}], 'must be of type "string"', True),
        ([{"name": "key", "required": True}], "spec.key is missing", True),
        ([SIZE | {"maximum": 3, "secret": True}], "spec.size would not fit.", False),
        ([TEXT | {"enum": ["a"]}], "must be one of", False),
        ([MAP | {"schema": CLOSED}], 'cannot have the key "long"', False),
        ([SIZE | {"maximum": 5, "immutable": True}, MAP, {"name": "new"}], "", False),
        ([{"name": "read", "required": True}], "", False),
        ([], "", False),
    ],
)
def test_a_version_is_refused_for_what_it_would_newly_invalidate(parameters, problem, discreetly):
    stored = {"shop/db": spec(size=5, text="b", map={"long": 1})}
    stored["shop/db"]["kudo"]["parametersFrom"] = [{"name": "read"}]
    old, new = version("1", SIZE, TEXT, MAP), version("2", *parameters)
    refused = serving.incompatible([new, old], crd(old), stored)
    assert refused.keys() == ({new.key} if problem else set())
    assert all(problem in each.message for each in refused.values())
    assert bool(serving.incompatible([new], crd(old), stored, discreet=True)) == discreetly


def test_an_older_version_changes_no_field_and_so_is_not_refused():
    old, new = version("1", SIZE | {"maximum": 3}), version("2", SIZE)
    assert not serving.incompatible([new, old], crd(new), {"shop/db": spec("2", size=5)})


@pytest.mark.parametrize(
    ("rival", "words"),
    [
        (version("2", operator="other"), "belongs to the operator"),
        (version("2", kind="Store", request={"plural": "shops"}), "belongs to the operator"),
        (version("2", kind="SHOP", operator="other", request={"plural": "x"}), "belongs to"),
        (version("2", request={"plural": "stores"}), 'the plural "shops"'),
    ],
)
def test_a_kind_and_its_plural_are_claimed_once(rival, words):
    assert words in serving.rejection_of(rival, None, [crd(version("1"))]).message


@pytest.mark.parametrize(
    ("request_", "words"),
    [
        ({"kind": "shop"}, "the first a capital"),
        ({"kind": "Instance"}, "a kind of kudo.dev"),
        ({"plural": "Shops"}, "lower-case letters"),
        ({"columns": ["sise"]}, 'Did you mean "size"?'),
        ({"columns": ["primary"]}, "names no parameter or output"),
        ({"columns": ["outputs.size"]}, "names no output"),
        ({"columns": ["key"]}, "must not be shown"),
        ({"columns": ["map"]}, "Choose a single value"),
        ({"columns": ["a.b"]}, "only letters, digits"),
        ({"columns": ["size", "size"]}, "listed twice"),
        ({"scale": {"parameter": "text"}}, "is no integer"),
        ({"scale": {"parameter": "size", "selector": {"a": "b,c"}}}, "cannot be a label"),
    ],
)
def test_a_mistake_in_the_request_is_named(request_, words):
    parameters = SIZE, TEXT, MAP, {"name": "key", "generate": True}, {"name": "a.b"}
    [fault] = custom_resource.faults(version("1", *parameters, request=request_))
    assert words in fault.message


def test_plurals():
    kinds = "Postgres", "MariaDB", "Proxy", "Gateway"
    plurals = [custom_resource.custom_resource_of(version("1", kind=kind)).plural for kind in kinds]
    assert plurals == ["postgreses", "mariadbs", "proxies", "gateways"]
