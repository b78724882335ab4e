"""A habit from Helm or Ansible gets our way of doing it, and not the nearest spelling."""

import pytest

from kudo_py import verify_package
from tests.support.samples.package import PUBLISHABLE, with_task, write_package

ECHO = "kind: Exec, spec: {pod: web, command: [echo], output: answer}"
STEP = "          - name: server\n"
TASK = "  - name: server\n    kind: Apply\n"


@pytest.fixture
def errors(tmp_path):
    def run(*edits):
        report = verify_package(write_package(tmp_path, PUBLISHABLE, *edits))
        return [str(each).removeprefix(f"{tmp_path}/") for each in report.errors]

    return run


@pytest.mark.parametrize(
    ("written", "advice"),
    [
        ("{{ replicas }}", 'Did you mean "params.replicas"?'),
        ("{{ 1 if true else replica }}", 'Did you mean "params.replicas"?'),
        ("{{ answer }}", 'Did you mean "outputs.answer"?'),
        ("{{ .Values.image }}", ".Values.image is params.image here."),
        ("{{ Values.image }}", 'Did you mean "params"?'),
        ("{{ .Release.Namespace }}", ".Release.Namespace is namespace here."),
        ("{{ default 1 .Chart.AppVersion }}", ".Chart.AppVersion is operator.app_version here."),
        ('{{ include "web.name" . }}', "put a macro in a file that `imports` names"),
        ('{{ include("web.name") }}', "put a macro in a file that `imports` names"),
        ("{{- toYaml .Values.labels }}", "toYaml is not needed"),
        ("{{ params.labels | combine({}) }}", "dict(first, **second)"),
        ("{{ true | ternary(1, 2) }}", "a if condition else b"),
        ("{{ '1' is version('1', '>') }}", "version_matches"),
        ("{{ lookup('env', 'A') }}", "A Get task"),
        ("{% if {{ params.replicas }} %}{% endif %}", "drop the {{ }}"),
    ],
)
def test_in_a_template(errors, written, advice):
    (found,) = errors(("{{ params.greeting }}", written), *with_task(ECHO, "when: true"))
    assert found.startswith("templates/config.yaml:7: ") and advice in found


def test_helms_values_in_a_go_template(errors):
    found = errors(
        ("Engine: jinja", "Engine: go"), ("{{ params.", "{{ .Values."), ("{{ name }}", "a")
    )
    assert found and all("In a KUDO package, write .Params." in each for each in found)


@pytest.mark.parametrize("key", ["when", "forEach", "need", "until", "ok"])
@pytest.mark.parametrize("value", ["{{ params.replicas }}", "{{ params['a'] }} > 1"])
def test_unquoted_braces_in_an_expression(errors, key, value):
    assert errors((STEP, f"{STEP}            {key}: {value}\n")) == [
        f"operator.yaml:23: `{key}` is an expression already, so drop the {{{{ }}}}: "
        "YAML reads them as a map."
    ]


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ('when: "{{ params.replicas }} > 1"', "drop the {{ }}"),
        ('when: "1 < {{ params.replicas }}"', "drop the {{ }}"),
        ("timeout: {{ params.replicas }}s", "Put quotes around"),
        ("loop: [1]", "a `forEach`"),
        ("with_items: [1]", "a `forEach`"),
        ("register: out", "`outputs.NAME`"),
        ("until: out", "in the `spec` of an Exec task"),
    ],
)
def test_in_a_step(errors, line, advice):
    (found,) = errors((STEP, f"{STEP}            {line}\n"))
    assert found.startswith("operator.yaml:23: ") and advice in found


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("register: out", "`outputs.NAME`"),
        ("until: out", "in the `spec` of an Exec task"),
        ("when: true", "Put it in the step"),
        ("command: [a]", "Put it in the task's `spec`."),
    ],
)
def test_in_a_task(errors, line, advice):
    (found,) = errors((TASK, f"{TASK}    {line}\n"))
    assert found.startswith("operator.yaml:13: ") and advice in found


@pytest.mark.parametrize(
    ("condition", "is_wrong"),
    [
        ("self.a == params.replica", True),
        ("self.a == params['replica']", True),
        ("params.?replica.hasValue()", True),
        ("self.params.a == 'no params.replica' && params.size() > params.replicas", False),
    ],
)
def test_an_unknown_parameter_in_cel_is_an_error(errors, condition, is_wrong):
    wait = f'kind: Wait, spec: {{apiVersion: v1, kind: Pod, name: a, condition: "{condition}"}}'
    found = errors(*with_task(wait, "when: true"))
    assert ['no parameter "replica". Did you mean "replicas"?' in each for each in found] == (
        [True] * is_wrong
    )
