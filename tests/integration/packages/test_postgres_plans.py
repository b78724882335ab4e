"""The bundled PostgreSQL's plans, where scripted commands and a clock show more than real pods."""

from tests.support.manifests import plan_run
from tests.support.scripts import count, script, wait_calls


def test_a_switchover_that_an_invalid_spec_pauses_does_not_leave_it_without_a_primary(
    kudo, space, clock
):
    kudo("install postgres --instance db --wait")
    script(
        space,
        {"command": "caught-up.sh demoted", "hang": True},
        {"command": "problem.sh", "after": "pg_promote"},
        {"command": "problem.sh", "after": "standby.signal", "stdout": "standby"},
    )
    space.apply(plan_run("switchover", inputs={"to": 1}))
    wait_calls(space, command="caught-up.sh demoted")
    space.patch("Instance", "db", {"spec": {"parameters": {"replicas": "a typo"}}})
    space.wait_message("has yet to be promoted")
    promotions = count(space, pod="db-0-0", stdin="pg_promote")

    clock.advance(seconds=91)
    assert space.wait_plan_run().reason == "Preempted"
    space.wait_status(lambda status: status.run.plan == "settle" and not status.active_run)
    assert count(space, pod="db-0-0", stdin="pg_promote") == promotions + 1
    assert count(space, pod="db-1-0", stdin="pg_promote") == 0
