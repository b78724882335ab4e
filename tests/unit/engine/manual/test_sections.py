"""What a package's manual says."""

import json
import re

from kudo_py.engine.manual import entries, sections
from kudo_py.engine.manual.entries import SNIPPET_KINDS, kinds_made
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.packages import load_package
from kudo_py.render.jinja import snippets
from kudo_py.tasks.registry import KINDS
from tests.support.manifests import operator_version, plan, step
from tests.support.paths import REPOSITORY

POSTGRES = REPOSITORY / "operators/postgres/2.0.0"


def test_nothing_tells_of_a_secrets_value():
    telling = {"default": "hunter2", "enum": ["hunter2"], "schema": {"examples": ["hunter2"]}}
    secrets = [
        {"name": "given", "secret": True, **telling},
        {"name": "made", "generate": True, "pattern": "^hunter2$"},
    ]
    plans = {"deploy": plan("done", inputs=secrets)}
    version = ParsedVersion(operator_version(parameters=secrets, plans=plans), KINDS)
    text = sections.usage(version, "Instance")
    assert "input given (string, secret)" in text
    assert "made (string, secret, generated unless given, a change runs deploy)" in text
    data = [entries.parameter_entries(version), entries.plan_entries(version)]
    assert "hunter2" not in text + json.dumps(data)


def test_the_text_of_a_kudo_package_gets_its_type_where_it_fits():
    parameters = [
        {"name": "count", "value-type": "integer", "default": "3", "enum": ["3", "5"]},
        {"name": "unfit", "value-type": "integer", "default": "many"},
        {"name": "empty", "value-type": "array", "default": "null\n"},
        {"name": "word", "default": "null"},
    ]
    found = entries.parameter_entries(
        ParsedVersion(operator_version(parameters=parameters, engine="go"), KINDS)
    )
    assert [each.get("default") for each in found] == [3, "many", [], "null"]
    assert found[0]["enum"] == [3, 5]


def test_the_example_has_what_is_required_and_takes_secrets_from_a_secret():
    parameters = [
        {"name": "size", "value-type": "integer", "required": True},
        {"name": "key", "required": True, "secret": True},
        {"name": "optional", "required": True, "default": "a"},
    ]
    plans = {"restore": plan(step("done", approval=True), description="Go back.")}
    text = sections.usage(
        ParsedVersion(operator_version(parameters=parameters, plans=plans), KINDS), "Shop"
    )
    example = text.partition("Parameters")[0]
    assert "\n    size: <integer>" in example
    assert "- name: key\n" in example
    assert "optional" not in example
    assert text.endswith("Plans:\n  restore (waits for approval)\n      Go back.")


def test_the_kinds_that_a_package_makes():
    made = kinds_made(load_package(POSTGRES).parsed_version("default"))
    assert {"StatefulSet", "Secret", "Job"} <= made
    templates = {"a": "kind: 'Role' # x\r\nroleRef:\n  kind: Inner\n---\nkind: My{{ params.kind }}"}
    tasks = [{"name": "child", "kind": "KudoOperator"}]
    assert kinds_made(ParsedVersion(operator_version(templates, tasks=tasks), KINDS)) == {
        "Role",
        "Instance",
    }


def test_every_snippet_that_makes_an_object_is_known():
    sources = "".join(map(snippets.source_of, snippets.VERSIONS))
    macros = re.findall(r"{% macro (\w+)\((.*?)endmacro", sources, re.DOTALL)
    assert {
        name: kind for name, body in macros for kind in re.findall(r"\nkind: (\w+)", body)
    } == SNIPPET_KINDS
