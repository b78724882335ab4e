"""The RunPlan task."""

import pytest

from kudo_py import kyaml
from kudo_py.api import well_known
from kudo_py.engine.base.limits import MAX_FINISHED_PLAN_RUNS
from tests.support.cli import diff
from tests.support.manifests import (
    config_map,
    dummy,
    instance,
    needs,
    operator_version,
    plan,
    plan_run,
    resource,
    step,
)

GATE = {"apiVersion": "v1", "kind": "ConfigMap", "name": "gate"}
TOKEN = {"name": "token", "secret": True, "default": "xyzzy-plugh-1234"}


def calling(called, *, inputs=None, **step_fields):
    """A package whose plan `call` runs a plan of the Instance that `other` names."""
    spec = {"instance": "{{ params.other }}", "plan": called, "output": "theirs"}
    tasks = [{"name": "call", "kind": "RunPlan", "spec": spec | {"inputs": inputs or {}}}]
    plans = {
        "deploy": plan("done"),
        "call": plan(step("call", **step_fields), inputs=[TOKEN]),
        "save": plan(
            "gate", "saved", inputs=[{"name": "count", "value-type": "integer", "default": 0}]
        ),
        "quick": plan("done"),
        "broken": plan("broken"),
        "urgent": plan("done", concurrency="preempt"),
    }
    return operator_version(
        {"saved": config_map(value="{{ inputs.count }}")},
        plans,
        [{"name": "other", "default": "store"}],
        [
            *tasks,
            {"name": "gate", "kind": "Wait", "spec": GATE},
            dummy("broken", wantErr=True, fatal=True),
        ],
        outputs=[{"name": "host", "value": "{{ name }}.svc"}],
    )


def install(space, version):
    space.apply(version, instance(), instance("store", other="db"))
    space.wait_ready()
    space.wait_ready("store")


def called(space):
    return [each for each in space.list("PlanRun") if each["spec"]["instance"] == "store"]


def start(space):
    """Return the name of the PlanRun that the task makes, once that runs."""
    space.apply(plan_run("call"))
    return space.wait_status(lambda got: got.active_run, "store").active_run.plan_run


def test_it_runs_the_plan_once_across_a_crash_and_takes_its_outputs(cluster, space):
    install(space, calling("save", inputs={"count": "{{ 3 + 4 }}", "unset": "{{ none }}"}))
    name = start(space)
    space.wait_message(f'Plan "save" of Instance "store" (PlanRun {name})')
    with cluster.controller.down():  # As if it had stopped just after creating the PlanRun.
        progress = space.get("Instance")["status"]["planStatus"]["call"]
        assert progress["phases"][0]["steps"][0]["tasks"][0].pop("issued")
        space.patch("Instance", "db", {"status": {"planStatus": {"call": progress}}}, "status")
        space.apply(resource("ConfigMap", "gate", "v1"))

    assert space.wait_plan_run().outputs["theirs"] == {"host": "store.svc"}
    assert [each["spec"]["inputs"] for each in called(space)] == [{"count": 7}]
    assert space.value("store") == "7"
    space.wait_for(
        "PlanRun", name, lambda got: well_known.AWAITED_BY not in got["metadata"]["labels"]
    )


def test_each_try_makes_a_plan_run_and_a_failure_has_its_message(kudo, space):
    install(space, calling("broken", retries=1))
    space.apply(plan_run("call"))
    failed = space.wait_plan_run()
    assert failed.reason == "PlanRunFailed" and 'Dummy task "broken" reports' in failed.message
    assert len(called(space)) == 2
    kudo.error("plan retry --instance db --wait")
    assert len(called(space)) == 4


@pytest.mark.parametrize("how", ["cancel", "timeout", "preempt", "delete", "delete while down"])
def test_the_plan_is_cancelled_when_the_caller_stops_waiting(clock, cluster, space, how):
    install(space, calling("save", timeout="1h"))
    name = start(space)
    if how == "cancel":
        space.patch("PlanRun", "run", {"spec": {"cancel": True}})
    elif how == "timeout":
        clock.advance(minutes=61)
    elif how == "preempt":
        space.apply(plan_run("urgent", "urgent"))
    elif how == "delete":
        space.delete()
    else:
        with cluster.controller.down():
            space.delete()
    assert space.wait_plan_run(name).reason == "Cancelled"


