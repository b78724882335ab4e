"""Set, an Exec's `type` and `pod_names` in `kudo package verify` and `render`."""

import pytest

from kudo_py import load_package, render_package, verify_package
from tests.support.samples.package import PUBLISHABLE, with_task, write_package

GET = "kind: Get, spec: {apiVersion: v1, kind: Pod, name: a, output: a, "
EXEC = "kind: Exec, spec: {pod: a, command: [ask], "


@pytest.mark.parametrize(
    ("task", "expected"),
    [
        ("kind: Set, spec: {value: 0}", "has no `output`"),
        ("kind: Set, spec: {output: a}", "has no `value`"),
        ("kind: Set, spec: {output: a b, value: 0}", "cannot name an output"),
        ("kind: Set, spec: {output: a, value: outputs.a + 1}", 'Put its `value` in "{{ }}"'),
        ("kind: Set, spec: {output: a, value: '{{ outputs.a + 1 }}'}", "outputs"),
        ("kind: Set, spec: {output: a, value: '{{ name | pod_names(name) }}'}", "of replicas"),
        (
            GET + "value: [self]}",
            "Write a CEL",
        ),
        (EXEC + "output: a, type: intger}", 'Did you mean "integer"'),
        (EXEC + "type: integer}", "neither `output` nor `until`"),
    ],
)
def test_a_mistake_is_found_with_its_line(tmp_path, task, expected):
    folder = write_package(tmp_path, PUBLISHABLE, *with_task(task, "retries: 1"))
    (found,) = map(str, verify_package(folder).errors)
    assert found.startswith(f"{folder}/operator.yaml:") and expected in found


@pytest.mark.parametrize(
    ("type_name", "read", "expected"),
    [("integer", "outputs.found + 1", "2"), ("map", "outputs.found.lag", "unknown")],
)
def test_later_steps_render_with_a_value_of_the_type(tmp_path, type_name, read, expected):
    folder = write_package(
        tmp_path,
        PUBLISHABLE,
        *with_task(f"{EXEC}output: found, type: {type_name}}}", "retries: 1"),
        ("          - name: config\n            tasks: [config]\n", ""),
        ("  relabel:", "          - {name: later, tasks: [config]}\n  relabel:"),
        ("params.greeting", f"({read}) | string"),
    )
    assert render_package(folder)[-1]["data"]["greeting"] == expected


@pytest.mark.parametrize(
    ("task", "field", "expected"),
    [
        ("kind: Set, spec: {output: a, value: 0}", "value", 0),
        ("kind: Set, spec: {output: a, value: [false, '1']}", "value", [False, "1"]),
        (GET + "value: true}", "value", "true"),
        (GET + "value: self, default: false}", "default", False),
        ("kind: RunPlan, spec: {instance: a, plan: b, inputs: {c: [1]}}", "inputs", {"c": [1]}),
    ],
)
def test_a_written_value_keeps_its_type_unless_it_is_cel(tmp_path, task, field, expected):
    package = load_package(write_package(tmp_path, PUBLISHABLE, *with_task(task, "retries: 1")))
    specs = [each["spec"] for each in package.operator_version["spec"]["tasks"]]
    assert [each[field] for each in specs if field in each] == [expected]
