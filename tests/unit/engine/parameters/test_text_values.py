"""The parameters of a KUDO package: text, held to KUDO's checks and no others."""

import pytest

from kudo_py.api.instance import Instance
from kudo_py.api.status import InstanceStatus
from kudo_py.engine.base.canonical import same
from kudo_py.engine.parameters.values import stored_text
from kudo_py.engine.scheduling.plan_selection import attempt_for
from kudo_py.engine.spec.desired_state import resolve
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.tasks.registry import KINDS
from tests.support.manifests import instance, operator_version


def resolved(declared, given=None, after=None):
    status = InstanceStatus(completed=after.revision if after else None)
    parsed_version = ParsedVersion(
        operator_version(parameters=[{"name": "a", **declared}], engine="go"), KINDS
    )
    values = {} if given is None else {"a": given}
    return resolve(
        Instance.model_validate(instance(**values)).replace(status=status), parsed_version
    )


@pytest.mark.parametrize(
    ("kind", "given", "value"),
    [
        ("boolean", "True", "True"),
        ("boolean", False, "false"),
        ("number", "1.0", "1.0"),
        ("number", "-Inf", "-Inf"),
        ("number", "0x1p-2", "0x1p-2"),
        ("number", 0.5, "0.5"),
        ("integer", "+" + "0" * 30 + "7", "+" + "0" * 30 + "7"),
        ("integer", 3, "3"),
        ("integer", None, ""),
        ("integer", "", ""),
        ("int", "anything", "anything"),
        ("array", "[80, '443']", [80, "443"]),
        ("array", [80], [80]),
        ("array", "[]", []),
        ("array", "null\n", None),
        ("array", None, None),
        ("map", "a: 1\na: 2\n---\nb: 3", {"a": 2}),
    ],
)
def test_a_scalar_keeps_its_text_and_a_collection_is_parsed(kind, given, value):
    assert same(resolved({"value-type": kind}, given).revision.parameters, {"a": value})


@pytest.mark.parametrize(
    ("declared", "given", "complaint"),
    [
        ({"value-type": "integer"}, "1.0", "must be an integer"),
        ({"value-type": "integer"}, "9" * 19, "must be an integer"),
        ({"value-type": "number"}, "1e999", "must be a number"),
        ({"value-type": "boolean"}, "yes", "must be true or false"),
        ({"value-type": "array"}, "'[1]'", "must be a list"),
        ({"value-type": "map"}, "{a: ", "must be YAML"),
        ({"value-type": "boolean", "enum": ["true"]}, "True", 'Choose from: "true"'),
        ({"required": True}, "", "is required"),
        ({}, 1.1, "quote it"),
    ],
)
def test_what_kudo_refuses_is_refused(declared, given, complaint):
    assert complaint in resolved(declared, given).message


@pytest.mark.parametrize(
    ("declared", "given", "value"),
    [
        ({"value-type": "integer", "default": "1e+06"}, None, "1e+06"),
        ({"enum": ["x"], "default": "y"}, None, "y"),
        ({"enum": ["x"], "default": "x", "required": True}, "", ""),
        ({"value-type": "integer", "enum": ["1", "many"]}, "1", "1"),
        ({"value-type": "array", "default": "not a list"}, "[1]", [1]),
        ({"value-type": "array", "required": True}, "null", None),
    ],
)
def test_a_fault_of_the_declaration_matters_only_when_it_is_used(declared, given, value):
    assert resolved(declared, given).revision.parameters == {"a": value}


def test_a_trigger_that_is_no_plan_blocks_only_a_change_of_its_parameter():
    installed = resolved({"trigger": "gone"}, "1")
    assert resolved({"trigger": "gone"}, "1", installed).revision == installed.revision
    assert 'has no plan "gone"' in resolved({"trigger": "gone"}, "2", installed).message


def test_a_new_spelling_is_a_change():
    declared = {"value-type": "boolean"}
    before = resolved(declared, "true")
    status = InstanceStatus(completed=before.revision)
    assert attempt_for(status, resolved(declared, "True", before)).remaining
    assert attempt_for(status, resolved(declared, True, before)) is None


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (True, "true"),
        (1.0, "1"),
        (1_000_000, "1000000"),
        (0.5, "0.5"),
        ("1.0", "1.0"),
        (None, ""),
        ({"b": [1.0], "a": "no"}, 'a: "no"\nb:\n- 1\n'),
    ],
)
def test_yaml_is_stored_as_kudo_stores_it(value, text):
    assert stored_text(value) == text
