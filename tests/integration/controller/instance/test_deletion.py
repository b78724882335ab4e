"""What goes with an Instance, what stays, and what holds it up."""

import pytest

from tests.support.manifests import (
    FAIL,
    HOLD,
    READY,
    claim,
    cluster_role,
    config_map,
    instance,
    operator_version,
    plan,
    workload,
)

FINALIZER = "kudo.dev.instance.cleanup"
KEEP = "kudo.dev/keep"
TEMPLATES = {"c": config_map(), "role": cluster_role(), "job": workload("Job", "farewell", HOLD)}
WITH_CLEANUP = {"deploy": plan("c", "role"), "cleanup": plan("job")}


def finalizers(space):
    return space.get("Instance")["metadata"].get("finalizers", [])


def role(space):
    return space.get("ClusterRole", f"{space.name}-db")


def install(space, *arguments, **options):
    space.apply(operator_version(*arguments, **options), instance())
    return space.wait_ready()


def test_namespaced_objects_go_by_garbage_collection_alone(cluster, space):
    install(space, {"c": config_map()})
    assert finalizers(space) == []
    with cluster.controller.down():
        space.delete()
        space.wait_gone("ConfigMap")


def test_cluster_scoped_objects_go_even_without_the_operator_version(space):
    install(space, TEMPLATES, WITH_CLEANUP)
    assert finalizers(space) == [FINALIZER]
    space.delete("OperatorVersion", "app-1")
    space.wait_message("Waiting for OperatorVersion")
    space.delete()
    space.wait_gone()
    assert (role(space), space.names("ConfigMap")) == (None, set())
    space.wait_event("CleanupSkipped")


@pytest.mark.parametrize("cascade", ["Background", "Foreground"])
def test_cleanup_runs_first(space, cascade):
    install(space, TEMPLATES, WITH_CLEANUP)
    space.delete(cascade=cascade)
    assert space.wait_message("Job farewell").condition("Ready").status == "False"
    assert role(space)
    space.steer("farewell", READY)
    space.wait_gone()
    space.wait_event("PlanFinished", "Execution of plan cleanup finished with status COMPLETE")
    assert (role(space), space.names("Job")) == (None, set())
    space.wait_gone("ConfigMap")


def test_cleanup_displaces_a_stuck_plan(space):
    space.apply(operator_version(plans={"deploy": plan("never"), "cleanup": plan("done")}))
    space.apply(instance())
    space.wait_message("never finishes")
    space.delete()
    space.wait_gone()
    space.wait_event("PlanFinished", "cleanup")


def test_a_failed_cleanup_deletes_nothing_until_it_is_fixed(space):
    install(space, TEMPLATES | {"job": "{{ typo }}"}, WITH_CLEANUP)
    space.delete()
    message = space.wait_stalled().message
    assert 'Plan "cleanup" failed' in message
    assert FINALIZER in message
    assert role(space)
    space.apply(operator_version(TEMPLATES, WITH_CLEANUP | {"cleanup": plan("done")}))
    space.wait_gone()


def test_a_failed_cleanup_can_be_asked_for_again_and_outlasts_its_operator_version(space):
    job = workload("Job", "farewell", HOLD, spec="backoffLimit: 0")
    install(space, TEMPLATES | {"job": job}, WITH_CLEANUP)
    space.delete()
    space.steer("farewell", FAIL)
    space.wait_stalled()
    space.delete("OperatorVersion", "app-1")
    space.cluster.settle()
    assert role(space)

    space.apply(operator_version(TEMPLATES | {"job": job}, WITH_CLEANUP))
    space.apply(instance(request={"planName": "cleanup", "uid": "again"}))
    space.steer("farewell", READY)
    space.wait_gone()


def test_an_object_that_lost_its_labels_is_still_deleted(space):
    install(space, {"role": cluster_role()})
    space.patch("Instance", "db", {"spec": {"drift": "report"}})
    space.wait_ready()
    space.patch("ClusterRole", f"{space.name}-db", {"metadata": {"labels": None}})
    space.wait_message("it is missing")
    space.delete()
    space.wait_gone()
    assert role(space) is None


def test_no_later_plan_quietly_lets_go_of_what_was_kept(space):
    templates = {"data": claim("data"), "scratch": claim("scratch", f'{{{KEEP}: "false"}}')}
    install(space, templates)
    space.annotate("PersistentVolumeClaim", "scratch", KEEP, "true")
    space.wait_status(lambda status: all(entry.keep for entry in status.inventory))
    space.apply(operator_version(templates, version="2", engine="go"), instance(version="2"))
    assert all(entry.keep for entry in space.wait_ready().inventory)
    claims = space.list("PersistentVolumeClaim")
    assert ["ownerReferences" in each["metadata"] for each in claims] == [False, False]


