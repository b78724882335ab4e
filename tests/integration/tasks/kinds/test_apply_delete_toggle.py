"""What Apply, Delete and Toggle do to objects, and what they leave alone."""

import base64
from uuid import uuid4

import pytest

from kudo_py.kube import ApiError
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
    resource,
    workload,
)

ADOPT = "kudo.dev/adopt"
V = [{"name": "v", "default": "1"}]
CLAIMS = (
    "volumeClaimTemplates: [{metadata: {name: data}, spec: "
    "{accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]"
)
MOUNT = "volumes: [{name: config, configMap: {name: %s}}]"


def pod_annotations(space, name="db"):
    return space.get("Deployment", name)["spec"]["template"]["metadata"]["annotations"]


def uid(body):
    return body["metadata"]["uid"]


def test_an_apply_at_version_one_creates_and_never_overwrites(space):
    """Kubernetes does not document this, and the refusal to take others' objects rests on it."""
    for manifest in (resource("ConfigMap", "c", "v1"), resource("Operator", "o")):
        manifest["metadata"]["resourceVersion"] = "1"
        space.apply(manifest)
        with pytest.raises(ApiError) as refusal:
            space.apply(manifest)
        assert refusal.value.conflict


def test_objects_get_kudos_metadata(space):
    template = workload("StatefulSet", spec=CLAIMS)
    space.apply(operator_version({"app": template}), instance())
    status, made = space.wait_ready(), space.get("StatefulSet")

    labels = {"heritage": "kudo", "kudo.dev/operator": "app", "kudo.dev/instance": "db"}
    pod = made["spec"]["template"]["metadata"]
    assert made["metadata"]["labels"] == labels
    assert made["spec"]["volumeClaimTemplates"][0]["metadata"]["labels"] == labels
    assert pod["labels"] == labels | {"app": "db"}
    assert pod["annotations"]["kudo.dev/operator-version"] == "1"
    assert made["metadata"]["annotations"] == {
        "kudo.dev/plan": "deploy",
        "kudo.dev/phase": "main",
        "kudo.dev/step": "app",
        "kudo.dev/last-plan-execution-uid": status.plan_status["deploy"].uid,
    }
    [owner] = made["metadata"]["ownerReferences"]
    assert (owner["uid"], owner["controller"]) == (uid(space.get("Instance")), True)


def test_a_value_reaches_the_cluster_as_it_was_given(space):
    secret = """
        apiVersion: v1
        kind: Secret
        metadata:
          name: db
        stringData:
          {{ params.key }}: {{ params.v }}
        """
    nasty = "no: \"1.10\" 'é😀'\n---\nkind: Pod # {{ name }}\x7f\x85\u2028 \ufeff\t\\"
    package = operator_version({"s": secret}, parameters=[*V, {"name": "key"}])
    space.apply(package, instance(key="old", v=nasty))
    space.wait_ready()
    space.apply(instance(key="new", v=nasty))
    space.wait_ready()
    assert space.get("Secret")["data"] == {"new": base64.b64encode(nasty.encode()).decode()}


def test_fields_that_the_template_leaves_out_stay_with_their_owner(space):
    app = workload("Deployment", image="app:{{ params.v }}")
    space.apply(operator_version({"app": app}, parameters=V), instance())
    space.wait_ready()
    space.kubectl("scale", "deployment", "db", "--replicas=2")
    space.kubectl("set", "image", "deployment/db", "main=other:1")
    space.apply(instance(v="2"))
    space.wait_ready()
    spec = space.get("Deployment")["spec"]
    assert (spec["replicas"], spec["template"]["spec"]["containers"][0]["image"]) == (2, "app:2")


