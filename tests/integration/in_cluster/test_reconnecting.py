"""What happens when the controller's connections end and it has to get in again."""

import json
import sys
import uuid

import pytest

from tests.support.installed import Replica, installed, kubeconfig_as, token_of, without_rule
from tests.support.manifests import config_map, instance, operator_version, resource
from tests.support.space import Space

PLUGIN_API = "client.authentication.k8s.io/v1"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Of their own, since Kubernetes' controllers are slow to recover from these restarts."""
    with installed(tmp_path_factory.mktemp("restarted")) as running:
        yield running


@pytest.fixture
def space(cluster, system):
    system.delete("coordination.k8s.io/v1/Lease", "kudo-controller")
    made = Space(cluster, f"test-{uuid.uuid4().hex[:8]}")
    made.apply(resource("Namespace", made.name, "v1"))
    return made


def test_liveness_fails_while_the_watches_do_and_no_status_flaps(cluster, space, system):
    with Replica(cluster) as replica:
        space.apply(operator_version({"c": config_map()}), instance("idle"))
        space.wait_ready("idle")
        idle = space.get("Instance", "idle")
        with without_rule(system, "ClusterRole", "*"):
            cluster.control_plane.restart_api_server()  # An open watch is not authorised again.
            count = 1
            while replica.fetch("/healthz")[0] == 200:
                replica.wait_line("Request attempt", count := count + 1)
                assert count < 100
            assert "A watch has been failing" in replica.fetch("/healthz")[1]
        space.apply(instance())
        space.wait_ready()
        assert space.get("Instance", "idle") == idle
        assert any(replica.fetch("/healthz")[0] == 200 for _ in range(10_000))


@pytest.mark.parametrize("source", ["tokenFile", "exec"])
def test_it_follows_a_rotated_token(cluster, space, system, tmp_path, source):
    file = tmp_path / "token"

    def rotate(name):
        """Each token is good for as long as the Secret that it is bound to exists."""
        system.kubectl("create", "secret", "generic", f"{space.name}-{name}")
        bound = ("--bound-object-kind=Secret", f"--bound-object-name={space.name}-{name}")
        token = token_of(system, *bound)
        reply = {"apiVersion": plugin["apiVersion"], "kind": "ExecCredential"}
        file.write_text(
            json.dumps(reply | {"status": {"token": token}}) if source == "exec" else token
        )

    plugin = {
        "apiVersion": PLUGIN_API,
        "command": sys.executable,
        "args": ["-c", f"print(open({str(file)!r}).read())"],
    }
    rotate("old")
    kubeconfig = kubeconfig_as(system, {source: plugin if source == "exec" else str(file)})
    with Replica(cluster, kubeconfig) as replica:
        space.apply(operator_version({"c": config_map()}), instance("before"))
        space.wait_ready("before")
        rotate("new")
        system.delete("Secret", f"{space.name}-old")
        cluster.control_plane.restart_api_server()  # This ends the watches and the token cache.
        space.apply(instance("after"))
        space.wait_ready("after")
        assert replica.metric("kudo_api_requests_total", code="401") > 0


def test_it_runs_a_credential_plugin_again_each_time_its_token_expires(cluster, space, system):
    script = f"""
import datetime, json, sys
ends = datetime.datetime.now(datetime.UTC) + datetime.timedelta(seconds=11)
status = {{"token": {token_of(system)!r}, "expirationTimestamp": f"{{ends:%FT%TZ}}"}}
print(json.dumps({{"apiVersion": "{PLUGIN_API}", "kind": "ExecCredential", "status": status}}))
open(sys.argv[1], "a").write("x")
"""
    count = cluster.kubeconfig.with_name(space.name)
    plugin = {
        "apiVersion": PLUGIN_API,
        "command": sys.executable,
        "args": ["-c", script, str(count)],
    }
    with Replica(cluster, kubeconfig_as(system, {"exec": plugin})) as replica:
        space.apply(operator_version({"c": config_map()}))
        for number in range(1000):
            space.apply(instance(f"db-{number}"))
            space.wait_ready(f"db-{number}")
            if len(count.read_text()) > 5:
                break
        assert 5 < len(count.read_text()) < number
        cluster.control_plane.restart_api_server()  # Now the watches need a token too.
        space.apply(instance("last"))
        space.wait_ready("last")
        assert replica.metric("kudo_api_requests_total", code="401") is None
