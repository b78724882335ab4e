"""What the fields of checks and triggers see, and what is recorded of their reads."""

from functools import partial

import pytest

from kudo_py.engine.automation.observations import Observations
from kudo_py.engine.automation.verdicts import Unusable
from kudo_py.engine.probes.results import NOT_ASKED, ProbeResult, ProbeResults, Result
from kudo_py.render.jinja import JinjaTemplates
from kudo_py.render.model import Context
from kudo_py.render.observed import evaluate_recording


def seen(first="primary", second=NOT_ASKED):
    pods = {"db-0": Result({"role": first}), "db-1": second}
    checks = {"up": True, "late": None, "broken": Unusable("It raised.")}
    return Observations(ProbeResults({"state": ProbeResult(pods)}), {"primary": "db-0"}, (), checks)


def evaluate(expression):
    templates = JinjaTemplates({"(ok)": f"{{{{ {expression} }}}}"})
    context = Context("db", "", {}, None, "", "", "", "", "", "", 0, observed=seen().variables)
    return evaluate_recording(partial(templates.evaluate, "(ok)", as_text=False), context)


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("probes.state[outputs.primary].role", "primary"),
        ("probes.state['gone'] is none", True),
        ("probes.state[none] is none", True),
        ("probes.state['gone'].role | default('') == 'primary'", False),
        ("'gone' in probes.state", False),
        ("checks.up or checks.late", True),
    ],
)
def test_a_value_that_does_not_rest_on_an_unasked_pod(expression, value):
    evaluation = evaluate(expression)
    assert (evaluation.value, evaluation.error) == (value, "")
    assert not seen().lacks(evaluation.reads)
    assert seen().digest_at(evaluation.reads) == seen(second=Result(1)).digest_at(evaluation.reads)


@pytest.mark.parametrize(
    "expression",
    [
        "probes.state['db-1']",
        "probes.state.get('db-1')",
        "probes.state.values() | select | list",
        "probes.state | dictsort",
        "probes.state | items | list",
        "probes.state | length",
        "probes.state == {}",
        "dict(probes.state)",
        "dict(**probes.state)",
        "probes | to_json",
        "checks.late",
        "checks.values() | list",
    ],
)
def test_every_way_to_read_what_is_unknown_is_noticed(expression):
    evaluation = evaluate(expression)
    assert (evaluation.error, seen().lacks(evaluation.reads)) == ("", True)


def test_a_change_in_what_was_read_outdates_the_value():
    reads = evaluate("probes.state[outputs.primary].role").reads
    assert seen().digest_at(reads) != seen("standby").digest_at(reads)


def test_a_check_that_raised_is_not_false():
    assert seen().error_in(evaluate("not checks.broken").reads)
    assert not seen().error_in(evaluate("not checks.up").reads)


@pytest.mark.parametrize(
    "expression",
    [
        "probes.typo is not none",
        "probes.state['gone'].role is not none",
        "probes.state[outputs.unset] is none",
        "probes.state.values() | map(attribute='role') | reject('none') | list",
        "plan",
    ],
)
def test_what_does_not_exist_raises(expression):
    assert evaluate(expression).error


@pytest.mark.parametrize(
    "expression", ["probes.state[0]", "probes.state.get('DB_0')", "0 in probes.state"]
)
def test_a_key_that_cannot_name_a_pod_raises(expression):
    assert "by the name of the pod" in evaluate(expression).error


def test_an_undefined_key_keeps_its_own_error():
    assert 'Did you mean "primary"?' in evaluate("probes.state[outputs.primry]").error


@pytest.mark.parametrize("use", ["f", "f | int", "f | float", "f ~ ''"])
def test_a_macro_is_no_value(use):
    assert "Call it" in evaluate(f"1 }}}}{{% macro f() %}}1{{% endmacro %}}{{{{ {use}").error


@pytest.mark.parametrize(
    ("call", "problem"),
    [
        ("older_than('2026-01-31T08:00:00Z', '2d')", 'write "48h"'),
        ("older_than(none, '1h')", "is not a time such as"),
        ("older_than('2026-01-31', '1h')", "is not a time such as"),
        ("older_than('9999-12-31T23:59:59Z', '1h')", "is not a time such as"),
    ],
)
def test_an_age_needs_a_time_and_a_duration(call, problem):
    assert problem in evaluate(call).error
