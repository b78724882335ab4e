"""Which plans a change of spec runs."""

import pytest

from kudo_py.api.runs import Cause
from tests.unit.engine.scenario import installed, new


def test_a_new_instance_runs_only_deploy():
    assert new().edit(disk=2).drain() == [("deploy", Cause.INSTALL)]


@pytest.mark.parametrize(
    ("values", "plans"),
    [
        ({"size": 1}, []),
        ({"size": 2}, ["update"]),
        ({"disk": 2}, ["resize"]),
        ({"size": 2, "disk": 2}, ["resize", "update"]),
    ],
    ids=["the same value", "no trigger", "a trigger", "the general plan last"],
)
def test_each_changed_parameter_runs_its_plan(values, plans):
    assert installed().edit(**values).drain() == [(plan, Cause.UPDATE) for plan in plans]


@pytest.mark.parametrize(
    ("missing", "plan"),
    [((), "upgrade"), (("upgrade",), "update"), (("upgrade", "update"), "deploy")],
)
def test_an_upgrade_runs_the_first_plan_that_exists(missing, plan):
    assert installed(**dict.fromkeys(missing)).upgrade().drain() == [(plan, Cause.UPGRADE)]


def test_reverting_runs_nothing_if_no_object_was_changed():
    assert installed().edit(disk=2).decide().edit(disk=1).drain() == []


def test_reverting_runs_the_plan_that_changed_objects():
    resizing = installed().edit(disk=2).decide().change_objects()
    assert resizing.edit(disk=1).drain() == [("resize", Cause.UPDATE)]


def test_reverting_an_upgrade_that_changed_objects_is_an_upgrade():
    upgrading = installed().upgrade().decide().change_objects()
    assert upgrading.upgrade("1").drain() == [("upgrade", Cause.UPGRADE)]


def test_a_failed_plan_holds_back_the_rest_until_the_spec_changes():
    failed = installed().edit(size=2, disk=2).decide().fail()
    assert failed.drain() == []
    assert [plan for plan, _ in failed.edit(disk=3).drain()] == ["resize", "update"]
