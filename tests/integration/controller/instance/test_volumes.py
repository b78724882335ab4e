"""A claim that had a volume is never made again in silence, and its last pod is left running."""

import pytest

from kudo_py.api import well_known
from kudo_py.api.progress import State
from tests.support.manifests import (
    claim,
    instance,
    operator_version,
    plan,
    plan_run,
)
from tests.support.samples.volumes import PARAMETERS, PLANS, TEMPLATES, install, stalled

CLAIM = "PersistentVolumeClaim"


def recovered(space):
    return space.wait_status(lambda got: got.condition("Ready").status == "True")


def uid(space, kind, name):
    return space.get(kind, name)["metadata"]["uid"]


def lose_claim(space):
    space.delete(CLAIM, "db")
    stalled(space, "ClaimTerminating")
    space.kubectl("delete", "pods", "--all")
    space.wait_gone(CLAIM, "db")
    return stalled(space, "ClaimLost")


def test_neither_repair_nor_a_plan_makes_it_again_until_its_loss_is_accepted(cluster, space):
    install(space, "claim", "server")
    assert f"{well_known.ACCEPT_LOSS}=db`" in lose_claim(space)
    space.wait_event("ClaimLost")
    with cluster.controller.down():
        space.apply(instance(image="app:2"))
    space.wait_status(lambda got: got.plan_status["deploy"].phases[0].steps[0].status == "ERROR")
    assert space.get(CLAIM) is None

    space.annotate("Instance", "db", well_known.ACCEPT_LOSS, "dbb")
    space.wait_event("LossNotAccepted", 'Did you mean "db"?')
    space.annotate("Instance", "db", well_known.ACCEPT_LOSS, "db")
    assert recovered(space).claims[0].uid == uid(space, CLAIM, "db")
    # Or it would excuse the next loss too.
    space.wait_for("Instance", "db", lambda got: well_known.ACCEPT_LOSS not in str(got["metadata"]))
    lose_claim(space)


def test_a_claim_that_someone_supplies_ends_the_wait(space):
    install(space, "claim", "server")
    lose_claim(space)
    space.apply(claim("db"))
    supplied = uid(space, CLAIM, "db")
    assert recovered(space).claims[0].uid == supplied


def test_no_plan_restarts_the_pod_that_keeps_a_deleted_claim_and_backups_go_on(space):
    install(space, "set")
    pod = uid(space, "Pod", "db-0")
    space.delete(CLAIM, "data-db-0")
    assert "Pod db-0" in stalled(space, "ClaimTerminating")

    space.apply(plan_run("backup"))
    assert space.wait_plan_run().status is State.COMPLETE
    space.apply(plan_run("restart", "restart"))
    space.wait_plan_run("restart", lambda run: "Pod db-0 is left as it is" in run.status.message)
    space.delete("PlanRun", "restart")
    space.apply(instance(image="app:2"))
    space.wait_message("StatefulSet db is left as it is")
    assert "app:2" not in str(space.get("StatefulSet"))
    assert uid(space, "Pod", "db-0") == pod

    space.annotate("Instance", "db", well_known.ACCEPT_LOSS, "data-db-0")
    assert recovered(space).completed.parameters["image"] == "app:2"


def test_the_empty_claim_that_a_stateful_set_makes_is_noticed_even_after_the_fact(cluster, space):
    before = install(space, "set").claims[0].uid
    with cluster.controller.down():
        space.delete(CLAIM, "data-db-0")
        space.patch(CLAIM, "data-db-0", {"metadata": {"finalizers": None}})
        space.delete("Pod", "db-0")
        space.wait_for(CLAIM, "data-db-0", lambda got: got["metadata"]["uid"] != before)
        space.wait_for(CLAIM, "data-db-0", lambda got: got["status"]["phase"] == "Bound")
    assert "data-db-0 is gone" in stalled(space, "ClaimLost")
    space.annotate("Instance", "db", well_known.ACCEPT_LOSS, "data-db-0")
    assert recovered(space).claims[0].uid == uid(space, CLAIM, "data-db-0")


def test_a_deleted_stateful_set_is_not_put_back_onto_an_empty_claim(cluster, space):
    install(space, "set")
    with cluster.controller.down():
        space.delete("StatefulSet")
        space.delete(CLAIM, "data-db-0")
        space.wait_gone(CLAIM, "data-db-0")
    stalled(space, "ClaimLost")
    assert space.get("StatefulSet") is None


