"""Probes while the API server accepts connections and answers nothing."""

from tests.support.cluster import eventually
from tests.support.manifests import instance
from tests.support.samples.probes import POLL, STREAM, probed, wait_results
from tests.support.scripts import count, script, wait_calls
from tests.support.servers.installed import Replica

UP = {"db-0": "up"}


def test_its_silence_is_no_failure_of_a_pod(cluster, space):
    script(space, {"command": "ask", "stdout": "up", "every": "100ms"}, {"stdout": "up"})
    replica = Replica(cluster)
    replica.flags = [each for each in replica.flags if each != "--leader-elect"]  # It would lapse.

    def missing(**labels):
        return replica.metric("kudo_probe_missing_results", instance_namespace=space.name, **labels)

    with replica:
        poll = POLL | {"name": "poll", "command": ["poll"]}
        space.apply(probed(STREAM, poll, expecting=[UP]), instance())
        before = wait_results(space, UP)["status"]["checks"]
        eventually(lambda: not missing(), "both probes to have a result")
        with cluster.control_plane.api_server_frozen():
            eventually(lambda: missing() == 2, "both probes to lack a result")
            assert missing(reason="NotAsked") == 2
        wait_calls(space, count(space, command="poll") + 2, command="poll")
        eventually(lambda: not missing(), "both probes to have a result again")
        assert space.get("Instance")["status"]["checks"] == before
        assert not [each for each in replica.log if space.name in each and "has no result" in each]
        space.delete()
        space.wait_gone()
