"""Instances, runs and PlanRuns for the tests of the views."""

from kudo_py.api.instance import Instance
from kudo_py.api.plan_run import PlanRun
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.tasks.registry import KINDS


def instance(*plans, runs=(), spec=None, labels=None, **status):
    """Return an Instance with these plan statuses, and with `runs` oldest first."""
    return Instance.model_validate(
        {
            "metadata": {
                "name": "db",
                "namespace": "shop",
                "generation": 1,
                "labels": labels or {},
            },
            "spec": {"operatorVersion": {"name": "db-1"}} | (spec or {}),
            "status": {
                "observedGeneration": 1,
                "planStatus": {each["name"]: each for each in plans},
                "run": runs[-1] if runs else None,
                "history": runs[-2::-1],
            }
            | status,
        }
    )


def plan(name, state, *steps, **fields):
    phase = {"name": "main", "status": state, "steps": steps}
    return {"name": name, "status": state, "phases": [phase]} | fields


def step(name, state, **fields):
    return {"name": name, "status": state} | fields


def run(number, name, state="COMPLETE", **fields):
    return {
        "number": number,
        "uid": f"run-{number}",
        "plan": name,
        "cause": "Update",
        "status": state,
        "generation": 1,
        "operatorVersion": "db-1",
        "digest": "",
        "startedAt": "2026-01-01T10:00:00Z",
    } | fields


def plan_run(name, *, uid=None, second=0, spec=None, **status):
    created = f"2026-01-01T09:00:{second:02}Z"
    return PlanRun.model_validate(
        {
            "metadata": {"name": name, "uid": uid or name, "creationTimestamp": created},
            "spec": {"instance": "db", "plan": "backup"} | (spec or {}),
            "status": status,
        }
    )


def version(*names):
    """Return an OperatorVersion whose serial plans each have one parallel phase, `main`."""
    phase = {"name": "main", "strategy": "parallel", "steps": [{"name": "all", "tasks": []}]}
    plans = {name: {"strategy": "serial", "phases": [phase]} for name in names}
    return ParsedVersion(
        {"metadata": {"name": "db-1", "namespace": "shop"}, "spec": {"plans": plans}}, KINDS
    )
