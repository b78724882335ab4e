"""`validations` without a cluster: in `verify`, in `render`, and as admission evaluates them."""

import asyncio
import json

import pytest

from kudo_py import KudoError, render_package, verify_package
from kudo_py.api.instance import Instance
from kudo_py.api.status import InstanceStatus
from kudo_py.engine.spec.desired_state import Blocker, resolve
from kudo_py.engine.spec.external_values import ExternalValues
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.render import Renderer
from kudo_py.tasks.registry import KINDS
from kudo_py.tasks.rendering.parameter_rules import validated
from tests.support.manifests import instance, operator_version, plan
from tests.support.samples.package import PUBLISHABLE, with_parameter, write_flavour, write_package

ODD = {"ok": "params.replicas is odd", "message": "{{ params.replicas }} is even"}
PARAMETERS = [
    {"name": "size", "value-type": "integer", "default": 3},
    {"name": "pw", "generate": True},
]


def package(folder, *rules, edits=()):
    declared = "\ntasks:\n", f"\nvalidations: {json.dumps(rules)}\ntasks:\n"
    return write_package(folder, PUBLISHABLE, declared, *edits)


def findings(folder):
    report = verify_package(folder)
    return [str(each).removeprefix(f"{folder}/") for each in (*report.errors, *report.warnings)]


def test_render_refuses_with_the_authors_message(tmp_path):
    assert findings(package(tmp_path, ODD)) == []
    with pytest.raises(KudoError, match=r"^2 is even\.$"):
        render_package(tmp_path, {"replicas": 2})


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"ok": "params.replicas > 1"}, "the defaults break this rule: 1 is even"),
        ({"ok": "replicas > 1"}, 'Did you mean "params.replicas"?'),
        ({"ok": "previous.replicas > 1"}, "previous is none"),
        ({"ok": "previous is none or previous.replica"}, 'no "replica" in previous'),
        ({"ok": "outputs | length == 0"}, "it has no `outputs`"),
        ({"ok": None}, "needs an expression in `ok`"),
        ({"message": ""}, "needs a `message`"),
        ({"message": "{{ params.image + 1 }}"}, "In validations[0].message"),
    ],
)
def test_verify_finds_a_mistake(tmp_path, change, expected):
    (found,) = findings(package(tmp_path, ODD | change))
    assert found.startswith("operator.yaml:6: ") and expected in found


def test_samples_satisfy_the_rules(tmp_path):
    edits = [
        with_parameter("{name: low, type: integer}\n  - {name: high, type: integer}"),
        ("{{ params.greeting }}", "{{ params.greeting * (1 // (params.high > params.low > 9)) }}"),
    ]
    rules = ({"ok": ok, "message": ok} for ok in ("params.low > 9", "params.high > params.low"))
    assert findings(package(tmp_path, *rules, edits=edits)) == []


def test_a_flavour_turns_a_rule_off(tmp_path):
    package(tmp_path / "web", ODD)
    flavour = write_flavour(tmp_path / "any", f"validations: [{json.dumps(ODD | {'ok': True})}]")
    assert len(render_package(flavour, {"replicas": 2})) == 2


def refusal(ok, message="No.", *, known=None, completed=None, engine="jinja", **given):
    body = operator_version(
        {"_lib": "{% macro long() %}{{ params.pw | length > 8 }}{% endmacro %}"},
        {"deploy": plan("done")},
        PARAMETERS,
        engine=engine,
        validations=[{"ok": ok, "message": message}],
        imports={"lib": "_lib.yaml"} if engine == "jinja" else {},
    )
    version, values = ParsedVersion(body, KINDS), known and ExternalValues(known, b"key")
    wanted = Instance.model_validate(instance(**given))
    if completed:
        earlier = resolve(Instance.model_validate(instance(**completed)), version, values)
        wanted = wanted.replace(status=InstanceStatus(completed=earlier.revision))

    async def check():
        async with Renderer() as renderer:
            return await validated(renderer, wanted, resolve(wanted, version, values))

    result = asyncio.run(check())
    return result.message if isinstance(result, Blocker) else ""


@pytest.mark.parametrize(
    "ok", ["params.pw | length > 8", "params.get('pw') | length > 8", "lib.long()"]
)
def test_only_the_controller_judges_a_generated_value(ok):
    assert refusal(ok) == refusal(ok, known={"pw": "long enough"}) == ""
    assert refusal(ok, known={"pw": "short"}) == refusal(ok, pw="short") == "No."


def test_other_rules_are_judged_beside_an_unknown_value():
    assert refusal("params.size > 3") == "No."


def test_no_message_shows_a_secret():
    assert refusal("false", "Not {{ params.pw | reverse | reverse }}", pw="abc") == "Not (hidden)."
    assert refusal("fail(params.pw | reverse)", pw="2retnuh").endswith("and says: No.")


def test_a_rule_sees_the_completed_spec_which_is_itself_always_valid():
    grows = "previous is none or params.size > previous.size"
    assert [refusal(grows, completed={"size": 5}, size=n) for n in (4, 5, 6)] == ["No.", "", ""]


def test_values_are_typed_in_a_kudo_package():
    assert [refusal("params.size > 9", engine="go", size=n) for n in ("9", "10")] == ["No.", ""]
