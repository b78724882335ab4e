"""Parameter values: their types, and what may change."""

import pytest

from kudo_py.api.instance import Instance
from kudo_py.api.parameters import Parameter
from kudo_py.api.status import InstanceStatus
from kudo_py.engine.base.canonical import same
from kudo_py.engine.parameters.values import BadValueError, typed_value
from kudo_py.engine.spec.desired_state import resolve
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.tasks.registry import KINDS
from tests.support.manifests import instance, operator_version


@pytest.mark.parametrize(
    ("kind", "given", "value"),
    [
        ("string", "1.10", "1.10"),
        ("string", 3, "3"),
        ("string", True, "true"),
        ("string", "", ""),
        ("integer", "-08", -8),
        ("integer", 3.0, 3),
        ("integer", "", None),
        ("number", "1e3", 1000),
        ("number", 0.5, 0.5),
        ("boolean", "T", True),
        ("boolean", 0, False),
        ("array", "[80, 443]", [80, 443]),
        ("array", "null\n", []),
        ("map", "b: 2.0\r\na: 22:22\r\n", {"a": "22:22", "b": 2}),
    ],
)
def test_a_value_is_typed_as_declared(kind, given, value):
    assert same(typed_value(Parameter(value_type=kind), given), value)


@pytest.mark.parametrize(
    ("kind", "given", "complaint"),
    [
        ("string", 1.1, "quote it"),
        ("string", ["a"], "must be a string"),
        ("integer", True, "must be an integer"),
        ("integer", "1_000", "must be an integer"),
        ("integer", "9" * 19, "must be an integer"),
        ("number", "1e999", "must be a number"),
        ("boolean", "yes", "must be true or false"),
        ("array", "a: b", "must be a list"),
        ("map", "{a: ", "must be a map"),
        ("intger", "1", 'Did you mean "integer"?'),
    ],
)
def test_a_wrong_value_is_refused(kind, given, complaint):
    with pytest.raises(BadValueError) as refusal:
        typed_value(Parameter(value_type=kind), given)
    assert complaint in str(refusal.value)


def resolved(parameters, given, earlier=None, engine="jinja"):
    status = InstanceStatus()
    if earlier:
        status = InstanceStatus(
            completed=earlier.revision, immutable_parameters=earlier.immutable_parameters
        )
    parsed_version = ParsedVersion(operator_version(parameters=parameters, engine=engine), KINDS)
    return resolve(
        Instance.model_validate(instance(**given)).replace(status=status), parsed_version
    )


def test_empty_text_overrides_a_default():
    assert resolved([{"name": "a", "default": "x"}], {"a": ""}).revision.parameters == {"a": ""}


def test_removing_an_immutable_value_is_a_change():
    fixed = [{"name": "a", "default": "x", "immutable": True}]
    assert 'Set it back to "y"' in resolved(fixed, {}, resolved(fixed, {"a": "y"})).message


def test_a_parameter_that_becomes_immutable_must_be_confirmed():
    before, fixed = resolved([], {}), [{"name": "a", "default": "x", "immutable": True}]
    assert "Confirm its value" in resolved(fixed, {}, before).message
    assert resolved(fixed, {"a": "x"}, before).revision.parameters == {"a": "x"}


def test_a_value_left_from_before_an_upgrade_is_no_mistake():
    before = resolved([{"name": "old"}], {"old": "x"})
    assert resolved([], {"old": "x"}, before).revision.parameters == {}


def test_a_kudo_package_takes_undeclared_values_only_when_it_is_installed():
    before = resolved([], {"extra": "x"}, engine="go")
    assert 'no parameter "more"' in resolved([], {"more": "x"}, before, engine="go").message


def test_parameters_have_a_size_limit():
    assert "the limit is 384 KiB" in resolved([{"name": "a"}], {"a": "x" * 400_000}).message


@pytest.mark.parametrize(
    ("parameters", "complaint"),
    [
        ([{"name": "a"}, {"name": "a"}], "declared twice"),
        ([{"name": "a", "trigger": "deplyo"}], 'Did you mean "deploy"?'),
        ([{"name": "a", "value-type": "array", "default": "{"}], 'parameter "a" must be a list'),
    ],
)
def test_a_wrong_declaration_is_the_operator_versions_fault(parameters, complaint):
    blocker = resolved(parameters, {})
    assert (blocker.reason, blocker.stalled) == ("InvalidOperatorVersion", True)
    assert complaint in blocker.message


def test_the_digest_of_a_revision_is_fixed():
    """It is stored. If it changed, a new controller would restart the runs under way."""
    spec = {"parameters": [{"name": "a", "default": "x"}], "plans": {"deploy": {}}}
    parsed_version = ParsedVersion({"metadata": {"name": "app-1"}, "spec": spec}, KINDS)
    revision = resolve(Instance.model_validate(instance()), parsed_version).revision
    assert (revision.content, revision.digest) == ("b7b4ad05b04ce0e0", "9ce358a6bd4d0503")
