"""Replicas take turns, and one can be confined to a namespace."""

import json
import signal

import pytest

from tests.support.cluster import Controller
from tests.support.manifests import (
    HOLD,
    READY,
    claim,
    config_map,
    instance,
    operator_version,
    plan,
    resource,
    workload,
)
from tests.support.paths import REPOSITORY
from tests.support.servers.installed import Replica, kubeconfig_as, token_of, without_rule

LEASE = "coordination.k8s.io/v1/Lease", "kudo-controller"
MIGRATION = operator_version({"job": workload("Job", state=HOLD), "after": config_map()})


@pytest.fixture(autouse=True)
def free_lease(system):
    system.delete(*LEASE)


@pytest.fixture
def pair(cluster):
    with Replica(cluster) as leader:
        leader.wait_line("Leading")
        with Replica(cluster) as standby:
            standby.wait_line("Standing by")
            yield leader, standby


def test_on_sigterm_the_lease_is_released_and_the_plan_goes_on(space, system, pair):
    leader, standby = pair
    space.apply(MIGRATION, instance())
    space.wait_message("Job db")
    assert (standby.metric("kudo_leader"), standby.metric("kudo_instances")) == (0, None)
    assert standby.fetch("/readyz")[0] == 200

    # Held still, the standby leaves the Lease as the leader left it.
    standby.process.send_signal(signal.SIGSTOP)
    leader.process.terminate()
    assert leader.wait() == 0
    assert system.get(*LEASE)["spec"]["holderIdentity"] == ""
    standby.process.send_signal(signal.SIGCONT)
    space.steer("db", READY)
    assert len(space.wait_ready().runs) == 1


def test_a_frozen_leader_is_replaced_and_writes_nothing_when_it_wakes(space, pair):
    leader, standby = pair
    space.apply(MIGRATION, instance())
    space.wait_message("0 of 1 pods succeeded")
    job = space.get("Job")["metadata"]["uid"]
    applied = leader.metric("kudo_api_requests_total", method="PATCH")

    leader.process.send_signal(signal.SIGSTOP)
    space.steer("db", READY)
    assert len(space.wait_ready().runs) == 1
    assert space.get("Job")["metadata"]["uid"] == job

    leader.process.send_signal(signal.SIGCONT)
    leader.wait_line("Standing by", count=2)
    assert leader.metric("kudo_api_requests_total", method="PATCH") == applied
    assert (leader.metric("kudo_leader"), standby.metric("kudo_leader")) == (0, 1)


def test_a_leader_that_cannot_renew_stops_and_later_leads_again(cluster, space, system):
    with Replica(cluster) as leader:
        leader.wait_line("Leading")
        with without_rule(system, "Role", "leases"):
            leader.wait_line("Lost the Lease")
            space.apply(operator_version(), instance())
            leader.wait_line(
                "Cannot write the Lease", count="".join(leader.log).count("write the") + 1
            )
            assert space.status().observed_generation == -1
        space.wait_ready()
        assert leader.metric("kudo_api_errors_total", code="403") > 0


@pytest.mark.parametrize("flags", [(), ("--leader-elect",), ("--leader-elect", "-n", "default")])
def test_one_run_by_hand_refuses_to_work_beside_the_installed_one(cluster, flags):
    with Replica(cluster) as installed:
        installed.wait_line("Leading")
        second = Controller(cluster.kubeconfig, "--log-format=json", *flags)
        second.start(until="still leads")
        assert second.wait() == 255
    refusal = json.loads(second.log[-1])
    assert refusal["level"] == "error"
    assert "kubectl scale -n kudo-system deployment/kudo-controller" in refusal["message"]


@pytest.mark.parametrize("holder", ["", "killed"])
def test_a_lease_that_nobody_renews_holds_nobody_back(cluster, system, holder):
    spec = {"holderIdentity": holder, "leaseDurationSeconds": 1}
    system.apply(resource("Lease", "kudo-controller", "coordination.k8s.io/v1", spec=spec))
    with Controller(cluster.kubeconfig) as by_hand:
        assert ("still leads" in "".join(by_hand.log)) == bool(holder)


def test_confined_to_a_namespace_it_needs_no_right_outside(cluster, space):
    space.kubectl("apply", "-f", REPOSITORY / "examples" / "confined")
    kubeconfig = kubeconfig_as(space, {"token": token_of(space)})
    other = cluster.space()
    other.apply(operator_version(), instance())
    templates = {"data": claim(), "c": config_map(), "after": config_map("after")}
    space.apply(
        operator_version(templates, {"deploy": plan("data", "c"), "cleanup": plan("after")})
    )
    with Controller(kubeconfig, "--namespace", space.name, "--leader-elect") as confined:
        space.apply(instance())
        space.wait_ready()
        space.delete()
        space.wait_gone()
        assert other.status().observed_generation == -1
        [warning] = [line for line in confined.log if " INFO " not in line]
        assert "no right to keep the policy kudo-uninstall-guard" in warning
