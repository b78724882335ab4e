"""Instances and objects in the states that KUDO leaves them in."""

import json
from dataclasses import replace
from textwrap import dedent

import pytest

from kudo_py import kyaml
from kudo_py.api import well_known
from kudo_py.api.progress import State
from tests.support.manifests import (
    cluster_role,
    config_map,
    instance,
    operator_version,
    plan,
    workload,
)
from tests.support.space import Space

SERVER = """
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: db}
    spec:
      selector: {matchLabels: {app: db}}
      template:
        metadata: {labels: {app: db}}
        spec:
          containers:
            - name: main
              image: app:1
              ports: [{containerPort: 80}]
    """
EXTRAS = """\
              env: [{name: OLD, value: x}]
              livenessProbe: {tcpSocket: {port: 80}}
            - {name: sidecar, image: app:1}
    """
SERVER_WITH_EXTRAS = SERVER.rstrip(" ") + EXTRAS
STEPS = {"first": config_map("first"), "second": config_map("second", "{{ .Params.X }}")}
PLANS = {
    "deploy": plan("first", "second"),
    "update": plan("second"),
    "backup": plan("done"),
    "cleanup": plan("done"),
}


class Kudo:
    """Writes what KUDO's webhook and controller would have written."""

    def __init__(self, space):
        self.space = space
        client = replace(space.cluster.client, agent="manager")
        self._as_manager = Space(space.cluster, space.name, client)

    def instance(self, ran, scheduled=None, **metadata):
        """`ran` has each plan's step states, oldest first. A run's uid is its plan's name."""
        body = instance(request=scheduled, X="1")
        body["metadata"] |= metadata
        self._owner = self.space.create(body)["metadata"]["uid"]
        plans = {
            name: _plan_status(name, steps, second)
            for second, (name, steps) in enumerate(ran.items())
        }
        self.space.patch("Instance", "db", {"status": {"planStatus": plans}}, "status")

    def apply(self, text, run="deploy"):
        body = kyaml.load(dedent(text), source="the test")
        labels = {"heritage": "kudo", well_known.INSTANCE: "db", well_known.OPERATOR: "app"}
        body["metadata"] |= {"labels": labels, "annotations": {well_known.RUN: run}}
        if body["kind"] != "ClusterRole":
            owner = {"apiVersion": "kudo.dev/v1beta1", "kind": "Instance", "name": "db"}
            body["metadata"]["ownerReferences"] = [owner | {"uid": self._owner, "controller": True}]
        body["metadata"]["annotations"][well_known.LAST_APPLIED] = json.dumps(body)
        return self._as_manager.create(body)


def _plan_status(name, steps, second):
    unfinished = (state for state in steps.values() if state != "COMPLETE")
    state = next(unfinished, "COMPLETE")
    listed = [{"name": step, "status": got, "message": got.lower()} for step, got in steps.items()]
    return {
        "name": name,
        "uid": name,
        "status": state,
        "lastUpdatedTimestamp": f"2021-01-01T00:00:0{second}Z",
        "phases": [{"name": "main", "status": state, "steps": listed}],
    }


DEPLOYED = {"deploy": {"first": "COMPLETE", "second": "COMPLETE"}}
SET_UPS = {}


def left_by_kudo(set_up):
    SET_UPS[set_up.__name__] = set_up
    return set_up


@pytest.fixture(scope="module")
def spaces(cluster):
    """All are set up in one stop of the controller, since starting it takes seconds."""
    made = {name: cluster.space() for name in SET_UPS}
    with cluster.controller.down():
        for name, space in made.items():
            space.apply(operator_version(STEPS, PLANS, [{"name": "X"}], engine=None))
            SET_UPS[name](Kudo(space))
    return made


def runs_of(status):
    return [(run.plan, run.status) for run in reversed(status.runs)]


@left_by_kudo
def half_deployed(kudo):
    ran = {"deploy": {"first": "COMPLETE", "second": "IN_PROGRESS"}}
    kudo.instance(ran, {"planName": "deploy", "uid": "deploy", "status": "IN_PROGRESS"})


