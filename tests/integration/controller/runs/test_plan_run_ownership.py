"""A PlanRun that a tool made has no owner, so Argo CD prunes it, yet it goes with its Instance."""

import json

import pytest

from kudo_py.api import well_known
from kudo_py.api.base import Metadata
from kudo_py.engine.objects.ownership import owner_reference
from tests.support.manifests import instance, operator_version, plan, plan_run


def metadata(space, name="run"):
    return space.get("PlanRun", name)["metadata"]


def wait_tied(space, name="run"):
    """Wait until it has ended, and names the present Instance with no owner reference."""
    uid = space.get("Instance")["metadata"]["uid"]

    def holds(body):
        note = body["metadata"].get("annotations", {}).get(well_known.CHECKPOINT, "")
        return uid in note and "COMPLETE" in note and "ownerReferences" not in body["metadata"]

    space.wait_for("PlanRun", name, holds)


def install(space):
    plans = {"deploy": plan("done"), "check": plan("done")}
    space.apply(operator_version({}, plans), instance(), plan_run("check"))
    wait_tied(space)
    return space


@pytest.fixture
def db(space):
    return install(space)


@pytest.mark.parametrize("cascade", ["Background", "Foreground"])
def test_only_one_made_by_hand_has_an_owner_and_all_go_with_the_instance(db, cascade):
    hook = plan_run("check", "hook-1")
    hook["metadata"]["generateName"] = "hook-"
    db.kubectl("create", "--field-manager=argocd-controller", "-f", "-", text=json.dumps(hook))
    db.kubectl("create", "-f", "-", text=json.dumps(plan_run("check", "by-hand")))
    wait_tied(db, "hook-1")
    db.wait_plan_run("by-hand")
    assert [each["name"] for each in metadata(db, "by-hand")["ownerReferences"]] == ["db"]
    db.delete(cascade=cascade)
    for name in ("run", "hook-1", "by-hand"):
        db.wait_gone("PlanRun", name)


def test_one_made_by_hand_loses_its_owner_when_a_tool_applies_it_unchanged(db):
    text = json.dumps(plan_run("check", "by-hand"))
    db.kubectl("create", "-f", "-", text=text)
    db.wait_plan_run("by-hand")
    db.kubectl("apply", "--field-manager=argocd-controller", "-f", "-", text=text)
    wait_tied(db, "by-hand")
    assert "ownerReferences" not in metadata(db, "by-hand")


def test_the_owner_that_an_earlier_release_gave_is_removed_and_no_other(db):
    db.apply(plan_run("check", "shared"))
    wait_tied(db, "shared")
    ours = owner_reference(Metadata(**db.get("Instance")["metadata"]), controller=False)
    version = db.get("OperatorVersion", "app-1")["metadata"]
    theirs = ours | {"kind": "OperatorVersion", "name": "app-1", "uid": version["uid"]}
    for name, owners in ("shared", [theirs, ours]), ("run", [ours]):
        note = json.loads(metadata(db, name)["annotations"][well_known.CHECKPOINT])
        del note["instanceUid"]
        earlier = {
            "ownerReferences": owners,
            "annotations": {well_known.CHECKPOINT: json.dumps(note)},
        }
        db.patch("PlanRun", name, {"metadata": earlier})
    wait_tied(db)
    db.cluster.settle()
    assert metadata(db, "shared")["ownerReferences"] == [theirs, ours]
    assert db.status().run.number == 3
    db.delete()
    db.wait_gone("PlanRun", "run")


def test_deletions_that_the_controller_missed_are_told_apart(cluster, db):
    replaced, orphaned = install(cluster.space()), install(cluster.space())
    with cluster.controller.down():
        for each, cascade in (db, "Background"), (replaced, "Background"), (orphaned, "Orphan"):
            each.delete(cascade=cascade)
            each.wait_gone()
        replaced.apply(instance())
    db.wait_gone("PlanRun", "run")
    replaced.wait_gone("PlanRun", "run")
    orphaned.wait_for("PlanRun", "run", lambda body: "instanceUid" not in str(body["metadata"]))

    orphaned.apply(instance())
    wait_tied(orphaned)
    assert [run.plan for run in orphaned.wait_ready().runs] == ["deploy"]
    assert len([name for name in orphaned.names("ControllerRevision") if "planruns" in name]) == 1