@pytest.mark.parametrize(
    "deploy",
    [plan(["app", "config"]), plan("config", "app"), plan("app", "config", strategy="parallel")],
    ids=["same step", "earlier step", "parallel step"],
)
def test_the_dependencies_hash_follows_what_is_mounted(space, deploy):
    templates = {
        "config": config_map(value="{{ params.v }}"),
        "app": workload("Deployment", pod_spec=MOUNT % "db"),
    }
    space.apply(operator_version(templates, {"deploy": deploy}, [*V, {"name": "other"}]))
    hashes = []
    for parameters in ({}, {"other": "x"}, {"v": "2"}):
        space.apply(instance(**parameters))
        space.wait_ready()
        hashes.append(pod_annotations(space)["kudo.dev/dependencies-hash"])
    assert hashes[0] == hashes[1] != hashes[2]


def test_the_dependencies_hash_reads_what_no_template_gives(space):
    app = workload("Deployment", pod_spec=MOUNT % "theirs")
    space.apply(operator_version({"app": app}, parameters=V))
    hashes = set()
    for value in ("1", "2"):
        space.apply(config_map("theirs", value), instance(v=value))
        space.wait_ready()
        hashes.add(pod_annotations(space)["kudo.dev/dependencies-hash"])
    assert len(hashes) == 2


class TestOwnership:
    def test_someone_elses_object_is_left_alone_until_it_is_handed_over(self, space):
        space.apply(config_map("db", "mine"), operator_version({"c": config_map()}), instance())
        stalled = space.wait_stalled()
        assert stalled.reason == "ObjectNotOwned"
        assert "ConfigMap db exists" in stalled.message
        assert ADOPT in stalled.message
        assert space.get("ConfigMap")["data"] == {"value": "mine"}

        space.annotate("ConfigMap", "db", ADOPT, "true")
        space.wait_message("All objects are healthy")
        assert space.get("ConfigMap")["data"] == {"value": "x"}

    def test_a_stateful_set_with_claims_can_be_handed_over(self, space):
        space.apply(workload("StatefulSet", "db", spec=CLAIMS))
        space.annotate("StatefulSet", "db", ADOPT, "true")
        before = uid(space.get("StatefulSet"))
        space.apply(operator_version({"app": workload("StatefulSet", spec=CLAIMS)}), instance())
        assert [entry.uid for entry in space.wait_ready().inventory] == [before]

    def test_a_kudo_package_adopts(self, space):
        package = operator_version({"c": config_map("db")}, engine="go")
        space.apply(config_map("db", "mine"), package, instance())
        space.wait_ready()
        assert space.get("ConfigMap")["data"] == {"value": "x"}

    @pytest.mark.parametrize("engine", ["jinja", "go"])
    def test_another_instances_object_is_never_taken(self, space, engine):
        adopt = f'{{{ADOPT}: "true"}}'
        shared = config_map("shared", "{{ name }}" if engine == "jinja" else "{{ .Name }}", adopt)
        space.apply(operator_version({"c": shared}, engine=engine), instance("first"))
        space.wait_ready("first")
        space.apply(instance())
        assert f"belongs to the Instance {space.name}/first" in space.wait_stalled().message
        assert (
            space.get("ConfigMap", "shared")["metadata"]["labels"]["kudo.dev/instance"] == "first"
        )

    def test_a_namesake_in_another_namespace_is_another_instance(self, cluster, space):
        other, package = cluster.space(), operator_version({"role": cluster_role(space.name)})
        other.apply(package, instance())
        other.wait_ready()
        space.apply(package, instance())
        assert f"belongs to the Instance {other.name}/db" in space.wait_stalled().message
        space.delete()
        space.wait_gone()
        assert space.get("ClusterRole", space.name)


