"""Probes under the rights and flags of deploy/, and their metrics."""

from tests.support.cluster import eventually
from tests.support.manifests import instance, resource
from tests.support.samples.probes import POLL, STREAM, probed, wait_results
from tests.support.scripts import count, running, script, wait_calls
from tests.support.servers.installed import Replica, without_rule

UP, NONE = {"db-0": "up"}, {"db-0": None}
SAYS_UP = {"command": "ask", "stdout": "up", "every": "100ms"}


def grant(space, role):
    account = f"--serviceaccount={space.name}:narrow"
    space.kubectl("create", "rolebinding", role, f"--clusterrole={role}", account)


def test_only_the_leader_probes(cluster, space, system):
    system.delete("coordination.k8s.io/v1/Lease", "kudo-controller")
    script(space, SAYS_UP)
    with Replica(cluster) as leader:
        space.apply(probed(STREAM, expecting=[UP]), instance())
        wait_results(space, UP)
        with without_rule(system, "Role", "leases"):
            leader.wait_line("Lost the Lease")
            eventually(lambda: not running(space), "the stream to be closed")
            assert leader.metric("kudo_probe_pods") == 0
        wait_calls(space, 2)
        space.delete()
        space.wait_gone()


def test_a_probe_has_the_tenants_rights_and_no_more(space, replica):
    script(space, SAYS_UP)
    space.apply(probed(STREAM, expecting=[UP]), instance())
    wait_results(space, UP)
    assert replica.metric("kudo_probe_pods", mode="stream") == 1
    assert replica.metric("kudo_api_errors_total", code="101") is None

    space.apply(resource("ServiceAccount", "narrow", "v1"))
    grant(space, "view")
    space.patch("Instance", "db", {"spec": {"serviceAccountName": "narrow"}})
    space.wait_message('Probe "state" cannot run')
    assert "pods/exec" in space.wait_event("ProbeFailed", "db-0 (Forbidden)")["message"]
    labels = {"instance_namespace": space.name, "probe": "state", "reason": "Forbidden"}
    assert replica.metric("kudo_probe_missing_results", **labels) == 1
    eventually(lambda: not running(space), "the old account's stream to be closed")

    grant(space, "edit")
    wait_results(space, UP)
    assert replica.metric("kudo_probe_missing_results", **labels) is None


def test_an_outage_of_the_api_server_is_no_failure_of_a_pod(cluster, space, replica):
    script(space, SAYS_UP, {"stdout": "up"})
    space.apply(probed(STREAM, POLL | {"name": "poll", "command": ["poll"]}, expecting=[UP]))
    space.apply(instance())
    before = wait_results(space, UP)["status"]["checks"]
    cluster.control_plane.restart_api_server()
    wait_calls(space, 2, command="ask")
    wait_calls(space, count(space, command="poll") + 2, command="poll")
    assert space.get("Instance")["status"]["checks"] == before
    assert not [each for each in replica.log if space.name in each and "has no result" in each]
