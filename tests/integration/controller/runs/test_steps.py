"""when, forEach, timeout, retries and approval."""

import json

import pytest

from kudo_py.api.progress import State
from tests.support.manifests import (
    FAIL,
    HOLD,
    READY,
    config_map,
    instance,
    operator_version,
    plan,
    plan_run,
    step,
    workload,
)

PARAMETERS = [
    {"name": "names", "value-type": "array", "default": ["a", "b", "c"]},
    {"name": "extra", "value-type": "boolean", "default": False},
]
TEMPLATES = {
    "map": config_map("map-{{ item }}"),
    "extra": config_map("extra"),
    "each": workload("Job", "job-{{ item }}", HOLD, spec="backoffLimit: 0"),
    "job": workload("Job", "job", HOLD, spec="backoffLimit: 0"),
}


def deploy(space, *steps, engine="jinja", **fields):
    plans = {"deploy": plan(*steps, **fields)}
    space.apply(operator_version(TEMPLATES, plans, PARAMETERS, engine=engine), instance())


def first_step(status):
    return status.plan_status["deploy"].phases[0].steps[0]


def uid(space, name):
    return space.get("Job", name)["metadata"]["uid"]


@pytest.mark.parametrize(
    "when", ["params.extra", "{{ params.extra }}", "{% set on = params.extra %}{{ on }}"]
)
def test_when_skips_a_step(space, when):
    deploy(space, step("extra", when=when))
    assert "Skipped" in first_step(space.wait_ready()).message
    assert not space.names("ConfigMap")
    space.apply(instance(extra=True))
    space.wait_ready()
    assert space.names("ConfigMap") == {"extra"}


def test_when_is_asked_of_each_item(space):
    deploy(space, step("map", forEach="params.names", when="item != 'b'"), step("map", forEach=[1]))
    space.wait_ready()
    assert space.names("ConfigMap") == {"map-a", "map-c", "map-1"}


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"when": "params.extar"}, 'Did you mean "extra"'),
        ({"when": "params.extra and"}, "steps[0].when:"),
        ({"forEach": "3"}, "forEach needs a list"),
        ({"forEach": "range(501)"}, "limit of 500 items"),
        ({"timeout": "5 minutes"}, "is not a duration"),
    ],
)
def test_a_bad_field_fails_with_its_cause(space, fields, cause):
    deploy(space, step("done", **fields))
    assert cause in space.wait_stalled().message


def test_serial_items_go_one_by_one_and_resume_at_the_right_one(cluster, space):
    deploy(space, step("each", forEach="params.names"))
    space.steer("job-a", READY)
    space.wait_message('Item 2 of 3 ("b")')
    before = uid(space, "job-b")
    with cluster.controller.down():
        space.delete("Job", "job-a")
    cluster.settle()
    assert (space.names("Job"), uid(space, "job-b")) == ({"job-b"}, before)
    space.steer("job-b", READY)
    space.steer("job-c", READY)
    assert len(space.wait_ready().runs) == 1
    assert space.names("Job") == {"job-b", "job-c"}


def test_parallel_items_start_together(space):
    deploy(space, step("each", forEach="params.names"), strategy="parallel")
    for name in "cba":
        space.steer(f"job-{name}", READY)
    space.wait_ready()


def test_items_cannot_share_a_job(space):
    deploy(space, step("job", forEach="params.names"))
    space.steer("job", READY)
    assert "put the item in its name" in space.wait_stalled().message


def test_retries_repeat_only_the_item_that_failed_and_then_give_up(space, clock):
    deploy(space, step("each", forEach=["a", "b"], retries=2))
    space.steer("job-a", READY)
    first = uid(space, "job-a")
    for tried in (1, 2):
        space.steer("job-b", FAIL)
        space.wait_status(lambda status, tried=tried: first_step(status).retried == tried)
        clock.advance(minutes=1)
    space.steer("job-b", FAIL)
    assert 'Item 2 of 2 ("b"): Job job-b failed' in space.wait_stalled().message
    assert uid(space, "job-a") == first

    space.apply(plan_run("deploy", retryOf=space.status().run.uid))
    space.steer("job-b", READY)
    space.wait_ready()
    assert uid(space, "job-a") == first


