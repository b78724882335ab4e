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
    """The name under which the latest Job of each database has dumped it."""
    names = {}
    for job in sorted(space.list("Job"), key=lambda job: int(job["metadata"]["resourceVersion"])):
        [container] = job["spec"]["template"]["spec"]["containers"]
        if "-dump-" in job["metadata"]["name"] and job["status"].get("succeeded"):
            [name] = (each["value"] for each in container["env"] if each["name"] == "NAME")
            names[job["metadata"]["labels"]["kudo.dev/instance"]] = name
    return names


def suspend(space, name, value=True):
    space.patch("Instance", name, {"spec": {"suspend": value}})
    space.wait_status(lambda status: bool(status.condition("Suspended")) == value, name)


def test_every_run_backs_up_both_under_one_name(page, space):
    assert backups(space) == {"orders": "before-sale", "catalog": "before-sale"}

    page.run(f"{BACK_UP} --wait")

    made = backups(space)
    assert made["orders"] == made["catalog"] != "before-sale"
    space.wait_ready("shop")


def test_one_backup_can_fail_or_outlast_the_run(page, space):
    suspend(space, "catalog")
    page.run(f"{BACK_UP} -p name=half")
    space.wait_for(
        "PlanRun",
        "shop-orders",
        lambda run: (
            run["spec"]["inputs"] == {"name": "half"}
            and run.get("status", {}).get("status") == "COMPLETE"
        ),
    )
    assert space.status("shop").active_run
    space.patch("PlanRun", "shop-catalog", {"spec": {"cancel": True}})
    assert space.wait_status(lambda got: not got.active_run, "shop").run.status == "FATAL_ERROR"
    assert backups(space) == {"orders": "half", "catalog": "before-sale"}
    page.run("kudo plan retry --instance shop --wait", "...\nError: ...shop-catalog...")

    page.run(f"{BACK_UP} -p name=late")
    space.wait_reason("Suspended", "shop-catalog")
    page.run("kudo plan cancel --instance shop")
    space.wait_status(lambda got: not got.active_run, "shop")
    suspend(space, "catalog", False)
    assert space.wait_plan_run("shop-catalog").status == "COMPLETE"
    assert backups(space)["catalog"] == "late"
