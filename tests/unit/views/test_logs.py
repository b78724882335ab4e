"""A run's log sources, and the redaction of their text."""

import pytest

from kudo_py.api import well_known
from kudo_py.api.progress import State
from kudo_py.engine.secrets.redaction import Redactor
from kudo_py.errors import KudoError
from kudo_py.views.logs import (
    LogSource,
    OneOffLogs,
    StepLogs,
    choose_run,
    other_namespaces,
    redacted_text,
    run_logs,
)
from kudo_py.views.runs import run_records
from tests.unit.views.samples import instance, plan, plan_run, run, step

RUNS = [run(1, "backup"), run(2, "backup")]


def metadata(name, step_name=None, *, run_uid="run-2", second=0):
    place = {well_known.RUN: run_uid, well_known.PHASE: "main", well_known.STEP: step_name}
    return {
        "name": name,
        "namespace": "shop",
        "uid": name,
        "creationTimestamp": f"2026-01-01T10:00:{second:02}Z",
        "annotations": place if step_name else {},
    }


def job(name, step_name, **settings):
    return {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": metadata(name, step_name, **settings),
    }


def pod(name, step_name=None, *, owner=None, second=0, **spec):
    owners = {"ownerReferences": [{"uid": owner}] if owner else []}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": metadata(name, step_name, second=second) | owners,
        "spec": {"restartPolicy": "Never", "containers": [{"name": "main"}]} | spec,
    }


def entry(name, number, **fields):
    reference = {"apiVersion": "batch/v1", "kind": "Job", "name": name}
    return reference | {"run": number, "oneOff": True} | fields


def logs_of(*steps, jobs=(), pods=(), which=None, **status):
    stored = instance(plan("backup", "COMPLETE", *steps, uid="run-2"), runs=RUNS, **status)
    return run_logs(stored, choose_run(stored, run_records(stored, []), which), jobs, pods)


def test_each_step_that_has_started_has_its_output_and_its_containers():
    logs = logs_of(
        step("flush", "COMPLETE", log="OK"),
        step("dump", "IN_PROGRESS"),
        step("upload", "PENDING"),
        jobs=[job("dump", "dump")],
        pods=[
            pod("dump-a", owner="dump", second=2),
            pod("dump-z", owner="dump", second=1, initContainers=[{"name": "prepare"}]),
            pod("check", "dump"),
        ],
    )
    of_job = (
        LogSource("shop", "dump-z", "prepare"),
        LogSource("shop", "dump-z", "main"),
        LogSource("shop", "dump-a", "main"),
    )
    one_offs = (
        OneOffLogs("dump", of_job),
        OneOffLogs("check", (LogSource("shop", "check", "main"),)),
    )
    assert logs.steps == (
        StepLogs("main", "flush", True, State.COMPLETE, "OK", ()),
        StepLogs("main", "dump", True, State.IN_PROGRESS, "", one_offs),
    )
    assert (logs.has_recorded_steps, logs.has_one_offs, logs.is_empty) == (True, True, False)


def test_other_runs_and_long_running_pods_are_left_out():
    logs = logs_of(
        step("dump", "COMPLETE"),
        jobs=[job("earlier", "dump", run_uid="run-1")],
        pods=[pod("server", "dump", restartPolicy="Always")],
    )
    assert (logs.has_one_offs, logs.is_empty) == (False, True)


def test_an_earlier_run_has_only_the_steps_that_its_jobs_name():
    logs = logs_of(step("flush", "COMPLETE"), jobs=[job("old", "dump", run_uid="run-1")], which="1")
    assert not logs.has_recorded_steps
    assert logs.steps == (StepLogs("main", "dump", False, None, "", (OneOffLogs("old", ()),)),)


def test_the_runs_jobs_that_no_longer_exist_are_named():
    inventory = [entry("here", 2), entry("lost", 2), entry("old", 1), entry("x", 2, oneOff=False)]
    assert logs_of(jobs=[job("here", "dump")], inventory=inventory).gone == ("Job lost",)


def test_logs_are_also_in_the_other_namespaces_that_have_one_offs():
    inventory = [
        entry("a", 1),
        entry("b", 1, namespace="audit"),
        entry("c", 1, namespace="web", oneOff=False),
    ]
    assert other_namespaces(instance(inventory=inventory)) == ["audit"]


def test_only_a_run_that_has_started_has_logs():
    stored, queued = instance(runs=RUNS), [plan_run("queued")]
    assert choose_run(stored, run_records(stored, queued), None).number == 2
    with pytest.raises(KudoError, match='PlanRun "queued" of plan "backup" has not started'):
        choose_run(stored, run_records(stored, queued), "queued")
    with pytest.raises(KudoError, match="has not run a plan yet"):
        choose_run(instance(), run_records(instance(), queued), None)


def test_a_log_is_redacted_even_if_it_is_not_utf_8():
    text = redacted_text(b"\xff logged in with hunter2-hunter2\n", Redactor(["hunter2-hunter2"]))
    assert text.startswith("\ufffd logged in with ")
    assert "hunter2" not in text
