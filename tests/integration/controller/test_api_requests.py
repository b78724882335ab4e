"""What the controller asks of the API server, counted in the server's own audit log."""

from collections import Counter

from tests.support.manifests import HOLD, instance, operator_version, resource, workload
from tests.support.paths import REPOSITORY

FLEET = REPOSITORY / "benchmarks" / "fleet.yaml"


def install(space, name):
    space.apply(resource("Instance", name, spec={"operatorVersion": {"name": "fleet-1.0.0"}}))
    space.wait_ready(name)


def test_an_instance_of_four_objects_takes_at_most_eight_requests(cluster, space):
    space.apply(FLEET.read_text())
    install(space, "first")  # This one also starts the watches, which all others share.
    cluster.settle()
    before = Counter(cluster.requests(space.name))
    install(space, "second")
    cluster.settle()
    made = Counter(cluster.requests(space.name)) - before
    assert made.pop("patch instances/status") <= 2
    assert made == {
        "patch serviceaccounts": 1,
        "patch configmaps": 1,
        "patch services": 1,
        "patch deployments": 1,
        "create events": 2,
    }


def test_waiting_and_idling_take_none_and_a_restart_writes_nothing(cluster, space):
    parameters = [{"name": "unset"}, {"name": "map", "value-type": "map", "immutable": True}]
    held = operator_version({"app": workload("StatefulSet", state=HOLD)}, parameters=parameters)
    space.apply(FLEET.read_text(), held, instance(map={"a": [2.0, {}]}), instance("lost", "9"))
    install(space, "idle")
    space.wait_message("0 of 1 pods ready")
    space.wait_for("Pod", "db-0", lambda pod: pod["status"]["phase"] == "Running")
    cluster.settle()
    before = cluster.requests(space.name)

    for kind, name in (("Instance", "db"), ("StatefulSet", "db"), ("Deployment", "idle")):
        space.annotate(kind, name, "touched", "yes")
    space.annotate("OperatorVersion", "app-1", "touched", "yes")
    cluster.settle()
    assert cluster.requests(space.name) == before

    with cluster.controller.down():
        pass
    cluster.settle()
    cluster.settle()
    assert set(cluster.requests(space.name)[len(before) :]) <= {"get operatorversions"}
