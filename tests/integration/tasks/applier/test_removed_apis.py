"""Templates that name an API version which the cluster no longer serves."""

import pytest

from tests.support.manifests import instance, operator_version, plan, workload

BUDGET = """
    apiVersion: policy/v1beta1
    kind: PodDisruptionBudget
    metadata: {name: db}
    spec: {maxUnavailable: 1, selector: {matchLabels: {app: db}}}
    """


@pytest.mark.parametrize("engine", ["go", "jinja"])
def test_it_is_applied_and_deleted_as_its_successor(space, engine):
    plans = {"deploy": plan("budget"), "drop": plan("delete-budget")}
    space.apply(operator_version({"budget": BUDGET}, plans, engine=engine), instance())
    [entry] = space.wait_ready().inventory
    assert entry.api_version == "policy/v1"
    assert space.get("policy/v1/PodDisruptionBudget")["spec"]["maxUnavailable"] == 1
    space.wait_event("ApiVersionConverted", "policy/v1beta1, so it is converted to policy/v1")
    space.apply(instance(request={"planName": "drop", "uid": "once"}))
    space.wait_gone("policy/v1/PodDisruptionBudget")


def test_a_workload_from_another_group_gets_our_labels_and_is_awaited(space):
    old = workload("Deployment", "db", "hold").replace("apps/v1", "extensions/v1beta1")
    space.apply(operator_version({"server": old}), instance())
    space.wait_message("Deployment db")
    pod = space.get("Pod", space.steer("db", "ready"))
    assert pod["metadata"]["labels"]["kudo.dev/instance"] == "db"
    space.wait_ready()


def test_one_with_no_successor_is_fatal(space):
    policy = "{apiVersion: policy/v1beta1, kind: PodSecurityPolicy, metadata: {name: db}}"
    space.apply(operator_version({"policy": policy}), instance())
    assert "serves no PodSecurityPolicy in policy/v1beta1" in space.wait_stalled().message
