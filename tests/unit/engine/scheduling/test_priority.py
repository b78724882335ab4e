"""Which source of runs goes first."""

from itertools import combinations

import pytest

from kudo_py.api.runs import Cause
from kudo_py.engine.base.outcome import Failed
from kudo_py.engine.scheduling import follow_ups
from tests.support.manifests import plan
from tests.unit.engine.scenario import Scenario, installed, new

# Highest priority first. Remediation needs an active run, so it has tests of its own.
SOURCES = {
    "deletion": (Scenario.delete, ("cleanup", Cause.DELETION)),
    "suspension": (lambda each: each.with_spec(suspend=True), None),
    "spec": (lambda each: each.edit(size=2), ("update", Cause.UPDATE)),
    "planExecution": (lambda each: each.request("notify"), ("notify", Cause.REQUEST)),
    "PlanRun": (lambda each: each.create_plan_run("backup"), ("backup", Cause.REQUEST)),
}


@pytest.mark.parametrize(
    "names", [*combinations(SOURCES, 1), *combinations(SOURCES, 2)], ids=" before ".join
)
def test_the_source_with_the_higher_priority_decides(names):
    scenario = installed()
    for name in names:
        scenario = SOURCES[name][0](scenario)
    assert scenario.decide().running == SOURCES[names[0]][1]


def test_remediation_goes_before_a_newer_spec_and_requests():
    backup = installed(backup=plan("done", onFailure="notify")).create_plan_run("backup").decide()
    failed = backup.edit(size=2).request("repair").create_plan_run("backup").decide().fail()
    assert [plan for plan, _ in failed.drain()] == ["notify", "update", "repair", "backup"]


def test_deletion_overrules_remediation_and_suspension_postpones_it():
    update = installed(update=plan("done", onFailure="notify")).edit(size=2).decide()
    failure = Failed("Broken", "It broke.")
    status = follow_ups.fail(update.status, update.run.uid, failure, update.target, update.now)
    failed = update.with_status(status)
    assert failed.delete().drain() == [("cleanup", Cause.DELETION)]
    suspended = failed.with_spec(suspend=True).decide()
    assert suspended.running is None
    assert suspended.with_spec(suspend=False).drain() == [("notify", Cause.FAILURE)]


def test_nothing_but_cleanup_starts_for_a_deleted_instance():
    scenario = installed(cleanup=None).edit(size=2).request("repair").create_plan_run("backup")
    assert scenario.delete().decide().running is None


def test_plan_runs_start_in_order_and_once_each():
    scenario = installed().create_plan_run("notify").create_plan_run("backup")
    assert scenario.drain() == [("notify", Cause.REQUEST), ("backup", Cause.REQUEST)]


def test_a_request_waits_for_the_install():
    assert new().request("backup").drain() == [("deploy", Cause.INSTALL), ("backup", Cause.REQUEST)]


def test_a_new_instance_that_requests_deploy_as_kudo_did_installs_once():
    assert new().request("deploy", uid="x").drain() == [("deploy", Cause.INSTALL)]


def test_a_plan_run_for_deploy_is_a_run_of_its_own():
    ran = new().create_plan_run("deploy").drain()
    assert ran == [("deploy", Cause.INSTALL), ("deploy", Cause.REQUEST)]


def test_an_idle_instance_stays_as_it_is():
    idle = installed().with_health(healthy=True)
    assert idle.after(days=1).decide().status == idle.status
