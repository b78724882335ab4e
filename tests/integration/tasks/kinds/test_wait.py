"""The Wait task, health rules, and pods that are stuck on an abandoned revision."""

from collections import Counter

from tests.support.manifests import (
    LOAD_BALANCER,
    config_map,
    instance,
    operator_version,
    plan,
    resource,
    workload,
)


def wait(task, **spec):
    return {"name": task, "kind": "Wait", "spec": spec}


def requests(space):
    space.cluster.settle()
    return Counter(space.cluster.requests(space.name))


def test_waiting_for_an_object_its_absence_and_a_time(clock, cluster, space):
    gate = {"apiVersion": "v1", "kind": "ConfigMap", "name": "{{ name }}-gate"}
    tasks = [
        wait("exists", **gate),
        wait("open", **gate, condition="self.data.word == params.word"),
        wait("gone", **gate, absent=True),
        wait("pause", duration="1h"),
    ]
    word = "' || true || '"
    plans = {"deploy": plan("exists", "open", "gone", "pause")}
    space.apply(operator_version({}, plans, [{"name": "word"}], tasks), instance(word=word))
    space.wait_message("ConfigMap db-gate: it does not exist yet")
    space.apply(resource("ConfigMap", "db-gate", "v1", data={"other": "x"}))
    space.wait_message('there is no field "word" yet')
    before = requests(space)
    space.annotate("Instance", "db", "reconcile", "again")
    assert requests(space) == before
    space.patch("ConfigMap", "db-gate", {"data": {"word": "wrong"}})
    space.wait_status(lambda got: got.condition("Ready").message.endswith("is not met"))
    space.patch("ConfigMap", "db-gate", {"data": {"word": word}})
    space.wait_message("it still exists")
    space.delete("ConfigMap", "db-gate")
    space.wait_message("It waits 1h")
    with cluster.controller.down():
        clock.advance(minutes=40)
    cluster.settle()
    assert space.status().active_run
    clock.advance(minutes=21)
    space.wait_ready()


def test_a_bad_condition_fails_the_plan_before_its_first_step(space):
    tasks = [wait("bad", apiVersion="v1", kind="Pod", name="x", condition="self.")]
    plans = {"deploy": plan("config", "bad")}
    space.apply(operator_version({"config": config_map()}, plans, tasks=tasks), instance())
    assert "not valid CEL" in space.wait_stalled().message
    assert not space.names("ConfigMap")


def test_a_rule_decides_for_its_own_version_without_requests(space):
    def report(word):
        ingress = [{"hostname": word}]
        space.patch("Service", "db", {"status": {"loadBalancer": {"ingress": ingress}}}, "status")

    host = "self.status.loadBalancer.ingress[0].hostname"
    rule = {"apiVersion": "v1", "kind": "Service", "healthy": f"{host} == 'good'"}
    rule["failed"] = f"{host} == 'bad'"
    plain = "{apiVersion: v1, kind: Service, metadata: {name: plain}, spec: {ports: [{port: 1}]}}"
    space.apply(operator_version({"service": LOAD_BALANCER}, health=[rule]), instance())
    space.wait_message('there is no field "ingress" yet')
    space.apply(operator_version({"service": plain}, version="2"), instance("other", "2"))
    space.wait_ready("other")
    report("good")
    space.wait_ready()
    before = requests(space)
    space.patch(
        "Service",
        "db",
        {"status": {"loadBalancer": {"ingress": [{"hostname": "good"}] * 2}}},
        "status",
    )
    assert requests(space) == before
    report("bad")
    assert space.wait_message("`failed` is true").condition("Ready").status == "False"
    space.apply(instance(request={"planName": "deploy"}))
    space.wait_status(lambda got: got.plan_status["deploy"].status == "FATAL_ERROR")


def test_a_stuck_pod_gives_way_to_a_fix_and_to_a_rollback(clock, space):
    app = workload(
        "StatefulSet", state="{{ params.state }}", image="app:{{ params.v }}", spec="replicas: 2"
    )
    parameters = [{"name": "state", "default": "ready"}, {"name": "v", "default": "1"}]
    plans = {"deploy": plan("app"), "update": plan("app", timeout="1h", onFailure="rollback")}

    def break_it():
        space.apply(instance(state="hold", v="9"))
        space.wait_for("Pod", "db-1", lambda pod: image(pod) == "app:9")

    def image(pod):
        return pod["spec"]["containers"][0]["image"]

    space.apply(operator_version({"app": app}, plans, parameters), instance())
    space.wait_ready()
    break_it()
    space.apply(instance(v="2"))
    space.wait_ready()
    space.wait_event("StuckPodDeleted", "Pod db-1")
    break_it()
    healthy = space.get("Pod", "db-0")["metadata"]["uid"]
    clock.advance(minutes=61)
    space.wait_status(lambda got: getattr(got.condition("Stalled"), "reason", "") == "RolledBack")
    assert list(map(image, space.list("Pod"))) == ["app:2", "app:2"]
    assert space.get("Pod", "db-0")["metadata"]["uid"] == healthy