def test_a_plan_resumes_after_its_finished_steps(spaces):
    space = spaces["half_deployed"]
    assert [run.uid for run in space.wait_ready().runs] == ["deploy"]
    assert space.names("ConfigMap") == {"second"}


@left_by_kudo
def only_scheduled(kudo):
    kudo.instance(DEPLOYED, {"planName": "update", "uid": "next", "status": "NEVER_RUN"})


def test_a_plan_that_kudo_had_only_scheduled_runs_once(spaces):
    status = spaces["only_scheduled"].wait_ready()
    assert [run.uid for run in status.runs] == ["next", "deploy"]
    assert spaces["only_scheduled"].names("ConfigMap") == {"second"}


@left_by_kudo
def never_seen(kudo):
    kudo.instance({}, {"planName": "deploy", "uid": "first"})


def test_an_instance_that_only_kudos_webhook_saw_is_deployed_once(spaces):
    assert [run.uid for run in spaces["never_seen"].wait_ready().runs] == ["first"]


@left_by_kudo
def backing_up(kudo):
    ran = DEPLOYED | {"backup": {"done": "IN_PROGRESS"}}
    kudo.instance(ran, {"planName": "backup", "uid": "backup"})


def test_a_requested_plan_resumes_too(spaces):
    status = spaces["backing_up"].wait_ready()
    assert runs_of(status) == [("deploy", State.COMPLETE), ("backup", State.COMPLETE)]


@left_by_kudo
def failed_update(kudo):
    kudo.instance(DEPLOYED | {"update": {"second": "FATAL_ERROR"}})


def test_a_failure_stands_until_the_spec_changes(spaces):
    space = spaces["failed_update"]
    assert space.wait_stalled().message == 'Plan "update" failed: fatal_error'
    assert not space.names("ConfigMap")
    space.patch("Instance", "db", {"spec": {"parameters": {"X": "2"}}})
    assert runs_of(space.wait_ready())[-1] == ("update", State.COMPLETE)
    assert space.get("ConfigMap", "second")["data"] == {"value": "2"}


@left_by_kudo
def deleted_meanwhile(kudo):
    kudo.instance(DEPLOYED, finalizers=[well_known.FINALIZER])
    kudo.space.delete()


def test_a_deletion_that_kudo_never_saw_runs_the_cleanup(spaces):
    space = spaces["deleted_meanwhile"]
    space.wait_gone()
    space.wait_event("PlanFinished", "plan cleanup finished")


@left_by_kudo
def without_its_version(kudo):
    kudo.instance(DEPLOYED)
    kudo.space.delete("OperatorVersion", "app-1")


def test_an_edit_made_before_the_takeover_could_happen_is_applied(spaces):
    space = spaces["without_its_version"]
    space.wait_message("Waiting for OperatorVersion")
    space.apply(operator_version(STEPS, PLANS, [{"name": "X"}], version="2", engine=None))
    space.patch("Instance", "db", {"spec": {"operatorVersion": {"name": "app-2"}}})
    assert runs_of(space.wait_ready()) == [("deploy", State.COMPLETE), ("update", State.COMPLETE)]


@left_by_kudo
def with_a_server(kudo):
    kudo.space.apply(operator_version({"server": SERVER_WITH_EXTRAS}, engine=None))
    kudo.instance({"deploy": {"server": "COMPLETE"}})
    kudo.apply(SERVER_WITH_EXTRAS)


def test_an_upgrade_removes_the_fields_that_kudo_set_and_no_others(spaces):
    space = spaces["with_a_server"]
    assert [str(entry) for entry in space.wait_ready().inventory] == ["Deployment db"]
    space.kubectl("set", "env", "deployment/db", "--containers=main", "MINE=y")
    space.kubectl("scale", "deployment/db", "--replicas=2")
    space.apply(operator_version({"server": SERVER}, version="2", engine=None))
    space.patch("Instance", "db", {"spec": {"operatorVersion": {"name": "app-2"}}})
    space.wait_ready()
    deployment = space.get("Deployment")
    [container] = deployment["spec"]["template"]["spec"]["containers"]
    assert container["env"] == [{"name": "MINE", "value": "y"}]
    assert "livenessProbe" not in container
    assert deployment["spec"]["replicas"] == 2
    assert well_known.LAST_APPLIED not in deployment["metadata"]["annotations"]


