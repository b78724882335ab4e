"""When a step counts its objects as healthy, with Kubernetes' own controllers at work."""

import pytest

from tests.support.manifests import (
    FAIL,
    HOLD,
    LOAD_BALANCER,
    LOAD_BALANCER_ADDRESS,
    POD_STATE,
    READY,
    claim,
    config_map,
    dummy,
    instance,
    operator_version,
    plan,
    workload,
)
from tests.support.samples.widgets import WIDGETS, V


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet", "DaemonSet", "Job"])
def test_a_workload_is_awaited(space, kind):
    space.apply(operator_version({"app": workload(kind, state=HOLD)}), instance())
    assert space.wait_message(f"{kind} db: 0 of 1 pods").active_run
    space.steer("db", READY)
    space.wait_ready()


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet", "DaemonSet"])
def test_a_rolling_update_is_awaited_and_a_stuck_pod_is_named(space, kind):
    app = workload(kind, image="{{ params.v }}")
    space.apply(operator_version({"app": app}, parameters=V), instance(v="app:1"))
    space.wait_ready()
    space.apply(instance(v="registry.invalid/app:2"))
    status = space.wait_message("ImagePullBackOff (registry.invalid/app:2)")
    assert "Pod db-" in status.plan_status["deploy"].phases[0].steps[0].message


@pytest.mark.parametrize(
    ("strategy", "images"),
    [
        ("{rollingUpdate: {partition: 1}}", ["app:1", "app:2"]),
        ("{type: OnDelete}", ["app:1", "app:1"]),
    ],
)
def test_a_stateful_set_needs_only_the_pods_that_its_strategy_updates(space, strategy, images):
    spec = f"replicas: 2\n          updateStrategy: {strategy}"
    app = workload("StatefulSet", image="app:{{ params.v }}", spec=spec)
    space.apply(operator_version({"app": app}, parameters=V), instance())
    space.wait_ready()
    space.apply(instance(v="2"))
    space.wait_ready()
    assert [pod["spec"]["containers"][0]["image"] for pod in space.list("Pod")] == images


def test_rolling_a_canary_back_waits_for_the_canary(space):
    spec = "replicas: 3\n          updateStrategy: {rollingUpdate: {partition: 2}}"
    app = workload("StatefulSet", image="app:{{ params.v }}", spec=spec)
    space.apply(operator_version({"app": app}, parameters=V))
    for version in "12":
        space.apply(instance(v=version))
        space.wait_ready()
    space.patch("Pod", "db-2", {"metadata": {"finalizers": ["example.com/hold"]}})
    space.apply(instance(v="1"))
    space.wait_for("Pod", "db-2", lambda pod: "deletionTimestamp" in pod["metadata"])
    space.cluster.settle()
    assert space.status().active_run
    space.patch("Pod", "db-2", {"metadata": {"finalizers": None}})
    space.wait_ready()


@pytest.mark.parametrize("kind", ["StatefulSet", "Job"])
def test_a_workload_that_can_make_no_pod_says_so(space, kind):
    app = workload(kind, pod_spec="serviceAccountName: absent")
    space.apply(operator_version({"app": app}), instance())
    assert space.wait_message("0 of 1 pods created; a new pod is forbidden: error").active_run


def test_a_pod_that_is_meant_to_end_is_awaited_to_its_end(space):
    pod = """
        apiVersion: v1
        kind: Pod
        metadata: {name: db}
        spec: {nodeName: elsewhere, restartPolicy: Never, containers: [{name: main, image: app}]}
        """
    space.apply(operator_version({"pod": pod}), instance())
    space.wait_message("Pod db")
    running = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
    space.patch("Pod", "db", {"status": running}, "status")
    space.wait_message("Pod db: it is still running")
    space.patch("Pod", "db", {"status": {"phase": "Failed"}}, "status")
    assert "Pod db failed" in space.wait_stalled().message


def test_a_job_needs_all_its_completions(space):
    job = workload("Job", state=HOLD, spec="completions: 2")
    space.apply(operator_version({"job": job}), instance())
    space.steer("db", READY)
    space.wait_message("Job db: 1 of 2 pods succeeded")
    space.steer("db", READY)
    space.wait_ready()


def test_a_failed_job_is_fatal(space):
    job = workload("Job", state=FAIL, spec="backoffLimit: 0")
    space.apply(operator_version({"job": job}), instance())
    assert "Job db failed: Job has reached the specified backoff" in space.wait_stalled().message
    space.wait_event("FailedTerminalStateError")


def test_a_job_deleted_under_its_run_is_not_started_again(space):
    space.apply(operator_version({"job": workload("Job", state=HOLD)}), instance())
    space.wait_message("Job db")
    space.delete("Job")
    assert "Job db was deleted before it was seen to finish" in space.wait_stalled().message