def test_the_finalizer_comes_and_goes_with_the_cleanup_plan(space):
    for version, plans in enumerate(({}, {"cleanup": {}}, {})):
        space.apply(operator_version(plans={"deploy": {}} | plans, version=str(version)))
        space.apply(instance(version=str(version)))
        space.wait_ready()
        assert finalizers(space) == [FINALIZER] * len(plans)


def test_kept_objects_stay_and_a_namesake_picks_them_up(space):
    templates = {
        "data": claim("data"),
        "scratch": claim("scratch", f'{{{KEEP}: "false"}}'),
        "key": config_map("key", annotations=f'{{{KEEP}: "true"}}'),
        "marked": config_map("marked"),
        "role": cluster_role(),
    }
    install(space, templates)
    data = space.get("PersistentVolumeClaim", "data")["metadata"]
    assert "ownerReferences" not in data
    space.annotate("ConfigMap", "marked", KEEP, "true")
    space.wait_for("ConfigMap", "marked", lambda body: "ownerReferences" not in body["metadata"])
    space.delete()
    space.wait_gone()
    assert space.names("PersistentVolumeClaim") == {"data"}
    assert space.names("ConfigMap") == {"key", "marked"}

    assert data["uid"] in [entry.uid for entry in install(space, templates).inventory]
    assert "ownerReferences" not in space.get("ConfigMap", "marked")["metadata"]


def test_a_kudo_packages_claim_is_kept_though_an_earlier_release_owned_it(cluster, space):
    install(space, {"data": claim("db"), "map": config_map("db")}, engine="go")
    with cluster.controller.down():
        owners = space.get("ConfigMap")["metadata"]["ownerReferences"]
        space.patch("PersistentVolumeClaim", "db", {"metadata": {"ownerReferences": owners}})
        inventory = [each.replace(keep=False).to_json() for each in space.status().inventory]
        space.patch("Instance", "db", {"status": {"inventory": inventory}}, "status")
    space.wait_status(lambda status: any(each.keep for each in status.inventory))
    space.delete(cascade="Foreground")
    space.wait_gone()
    assert "deletionTimestamp" not in space.get("PersistentVolumeClaim")["metadata"]


def test_orphaning_deletes_nothing_even_if_the_controller_missed_it(cluster, space):
    install(space, TEMPLATES, WITH_CLEANUP)
    [marker] = (name for name in space.names("ControllerRevision") if "anchor" in name)
    with cluster.controller.down():
        space.delete(cascade="Orphan")
        space.wait_for("Instance", "db", lambda body: body["metadata"]["finalizers"] == [FINALIZER])
    space.wait_gone()
    space.wait_gone("ControllerRevision", marker)
    assert role(space)
    assert (space.names("ConfigMap"), space.names("Job")) == ({"db"}, set())


@pytest.mark.parametrize(
    ("deploy", "cascade"), [(plan("c", "role"), "Background"), (plan("c"), "Foreground")]
)
def test_a_blocked_deletion_names_what_blocks_it(space, deploy, cascade):
    install(space, TEMPLATES, {"deploy": deploy})
    space.patch("ConfigMap", "db", {"metadata": {"finalizers": ["example.com/hold"]}})
    space.delete(cascade=cascade)
    space.wait_message("ConfigMap db: its deletion waits for the finalizer example.com/hold")
    space.patch("ConfigMap", "db", {"metadata": {"finalizers": None}})
    space.wait_gone()


def test_a_terminating_namespace_skips_cleanup_and_is_not_held_up(cluster, space):
    library, manifest = cluster.space(), instance()
    library.apply(operator_version(TEMPLATES, WITH_CLEANUP))
    manifest["spec"]["operatorVersion"]["namespace"] = library.name
    space.apply(manifest)
    space.wait_ready()
    space.delete("Namespace", space.name)
    space.wait_gone()
    assert role(space) is None
    warning = 'The "cleanup" plan did not run: its namespace is being deleted.'
    assert space.name in cluster.controller.wait_line(warning)


def test_a_reinstall_waits_for_its_predecessors_objects(space):
    install(space, {"c": config_map()})
    space.patch("ConfigMap", "db", {"metadata": {"finalizers": ["example.com/hold"]}})
    space.delete()
    space.wait_for("ConfigMap", "db", lambda body: "deletionTimestamp" in body["metadata"])
    space.apply(instance())
    space.wait_message("going away with an earlier Instance")
    space.patch("ConfigMap", "db", {"metadata": {"finalizers": None}})
    space.wait_ready()
