import pytest

from kudo_py.api.plan_run import PlanRun
from kudo_py.engine.scheduling.retention import is_disposable, surplus
from tests.support.manifests import plan_run


def written_by(*writers):
    return {
        "managedFields": [
            {"manager": manager, "operation": operation, "fieldsV1": {"f:spec": {}}}
            for manager, operation in writers
        ]
    }


@pytest.mark.parametrize(
    ("metadata", "disposable"),
    [
        ({"generateName": "backup-"}, True),
        (written_by(("kubectl-create", "Update"), ("kudo", "Update")), True),
        (written_by(("kubectl-client-side-apply", "Update")), False),
        (written_by(("kubectl-create", "Update"), ("kustomize-controller", "Apply")), False),
        (written_by(("helm", "Update")), False),
        ({}, False),
    ],
)
def test_only_what_no_tool_would_create_again_is_deleted(metadata, disposable):
    assert is_disposable(metadata) is disposable


def test_a_schedule_keeps_its_last_success_however_many_have_failed_since():
    def ended(number, state):
        metadata = {"name": str(number), "labels": {"kudo.dev/schedule": "nightly"}}
        status = {"status": state, "run": number}
        return PlanRun.model_validate(plan_run("backup") | {"metadata": metadata, "status": status})

    states = ["COMPLETE", "COMPLETE", "FATAL_ERROR", "FATAL_ERROR", "FATAL_ERROR", "PENDING"]
    doomed = surplus([ended(*each) for each in enumerate(states, start=1)], {"nightly": 2})
    assert {each.metadata.name for each in doomed} == {"1", "3"}


def test_runs_that_ended_by_a_clock_far_ahead_do_not_push_out_newer_ones():
    def ended(name, created, finished):
        labels = {"kudo.dev/schedule": "nightly"}
        metadata = {"name": name, "labels": labels, "creationTimestamp": created}
        status = {"status": "COMPLETE", "finishedAt": finished}
        return PlanRun.model_validate(plan_run("backup") | {"metadata": metadata, "status": status})

    old = ended("old", "2027-01-01T03:00:00Z", "2028-01-01T03:00:00Z")
    new = ended("new", "2027-01-02T03:00:00Z", "2027-01-02T03:00:00Z")
    assert surplus([old, new], {"nightly": 1}) == [old]
