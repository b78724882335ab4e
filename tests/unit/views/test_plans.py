"""The tree of plans, phases, steps and items."""

import pytest

from kudo_py.api.progress import State
from kudo_py.views.plans import ItemView, PhaseView, PlanTree, PlanView, StepView, plan_tree
from tests.unit.views.samples import instance, plan, run, step, version


def test_the_tree_has_each_level_with_its_state():
    failing = step("all", "ERROR", message="No quota.", retried=2)
    deploy = plan("deploy", "IN_PROGRESS", failing, uid="run-1", lastUpdatedTimestamp="noon")
    stored = instance(deploy, runs=[run(1, "deploy", "IN_PROGRESS")])

    steps = (StepView("all", State.ERROR, "No quota.", retries_used=2, items=()),)
    expected = PlanView(
        name="deploy",
        uid="run-1",
        state=State.IN_PROGRESS,
        message="",
        strategy="serial",
        is_built_in=False,
        is_active=True,
        updated_at="noon",
        phases=(PhaseView("main", State.IN_PROGRESS, "", "parallel", steps),),
    )
    assert plan_tree(stored, version("deploy")) == PlanTree("db", "db-1", "deploy", (expected,))


def test_plans_that_no_controller_has_listed_are_added_in_order_of_name():
    tree = plan_tree(instance(plan("deploy", "COMPLETE")), version("update", "deploy", "backup"))
    assert [(each.name, each.state) for each in tree.plans] == [
        ("backup", State.NEVER_RUN),
        ("deploy", State.COMPLETE),
        ("update", State.NEVER_RUN),
    ]
    assert tree.active_plan == ""


def test_only_the_item_that_has_begun_shares_the_state_of_its_step():
    items = [{"value": 0, "done": True}, {"value": 1, "tasks": [{}]}, {"value": 2}]
    stored = instance(plan("deploy", "IN_PROGRESS", step("roll", "ERROR", items=items)))
    assert plan_tree(stored, None).plans[0].phases[0].steps[0].items == (
        ItemView("Item 1 of 3 (0)", State.COMPLETE),
        ItemView("Item 2 of 3 (1)", State.ERROR),
        ItemView("Item 3 of 3 (2)", State.PENDING),
    )


def test_a_missing_state_is_pending():
    [view] = plan_tree(instance(plan("deploy", None, step("all", None))), None).plans
    assert {view.state, view.phases[0].state, view.phases[0].steps[0].state} == {State.PENDING}


@pytest.mark.parametrize(
    ("cause", "active"),
    [("Failure", ["deploy", "tidy"]), ("Rollback", ["deploy", "tidy"]), ("Update", ["tidy"])],
)
def test_a_run_stays_active_if_its_failure_started_the_latest(cause, active):
    plans = plan("backup", "COMPLETE"), plan("deploy", "FATAL_ERROR"), plan("tidy", "COMPLETE")
    runs = [run(1, "backup"), run(2, "deploy", "FATAL_ERROR"), run(3, "tidy", cause=cause)]
    tree = plan_tree(instance(*plans, runs=runs), None)
    assert [each.name for each in tree.plans if each.is_active] == active
    assert tree.active_plan == "tidy"


def test_in_a_status_that_kudo_wrote_the_plan_that_was_updated_last_is_active():
    stored = instance(
        plan("backup", "COMPLETE", uid="a", lastUpdatedTimestamp="2020-01-01T00:00:00Z"),
        plan("deploy", "COMPLETE", uid="b", lastUpdatedTimestamp="2021-01-01T00:00:00Z"),
        plan("update", "NEVER_RUN", lastUpdatedTimestamp="2022-01-01T00:00:00Z"),
    )
    assert plan_tree(stored, None).active_plan == "deploy"


def test_a_run_with_other_phases_than_are_declared_has_no_strategies():
    earlier = {"name": "deploy", "status": "COMPLETE", "phases": [{"name": "old"}]}
    [view] = plan_tree(instance(earlier), version("deploy")).plans
    assert (view.strategy, view.phases[0].strategy) == (None, None)


def test_a_rollback_plan_is_built_in_unless_the_package_declares_it():
    steps = step("restore", "COMPLETE"), step("remove", "COMPLETE")
    stored = instance(plan("rollback", "COMPLETE", *steps))
    assert plan_tree(stored, version()).plans[0].is_built_in
    assert not plan_tree(stored, version("rollback")).plans[0].is_built_in
