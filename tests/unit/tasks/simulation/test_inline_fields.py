"""What `install` finds in the fields of tasks, and in schemas, before it writes anything."""

import pytest

from kudo_py.engine.spec import validation
from kudo_py.engine.spec.declarations.unread_settings import problems
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.tasks.registry import KINDS, check_task
from tests.support.manifests import dummy, operator_version, plan
from tests.support.samples.package import (
    PUBLISHABLE,
    QUEUES,
    executing,
    with_parameter,
    with_task,
    write_package,
)

WAIT = "kind: Wait, spec: {apiVersion: v1, kind: Secret, name: '{{ item.depth }}'}"
APPLY = (
    "kind: Apply, spec: {resources: [config.yaml], outputs: [{name: o, value: '{{ item.depth }}'}]}"
)


@pytest.fixture
def install(kudo, tmp_path):
    def run(*edits, queues="[{size: 1}]"):
        folder = write_package(tmp_path / "web", QUEUES, *edits)
        return kudo("install", folder, "--dry-run", "-p", f"queues={queues}")

    return run


@pytest.mark.parametrize("task", [executing("{{ item.depth }}"), WAIT, APPLY])
def test_a_tasks_own_fields_are_tried_with_the_values(install, task):
    refused = install(*with_task(task), queues="[{depth: 1}, {size: 1}]")
    assert refused.code and "operator.yaml:6" in refused.err and "depth" in refused.err
    assert install(*with_task(task), queues="[{depth: 1}]").code == 0
    assert install(*with_task(task, "forEach: params.queues, when: false")).code == 0


def test_a_command_that_could_not_start_is_refused(install):
    refused = install(*with_task(executing("hello", pod="{{ item }}")), queues="[Not_a_pod]")
    assert "cannot be the name of a pod" in refused.err


def test_an_outputs_value_is_tried_with_the_values(install):
    output = "outputs: [{name: depth, value: '{{ params.queues[0].depth }}'}]\nplans:"
    assert "depth" in install(("plans:", output)).err
    assert install(("plans:", output), queues="[{depth: 1}]").code == 0


def test_a_field_that_needs_a_real_output_or_secret_is_passed_over(install):
    asks = (
        "tasks:\n",
        "tasks:\n  - {name: ask, kind: Exec, spec: {pod: a, command: [a], output: o}}\n",
    )
    reads = with_task(executing("{{ (outputs.o | from_json).depth }}"))
    assert install(*reads, asks, ("tasks: [server]", "tasks: [server, ask]")).code == 0
    generated = with_parameter("{name: key, generate: true}")
    assert install(*with_task(executing("{{ params.key | from_json }}")), generated).code == 0


CONDITION = "resources: [server.yaml]", "resources: [server.yaml]\n      condition: params.on"
NESTED = with_parameter("{name: a, type: array, default: [], schema: {items: {default: 3}}}")
AT_THE_TOP = with_parameter("{name: a, required: false, schema: {default: b}}")


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (CONDITION, "does not read `condition`: that is for Wait. To run the task only sometimes"),
        (NESTED, "`schema.items.default`, which is never filled in"),
        (AT_THE_TOP, "Move it out of `schema`"),
    ],
)
def test_a_setting_that_nothing_reads_is_refused(kudo, install, tmp_path, edit, words):
    verified = kudo("package", "verify", write_package(tmp_path / "other", PUBLISHABLE, edit))
    for result in (install(edit), verified):
        assert result.code and words in " ".join((result.out + result.err).split())


def test_a_key_named_default_and_a_repeat_of_the_parameters_default_are_no_mistake(install):
    schema = "{default: {}, properties: {default: {const: {default: 1}}}}"
    assert (
        install(with_parameter(f"{{name: a, type: map, default: {{}}, schema: {schema}}}")).code
        == 0
    )


def test_a_stored_version_and_a_kudo_package_go_on_with_such_a_setting():
    def version(**more):
        tasks, plans = [dummy("idle", done=True, condition="x")], {"deploy": plan("idle")}
        return ParsedVersion(operator_version(tasks=tasks, plans=plans, **more), KINDS)

    assert list(problems(version())) and not validation.all_faults(version(), check_task)
    assert not list(problems(version(engine="go")))