@left_by_kudo
def with_cluster_roles(kudo):
    names = {name: cluster_role(f"{kudo.space.name}-{name}") for name in ("own", "shared")}
    kudo.space.apply(operator_version(names, engine=None))
    kudo.instance({"deploy": {"own": "COMPLETE", "shared": "COMPLETE"}})
    kudo.apply(names["own"])
    kudo.apply(names["shared"], run="a namesake's, in another namespace")


def test_cluster_scoped_objects_outlive_it_even_after_a_later_plan(spaces):
    space = spaces["with_cluster_roles"]
    assert [entry.keep for entry in space.wait_ready().inventory] == [True]
    for uid in ("one", "two"):
        space.patch(
            "Instance", "db", {"spec": {"planExecution": {"planName": "deploy", "uid": uid}}}
        )
        assert [entry.keep for entry in space.wait_ready().inventory] == [True, True]
    space.delete()
    space.wait_gone()
    assert space.get("ClusterRole", f"{space.name}-own")
    assert space.get("ClusterRole", f"{space.name}-shared")


@left_by_kudo
def abandoned(kudo):
    ran = {"deploy": {"first": "COMPLETE", "second": "IN_PROGRESS"}}
    kudo.instance(ran, {"planName": "deploy", "uid": "deploy", "status": "FATAL_ERROR"})


@left_by_kudo
def asked_beside_an_old_status(kudo):
    kudo.instance(DEPLOYED, {"planName": "update", "uid": "next", "status": "FATAL_ERROR"})


def test_a_terminal_status_cancels_only_a_run_that_kudo_had_begun(spaces):
    assert spaces["abandoned"].wait_status(lambda got: got.run.reason).run.reason == "Cancelled"
    assert not spaces["abandoned"].names("ConfigMap")
    status = spaces["asked_beside_an_old_status"].wait_ready()
    assert runs_of(status)[-1] == ("update", State.COMPLETE)


@left_by_kudo
def with_duplicates(kudo):
    server = SERVER.replace("80}]", "80}, {containerPort: 80}]").rstrip(" ")
    server += "              env: [{name: A, value: old}, {name: A, value: new}]\n"
    kudo.space.apply(operator_version({"server": server}, engine=None))
    kudo.instance({"deploy": {"server": "COMPLETE"}})
    kudo.apply(server)


def test_duplicates_that_kudo_stored_are_merged_by_the_next_plan(spaces):
    space = spaces["with_duplicates"]
    space.wait_ready()
    space.patch("Instance", "db", {"spec": {"planExecution": {"planName": "deploy", "uid": "2"}}})
    assert runs_of(space.wait_ready()) == [("deploy", State.COMPLETE)] * 2
    [container] = space.get("Deployment")["spec"]["template"]["spec"]["containers"]
    assert (container["env"], len(container["ports"])) == ([{"name": "A", "value": "new"}], 1)


@left_by_kudo
def with_a_job(kudo):
    job = workload("Job", "migrate", state="hold")
    kudo.space.apply(operator_version({"job": job}, engine=None))
    kudo.instance({"deploy": {"job": "IN_PROGRESS"}}, {"planName": "deploy", "uid": "deploy"})
    labels = (
        f"{{app: migrate, heritage: kudo, {well_known.INSTANCE}: db, {well_known.OPERATOR}: app}}"
    )
    job = job.replace("labels:\n                app: migrate", f"labels: {labels}")
    kudo.apply(
        job.replace(
            "annotations:", f'annotations:\n                {well_known.OPERATOR_VERSION}: "1"'
        )
    )


def test_a_job_under_way_is_awaited_and_not_run_again(spaces):
    space = spaces["with_a_job"]
    space.wait_message("Job migrate")
    pod = space.steer("migrate", "ready")
    space.wait_ready()
    assert space.names("Pod") == {pod}
