"""Restoring a backup of the cluster: in any order, no data is lost and no request runs again."""

import base64
import json
from random import Random

import pytest

from kudo_py.api import well_known
from kudo_py.api.progress import State
from tests.support import backup
from tests.support.cluster import eventually
from tests.support.manifests import (
    claim,
    config_map,
    instance,
    operator_version,
    plan,
    plan_run,
    step,
)
from tests.support.samples.restoring import CLAIM, KEPT, TEMPLATES, among, checkpoint, ready

SWITCH = {
    "name": "switch",
    "kind": "Apply",
    "spec": {
        "resources": ["claim.yaml"],
        "outputs": [{"name": "primary", "value": "member-{{ run }}"}],
    },
}
PLANS = {
    "deploy": plan(["claim", "server", "primary"]),
    "switchover": plan("switch", "primary"),
    "wipe": plan(step(["delete-server", "delete-claim"], name="wipe", approval=True)),
    "slow": plan("held"),
    "cleanup": plan(["delete-server", "delete-claim"]),
}
PASSWORD = {"name": "password", "generate": True, "immutable": True}
OUTPUTS = [{"name": "primary", "default": "member-0", "keep": True}]


def package(parameters=(PASSWORD,), **fields):
    return operator_version(TEMPLATES, PLANS, parameters, [SWITCH], outputs=OUTPUTS, **fields)


def kept(space, name=KEPT):
    data = space.get("Secret", name)["data"]
    return {key: base64.b64decode(value).decode() for key, value in data.items()}


@pytest.fixture
def db(space):
    """It has had a switchover."""
    space.apply(package(), instance(), plan_run("switchover"))
    assert space.wait_plan_run().outputs == {"primary": "member-2"}
    checkpoint(space, "COMPLETE", "PlanRun", "run")
    checkpoint(space, '"claims"')
    return space


@pytest.mark.parametrize("style", backup.STYLES)
@pytest.mark.parametrize("seed", [1, 2])
def test_in_any_order_the_data_is_used_and_nothing_runs_again(cluster, db, style, seed):
    copy = cluster.space()
    for body in backup.shuffled(backup.take(db), Random(seed)):
        skipped = backup.restore(copy, [body], style)
        assert not {f"{CLAIM}/db", f"Secret/{KEPT}"} & set(skipped)
        if body["kind"] == "Instance":  # So that it has the chance to do harm.
            copy.wait_status(lambda status: True)
    status = ready(copy)
    assert (kept(copy), copy.value()) == (kept(db), "member-2")
    assert copy.wait_plan_run().status is State.COMPLETE
    copy.delete("PlanRun", "run")
    copy.apply(plan_run("switchover"))  # As Git would.
    copy.wait_reason("Restored")
    assert [run.plan for run in copy.status().runs] == ["deploy"]
    assert status.claims[0].uid == copy.get(CLAIM)["metadata"]["uid"]


@pytest.mark.parametrize("mark", ["checkpoint", "label"])
def test_a_plan_run_that_comes_last_is_known_by_its_own_marks(cluster, db, mark):
    """The Instance's record names only those that a tool may create again."""
    objects, copy = backup.take(db), cluster.space()
    backup.restore(copy, among(objects, "PlanRun", replace=True), backup.VELERO)
    ready(copy)
    [run] = among(objects, "PlanRun")
    metadata = run["metadata"]
    metadata["name"] = "unlisted"
    text = metadata["annotations"].pop(well_known.CHECKPOINT)
    if mark == "checkpoint":
        metadata["annotations"][well_known.CHECKPOINT] = text.replace('"run"', '"unlisted"')
    else:
        metadata["labels"][well_known.VELERO_RESTORE] = "shop"
    backup.restore(copy, [run], backup.VELERO)
    ended = copy.wait_plan_run("unlisted")
    assert (ended.run, ended.reason) == (0, "" if mark == "checkpoint" else "Restored")
    assert [run.plan for run in copy.status().runs] == ["deploy"]


def test_an_instance_that_comes_first_waits_for_each_thing_and_makes_nothing(cluster, db):
    objects, copy = backup.take(db), cluster.space()
    backup.restore(copy, among(objects, "OperatorVersion", "Instance"), backup.VELERO)
    stalled = copy.wait_stalled()
    assert stalled.reason == "AwaitingRestore"
    assert f"{CLAIM} db, Secret {KEPT}" in stalled.message
    backup.restore(copy, among(objects, CLAIM), backup.VELERO)
    copy.wait_message(f"waits for Secret {KEPT}")
    assert (copy.get("Secret", KEPT), copy.get("Deployment")) == (None, None)

    copy.annotate("Instance", "db", well_known.ACCEPT_LOSS, KEPT)
    assert ready(copy).outputs == {"primary": "member-0"}
    assert kept(copy)["password"] != kept(db)["password"]


