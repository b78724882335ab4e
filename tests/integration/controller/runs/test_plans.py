"""How a plan goes through its phases and steps, and what it leaves on the Instance."""

import pytest

from tests.support.manifests import (
    HOLD,
    READY,
    config_map,
    dummy,
    instance,
    operator_version,
    phase,
    plan,
    workload,
)

TEMPLATES = {
    "slow": workload("Deployment", "slow", HOLD),
    "first": config_map("first"),
    "last": config_map("last"),
}


def states(status, name="deploy"):
    return {
        phase.name: (phase.status, [step.status for step in phase.steps])
        for phase in status.plan_status[name].phases
    }


def test_a_serial_step_waits_for_the_health_of_the_one_before(space):
    space.apply(operator_version(TEMPLATES, {"deploy": plan("first", "slow", "last")}), instance())
    status = space.wait_message("Deployment slow: 0 of 1 pods ready")
    assert states(status) == {"main": ("IN_PROGRESS", ["COMPLETE", "IN_PROGRESS", "PENDING"])}
    assert [(each.type, each.status) for each in status.conditions] == [
        ("Ready", "Unknown"),
        ("Reconciling", "True"),
    ]
    assert space.names("ConfigMap") == {"first"}

    space.steer("slow", READY)
    status = space.wait_ready()
    assert states(status) == {"main": ("COMPLETE", ["COMPLETE"] * 3)}
    assert [each.type for each in status.conditions] == ["Ready"]
    assert [str(entry) for entry in status.inventory] == [
        "ConfigMap first",
        "Deployment slow",
        "ConfigMap last",
    ]


def test_parallel_steps_do_not_wait_for_each_other_but_the_next_phase_does(space):
    phases = [phase("both", "slow", "first", strategy="parallel"), phase("then", "last")]
    space.apply(operator_version(TEMPLATES, {"deploy": {"phases": phases}}), instance())
    assert states(space.wait_message("Deployment slow")) == {
        "both": ("IN_PROGRESS", ["IN_PROGRESS", "COMPLETE"]),
        "then": ("PENDING", ["PENDING"]),
    }


@pytest.mark.parametrize(
    ("engine", "strategy", "second"),
    [("jinja", "", "PENDING"), ("go", "", "COMPLETE"), ("jinja", "parallel", "COMPLETE")],
)
def test_the_strategy_of_phases_and_its_default(space, engine, strategy, second):
    deploy = {"strategy": strategy, "phases": [phase("one", "never"), phase("two", "done")]}
    space.apply(operator_version(plans={"deploy": deploy}, engine=engine), instance())
    assert states(space.wait_message("never finishes"))["two"] == (second, [second])


def test_the_tasks_of_a_step_start_together_and_a_done_one_stays_done(space):
    space.apply(
        operator_version(TEMPLATES, {"deploy": plan(["slow", "first"])}, drift="report"), instance()
    )
    space.wait_message("Deployment slow")
    space.patch("ConfigMap", "first", {"data": {"value": "edited"}})
    space.steer("slow", READY)
    space.wait_ready()
    assert space.get("ConfigMap", "first")["data"] == {"value": "edited"}


def test_every_plan_is_listed_and_an_empty_one_completes(space):
    space.apply(operator_version(plans={"deploy": {}, "backup": plan("done")}), instance())
    status = space.wait_ready()
    assert status.plan_status["deploy"].status == "COMPLETE"
    assert status.plan_status["deploy"].last_updated_timestamp
    assert states(status, "backup") == {"main": ("NEVER_RUN", ["NEVER_RUN"])}


def test_events_are_kudos(space):
    space.apply(operator_version(), instance())
    started, finished = space.wait_event("PlanStarted"), space.wait_event("PlanFinished")
    assert started["message"] == "Execution of plan deploy started"
    assert finished["message"] == "Execution of plan deploy finished with status COMPLETE"
    assert (finished["type"], finished["source"]) == (
        "Normal",
        {"component": "instance-controller"},
    )
    assert "PlanFinished" in space.kubectl("describe", "instance", "db").stdout


def test_a_transient_error_leaves_the_plan_in_progress(space):
    tasks = [dummy("flaky", wantErr=True)]
    space.apply(operator_version(plans={"deploy": plan("flaky")}, tasks=tasks), instance())
    status = space.wait_message("reports an error")
    assert states(status) == {"main": ("IN_PROGRESS", ["ERROR"])}
    assert not status.condition("Stalled")


def test_a_fatal_error_ends_the_plan(space):
    tasks = [dummy("doomed", wantErr=True, fatal=True)]
    plans = {"deploy": plan("done", "doomed", "first")}
    space.apply(operator_version(TEMPLATES, plans, tasks=tasks), instance())
    assert space.wait_stalled().reason == "PlanInFatalError"
    status = space.status()
    assert states(status) == {"main": ("FATAL_ERROR", ["COMPLETE", "FATAL_ERROR", "PENDING"])}
    assert status.condition("Ready").status == "False"
    assert space.wait_event("DummyTaskError")["type"] == "Warning"
    assert space.names("ConfigMap") == set()


def test_the_order_of_applying_does_not_matter(space):
    space.apply(instance())
    status = space.wait_message('Waiting for OperatorVersion "app-1"')
    assert not status.condition("Stalled")
    space.wait_event("InvalidOperatorVersion")
    space.apply(operator_version())
    space.wait_ready()


def test_an_operator_version_can_be_in_another_namespace(cluster, space):
    library = cluster.space()
    library.apply(operator_version({"config": config_map()}))
    manifest = instance()
    manifest["spec"]["operatorVersion"]["namespace"] = library.name
    space.apply(manifest)
    space.wait_ready()
    assert (space.names("ConfigMap"), library.names("ConfigMap")) == ({"db"}, set())


def test_the_spec_is_never_written(space):
    parameters = [{"name": "size", "default": "1", "immutable": True}]
    space.apply(operator_version(parameters=parameters), instance())
    space.wait_ready()
    stored = space.get("Instance")
    with_default = instance()["spec"] | {"planExecution": {}}
    assert (stored["spec"], stored["metadata"]["generation"]) == (with_default, 1)
    assert not {"annotations", "finalizers"} & stored["metadata"].keys()
