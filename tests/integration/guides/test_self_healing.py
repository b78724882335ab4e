"""The guide to a failover, followed to the letter, with the test case that it ends with."""

from tests.support.pages import Page
from tests.support.scripts import count, script, wait_calls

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


def test_the_service_follows_a_promotion_although_the_failover_is_cancelled(space, tmp_path):
    def following(pod):
        return ["slave", f"{pod}.cache-members", 6379, "connected", 900]

    page, primary = Page(GUIDE, space, tmp_path), ["master", 900, [["a"], ["b"]]]
    page.follow(until="Try it")
    accept = {"command": "REPLICAOF", "stdout": "OK"}
    script(space, accept, {"pod": "cache-0", "stdout": primary}, {"stdout": following("cache-0")})
    page.run("kudo install ./cache --instance cache --wait")

    script(
        space,
        {"command": "INFO", "pod": "cache-1", "stdout": 1000},
        {"command": "INFO", "stdout": 950},
        {"command": "NO ONE", "stdout": "It takes effect, but does not say so."},
        accept,
        {"pod": "cache-1", "after": "NO ONE", "stdout": primary},
        {"after": "REPLICAOF cache-1", "stdout": following("cache-1")},
        {"stdout": following("nobody")},
    )
    wait_calls(space, pod="cache-1", command="NO ONE")
    page.run("kudo plan cancel --instance cache")

    space.wait_for("Service", "cache", lambda got: "cache-1" in got["spec"]["selector"].values())
    assert space.status("cache").plan_status["failover"].status == "FATAL_ERROR"
