"""Runbooks, constraints and outputs as operator.yaml and params.yaml hold them."""

import pytest

from kudo_py.api.operator_version import OperatorVersionSpec
from kudo_py.api.parameters import Parameter
from kudo_py.api.plans import Plan
from kudo_py.packages import load_package
from kudo_py.packages.files.findings import PackageError
from kudo_py.packages.loading.schema import OperatorFile, ParameterEntry, PlanEntry
from tests.support.samples.package import FILES, with_parameter, write_package

RUNBOOK = """\
  backup:
    description: Copies the data.
    timeout: 1h
    onFailure: relabel
    inputs:
      - name: label
      - {name: copies, type: integer, default: 2, minimum: 1}
    phases:
      - name: main
        steps:
          - {name: never, tasks: [config], when: false, approval: true}
          - {name: each, tasks: [config], forEach: [0, 1.5, a, {port: 80}], timeout: 90, retries: 2}
drift: report
prune: no
recovery: {plan: relabel, after: 30, limit: 2}
outputs: [{name: port, value: 80}]
health: [{apiVersion: v1, kind: Pod, healthy: "true"}]
"""


def load(folder, runbook=RUNBOOK, *edits):
    files = {"operator.yaml": FILES["operator.yaml"] + runbook}
    return load_package(write_package(folder, *edits, files=files))


def test_they_are_stored_as_they_were_meant(tmp_path):
    sizes = "{name: sizes, type: array, default: [1], schema: {maxItems: 2, uniqueItems: true}}"
    package = load(tmp_path, RUNBOOK, with_parameter(sizes))
    spec = package.operator_version.manifest()["spec"]
    backup = spec["plans"]["backup"]
    assert backup.pop("phases")[0]["steps"] == [
        {"name": "never", "tasks": ["config"], "when": False, "approval": True},
        {"name": "each", "tasks": ["config"], "forEach": [0, 1.5, "a", {"port": 80}]}
        | {"timeout": "90s", "retries": 2},
    ]
    assert backup == {
        "description": "Copies the data.",
        "timeout": "1h",
        "onFailure": "relabel",
        "inputs": [
            {"name": "label", "required": True},
            {"name": "copies", "value-type": "integer", "default": 2, "required": True}
            | {"minimum": 1},
        ],
    }
    assert (spec["drift"], spec["prune"]) == ("report", False)
    assert spec["recovery"] == {"plan": "relabel", "after": "30s", "limit": 2}
    assert spec["outputs"] == [{"name": "port", "value": 80}]
    assert spec["health"] == [{"apiVersion": "v1", "kind": "Pod", "healthy": "true"}]
    assert spec["parameters"][0]["schema"] == {"maxItems": 2, "uniqueItems": True}
    assert package.warnings == []


def test_the_files_can_say_all_that_an_operator_version_can():
    assert Plan.model_fields.keys() == PlanEntry.model_fields.keys()
    assert Parameter.model_fields.keys() - ParameterEntry.model_fields.keys() == {"value_type"}
    elsewhere = {"operator", "version", "templates", "jinja_templates", "base_name", "parameters"}
    unread = {"connection_string", "upgradable_from"}
    lacking = OperatorVersionSpec.model_fields.keys() - OperatorFile.model_fields.keys()
    assert lacking == elsewhere | unread


@pytest.mark.parametrize(
    ("old", "new", "line", "message"),
    [
        ("timeout: 1h", "timeout: 1 hour", 32, "is not a duration"),
        ("default: 2", "default: two", 36, "must be an integer"),
        ("default: 2", "default: 010", 36, 'Input "copies" of plan "backup" cannot be 010'),
        ("type: integer", "value-type: integer", 36, 'Unknown key "value-type"'),
        ("minimum: 1", "minimum: few", 36, "must be a number"),
        ("retries: 2", "retries: twice", 41, "must be an integer"),
        ("when: false", "when: {{ params.replicas }}", 40, "drop the {{ }}"),
        ("drift: report", "drift: false", 42, '"repair" or "report"'),
        ("plan: relabel", "plan: relable", 44, 'Did you mean "relabel"'),
    ],
)
def test_a_mistake_is_traced_to_its_line(tmp_path, old, new, line, message):
    with pytest.raises(PackageError) as caught:
        load(tmp_path, RUNBOOK.replace(old, new))
    found = [each for each in caught.value.findings if message in each.message]
    assert [(each.file.name, each.line) for each in found] == [("operator.yaml", line)], (
        caught.value
    )


def test_an_item_that_yaml_changes_is_warned_of(tmp_path):
    (warning,) = load(tmp_path, RUNBOOK.replace("1.5", "1.10")).warnings
    assert "YAML reads 1.10 as 1.1" in warning.message