def test_a_claim_may_go_when_a_plan_deletes_it_or_the_spec_no_longer_needs_it(cluster, space):
    install(space, "set", members=2)
    space.apply(instance(members=1))
    space.wait_ready()
    space.delete(CLAIM, "data-db-1")
    space.wait_status(lambda got: [each.name for each in got.claims] == ["data-db-0"])
    space.apply(plan_run("wipe"))
    assert space.wait_plan_run().status is State.COMPLETE
    space.apply(instance(members=2))
    assert {each.uid for each in space.wait_ready().claims} == {
        each["metadata"]["uid"] for each in space.list(CLAIM)
    }
    cluster.settle()
    assert not [each for each in space.list("Event") if each["reason"].startswith("Claim")]


@pytest.mark.parametrize("tasks", [["claim", "server"], ["set"]])
def test_another_operator_does_not_get_what_was_kept_under_the_same_name(cluster, space, tasks):
    name = install(space, *tasks).claims[0].name
    space.delete(cascade="Foreground")
    space.wait_gone()
    plans = {"deploy": plan("delete-claim", "delete-data", tasks)}
    other = operator_version(TEMPLATES, plans, PARAMETERS, version="2", operator={"name": "other"})
    space.apply(other, instance(version="2"))
    assert 'of the operator "app"' in stalled(space, "ObjectNotOwned")
    with cluster.controller.down():  # So that it tries again.
        pass
    cluster.settle()
    assert space.get(CLAIM, name)["metadata"]["labels"][well_known.OPERATOR] == "app"
    assert "deletionTimestamp" not in space.get(CLAIM, name)["metadata"]
    assert not space.names("Pod")


def test_a_claim_that_was_never_bound_is_repaired_like_any_object(space):
    install(space, "claim")
    before = uid(space, CLAIM, "db")
    space.delete(CLAIM, "db")
    space.wait_for(CLAIM, "db", lambda got: got["metadata"]["uid"] != before)
    assert not space.wait_ready().claims


def test_no_schedule_backs_up_the_empty_volume(space, clock):
    install(space, "claim", "server")
    lose_claim(space)
    nightly = {"name": "nightly", "plan": "backup", "cron": "@daily"}
    space.patch("Instance", "db", {"spec": {"schedules": [nightly]}})
    space.wait_status(lambda got: got.schedules and got.schedules[0].next_at)
    clock.advance(days=1)
    space.wait_event("ScheduleSkipped", "PersistentVolumeClaim db is gone")
    assert not space.list("PlanRun")


def test_the_claim_of_a_backup_is_missed_when_the_next_backup_needs_it(space):
    install(space, "backup")
    space.apply(plan_run("dump"))
    assert space.wait_plan_run().status is State.COMPLETE
    space.delete(CLAIM, "db")
    assert "Pod dump-" in stalled(space, "ClaimTerminating")
    space.delete("Job", "dump")
    space.wait_event("ClaimLost", "which a requested run made")
    recovered(space)

    space.apply(plan_run("dump", "next"))
    stalled(space, "ClaimLost")
    assert space.get(CLAIM) is None
    space.annotate("Instance", "db", well_known.ACCEPT_LOSS, "db")
    assert space.wait_plan_run("next").status is State.COMPLETE


def test_nor_does_its_backup_get_the_claim_with_the_other_operators_backups(cluster, space):
    install(space, "backup")
    space.apply(plan_run("dump"))
    space.wait_plan_run()
    space.delete(cascade="Foreground")
    space.wait_gone()
    plans = PLANS | {"deploy": plan("backup")}
    other = operator_version(TEMPLATES, plans, PARAMETERS, version="2", operator={"name": "other"})
    space.apply(other, instance(version="2"), plan_run("dump", "theirs"))
    space.wait_plan_run("theirs", lambda run: 'of the operator "app"' in run.status.message)
    with cluster.controller.down():
        pass
    cluster.settle()
    assert (space.list("Job"), space.status().claims) == ([], ())

    space.annotate(CLAIM, "db", well_known.ADOPT, "true")
    assert space.wait_plan_run("theirs").status is State.COMPLETE
