"""Triggers, and the PlanRuns that they make."""

from kudo_py.api.runs import Cause
from tests.support.automation import PRIMARY, WRITABLE, answer, install, wait_ready_reason, watched
from tests.support.manifests import FAIL, POD_STATE, instance, plan, plan_run
from tests.support.scripts import calls, count, script, wait_calls

LOST = {"name": "lost", "when": "not checks.writable", "plan": "mend", "cooldown": "1s"}


def wait_fired(space, firings=1):
    """The name of the trigger's PlanRun, which must stay in the queue."""
    status = space.wait_status(lambda got: got.triggers and got.triggers["lost"].firings == firings)
    return status.triggers["lost"].plan_run


def occupy(space):
    space.apply(plan_run("busy"))
    space.wait_reason("Running")


def release(space):
    space.patch("PlanRun", "run", {"spec": {"cancel": True}})


def test_a_trigger_runs_its_plan_and_successes_do_not_count(space):
    trigger = LOST | {"limit": 1, "inputs": {"member": f"{{{{ {PRIMARY}.role }}}}: x"}}
    install(space, checks=[WRITABLE], triggers=[trigger])
    healed = {"command": "state", "after": "mend", "stdout": {"role": "primary"}, "every": "200ms"}
    for number, role in enumerate(("standby", "witness"), 1):
        answer(space, healed, role=role)
        wait_calls(space, number, command="mend")
        status = space.wait_status(
            lambda got, number=number: (
                len(got.runs) == number + 1
                and not (got.triggers["lost"].plan_run or got.triggers["lost"].runs)
            )
        )
        assert (status.run.cause, status.run.inputs) == (Cause.TRIGGER, {"member": f"{role}: x"})
    labels = space.get("PlanRun", status.run.plan_run)["metadata"]["labels"]
    assert labels["kudo.dev/trigger"] == "lost"
    space.wait_event("TriggerFired")
    space.wait_ready()


def test_a_typo_in_the_service_account_fires_nothing(cluster, space):
    install(space, checks=[WRITABLE], triggers=[LOST])
    space.patch("Instance", "db", {"spec": {"serviceAccountName": "tpyo"}})
    status = space.wait_status(lambda got: got.condition("TriggerBlocked"))
    assert 'Probe "state" cannot run' in status.condition("Ready").message
    assert "tpyo" in status.condition("Ready").message
    space.patch("Instance", "db", {"spec": {"serviceAccountName": None}})
    wait_ready_reason(space, "ResourcesReady")
    assert space.names("PlanRun") == set()


def test_the_status_says_when_nothing_can_be_judged(space):
    password = {"name": "password", "generate": True}
    install(space, checks=[WRITABLE], triggers=[LOST], parameters=[password])
    space.patch("Instance", "db", {"spec": {"serviceAccountName": "tpyo"}})
    status = space.wait_message("Until then no plan, schedule, check or trigger runs.")
    assert status.checks[0].state == "Pending"
    space.patch("Instance", "db", {"spec": {"serviceAccountName": None}})
    wait_ready_reason(space, "ResourcesReady")


def test_a_pod_that_is_gone_has_no_result(space):
    install(space, checks=[WRITABLE], triggers=[LOST], drift="report")
    space.patch("StatefulSet", "db", {"spec": {"replicas": 0}})
    space.wait_gone("Pod", "db-0")
    status = space.wait_status(lambda got: got.run.cause is Cause.TRIGGER)
    assert status.checks[0].state == "Failed"


def test_it_stops_at_its_limit_and_keeps_few_plan_runs(cluster, space, clock):
    install(space, triggers=[LOST | {"when": f"{PRIMARY}.role != 'primary'", "limit": 7}])
    answer(space, role="standby")
    with clock.racing(seconds=1):
        stalled = space.wait_stalled()
    assert stalled.reason == space.status().condition("Ready").reason == "TriggerExhausted"
    space.wait_event("TriggerExhausted", "still true after 7 runs. It resumes once")
    cluster.settle()
    assert (count(space, command="mend"), len(space.names("PlanRun"))) == (7, 5)

    answer(space, role="primary")
    assert not wait_ready_reason(space, "ResourcesReady").condition("TriggerBlocked")


