"""A package's schedules and columns under `verify`, and its automation in `list` and the manual."""

from pathlib import Path

import pytest

from kudo_py.engine.manual import sections
from kudo_py.packages import load_package
from tests.support.samples.package import write_flavour

OPERATOR = """\
name: db
operatorVersion: 1.0.0
kubernetesVersion: 1.30.0
templateEngine: jinja
customResource: {kind: Db, columns: [primary]}
tasks: [{name: work, kind: Dummy, spec: {done: true}}]
outputs: [{name: primary, default: "{{ name }}-0"}]
probes:
  - {name: role, selector: {app: db}, command: [role], every: 10s}
  - {name: lag, pod: db-0, command: [lag], stream: true}
checks:
  - {name: writable, ok: "probes.role and probes.lag", message: No primary., for: 10s}
triggers:
  - {name: lost, when: not checks.writable, plan: failover}
schedules:
  - name: nightly
    plan: backup
    cron: "{{ params.when }}"
    timeZone: Europe/Berlin
plans:
  deploy: {phases: &work [{name: main, steps: [{name: work, tasks: [work]}]}]}
  backup: {concurrency: shared, phases: *work}
  failover: {concurrency: preempt, finally: settle, phases: *work}
  settle: {phases: *work}
"""
PARAMS = 'apiVersion: kudo.dev/v1beta1\nparameters: [{name: when, default: "0 3 * * *"}]\n'
SUMMARIES = {
    "probes": {"role": "asks the pods with app=db every 10s", "lag": "streams from pod db-0"},
    "checks": {"writable": "fails when `probes.role and probes.lag` is false for 10s"},
    "triggers": {"lost": "runs failover when `not checks.writable` is true"},
    "schedules": {"nightly": 'runs backup at "{{ params.when }}" in Europe/Berlin'},
}


def package(old="", new=""):
    folder = Path("db")
    (folder / "templates").mkdir(parents=True)
    (folder / "operator.yaml").write_text(OPERATOR.replace(old, new))
    (folder / "params.yaml").write_text(PARAMS)
    return f"./{folder}"


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_parameter_that_only_a_schedule_reads_is_used(kudo):
    result = kudo("package", "verify", package())
    assert (result.code, "is not used" in result.out + result.err) == (0, False)


@pytest.mark.parametrize(
    ("old", "new", "line", "message"),
    [
        ("plan: backup", "plan: bakup", 17, 'Did you mean "backup"'),
        ("params.when", "params.wen", 18, 'Did you mean "when"'),
        ("Berlin", "Berln", 19, 'Did you mean "Europe/Berlin"'),
        ("[primary]", "[primry]", 5, 'Did you mean "primary"'),
    ],
)
def test_a_mistake_is_found_at_its_line(kudo, old, new, line, message):
    result = kudo("package", "verify", package(old, new))
    said = " ".join((result.out + result.err).split())
    assert (bool(result.code), f"operator.yaml:{line}" in said, message in said) == (True,) * 3


def test_render_refuses_a_value_that_is_no_cron_line(kudo):
    assert "bad hour" in kudo("package", "render", package(), "-p", "when=0 25 * * *").err


def test_a_flavour_replaces_a_schedule_by_its_name_and_adds_others(kudo):
    schedules = (
        "schedules:\n"
        "  - {name: nightly, plan: backup, cron: '{{ params.when }}', suspend: true}\n"
        "  - {name: weekly, plan: settle, cron: '@weekly'}\n"
    )
    write_flavour(Path("mine"), schedules, base=f".{package()}")
    _, nightly, weekly = kudo("package", "list", "schedules", "./mine").out.splitlines()
    assert 'runs backup at "{{ params.when }}" (suspended)' in nightly
    assert 'runs settle at "@weekly"' in weekly


def test_list_and_the_manual_say_what_runs_by_itself(kudo):
    folder = package()
    manual = sections.usage(load_package(Path(folder)).parsed_version(""), "Db")
    for subject, summaries in SUMMARIES.items():
        rows = kudo("package", "list", subject, folder).out.splitlines()[1:]
        assert dict(row.strip().split(maxsplit=1) for row in rows) == summaries
        items = "".join(f"\n  {name}\n      {text}" for name, text in summaries.items())
        assert f"{subject.capitalize()}:{items}" in manual
    plans = kudo("package", "list", "plans", folder).out
    for name, traits in (("backup", "shared"), ("failover", "preempt, finally settle")):
        assert f"{name} (serial, {traits})" in plans
        assert f"{name} ({traits})" in manual
