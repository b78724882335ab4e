"""Checks and triggers in `kudo package verify`."""

import pytest

from kudo_py import render_package, verify_package
from tests.support.samples.package import PUBLISHABLE, write_package

AUTOMATION = """
imports: {lib: _lib.j2}
probes:
  - {name: state, selector: {}, command: [role], type: map}
checks:
  - {name: up, ok: "lib.answers('web-0')", message: "{{ unhealthy | length }} are down.", for: 10}
  - {name: fine, ok: "checks.up and not unhealthy"}
triggers:
  - {name: down, when: "not checks.fine", plan: mend, inputs: {count: "{{ params.replicas }}"}}
tasks:
  - {name: mend, kind: Exec, spec: {pod: web-0, command: [mend, "{{ inputs.count }}"]}}
"""
MEND = """
plans:
  mend:
    inputs: [{name: count, type: integer}]
    phases: [{name: main, steps: [{name: mend, tasks: [mend]}]}]
"""
LIBRARY = "{% macro answers(pod) %}{{ probes.state[pod] is not none }}{% endmacro %}\n"


def package(folder, *edits):
    return write_package(
        folder,
        PUBLISHABLE,
        ("\ntasks:\n", AUTOMATION),
        ("\nplans:\n", MEND),
        *edits,
        files={"templates/_lib.j2": LIBRARY},
    )


def findings(folder):
    report = verify_package(folder)
    return [str(each).removeprefix(f"{folder}/") for each in (*report.errors, *report.warnings)]


def test_a_sound_package_verifies_and_renders(tmp_path):
    assert findings(package(tmp_path)) == []
    assert render_package(tmp_path)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("checks.up and", "probes.stat and", 'no probe "stat". Did you mean "state"?'),
        ("not checks.fine", "not checks.fin", 'no check "fin". Did you mean "fine"?'),
        ("checks.up and", "checks.fine and", "only the checks above it"),
        ("checks.up and", "inputs.count and", '"inputs" is not defined'),
        ("checks.up and", "probes.state['web-0'].role and", "when a pod gives no result"),
        ("[mend, ", '[mend, "{{ unhealthy }}", ', "only checks and triggers have `unhealthy`"),
        ("name: down", "name: recovery", "is reserved"),
        ("name: down", "name: Down", "needs another name"),
        ("plan: mend,", "plan: mned,", 'no plan "mned"'),
        ("plan: mend,", "plan: mend, cooldown: 0s,", 'at least "1s"'),
        ("plan: mend,", "plan: mend, limit: 101,", "from 1 to 100"),
        ("for: 10", "for: soon", "is not a duration"),
        ('when: "not checks.fine", ', "", "needs an expression as `when`"),
        ("{count: ", "{size: 1, count: ", 'gives the input "size", which plan "mend" lacks'),
        ('"{{ params.replicas }}"}}', "many}}", 'gives the input "count", which'),
        ("  - {name: fine", "  - {name: up, ok: true}\n  - {name: fine", "Two checks"),
        ("checks:", "  - {name: spare, pod: a, command: [b]}\nchecks:", '"spare" is not used'),
    ],
)
def test_a_mistake_has_its_line(tmp_path, old, new, expected):
    (found,) = findings(package(tmp_path, (old, new)))
    line = int(found.split(":")[1])
    assert expected in found
    written = (tmp_path / "operator.yaml").read_text().split("\n")[line - 1]
    assert new.strip().split("\n")[0] in written


def test_too_many_checks_are_refused(tmp_path):
    more = "".join(f"  - {{name: c{index}, ok: true}}\n" for index in range(19))
    (found,) = findings(package(tmp_path, ("triggers:", f"{more}triggers:")))
    assert "There are 21 checks, and the limit is 20" in found


@pytest.mark.parametrize("declared", ["{name: count, type: integer", "name: replicas"])
def test_no_secret_goes_into_a_plan_run(tmp_path, declared):
    flag = ", secret: true" if declared.startswith("{") else "\n    secret: true"
    found = findings(package(tmp_path, (declared, declared + flag)))
    assert any("is secret, and anyone may read" in each for each in found)


def test_a_task_cannot_read_probes_through_an_import(tmp_path):
    found = findings(package(tmp_path, ("[mend, ", '[mend, "{{ lib.answers(0) }}", ')))
    assert "command[1]: only checks and triggers have `probes`" in found[0]