def test_a_new_instance_that_finds_old_data_waits_for_the_values_that_go_with_it(cluster, db):
    objects, copy = backup.take(db), cluster.space()
    backup.restore(copy, among(objects, "OperatorVersion", CLAIM), backup.VELERO)
    copy.apply(instance())
    assert copy.wait_stalled().reason == "AwaitingRestore"
    assert copy.get("Secret", KEPT) is None
    backup.restore(copy, among(objects, "Secret"), backup.VELERO)
    assert ready(copy).outputs == {"primary": "member-2"}
    assert kept(copy) == kept(db)


def test_retained_values_that_the_instance_has_not_read_are_never_overwritten(cluster, db):
    copy = cluster.space()
    copy.apply(package(), instance())
    copy.wait_ready()
    cluster.settle()
    own = kept(copy)
    theirs = backup.as_restored(db.get("Secret", KEPT), copy.name, backup.KUBECTL)
    copy.kubectl("replace", "-f", "-", text=json.dumps(theirs))
    assert copy.wait_stalled().reason == "RetainedValuesReplaced"
    assert kept(copy) == kept(db)
    copy.delete("Secret", KEPT)
    ready(copy)
    eventually(lambda: kept(copy) == own, "the outputs, which are kept after the status is written")


def test_retained_values_of_another_operator_are_not_taken(db):
    before = kept(db)
    db.delete(cascade="Orphan")
    db.wait_gone()
    db.apply(package(version="2", operator={"name": "other"}), instance(version="2"))
    assert f'Secret {KEPT} was kept by an Instance of this name, of the operator "app"' in (
        db.wait_stalled().message
    )
    assert kept(db) == before


@pytest.mark.parametrize("is_marked", [True, False])
def test_an_approval_does_not_count_again(cluster, db, is_marked):
    db.apply(instance(request={"planName": "wipe", "uid": "once"}))
    db.wait_message("waits for approval")
    checkpoint(db, "planExecution")
    objects, copy = backup.take(db), cluster.space()
    [notes] = [each["metadata"]["annotations"] for each in among(objects, "Instance")]
    notes[well_known.APPROVE] = '{"once": ["wipe"]}'
    if not is_marked:  # As in a backup from before there were checkpoints.
        for each in objects:
            each["metadata"].get("annotations", {}).pop(well_known.CHECKPOINT, None)
    backup.restore(copy, objects, backup.VELERO)
    if is_marked:
        assert [run.plan for run in ready(copy).runs] == ["deploy"]
        cluster.settle()
        assert copy.status().run.plan == "deploy"
    else:
        copy.wait_message("waits for approval")
    assert "deletionTimestamp" not in copy.get(CLAIM)["metadata"]


def test_a_request_that_had_not_ended_is_not_run_and_holds_up_no_other(cluster, db):
    db.apply(plan_run("wipe", "gated"), plan_run("slow", "queued"))
    checkpoint(db, "uid", "PlanRun", "queued")
    copy = cluster.space()
    backup.restore(copy, backup.take(db), backup.VELERO)
    for name in ("gated", "queued"):
        assert copy.wait_reason("Restored", name).status is State.FATAL_ERROR
    copy.apply(plan_run("switchover", "new"))
    assert copy.wait_plan_run("new").run == 2


@pytest.mark.parametrize("is_data_kept", [True, False])
def test_after_a_reinstall_a_request_in_git_runs_only_on_new_data(db, is_data_kept):
    checkpoint(db, "requests", CLAIM)
    db.patch("OperatorVersion", "app-1", {"spec": {"plans": {"cleanup": None}}})
    ready(db)
    db.delete(cascade="Foreground")
    db.wait_gone()
    db.wait_gone("PlanRun", "run")
    if not is_data_kept:
        db.delete(CLAIM)
        db.wait_gone(CLAIM)
    db.apply(plan_run("switchover"), instance())
    assert db.wait_plan_run().reason == ("Restored" if is_data_kept else "")


def test_an_upgrade_that_had_not_completed_is_not_skipped(cluster, db):
    newer = package(version="2")
    newer["spec"]["plans"] = PLANS | {"upgrade": plan("held")}
    db.apply(newer, instance(version="2"))
    db.wait_for("Job", "held")
    copy = cluster.space()
    backup.restore(copy, backup.take(db), backup.VELERO)
    assert copy.wait_message('backed up at OperatorVersion "app-1"').run is None
    copy.patch("Instance", "db", {"spec": {"operatorVersion": {"name": "app-1"}}})
    assert ready(copy).completed.operator_version == "app-1"