class TestJobs:
    def runs_of_job(self, space, template, engine, second):
        space.apply(operator_version({"job": template}, parameters=V, engine=engine), instance())
        space.wait_status(lambda status: status.run.status.terminal)
        first = uid(space.get("Job"))
        space.apply(*second)
        space.wait_ready()
        return len({first, uid(space.get("Job"))})

    def test_each_run_replaces_the_job(self, space):
        assert self.runs_of_job(space, workload("Job"), "jinja", [instance(v="2")]) == 2

    def test_a_kudo_package_keeps_an_unchanged_job(self, space):
        assert self.runs_of_job(space, workload("Job", "db"), "go", [instance(v="2")]) == 1

    @pytest.mark.parametrize("state", [READY, FAIL])
    def test_a_kudo_package_replaces_a_changed_or_failed_job(self, space, state):
        old = workload("Job", "db", state, spec="backoffLimit: 0")
        new = operator_version(
            {"job": workload("Job", "db", image="app:2")}, version="2", engine="go"
        )
        assert self.runs_of_job(space, old, "go", [new, instance(version="2")]) == 2

    def test_a_superseded_runs_job_is_stopped_before_the_next_starts(self, space):
        job = workload("Job", "job-{{ run }}", HOLD)
        space.apply(operator_version({"job": job}, parameters=V), instance())
        space.wait_message("Job job-1")
        space.patch("Job", "job-1", {"metadata": {"finalizers": ["example.com/hold"]}})
        space.apply(instance(v="2"))
        space.wait_message("Job job-1, of an earlier run, is being stopped")
        assert space.names("Job") == {"job-1"}
        space.patch("Job", "job-1", {"metadata": {"finalizers": None}})
        space.wait_message("Job job-2")

    def test_a_request_that_has_left_the_history_does_not_run_again(self, space):
        plans = {"deploy": plan("done"), "backup": plan("job")}
        space.apply(operator_version({"job": workload("Job")}, plans))
        jobs = set()
        for name in ("backup", *["deploy"] * 12, "backup"):
            request = {"planName": name, "uid": "same" if name == "backup" else str(uuid4())}
            space.apply(instance(request=request))
            space.wait_ready()
            jobs.add(uid(space.get("Job")))
        assert len(jobs) == 1

    def test_a_job_that_deletes_itself_at_once_still_counts(self, space):
        job = workload("Job", spec="ttlSecondsAfterFinished: 0")
        space.apply(operator_version({"job": job}), instance())
        space.wait_ready()
        status = space.wait_status(lambda status: not status.inventory)
        assert status.condition("Ready").status == "True"

    def test_a_plan_can_delete_a_job_and_run_it_again(self, space):
        plans = {"deploy": plan("job", "delete-job", "job")}
        space.apply(operator_version({"job": workload("Job")}, plans), instance())
        space.wait_ready()
        assert space.get("Job")["status"]["succeeded"] == 1


