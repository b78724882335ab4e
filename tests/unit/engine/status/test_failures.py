"""Which failed runs stay in the status, and the series that follow from a status."""

import pytest

from kudo_py.api.runs import Run
from kudo_py.api.status import InstanceStatus
from kudo_py.engine.status.failures import with_failed_runs
from kudo_py.engine.status.instance_metrics import samples_of

NOON = "2027-01-01T12:00:00Z"


def run(number, reason="", plan="backup", cause="Request", status=None):
    status = status or ("FATAL_ERROR" if reason else "COMPLETE")
    fixed = {"uid": str(number), "generation": 1, "operatorVersion": "", "digest": ""}
    ended = {} if status == "IN_PROGRESS" else {"finishedAt": NOON}
    given = {"number": number, "plan": plan, "cause": cause, "status": status, "reason": reason}
    return Run.model_validate(fixed | ended | given | {"startedAt": NOON})


def failures(*runs):
    """What is recorded after these runs, with no history at all."""
    status = InstanceStatus()
    for each in runs:
        status = with_failed_runs(status.replace(run=each))
    return [(each.plan, each.number) for each in status.failed_runs]


@pytest.mark.parametrize(
    ("later", "expected"),
    [
        (run(2), []),
        (run(2, cause="Update"), []),
        (run(2, "Preempted"), [("backup", 2)]),
        (run(2, "TimedOut", "failover", "Trigger"), [("failover", 2), ("backup", 1)]),
        (run(2, plan="verify"), [("backup", 1)]),
        (run(2, status="IN_PROGRESS"), [("backup", 1)]),
        (run(2, "Cancelled"), [("backup", 1)]),
        (run(2, "InvalidPlan", "bakup"), [("backup", 1)]),
        (run(2, "JobFailed", "deploy", "Update"), [("backup", 1)]),
    ],
)
def test_a_failure_stays_until_its_plan_completes(later, expected):
    assert failures(run(1, "JobFailed"), later) == expected


def test_the_history_is_read_again_without_effect():
    history = run(3, "JobFailed", "verify"), run(2), run(1, "JobFailed")
    status = with_failed_runs(InstanceStatus(run=run(4, "Cancelled", "verify"), history=history))
    assert [each.number for each in status.failed_runs] == [3]
    assert with_failed_runs(status) == status


def test_only_the_latest_failures_are_kept():
    found = failures(*(run(number, "JobFailed", f"plan-{number}") for number in range(1, 61)))
    assert [number for _, number in found] == list(range(60, 10, -1))


def test_no_series_appears_twice_and_a_deleted_instance_is_owed_no_backup():
    schedules = [{"name": "a", "reason": "InvalidSchedule", "overdueAt": NOON}] * 2
    body = {"metadata": {}, "status": {"schedules": schedules}}
    names = [each.gauge.name for each in samples_of(body)]
    assert names == ["kudo_schedule_blocked", "kudo_schedule_overdue"]
    assert samples_of(body | {"metadata": {"deletionTimestamp": NOON}}) == ()
