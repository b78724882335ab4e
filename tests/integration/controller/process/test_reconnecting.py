"""What happens when the controller's connections end and it has to get in again."""

import json
import sys
import uuid
from contextlib import ExitStack

import pytest

from tests.support.manifests import config_map, instance, operator_version, resource
from tests.support.servers.installed import (
    Replica,
    installed,
    kubeconfig_as,
    token_of,
    without_rule,
)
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


def first_failure(replica, line):
    """What /healthz says once it fails. It is asked each time that the log has this line."""
    for count in range(1, 100):
        replica.wait_line(line, count)
        code, text = replica.fetch("/healthz")
        if code != 200:
            return text
    raise AssertionError("Liveness never failed.")


def account_that_may_watch(system, name, *resources):
    """A kubeconfig with the controller's rights once the rule for every kind is taken away."""
    system.kubectl("create", "serviceaccount", name)
    watchable = f"--resource={','.join(('instances', 'operatorversions', *resources))}"
    system.kubectl("create", "clusterrole", name, "--verb=list,watch", watchable)
    for kind, role in (("cluster", name), ("cluster", "kudo-controller"), ("", "kudo-controller")):
        grant = f"--{kind}role={role}", f"--serviceaccount=kudo-system:{name}"
        system.kubectl("create", f"{kind}rolebinding", f"{name}-{role}", *grant)
    return kubeconfig_as(system, {"token": system.kubectl("create", "token", name).stdout.strip()})


def test_liveness_fails_while_a_vital_watch_does_and_no_status_flaps(cluster, space, system):
    """Three replicas lose different rights, so that they share the half minute."""
    with ExitStack() as running:

        def start(*account):
            kubeconfig = account_that_may_watch(system, *account) if account else None
            return running.enter_context(Replica(cluster, kubeconfig))

        leader = start("no-objects", "leases", "namespaces")
        space.apply(operator_version({"c": config_map()}), instance("idle"))
        space.wait_ready("idle")
        idle = space.get("Instance", "idle")
        blind, no_lease = start(), start("no-lease")
        with without_rule(system, "ClusterRole", "*"):
            cluster.control_plane.restart_api_server()  # An open watch is not authorised again.
            no_webhook = start("no-webhook", "leases")
            assert "The watch of" in first_failure(blind, "Request attempt")
            assert "the Lease has been refused" in first_failure(no_lease, "Cannot watch")
            assert "configmaps has been refused" in first_failure(leader, "Cannot watch")
            no_webhook.wait_line("Cannot watch Secret", count=10)
            assert no_webhook.fetch("/healthz") == (200, "ok\n")
            assert "Cannot watch Secret" in no_webhook.fetch("/readyz")[1]
        space.apply(instance())
        space.wait_ready()
        assert space.get("Instance", "idle") == idle
        assert any(blind.fetch("/healthz")[0] == 200 for _ in range(100_000))


def test_an_outage_fails_no_liveness_and_a_replica_can_start_in_it(cluster, space):
    late, stopped = Replica(cluster), Replica(cluster)
    with Replica(cluster) as leader, ExitStack() as running:
        leader.wait_line("Leading")
        with cluster.control_plane.api_server_down():
            for each in (late, stopped):
                each.start(until="Waiting for the API server")
                running.push(each)
            assert late.fetch("/readyz") == (503, "It is waiting for the API server.\n")
            stopped.process.terminate()
            assert stopped.wait() == 0
            leader.wait_line("Request attempt #14 ")  # The pauses before it add up to 33 seconds.
            assert leader.fetch("/healthz") == late.fetch("/healthz") == (200, "ok\n")
        late.wait_line("Standing by")
        assert all(json.loads(line) for line in late.log)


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
