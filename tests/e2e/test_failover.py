"""Applications and their plans, while the controller's pods come and go."""

import signal
import time

from tests.e2e.installation import LEASE, NAME, kill, pod_of
from tests.support.cluster import eventually


def test_a_plan_completes_once_when_the_leader_is_killed(controller, space, web, capsys):
    web.install("--instance=site", "-p", "hold=true")
    run = space.wait_message("Job site-migration", "site").run
    migrations = eventually(web.migrations, "the migration to start")
    leader, system = controller.leader(), controller.system
    holder = system.get(LEASE, NAME)["spec"]["holderIdentity"]
    assert not space.get("Service", "site")

    kill(space, leader)
    killed = time.monotonic()
    web.run("touch", "/data/go")
    lease = system.wait_for(LEASE, NAME, lambda got: got["spec"].get("holderIdentity") != holder)
    taken_over = time.monotonic() - killed
    space.wait_for("Service", "site")
    resumed = time.monotonic() - killed
    with capsys.disabled():
        print(f"\nAfter SIGKILL: a new leader in {taken_over:.1f} s, next step in {resumed:.1f} s")

    assert pod_of(lease), "The Lease was released, so the leader did not die abruptly."
    system.wait_for("Pod", leader["metadata"]["name"], _was_killed)
    assert [each.uid for each in space.wait_ready("site").runs] == [run.uid]
    assert len(migrations) == 1
    assert web.migrations() == migrations
    assert web.page() == "HELLO from site"
    controller.wait_rolled_out()


def _was_killed(pod):
    ending = pod["status"]["containerStatuses"][0]["lastState"].get("terminated", {})
    return ending.get("exitCode") == 128 + signal.SIGKILL


def test_a_rolling_restart_disturbs_no_application(cluster, controller, space, web):
    runs, containers, old_pods = web.deploy().runs, web.containers(), controller.pods()
    controller.system.kubectl("rollout", "restart", f"deployment/{NAME}")
    controller.wait_rolled_out()
    cluster.settle()

    assert controller.pods().keys().isdisjoint(old_pods)
    assert space.wait_ready("site").runs == runs
    assert space.get("StatefulSet", "site")["metadata"]["generation"] == 1
    assert web.containers() == containers
    assert len(web.migrations()) == 1