def test_a_queued_run_is_withdrawn_and_never_runs_on_an_old_result(space):
    install(space, checks=[WRITABLE], triggers=[LOST], polled=True)
    script(space, {"command": "state", "stdout": {"role": "standby"}})
    space.apply(plan_run("mend", "nudge"), plan_run("busy"))  # The end of a run brings a poll.
    name = wait_fired(space)
    script(space, {"command": "state", "stdout": {"role": "primary"}})  # Nothing has seen this.
    release(space)
    assert space.wait_plan_run(name).reason == "Withdrawn"
    assert count(space, command="mend") == 1


def test_a_queued_run_whose_inputs_are_out_of_date_is_replaced(space):
    inputs = {"member": f"{{{{ {PRIMARY}.role }}}}"}
    install(space, checks=[WRITABLE], triggers=[LOST | {"inputs": inputs}])
    occupy(space)
    answer(space, role="standby")
    first = wait_fired(space)
    answer(space, role="witness")
    wait_fired(space, 2)
    assert "inputs are out of date" in space.wait_plan_run(first).message
    release(space)
    wait_calls(space, 1, command="mend")
    assert "witness" in calls(space, command="mend")[0].command


def test_a_restart_keeps_the_verdict_and_neither_fires_nor_fires_again(cluster, space):
    install(space, checks=[WRITABLE], triggers=[LOST | {"cooldown": "1h"}])
    occupy(space)
    answer(space, role="standby")
    name = wait_fired(space)
    space.wait_reason("Queued", name)
    with cluster.controller.down():
        script(space, {"command": "state", "hang": True})
        # As if it had died between creating the PlanRun and recording that.
        space.patch("Instance", "db", {"status": {"triggers": None}}, "status")
        release(space)
    space.wait_plan_run("run")
    assert wait_fired(space) == name
    cluster.settle()
    assert space.status().condition("Ready").reason == "CheckFailed"
    assert not count(space, command="mend")

    answer(space, role="standby")
    assert space.wait_plan_run(name).status == "COMPLETE"
    assert (space.names("PlanRun"), count(space, command="mend")) == ({"run", name}, 1)


def test_suspension_stops_triggers_but_not_checks(cluster, space):
    install(space, checks=[WRITABLE], triggers=[LOST])
    space.patch("Instance", "db", {"spec": {"suspend": True}})
    space.wait_status(lambda got: got.condition("Suspended"))
    answer(space, role="standby")
    wait_ready_reason(space, "CheckFailed")
    cluster.settle()
    assert not space.names("PlanRun")
    space.patch("Instance", "db", {"spec": {"suspend": False}})
    wait_calls(space, 1, command="mend")


def test_a_restored_copy_of_a_triggered_plan_run_does_not_run(space):
    copy = plan_run("mend", "db-lost-1-0a1b2")
    copy["metadata"]["labels"] = {"kudo.dev/trigger": "lost"}
    space.apply(copy)
    install(space, checks=[WRITABLE], triggers=[LOST])
    assert "it is a copy" in space.wait_plan_run("db-lost-1-0a1b2").message
    assert not count(space, command="mend")


def test_a_raw_operator_version_with_a_bad_trigger_blocks_its_instances(space):
    space.apply(watched(triggers=[LOST | {"name": "recovery"}]), instance())
    assert "reserved" in space.wait_stalled().message


def test_a_failed_check_starts_recovery_after_a_typo(cluster, space, clock):
    install(space, checks=[WRITABLE], recovery={"plan": "mend", "after": "5m"})
    answer(space, role="standby")
    wait_ready_reason(space, "CheckFailed")
    space.apply(instance(typo=1))
    wait_ready_reason(space, "InvalidSpec")
    clock.advance(minutes=6)
    status = space.wait_status(lambda got: got.recovery and got.recovery.runs)
    assert status.run.cause is Cause.RECOVERY


def test_recovery_fires_during_a_stuck_rollout(cluster, space, clock):
    plans = {"update": plan("never"), "mend": plan("done", concurrency="preempt")}
    install(space, plans=plans, recovery={"plan": "mend", "after": "5m"})
    space.apply(instance(size=2))
    wait_ready_reason(space, "PlanInProgress")
    space.annotate("Pod", "db-0", POD_STATE, FAIL)
    with clock.racing(minutes=1):
        space.wait_for("PlanRun", "", lambda got: got["spec"]["plan"] == "mend")
