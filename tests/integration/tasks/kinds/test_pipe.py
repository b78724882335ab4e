"""The Pipe task, as far as a simulated node shows it: every file is empty there."""

from tests.support.manifests import (
    instance,
    operator_version,
    plan,
    step,
    workload,
)
from tests.support.samples.pipes import ARTIFACT, piping

POD = "db.deploy.main.makekey.makekey.pipepod"


def test_later_steps_know_the_artifact_and_the_pod_goes(space):
    space.apply(piping(), instance())
    space.wait_ready()
    assert space.get("ConfigMap")["data"] == {"value": ARTIFACT}
    assert list(space.get("Secret", ARTIFACT)["data"]) == ["tls.key"]
    space.wait_gone("Pod", POD)
    space.apply(instance(request={"planName": "deploy", "uid": "again"}))
    assert space.wait_ready().run.uid == "again"
    space.delete()
    space.wait_gone("Secret", ARTIFACT)


def test_its_pod_outlasts_a_crash_and_is_made_again_if_deleted(cluster, space):
    space.apply(piping("hold"), instance())
    space.wait_message(f"Pod {POD}")
    first = space.get("Pod", POD)["metadata"]["uid"]
    with cluster.controller.down():
        pass
    cluster.settle()
    assert space.get("Pod", POD)["metadata"]["uid"] == first
    space.delete("Pod", POD)
    space.wait_for("Pod", POD, lambda pod: pod["metadata"]["uid"] != first)
    space.steer("maker", "ready")
    assert len(space.wait_ready().runs) == 1


def test_a_missing_right_to_exec_is_named(space):
    space.kubectl("create", "role", "most", "--verb=*", "--resource=pods,secrets,configmaps")
    space.kubectl(
        "create", "rolebinding", "most", "--role=most", f"--serviceaccount={space.name}:default"
    )
    wanted = instance()
    wanted["spec"]["serviceAccountName"] = "default"
    space.apply(piping(), wanted)
    space.wait_message('resource "pods/exec"')


def test_a_repeated_key_fails_before_any_pod_starts(space):
    space.apply(piping("ready", {"file": "/out/b", "kind": "Secret", "key": "key"}), instance())
    assert 'pipe key "key" twice' in space.wait_stalled().message
    assert not space.names("Pod")


def test_the_artifact_of_a_pipe_that_ran_only_at_install_is_not_pruned(space):
    version = piping()
    version["spec"]["parameters"] = [{"name": "size", "default": "1"}]
    version["spec"]["plans"] = {"deploy": plan(step("make-key", when="previous is none"), "user")}
    space.apply(version, instance())
    space.wait_ready()
    space.apply(instance(size="2"))
    space.wait_ready()
    assert space.get("Secret", ARTIFACT)


def test_an_artifact_that_a_version_drops_is_pruned_once_no_workload_mounts_it(space):
    space.apply(piping(), instance())
    space.wait_ready()
    mount = f"volumes: [{{name: key, secret: {{secretName: {ARTIFACT}}}}}]"
    for version, pod_spec in (("2", mount), ("3", "")):
        server = workload("Deployment", pod_spec=pod_spec)
        space.apply(
            operator_version({"server": server}, version=version), instance(version=version)
        )
        space.wait_ready()
        assert bool(space.get("Secret", ARTIFACT)) == bool(pod_spec)