def test_a_preempted_update_calls_again(space):
    version = calling("save")
    version["spec"]["plans"]["update"] = plan("call")
    version["spec"]["parameters"].append({"name": "note", "default": ""})
    install(space, version)
    space.apply(instance(note="new"))
    first = space.wait_status(lambda got: got.active_run, "store").active_run.plan_run
    space.apply(plan_run("urgent", "urgent"))
    assert space.wait_plan_run(first).reason == "Cancelled"
    space.apply(resource("ConfigMap", "gate", "v1"))
    space.wait_ready()
    assert len(called(space)) == 2


def test_an_item_that_times_out_has_its_plan_cancelled(clock, space):
    fields = {"forEach": ["store", "third"], "need": 1, "itemTimeout": "1h"}
    version = calling("save", **fields)
    version["spec"]["tasks"][-3]["spec"] |= {"instance": "{{ item }}", "output": ""}
    install(space, version)
    space.apply(instance("third"))
    space.wait_ready("third")
    name = start(space)
    clock.advance(minutes=61)
    assert space.wait_plan_run(name).reason == "Cancelled"
    assert not space.status().run.status.terminal


def test_finished_plan_runs_are_bounded(space):
    install(space, calling("quick", forEach=list(range(MAX_FINISHED_PLAN_RUNS + 3))))
    space.apply(plan_run("call"))
    assert space.wait_plan_run().status == "COMPLETE"
    space.cluster.settle()
    assert len(called(space)) == MAX_FINISHED_PLAN_RUNS
    assert space.status("store").run.number == 1 + MAX_FINISHED_PLAN_RUNS + 3


@pytest.mark.parametrize(
    ("other", "inputs", "cause"),
    [
        ("db", {}, '"db" is this Instance'),
        ("absent", {}, 'there is no Instance "absent"'),
        ("store", {"count": "{{ inputs.token | b64encode }}"}, "a secret value in a PlanRun"),
    ],
)
def test_a_call_that_cannot_work_makes_no_plan_run(space, other, inputs, cause):
    install(space, calling("save", inputs=inputs))
    space.apply(instance(other=other), plan_run("call"))
    assert cause in space.wait_plan_run().message
    assert space.names("PlanRun") == {"run"}


def test_a_cycle_fails(space):
    install(space, calling("call"))
    space.apply(plan_run("call"))
    assert "for ever: store -> db -> store" in space.wait_plan_run().message


def test_a_child_cannot_call_the_parent_that_waits_for_it(space):
    call = {"name": "call", "kind": "RunPlan", "spec": {"instance": "db", "plan": "deploy"}}
    child = operator_version({}, {"deploy": plan("call")}, tasks=[call], version="2")
    parent = operator_version({}, {"deploy": plan("dep")}, tasks=[needs("2")])
    space.apply(child, parent, instance())
    assert "would wait for each other" in space.wait_stalled().message


def test_it_asks_with_the_callers_rights(space):
    version = calling("quick")
    del version["spec"]["plans"]["call"]["inputs"]  # A secret one would take further rights.
    install(space, version)
    space.kubectl("create", "role", "look", "--verb=get", "--resource=instances,planruns")
    account = f"--serviceaccount={space.name}:default"
    space.kubectl("create", "rolebinding", "look", "--role=look", account)
    space.patch("Instance", "db", {"spec": {"serviceAccountName": "default"}})
    space.apply(plan_run("call"))
    space.wait_plan_run(holds=lambda run: 'cannot create resource "planruns"' in run.status.message)
    assert not called(space)


def test_a_preview_names_the_plan_and_runs_nothing(kudo, space, tmp_path):
    version = calling("save", inputs={"count": "{{ 3 + 4 }}"})
    version["spec"]["plans"]["deploy"] = plan("call")
    file = tmp_path / "db.yaml"
    file.write_text("---\n".join(map(kyaml.dump, (version, instance()))))
    shown = diff(kudo, "", "-f", file)
    assert 'run: plan "save" of Instance store' in shown and "count: " in shown
    assert not space.names("PlanRun")