def test_nor_is_a_step_that_a_changed_parameter_needs(cluster, space):
    drain = step("held", when="previous and params.size < previous.size")
    plans = {"deploy": plan(drain, ["claim", "server"])}
    size = {"name": "size", "value-type": "integer"}
    space.apply(operator_version(TEMPLATES, plans, [size]), instance(size="5"))
    checkpoint(space, '"size":5')
    space.apply(instance(size=3))
    space.wait_for("Job", "held")
    copy = cluster.space()
    backup.restore(copy, backup.take(space), backup.VELERO)
    assert copy.wait_message("backed up at size=5").run is None
    copy.patch("Instance", "db", {"spec": {"parameters": {"size": 5}}})
    ready(copy)


def test_an_immutable_value_from_an_old_default_comes_back(cluster, space):
    def version(number):
        size = {"name": "size", "default": f"{number}Gi", "immutable": True}
        return operator_version(
            {"size": config_map(value="{{ params.size }}")}, None, [size], version=number
        )

    space.apply(version("1"), version("2"), instance())
    space.wait_ready()
    space.apply(instance(version="2"))
    checkpoint(space, "1Gi")
    copy = cluster.space()
    backup.restore(copy, backup.take(space, ["OperatorVersion", "Instance"]), backup.VELERO)
    ready(copy)
    assert copy.value() == "1Gi"


@pytest.mark.parametrize("style", backup.STYLES)
@pytest.mark.parametrize("first", ["parent", "child"])
def test_a_child_keeps_its_claim_and_its_password(cluster, space, style, first):
    child = package(operator={"name": "store"})
    child["metadata"]["name"] = "store-1"
    task = {
        "name": "store",
        "kind": "KudoOperator",
        "spec": {"package": "store", "operatorVersion": "1"},
    }
    space.apply(child, operator_version(plans={"deploy": plan("store")}, tasks=[task]), instance())
    space.wait_ready()
    checkpoint(space, '"claims":["db-store"]')
    objects, copy = backup.take(space), cluster.space()
    parent, child = among(objects, "Instance")
    data = among(objects, "Instance", "OperatorVersion", replace=True)
    backup.restore(copy, among(objects, "OperatorVersion"), style)
    if first == "parent":
        backup.restore(copy, [parent], style)
        copy.wait_message(f"waits for {CLAIM} db-store")
    backup.restore(copy, data, style)
    restored = copy.get(CLAIM, "db-store")["metadata"]["uid"]
    backup.restore(copy, [child], style)
    if first == "child":
        if style == backup.KUBECTL:
            copy.wait_gone("Instance", "db-store")
        backup.restore(copy, [parent], style)
    ready(copy)
    metadata = copy.get(CLAIM, "db-store")["metadata"]
    assert (metadata["uid"], metadata.get("deletionTimestamp")) == (restored, None)
    assert kept(copy, "db-store-kudo-kept") == kept(space, "db-store-kudo-kept")


def test_a_claim_that_goes_with_its_instance_has_no_owner_to_go_stale(cluster, space):
    space.apply(
        operator_version({"claim": claim("db", f'{{{well_known.KEEP}: "false"}}')}), instance()
    )
    space.wait_ready()
    assert "ownerReferences" not in space.get(CLAIM)["metadata"]
    space.delete()
    space.wait_gone(CLAIM, "db")


def test_a_restored_instance_can_still_be_deleted_with_its_objects_orphaned(cluster, db):
    copy = cluster.space()
    backup.restore(copy, backup.take(db), backup.VELERO)
    ready(copy)
    with cluster.controller.down():
        copy.delete(cascade="Orphan")
        copy.wait_for("Instance", "db", lambda got: "orphan" not in got["metadata"]["finalizers"])
    copy.wait_gone()
    assert "deletionTimestamp" not in copy.get(CLAIM)["metadata"]


def test_nothing_takes_the_place_of_lost_values_until_they_are_restored(cluster, db):
    before, saved = kept(db), db.get("Secret", KEPT)
    with cluster.controller.down():
        db.kubectl("delete", "secret", KEPT, "db-kudo-values")
    assert db.wait_stalled().reason == "KeptValueLost"
    cluster.settle()
    assert backup.restore(db, [saved], backup.VELERO) == []
    ready(db)
    assert kept(db) == before
