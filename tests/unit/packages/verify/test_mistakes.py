"""Packages that load and would run, but not as their author intends."""

import pytest

from kudo_py import verify_package
from tests.support.samples import package

OPERATOR = """\
name: db
operatorVersion: 1.0.0
kubernetesVersion: 1.30.0
templateEngine: jinja
imports: {lib: _lib.j2}
probes: [{name: role, selector: {}, command: [dbctl, role]}]
checks: [{name: up, ok: "probes.role[lib.pod(0)] == 'primary'"}]
triggers: [{name: down, when: not checks.up, plan: mend}]
tasks:
  - {name: cert, kind: Certificate, spec: {secret: tls, dnsNames: [db]}}
  - {name: auth, kind: Apply, spec: {resources: [auth.yaml]}}
  - {name: side, kind: KudoOperator, spec: {package: ./side, instanceName: "{{ name }}-side"}}
  - {name: ask, kind: Exec, spec: {pod: db-0, command: [dbctl, lag], output: lag}}
  - {name: wait, kind: Exec, spec: {pod: "{{ lib.best() }}", command: [a], until: result == 'ok'}}
plans:
  deploy:
    phases: [{name: main, steps: [{name: a, tasks: [cert]}, {name: b, tasks: [auth, side]}]}]
  mend:
    concurrency: shared
    phases:
      - name: main
        strategy: parallel
        steps:
          - {name: ask, tasks: [ask], forEach: range(3), need: 2}
          - {name: wait, tasks: [wait]}
"""
FILES = dict.fromkeys(package.FILES) | {
    "params.yaml": "parameters: [{name: size, type: integer, default: 3}]",
    "templates/_lib.j2": "{% macro pod(i) %}db-{{ i }}{% endmacro %}\n"
    "{% macro best() %}{{ pod(outputs.lag | first) }}{% endmacro %}\n",
    "templates/auth.yaml": "apiVersion: v1\nkind: Secret\nmetadata: {name: auth}\n"
    "stringData:\n  size: '{{ params.size }}'\n",
}


@pytest.fixture
def verify(tmp_path):
    def run(*edits):
        text = OPERATOR
        for old, new in edits:
            assert old in text
            text = text.replace(old, new, 1)
        report = verify_package(
            package.write_package(tmp_path, files=FILES | {"operator.yaml": text})
        )
        return report.errors, [each for each in report.warnings if "not used" not in each.message]

    return run


@pytest.mark.parametrize(
    ("old", "new", "line", "expected"),
    [
        ("lib.pod(0)", "0", 7, "this key cannot be one"),
        ("lib.pod(0)", "params.size - 1", 7, "this key cannot be one"),
        ("[lib.pod(0)]", "", 7, "a probe is a map"),
        ("not checks.up", "not checks.up.ok", 8, "a check is true or false"),
        ("not checks.up", "checks.up == 'Failed'", 8, "a check is true or false"),
        ("not checks.up", "checks.up or lib.best", 8, "Call it: lib.best()."),
        ("lib.best()", "lib.best", 14, "Call it: lib.best()."),
        ("lib.best()", "lib.pod()", 14, 'needs the argument "i", at _lib.j2:1'),
        ("result == 'ok'", "result.rc == 0", 14, "`result` is the text"),
        ("result == 'ok'", "0 >= result", 14, "`result` is the text"),
        ("lib.best()", "name | regex_replace('(d).*', '$1')", 14, r'write "\\1"'),
        ("need: 2", "need: 5", 24, "needs 5 items to succeed, but its `forEach` has 3."),
        ("need: 2", "need: majority", 24, "outputs, params, phase"),
        ("not checks.up", "first_install", 8, "params, probes, unhealthy, fail, lib."),
        ("tasks: [wait]", "tasks: [wait, cert]", 10, "may not change Secret tls"),
        ("secret: tls", "secret: auth", 10, "auth.yaml also makes Secret auth"),
        ("}}-side", "}}_Side", 12, "cannot name an Instance"),
        ("{{ name }}-side", "Side", 12, "cannot name an Instance"),
        ("secret: tls", "secret: tls, duration: 90d", 10, 'write "2160h"'),
        ("plan: mend", "plan: mend, cooldown: 1d30m", 8, 'write "24h30m"'),
        ("need: 2", "need: 2, timeout: 1w", 24, 'write "168h"'),
        ("concurrency: shared", "rescue: deploy", 19, "`onFailure`"),
        ("strategy: parallel", "strategy: parallel\n        always: []", 23, "`finally`"),
        ("need: 2", "need: 2, block: []", 24, "Group steps in a phase"),
    ],
)
def test_an_error(verify, old, new, line, expected):
    (error,), _ = verify((old, new))
    assert (error.line, expected in error.message) == (line, True), error


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("[dbctl, role]", "[dbctl role]", "No shell splits"),
        ("[dbctl, lag]", '["dbctl {{ name }} lag"]', "No shell splits"),
        ("range(3), need: 2", "range(params.size), need: 4", "has 3 with the default parameters"),
    ],
)
def test_a_warning(verify, old, new, expected):
    errors, (warning,) = verify((old, new))
    assert not errors and expected in warning.message


@pytest.mark.parametrize(
    "edits",
    [
        [],
        [("until: result == 'ok'", "type: integer, until: result == 0")],
        [("result == 'ok'", '"result.strip() and result[0] == name and result | int == 0"')],
        [("not checks.up", "checks.up == false and 'db-0' in probes.role.keys()")],
        [("{{ lib.best() }}", "{% set f = lib.best or lib.pod %}{{ f() }}")],
        [("lib.best()", "name | regex_replace('x', '$1')")],
        [("[dbctl, lag]", '["{{ name }}", "a b"]')],
        [("need: 2", "need: 5, when: params.size > 4")],
        [("secret: tls", "secret: auth"), ("tasks: [cert]", "tasks: [cert], when: false")],
    ],
)
def test_no_false_alarm(verify, edits):
    assert verify(*edits) == ([], [])
