"""The bundled PostgreSQL's plans, where scripted commands and a clock show more than real pods."""

import base64

from kudo_py.api.progress import State
from tests.support.manifests import plan_run
from tests.support.scripts import calls, count, script, wait_calls


def wait_completed(space, plan):
    wanted = plan, State.COMPLETE
    space.wait_status(lambda status: wanted in ((run.plan, run.status) for run in status.runs))


def test_a_hand_over_that_an_invalid_spec_pauses_does_not_leave_it_without_a_primary(
    kudo, space, clock
):
    kudo("install postgres --instance db --wait")
    hang = {"command": "caught-up.sh demoted", "hang": True}
    script(space, {"command": "configure.sh", "stdout": "max_connections"}, hang)
    space.patch("Instance", "db", {"spec": {"parameters": {"settings": {"max_connections": 50}}}})
    wait_calls(space, command="caught-up.sh demoted")
    space.patch("Instance", "db", {"spec": {"parameters": {"replicas": "a typo"}}})
    space.wait_status(lambda status: status.active_run and status.active_run.paused_at)
    demoted = {"command": "problem.sh", "pod": "db-0-0", "stdout": "standby"}
    script(space, {"command": "problem.sh", "after": "pg_promote"}, demoted, hang)
    space.wait_message("has yet to be promoted")
    promotions = count(space, pod="db-0-0", stdin="pg_promote")

    clock.advance(seconds=91)
    wait_completed(space, "settle")
    assert "Preempted" in [run.reason for run in space.status().runs if run.plan == "deploy"]
    assert count(space, pod="db-0-0", stdin="pg_promote") == promotions + 1
    assert count(space, pod="db-1-0", stdin="pg_promote") == 0


def test_the_secret_gets_the_password_that_a_cancelled_rotation_has_sent(kudo, space):
    def password():
        return base64.b64decode(space.get("Secret", "db-user-app")["data"]["password"]).decode()

    kudo("install postgres --instance db -p users=[app] --wait")
    old = password()
    script(space, {"stdin": "CREATE ROLE", "hang": True})
    space.apply(plan_run("rotate-password", inputs={"user": "app"}))
    sent = wait_calls(space, 2, stdin="CREATE ROLE")[-1].stdin
    script(space)
    assert password() == old and old not in sent

    space.patch("PlanRun", "run", {"spec": {"cancel": True}})
    wait_completed(space, "accounts")
    assert password() != old
    assert password() in sent and password() in calls(space, stdin="CREATE ROLE")[-1].stdin
