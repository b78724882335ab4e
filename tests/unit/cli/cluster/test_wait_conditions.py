"""When a wait ends, and which runs it shows."""

import pytest

from kudo_py.api.instance import Instance
from kudo_py.api.runs import Attempt, Cause
from kudo_py.cli.cluster import wait_conditions
from kudo_py.errors import KudoError
from kudo_py.views import readiness

READY = ("Ready", "True", "All objects are healthy.")
STALLED = ("Stalled", "True", "The Job failed.")
RECONCILING = ("Reconciling", "True", "At work.")


def instance(generation, observed, *conditions, runs=(), deleted=None, **parameters):
    status = {
        "observedGeneration": observed,
        "conditions": [
            {"type": kind, "status": truth, "message": text, "reason": "", "lastTransitionTime": ""}
            for kind, truth, text in conditions
        ],
        "run": runs[-1] if runs else None,
        "history": runs[-2::-1],
    }
    metadata = {"name": "db", "generation": generation, "deletionTimestamp": deleted}
    spec = {"parameters": parameters}
    return Instance.model_validate({"metadata": metadata, "spec": spec, "status": status})


def run(plan, generation, status, reason=""):
    return dict.fromkeys(("operatorVersion", "digest", "startedAt"), "") | {
        "number": 1,
        "uid": plan,
        "plan": plan,
        "cause": "Update",
        "status": status,
        "generation": generation,
        "reason": reason,
    }


@pytest.mark.parametrize("condition", [READY, STALLED])
def test_the_outcome_of_the_last_generation_counts_for_nothing(condition):
    written = instance(2, 1, condition)
    assert not wait_conditions.is_ready(written, written)
    assert not wait_conditions.is_idle(written, written)
    assert readiness.why_not_ready(written) == ""


def test_the_outcome_of_this_generation_ends_the_wait():
    written = instance(2, 1)
    assert wait_conditions.is_ready(written, instance(2, 2, READY))
    with pytest.raises(KudoError, match="The Job failed"):
        wait_conditions.is_ready(written, instance(2, 2, STALLED))


def test_a_finished_plan_with_an_unhealthy_object_is_not_ready():
    now = instance(2, 2, ("Ready", "False", "Pod db-0: CrashLoopBackOff"))
    assert not wait_conditions.is_ready(instance(2, 1), now)
    assert wait_conditions.progress_note(now) == "Pod db-0: CrashLoopBackOff"


def test_a_later_change_counts_only_if_it_keeps_ours():
    written = instance(2, 1, size=3)
    assert wait_conditions.is_ready(written, instance(3, 3, READY, size=3, other=1))
    with pytest.raises(KudoError, match="changed by someone else"):
        wait_conditions.is_ready(written, instance(3, 3, READY, size=4))


@pytest.mark.parametrize("now", [None, instance(3, 2, READY, deleted="now")])
def test_deletion_fails_the_wait(now):
    with pytest.raises(KudoError, match="was deleted"):
        wait_conditions.is_ready(instance(2, 1), now)


def test_a_requested_run_is_awaited_and_its_failure_reported():
    running = instance(1, 1, READY, RECONCILING)
    assert not wait_conditions.is_idle(running, running)
    wait_conditions.require_success(
        instance(1, 1, READY, runs=[run("a", 1, "FATAL_ERROR", "Superseded")])
    )
    with pytest.raises(KudoError, match='Plan "backup" failed'):
        wait_conditions.require_success(
            instance(1, 1, READY, runs=[run("backup", 1, "FATAL_ERROR")])
        )


def test_only_runs_that_bear_on_the_change_are_shown():
    def shown(now):
        return [each.plan for each in wait_conditions.runs_since(written, now)]

    old, busy = run("deploy", 1, "COMPLETE"), run("backup", 2, "IN_PROGRESS")
    new = [run("scale", 3, "COMPLETE"), run("update", 3, "IN_PROGRESS")]
    written = instance(3, 2, runs=[old, busy])

    assert shown(written) == []
    assert shown(instance(3, 3, runs=[old, busy])) == ["backup"]
    assert shown(instance(3, 3, runs=[old, *new])) == ["scale", "update"]


def test_the_failure_of_a_replaced_attempt_counts_for_nothing():
    failed, stalled = Attempt(digest="old", cause=Cause.UPGRADE), instance(2, 2, STALLED)

    def attempting(attempt):
        return stalled.replace(status=stalled.status.replace(attempted=attempt))

    assert not wait_conditions.is_ready(stalled, attempting(failed), replaced=failed)
    with pytest.raises(KudoError, match="The Job failed"):
        wait_conditions.is_ready(stalled, attempting(failed.replace(digest="new")), replaced=failed)


def test_an_on_failure_plan_that_completes_does_not_hide_the_failure():
    runs = [run("backup", 1, "FATAL_ERROR"), run("tidy", 1, "COMPLETE") | {"cause": "Failure"}]
    with pytest.raises(KudoError, match='Plan "backup" failed'):
        wait_conditions.require_success(instance(1, 1, READY, runs=runs))


def test_a_suspended_run_is_waited_for_and_explained():
    paused = instance(1, 1, runs=[run("deploy", 1, "IN_PROGRESS")])
    paused = paused.replace(spec=paused.spec.replace(suspend=True))
    assert not wait_conditions.is_idle(paused, paused)
    assert wait_conditions.progress_note(paused) == readiness.SUSPENSION


def test_a_queue_behind_a_stalled_run_ends_the_wait():
    blocked = instance(1, 1, STALLED, runs=[run("deploy", 1, "IN_PROGRESS")])
    with pytest.raises(KudoError, match="until this is fixed: The Job failed"):
        wait_conditions.require_unblocked_queue(blocked)


@pytest.mark.parametrize(
    ("labels", "advice"),
    [
        ({}, "Start it with `kudo controller`."),
        ({"sharding.kudo.dev/key": "blue"}, "Start it with `kudo controller`."),
        ({"sharding.kudo.dev/holder": "blue"}, "Start `kudo controller --shard blue`"),
    ],
)
def test_a_wait_names_the_controller_that_has_the_instance(labels, advice):
    waited_for = Instance(metadata={"name": "db", "labels": labels})
    assert advice in wait_conditions.no_controller_advice(waited_for)
