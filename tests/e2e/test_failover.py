"""Applications and their plans, while the controller's pods come and go."""

import signal
import time

from tests.e2e.harness.stand_ins import BUSYBOX
from tests.e2e.installation import LEASE, NAME, eventually, pod_of
from tests.support.manifests import resource


def test_a_plan_completes_once_when_the_leader_is_killed(controller, space, web, capsys):
    web.install("--instance=site", "-p", "hold=true")
    run = space.wait_message("Job site-migration", "site").run
    migrations = eventually(web.migrations, "the migration to start")
    leader, system = controller.leader(), controller.system
    holder = system.get(LEASE, NAME)["spec"]["holderIdentity"]
    assert not space.get("Service", "site")

    _kill(space, leader)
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


def _kill(space, pod):
    """From a pod that sees the node's processes.

    Even a forced deletion sends SIGTERM first, and a container cannot SIGKILL its own process 1.
    """
    spec = {
        "nodeName": pod["spec"]["nodeName"],
        "hostPID": True,
        "terminationGracePeriodSeconds": 1,
        "containers": [{"name": "main", "image": BUSYBOX.name, "command": ["sleep", "inf"]}],
    }
    space.apply(resource("Pod", "killer", "v1", spec=spec))
    space.wait_for("Pod", "killer", lambda got: got["status"]["phase"] == "Running")
    its_mount = f"{pod['metadata']['uid']}/etc-hosts"
    # The lowest alone: the container's other processes end with its first.
    first = f"grep -ls {its_mount} /proc/[0-9]*/mountinfo | cut -d/ -f3 | sort -n | head -n 1"
    space.kubectl("exec", "killer", "--", "sh", "-c", f"kill -KILL $({first})")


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
