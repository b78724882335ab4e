"""Checks, and what they make of `Ready`."""

import re

from kudo_py.api.automation_status import CheckState
from kudo_py.engine.base import times
from tests.support.automation import (
    PRIMARY,
    SIZE,
    WRITABLE,
    answer,
    install,
    wait_ready_reason,
    watched,
)
from tests.support.manifests import FAIL, POD_STATE, instance, operator_version, workload
from tests.support.scripts import count, script, wait_calls


def test_a_check_decides_ready_and_only_a_change_of_verdict_is_written(cluster, space):
    check = {
        "name": "fresh",
        "ok": f"{PRIMARY} is not none and {PRIMARY}.lag < 10",
        "message": f"It lags by {{{{ {PRIMARY}.lag }}}}.",
    }
    script(space, {"command": "state", "hang": True})
    space.apply(watched(checks=[check]), instance())
    assert wait_ready_reason(space, "CheckPending").completed

    answer(space, lag=0)
    space.wait_ready()
    answer(space, lag=20)
    status = wait_ready_reason(space, "CheckFailed")
    assert status.condition("Ready").message == "It lags by 20."
    space.wait_event("CheckFailed", "It lags by 20.")

    version = space.get("Instance")["metadata"]["resourceVersion"]
    answer(space, lag=30)
    cluster.settle()
    assert space.get("Instance")["metadata"]["resourceVersion"] == version

    space.apply(instance(typo=1))
    assert "Also: It lags by 20." in wait_ready_reason(space, "InvalidSpec").conditions[0].message
    space.delete("OperatorVersion", "app-1")
    answer(space, lag=0)
    space.wait_event("CheckPassed", "fresh")


def test_a_failing_check_names_its_present_cause(cluster, space, clock):
    check = {"name": "well", "ok": f"{PRIMARY}.lag == 0", "message": f"{{{{ {PRIMARY}.lag }}}}"}
    answer(space, lag=0)
    space.apply(watched(checks=[check]), instance())
    space.wait_ready()
    for cause in ("db-1 is down", "db-2 is down"):
        answer(space, lag=cause)
        space.wait_message(cause)

    answer(space, lag="db-2 is full")
    cluster.settle()
    assert space.status().checks[0].message == "db-2 is down"
    clock.advance(seconds=31)
    space.wait_message("db-2 is full")


def test_a_check_fails_only_after_its_for(cluster, space, clock):
    check = {"name": "whole", "ok": "'StatefulSet/db' not in unhealthy", "for": "1h"}
    install(space, checks=[check])
    space.annotate("Pod", "db-0", POD_STATE, FAIL)
    wait_ready_reason(space, "ResourceNotReady")
    cluster.settle()
    clock.advance(minutes=61)
    message = wait_ready_reason(space, "CheckFailed").condition("Ready").message
    assert message.startswith('Check "whole" has failed. Also: StatefulSet db')


def test_a_check_of_an_age_fails_when_that_is_reached(cluster, space, clock):
    made = times.format_time(clock.now())
    install(space, checks=[{"name": "recent", "ok": f"not older_than('{made}', '26h')"}])
    clock.advance(hours=25)
    cluster.settle()
    space.wait_ready()
    clock.advance(minutes=61)
    wait_ready_reason(space, "CheckFailed")


def test_an_expression_that_raises_is_shown_and_fires_nothing(cluster, space):
    check = {"name": "writable", "ok": f"{PRIMARY}.role is not none"}
    trigger = {"name": "lost", "when": "not checks.writable", "plan": "mend"}
    install(space, checks=[check], triggers=[trigger])
    answer(space, roll="typo")
    status = wait_ready_reason(space, "CheckFailed")
    assert status.checks[0].state is CheckState.ERROR
    assert 'there is no "role" in' in status.condition("Ready").message
    assert 'reads check "writable"' in status.condition("TriggerBlocked").message
    cluster.settle()
    assert not space.names("PlanRun")


def test_a_secret_in_a_result_reaches_no_message_and_no_input(cluster, space):
    password = "correct-horse-battery"
    check = {"name": "quiet", "ok": f"{PRIMARY}.role == 'primary'", "message": "{{ probes }}"}
    inputs = {"member": f"{{{{ {PRIMARY}.role }}}}"}
    trigger = {"name": "loud", "when": "not checks.quiet", "plan": "mend", "inputs": inputs}
    secret = {"name": "password", "secret": True, "default": password}
    install(space, checks=[check], triggers=[trigger], parameters=[secret])
    answer(space, role=password)
    status = wait_ready_reason(space, "CheckFailed")
    assert "[redacted]" in status.condition("Ready").message
    assert status.condition("TriggerBlocked").reason == "InputsRefused"
    space.wait_event("InputsRefused")
    assert password not in str([space.get("Instance"), space.list("Event")])
    assert not space.names("PlanRun")


def test_a_new_revision_is_not_ready_until_its_checks_pass_again(space):
    install(space, checks=[{"name": "up", "ok": f"{PRIMARY} is not none"}], polled=True)
    asked = count(space, command="state")
    script(space, {"command": "state", "hang": True})
    space.apply(instance(size=2))
    assert wait_ready_reason(space, "CheckPending").completed.number == 2
    wait_calls(space, asked + 1, command="state")  # Though the next poll is an hour away.


def test_plan_status_shows_checks_and_triggers(space, kudo):
    trigger = {"name": "lost", "when": "not checks.writable", "plan": "mend", "cooldown": "1h"}
    install(space, checks=[WRITABLE | {"message": "No writes."}], triggers=[trigger])
    answer(space, role="standby")
    space.wait_status(lambda got: got.triggers and got.triggers["lost"].runs)
    shown = "\n".join(kudo("plan status --instance db"))
    assert re.search(r"Checks:\n  writable: Failed since \S+ No writes.", shown)
    assert re.search(r"Triggers:\n  lost: last fired at .* not helped: 1.", shown)


def test_only_its_template_may_scale_a_ready_workload_to_zero(space):
    server = workload("StatefulSet", spec="replicas: {{ params.size }}")
    space.apply(operator_version({"server": server}, None, [SIZE], drift="report"), instance())
    space.wait_ready()
    space.patch("StatefulSet", "db", {"spec": {"replicas": 0}}, "scale")
    space.wait_message("StatefulSet db: it was scaled to zero")
    space.apply(instance(size=0))
    space.wait_ready()
