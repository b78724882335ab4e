"""Objects with finalizers go while the workload that clears them still runs."""

import pytest

from kudo_py.api import well_known
from tests.support.manifests import (
    claim,
    cluster_role,
    config_map,
    instance,
    operator_version,
    plan,
    workload,
)

HELD = {"metadata": {"finalizers": ["example.com/hold"]}}
FREED = {"metadata": {"finalizers": None}}
OPERATOR = {
    "account": "{apiVersion: v1, kind: ServiceAccount, metadata: {name: db}}",
    "settings": config_map("settings"),
    "app": workload("Deployment", pod_spec="serviceAccountName: db"),
}
MANAGED = "{apiVersion: v1, kind: Secret, metadata: {name: db, finalizers: [example.com/hold]}}"


def assert_held_up(space, kind, name):
    space.wait_message(f"{kind} {name}: its deletion waits for the finalizer example.com/hold")
    assert_outlasted(space, kind, name)
    space.wait_gone()


def assert_outlasted(space, kind, name):
    space.wait_for(kind, name, lambda body: "deletionTimestamp" in body["metadata"])
    space.cluster.settle()
    for needed in (("Deployment", "db"), ("ServiceAccount", "db"), ("ConfigMap", "settings")):
        assert "deletionTimestamp" not in space.get(*needed)["metadata"]
    space.patch(kind, name, FREED)
    space.wait_gone("Deployment")


@pytest.mark.parametrize("kind", ["ConfigMap", "ClusterRole"])
def test_the_workload_and_what_it_needs_outlast_an_object_that_gained_a_finalizer(space, kind):
    managed = (config_map if kind == "ConfigMap" else cluster_role)("{{ namespace }}")
    space.apply(operator_version({"managed": managed} | OPERATOR), instance())
    space.wait_ready()
    space.patch(kind, space.name, HELD)
    space.cluster.settle()
    space.delete()
    assert_held_up(space, kind, space.name)


def test_a_finalizer_in_the_template_counts_in_a_cleanups_delete_task_too(space):
    templates = OPERATOR | {"managed": MANAGED}
    spec = {"resources": [f"{name}.yaml" for name in templates]}
    plans = {"deploy": plan(*templates), "cleanup": plan("all")}
    tasks = [{"name": "all", "kind": "Delete", "spec": spec}]
    space.apply(operator_version(templates, plans, tasks=tasks), instance())
    space.wait_ready()
    space.delete()
    assert_held_up(space, "Secret", "db")


@pytest.mark.parametrize("way", ["pruning", "task"])
def test_an_upgrade_that_drops_them_keeps_the_order(space, way):
    templates = OPERATOR | {"managed": MANAGED}
    space.apply(operator_version(templates), instance())
    space.wait_ready()
    spec = {"resources": [f"{name}.yaml" for name in templates]}
    tasks = [{"name": "all", "kind": "Delete", "spec": spec}]
    plans = {"deploy": plan("all" if way == "task" else "done")}
    space.apply(operator_version(templates, plans, tasks=tasks, version="2"), instance(version="2"))
    assert_outlasted(space, "Secret", "db")
    space.wait_gone("ConfigMap", "settings")
    space.wait_ready()


def test_a_rollback_that_removes_them_keeps_the_order(space):
    space.apply(operator_version(plans={"deploy": plan("done")}), instance())
    space.wait_ready()
    templates = OPERATOR | {"managed": MANAGED}
    upgrade = plan(*templates, "fatal") | {"onFailure": "rollback"}
    plans = {"deploy": plan(*templates), "upgrade": upgrade}
    tasks = [{"name": "fatal", "kind": "Dummy", "spec": {"wantErr": True, "fatal": True}}]
    space.apply(operator_version(templates, plans, tasks=tasks, version="2"), instance(version="2"))
    assert_outlasted(space, "Secret", "db")


def test_the_instance_has_its_finalizer_only_while_an_object_has_another_controllers(space):
    mount = "volumes: [{name: data, persistentVolumeClaim: {claimName: db}}]"
    templates = {"data": claim(), "app": workload("Deployment", pod_spec=mount)}
    space.apply(operator_version(templates | {"map": config_map()}), instance())
    space.wait_ready()
    assert "finalizers" not in space.get("Instance")["metadata"]
    space.patch("ConfigMap", "db", HELD)
    space.wait_for("Instance", "db", lambda got: well_known.FINALIZER in str(got["metadata"]))
    space.patch("ConfigMap", "db", FREED)
    space.wait_for("Instance", "db", lambda got: not got["metadata"].get("finalizers"))


def test_a_cleanup_that_was_once_asked_for_does_not_hide_that_it_is_skipped(space):
    version = operator_version(plans={"deploy": plan("done"), "cleanup": plan("done")})
    space.apply(version, instance())
    space.wait_ready()
    done = space.status().plan_status["deploy"].replace(name="cleanup").to_json()
    space.patch("Instance", "db", {"status": {"planStatus": {"cleanup": done}}}, "status")
    space.delete("OperatorVersion", "app-1")
    space.wait_message("Waiting for OperatorVersion")
    space.delete()
    space.wait_event("CleanupSkipped", "did not run")
