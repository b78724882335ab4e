"""Whether the Jobs of a run that has ended are stopped or awaited."""

from kudo_py.engine.runs import leftover_work
from tests.unit.engine.scenario import installed


def stopped_and_awaited(scenario):
    choices = leftover_work.jobs_to_stop, leftover_work.jobs_to_await
    return tuple([run.plan for run in choose(scenario.status)] for choose in choices)


def test_those_of_a_superseded_or_cancelled_run_are_stopped():
    resizing = installed().edit(disk=2).decide()
    assert stopped_and_awaited(resizing.edit(disk=3).decide()) == (["resize"], [])
    assert stopped_and_awaited(resizing.cancel().decide(still_running=["Job a"])) == (
        ["resize"],
        [],
    )


def test_those_of_a_failed_lifecycle_run_are_awaited_until_the_spec_changes():
    failed = installed().edit(disk=2).decide().fail()
    assert stopped_and_awaited(failed.retry().decide()) == ([], ["resize"])
    assert stopped_and_awaited(failed.edit(disk=3).decide()) == (["resize"], [])


def test_those_of_a_failed_request_are_awaited_until_the_instance_is_deleted():
    failed = installed().create_plan_run("backup").decide().fail()
    assert stopped_and_awaited(failed.edit(disk=3).decide()) == ([], ["backup"])
    assert stopped_and_awaited(failed.delete().decide()) == (["backup"], [])