class TestDelete:
    def test_a_step_can_delete_an_object_and_apply_it_again(self, space):
        templates = {"role": cluster_role(), "job": workload("Job")}
        steps = ["role", "job"], ["delete-role", "delete-job", "role", "job"]
        space.apply(operator_version(templates, {"deploy": plan(*steps)}), instance())
        inventory = space.wait_ready().inventory
        live = space.get("ClusterRole", f"{space.name}-db"), space.get("Job")
        assert [(each.uid, each.deleted) for each in inventory] == [(uid(o), False) for o in live]
        assert live[1]["metadata"]["annotations"]["kudo.dev/step"].startswith("delete-role")
        assert live[1]["status"]["succeeded"] == 1

    def test_what_a_requested_run_deletes_is_missed_until_it_is_back(self, space):
        plans = {"deploy": plan("c"), "stop": plan("delete-c"), "start": plan("c")}
        space.apply(operator_version({"c": config_map()}, plans), instance())
        space.wait_ready()
        space.apply(instance(request={"planName": "stop", "uid": "1"}))
        assert space.wait_message("ConfigMap db: it is missing")
        space.wait_status(lambda status: not status.active_run)
        space.apply(instance(request={"planName": "start", "uid": "2"}))
        assert [entry.optional for entry in space.wait_ready().inventory] == [False]

    def test_it_spares_what_a_person_marked_to_keep(self, space):
        templates = {"marked": claim("marked"), "other": claim("other")}
        plans = {"deploy": plan(*templates), "update": plan("delete-marked", "delete-other")}
        space.apply(operator_version(templates, plans, V), instance())
        space.wait_ready()
        space.annotate("PersistentVolumeClaim", "marked", "kudo.dev/keep", "true")
        space.apply(instance(v="2"))
        space.wait_ready()
        assert space.names("PersistentVolumeClaim") == {"marked"}

    def test_it_waits_until_the_object_is_gone_and_says_why(self, space):
        plans = {"deploy": plan("c"), "update": plan("delete-c", "delete-absent")}
        templates = {"c": config_map(), "absent": config_map("absent")}
        space.apply(operator_version(templates, plans, V), instance())
        space.wait_ready()
        space.patch("ConfigMap", "db", {"metadata": {"finalizers": ["example.com/hold"]}})
        space.apply(instance(v="2"))
        space.wait_message("ConfigMap db: its deletion waits for the finalizer example.com/hold")
        space.patch("ConfigMap", "db", {"metadata": {"finalizers": None}})
        assert space.wait_ready().inventory == ()

    @pytest.mark.parametrize(("engine", "left"), [("jinja", {"db"}), ("go", set())])
    def test_what_it_would_not_adopt_it_does_not_delete(self, space, engine, left):
        package = operator_version(
            {"c": config_map("db")}, {"deploy": plan("delete-c")}, engine=engine
        )
        space.apply(config_map("db"), package, instance())
        space.wait_ready()
        assert space.names("ConfigMap") == left

    def test_a_kind_that_is_not_served_is_skipped(self, space):
        template = "{apiVersion: example.com/v1, kind: Absent, metadata: {name: db}}"
        space.apply(operator_version({"c": template}, {"deploy": plan("delete-c")}), instance())
        assert space.wait_ready().run.status == "COMPLETE"

    def test_it_can_restart_a_stateful_sets_pod(self, space):
        pod = "{apiVersion: v1, kind: Pod, metadata: {name: db-0}}"
        plans = {"deploy": plan("app"), "update": plan("delete-pod", "app")}
        templates = {"app": workload("StatefulSet"), "pod": pod}
        space.apply(operator_version(templates, plans, V), instance())
        space.wait_ready()
        before = uid(space.get("Pod", "db-0"))
        space.apply(instance(v="2"))
        space.wait_ready()
        space.wait_for("Pod", "db-0", lambda body: uid(body) != before)


class TestToggle:
    @pytest.fixture(autouse=True)
    def package(self, space):
        spec = {"parameter": "on", "resources": ["c.yaml", "data.yaml"]}
        tasks = [{"name": "extra", "kind": "Toggle", "spec": spec}]
        templates = {"c": config_map(), "data": claim()}
        space.apply(operator_version(templates, {"deploy": plan("extra")}, [{"name": "on"}], tasks))

    def test_it_applies_when_on_and_deletes_all_but_data_when_off(self, space):
        for value, present in ((False, set()), ("true", {"db"}), ("False", set())):
            space.apply(instance(on=value))
            space.wait_ready()
            assert space.names("ConfigMap") == present
        assert "deletionTimestamp" not in space.get("PersistentVolumeClaim")["metadata"]
        space.wait_event("ObjectKept", "PersistentVolumeClaim db")

    def test_anything_else_is_fatal(self, space):
        space.apply(instance(on="maybe"))
        assert 'parameter "on", which is "maybe"' in space.wait_stalled().message
        space.wait_event("ToggleTaskError")


def test_a_namesakes_deleted_job_does_not_count_for_a_request_with_the_same_uid(space):
    plans = {"deploy": plan("done"), "backup": plan("dump")}
    space.apply(operator_version({"dump": workload("Job")}, plans))
    for _ in range(2):
        space.apply(instance(request={"planName": "backup", "uid": "in-git"}))
        space.wait_status(lambda got: got.run and got.run.uid == "in-git" and not got.active_run)
        assert space.names("Job") == {"db"}
        space.delete()
        space.wait_gone("Job", "db")
        space.wait_gone()