def test_a_deployment_deleted_under_its_run_is_applied_again(space):
    space.apply(operator_version({"app": workload("Deployment", state=HOLD)}), instance())
    space.wait_message("Deployment db")
    first = space.get("Deployment")["metadata"]["uid"]
    space.delete("Deployment")
    space.wait_for("Deployment", "db", lambda body: body["metadata"]["uid"] != first)


@pytest.mark.parametrize(
    ("restart", "state", "end"),
    [("Always", READY, "COMPLETE"), ("Never", READY, "COMPLETE"), ("Never", FAIL, "FATAL_ERROR")],
)
def test_a_pod(space, restart, state, end):
    pod = f"""
        apiVersion: v1
        kind: Pod
        metadata: {{name: db, labels: {{app: db}}, annotations: {{{POD_STATE}: hold}}}}
        spec: {{restartPolicy: {restart}, containers: [{{name: main, image: app}}]}}
        """
    space.apply(operator_version({"pod": pod}), instance())
    space.wait_message("Pod db")
    space.steer("db", state)
    assert space.wait_status(lambda status: status.run.status.terminal).run.status == end


def test_a_claim_that_waits_for_its_first_consumer_does_not_deadlock(space):
    mount = "volumes: [{name: data, persistentVolumeClaim: {claimName: db}}]"
    templates = {"data": claim(), "app": workload("Deployment", pod_spec=mount)}
    space.apply(operator_version(templates), instance())
    space.wait_ready()
    assert space.get("PersistentVolumeClaim")["status"]["phase"] == "Bound"


def test_any_other_claim_must_be_bound(space):
    data = claim(spec="storageClassName: {{ namespace }}")
    space.apply(operator_version({"data": data}), instance())
    space.wait_message(f'no volume of StorageClass "{space.name}" is bound yet')
    space.apply(f"""
        apiVersion: v1
        kind: PersistentVolume
        metadata: {{name: {space.name}}}
        spec:
          storageClassName: {space.name}
          claimRef: {{namespace: {space.name}, name: db}}
          accessModes: [ReadWriteOnce]
          capacity: {{storage: 1Gi}}
          hostPath: {{path: /unused}}
        """)
    space.wait_ready()


def test_a_load_balancer_needs_an_address(space):
    space.apply(operator_version({"service": LOAD_BALANCER}), instance())
    space.wait_message("Service db: its load balancer has no address yet")
    space.patch("Service", "db", LOAD_BALANCER_ADDRESS, "status")
    space.wait_ready()


def test_a_crd_goes_first_and_its_resource_is_read_by_standard_conditions(space):
    def report(generation, condition, holds, message=""):
        conditions = [{"type": condition, "status": holds, "message": message}]
        status = {"observedGeneration": generation, "conditions": conditions}
        space.patch(f"{space.name}.example.com/v1/Widget", "db", {"status": status}, "status")

    space.apply(operator_version({"all": WIDGETS}, parameters=V), instance())
    status = space.wait_message("Widget db: its controller has not reported a status yet")
    kinds = [entry.kind for entry in status.inventory]
    assert kinds == ["Namespace", "CustomResourceDefinition", "Widget"]
    report(1, "Ready", "False", "warming up")
    space.wait_message("Widget db: warming up")
    report(1, "Ready", "True")
    space.wait_ready()

    space.apply(instance(v="2"))
    space.wait_message("Widget db: its controller has not seen the change yet")
    report(2, "Stalled", "True", "no such size")
    assert "Widget db failed: no such size" in space.wait_stalled().message


@pytest.mark.parametrize(("task", "end"), [("done", "COMPLETE"), ("doomed", "FATAL_ERROR")])
def test_a_child_instance_ends_as_its_plan_does(space, task, end):
    child = """
        apiVersion: kudo.dev/v1beta1
        kind: Instance
        metadata: {name: child}
        spec: {operatorVersion: {name: app-2}}
        """
    space.apply(operator_version({"child": child}), instance())
    space.wait_message('Instance child: Waiting for OperatorVersion "app-2"')
    tasks = [dummy("doomed", wantErr=True, fatal=True)]
    space.apply(operator_version(plans={"deploy": plan(task)}, tasks=tasks, version="2"))
    assert space.wait_status(lambda status: status.run.status.terminal).run.status == end


def test_ready_follows_the_objects_between_plans(space):
    templates = {"app": workload("Deployment", state=HOLD), "config": config_map()}
    space.apply(operator_version(templates, drift="report"), instance())
    pod = space.steer("db", READY)
    space.wait_ready()

    space.annotate("Pod", pod, POD_STATE, FAIL)
    ready = space.wait_message(f"Pod {pod}: CrashLoopBackOff").condition("Ready")
    assert (ready.status, ready.reason) == ("False", "ResourceNotReady")
    space.annotate("Pod", pod, POD_STATE, READY)
    space.wait_ready()

    space.delete("ConfigMap")
    assert space.wait_message("ConfigMap db: it is missing").condition("Ready").status == "False"
