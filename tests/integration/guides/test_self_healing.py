"""The guide to a failover, followed to the letter, with the test case that it ends with."""

from tests.support.pages import Page
from tests.support.scripts import count, script

GUIDE = "guides/self-healing.md"


def test_the_furthest_replica_is_promoted_and_the_old_primary_rejoins(space, tmp_path):
    Page(GUIDE, space, tmp_path).follow()

    assert list(space.get("Service", "cache")["spec"]["selector"].values()) == ["cache-1"]
    promotions = [count(space, pod=f"cache-{each}", command="NO ONE") for each in range(3)]
    assert promotions == [1, 1, 0]


def test_nothing_changes_without_a_majority(space, tmp_path):
    page = Page(GUIDE, space, tmp_path)
    page.follow(until="Try it")
    script(space, {"command": "REPLICAOF", "stdout": "OK"}, {"pod": "cache-2", "stdout": 7})
    page.run("kudo install ./cache --instance cache")

    failed = space.wait_for("PlanRun", "", lambda run: "NeedNotMet" in str(run.get("status")))
    assert "printed nothing, and its `type` asks for an integer" in failed["status"]["message"]
    assert space.status("cache").outputs["primary"] == "cache-0"
    assert count(space, command="REPLICAOF") == 1
