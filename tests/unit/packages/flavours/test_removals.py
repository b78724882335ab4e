"""A flavour that tries to amend or remove what its base does by itself."""

from pathlib import Path

import pytest

from tests.support.samples.package import write_flavour

BASE = """
checks: [{name: up, ok: not unhealthy}]
triggers: [{name: down, when: not checks.up, plan: mend}]
schedules: [{name: nightly, plan: mend, cron: "@daily"}]
plans:
  settle: {phases: [{name: main, steps: [{name: main, tasks: [config]}]}]}
  mend: {finally: settle, phases: [{name: main, steps: [{name: main, tasks: [config]}]}]}
"""


@pytest.fixture
def errors(web, verify):
    def run(text):
        web(("\nplans:\n", BASE))
        write_flavour(Path("a"), text)
        return verify("a")[0]

    return run


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("triggers: [{name: down, limit: 9}]", "replaces the base's whole, and has no `when`"),
        ("checks: [{name: up, for: 1m}]", "replaces the base's whole, and has no `ok`"),
        ("schedules: [{name: nightly, suspend: true}]", "replaces the base's whole"),
        ("triggers: []", "`when: false`"),
        ("checks: null", "`ok: true`"),
        ("schedules: []", "`suspend: true`"),
        ("plans: {mend: {finally: null}}", 'write `finally: ""`'),
    ],
)
def test_it_is_told_how(errors, text, expected):
    (error,) = errors(text)
    assert error.startswith("a/operator.yaml:") and expected in error


def test_the_advice_works_and_other_empty_lists_pass(errors, spec):
    assert not errors(
        "tasks: []\noutputs: []\nprobes: []\n"
        "checks: [{name: up, ok: true}]\n"
        "triggers: [{name: down, when: false, plan: mend}]\n"
        "schedules: [{name: nightly, plan: mend, cron: '@daily', suspend: true}]\n"
        "plans: {mend: {finally: ''}}\n"
    )
    merged = spec("a")
    assert merged["tasks"] and merged["triggers"][0]["when"] is False
    assert "finally" not in merged["plans"]["mend"]
