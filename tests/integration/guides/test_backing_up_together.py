"""The guide to backing up two Instances together, and the limits that it admits to."""

import pytest

from tests.support.pages import Page

BACK_UP = "kudo plan trigger --instance shop --name backup"


@pytest.fixture
def page(space, tmp_path):
    page = Page("guides/backing-up-together.md", space, tmp_path)
    page.follow()
    return page


def backups(space):
    """The name of each database's latest backup."""
    return {name: space.status(name).outputs["lastBackupName"] for name in ("orders", "catalog")}


def suspend(space, name, value=True):
    space.patch("Instance", name, {"spec": {"suspend": value}})
    space.wait_status(lambda status: bool(status.condition("Suspended")) == value, name)


def test_every_run_backs_up_both_under_one_name(page, space):
    assert backups(space) == {"orders": "before-sale", "catalog": "before-sale"}

    page.run(f"{BACK_UP} --wait")

    made = backups(space)
    assert made["orders"] == made["catalog"] != "before-sale"
    space.wait_ready("shop")


def waiting_backup(space, name):
    """The name of the PlanRun for `catalog`, once `orders` has completed its own."""
    space.wait_status(
        lambda got: got.outputs["lastBackupName"] == name and not got.active_runs, "orders"
    )
    space.cluster.settle()

    def is_it(run):
        return (run["spec"]["instance"], run["spec"].get("inputs")) == ("catalog", {"name": name})

    return space.wait_for("PlanRun", "", is_it)["metadata"]["name"]


def test_a_retry_repeats_only_what_failed_and_cancelling_stops_the_backups(page, space):
    suspend(space, "catalog")
    page.run(f"{BACK_UP} -p name=half")
    space.patch("PlanRun", waiting_backup(space, "half"), {"spec": {"cancel": True}})
    assert space.wait_status(lambda got: not got.active_run, "shop").run.status == "FATAL_ERROR"
    assert backups(space) == {"orders": "half", "catalog": "before-sale"}
    suspend(space, "catalog", False)
    runs = space.status("orders").history
    page.run("kudo plan retry --instance shop --wait")
    assert backups(space)["catalog"] == "half" and space.status("orders").history == runs

    suspend(space, "catalog")
    page.run(f"{BACK_UP} -p name=late")
    late = waiting_backup(space, "late")
    page.run("kudo plan cancel --instance shop")
    assert space.wait_plan_run(late).reason == "Cancelled"