def test_a_try_that_times_out_has_its_job_replaced(space, clock):
    deploy(space, step("job", timeout="1h", retries=1))
    space.wait_message("Job job")
    first = uid(space, "job")
    clock.advance(minutes=61)
    space.wait_for("Job", "job", lambda job: job["metadata"]["uid"] != first)
    space.wait_status(lambda status: first_step(status).deadline and first_step(status).retried)
    clock.advance(minutes=61)
    assert "did not finish within 1h. It was at: Job job" in space.wait_stalled().message
    assert space.status().run.reason == "DeadlineExceeded"
    space.wait_gone("Job", "job")


def test_a_plan_times_out_but_not_while_suspended(cluster, space, clock):
    deploy(space, "job", "extra", timeout="10m")
    space.wait_message("Job job")
    space.patch("Instance", "db", {"spec": {"suspend": True}})
    space.wait_status(lambda status: status.run.paused_at)
    clock.advance(hours=5)
    space.patch("Instance", "db", {"spec": {"suspend": False}})
    space.wait_message("Job job")
    clock.advance(minutes=8)
    cluster.settle()
    assert space.status().active_run
    clock.advance(minutes=3)
    assert "The plan did not finish within 10m" in space.wait_stalled().message
    assert not space.names("ConfigMap")


def test_work_that_ended_while_no_controller_ran_is_not_late(cluster, space, clock):
    deploy(space, step("job", timeout="1m"))
    space.wait_message("Job job")
    with cluster.controller.down():
        space.steer("job", READY)
        space.wait_for("Job", "job", lambda job: job["status"].get("completionTime"))
        clock.advance(hours=1)
    assert space.wait_ready().run.status is State.COMPLETE


def test_a_lifecycle_run_is_approved_and_cancelled_by_annotation(cluster, space, clock):
    deploy(space, step("extra", approval=True, timeout="1m"), "never")
    run = space.wait_message("waits for approval").run
    space.annotate("Instance", "db", "kudo.dev/approve", json.dumps({"other-run": ["extra"]}))
    space.annotate("Instance", "db", "kudo.dev/cancel", "other-run")
    clock.advance(hours=1)
    cluster.settle()
    assert not space.names("ConfigMap")
    space.annotate("Instance", "db", "kudo.dev/approve", json.dumps({run.uid: ["extra"]}))
    space.wait_for("ConfigMap", "extra")
    space.annotate("Instance", "db", "kudo.dev/cancel", run.uid)
    assert "Cancelled" in space.wait_stalled().message
    assert space.get("Instance")["metadata"]["generation"] == 1


def test_an_approval_shows_its_warning(space):
    deploy(space, step("extra", approval=True, warning="It drops {{ params.names | last }}."))
    space.wait_message("Give it with `kudo plan approve`. It drops c.")


@pytest.mark.parametrize(("preflight", "used"), [(True, "a"), (False, "refused")])
def test_a_requested_plan_does_not_use_a_spec_that_a_preflight_refused(space, preflight, used):
    templates = {
        "try": workload("Job", "try", FAIL, spec="backoffLimit: 0"),
        "map": config_map("map-{{ params.names[0] }}"),
    }
    trial = step("try", when="'refused' in params.names", preflight=preflight)
    plans = {"deploy": plan(trial, "done"), "restore": plan("map")}
    space.apply(operator_version(templates, plans, PARAMETERS), instance())
    space.wait_ready()
    space.apply(instance(names=["refused"]))
    space.wait_stalled()
    space.apply(plan_run("restore"))
    space.wait_plan_run()
    assert space.names("ConfigMap") == {f"map-{used}"}


def test_sequential_tasks_wait_for_each_other(cluster, space):
    deploy(space, step(["each", "map"], forEach=["a", "b"], sequential=True))
    space.steer("job-a", READY)
    space.wait_message("Job job-b")
    assert space.names("ConfigMap") == {"map-a"}
