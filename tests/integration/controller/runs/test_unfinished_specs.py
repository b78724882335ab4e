"""Steps that read `previous`, after a spec has changed objects and never completed."""

import pytest

from kudo_py.api import well_known
from tests.support import processes
from tests.support.manifests import instance, plan_run, step
from tests.support.samples.exec_tasks import ran
from tests.support.samples.unfinished_specs import SHRINKS, get_stuck, install, resize

LEAVING = "range(params.size, (previous or params).size) | reverse"
JOINING = "range((previous or params).size, params.size)"


@pytest.fixture
def folder(space, tmp_path):
    with processes.running_in(tmp_path, space.name):
        yield tmp_path


def uids(space):
    return {each["metadata"]["name"]: each["metadata"]["uid"] for each in space.list("ConfigMap")}


@pytest.mark.parametrize(
    ("stuck_at", "size", "drains"),
    [([5], 3, ["5-3"]), ([5], 4, ["5-4"]), ([5], 2, ["5-2"]), ([7, 5], 3, ["7-5", "7-3"])],
)
def test_a_drain_runs_from_the_largest_size_that_was_reached(space, folder, stuck_at, size, drains):
    install(space, step("drain", when=SHRINKS))
    for each in stuck_at:
        get_stuck(space, each)
    resize(space, size)
    assert ran(folder) == drains
    resize(space, size + 1)  # Once a spec has completed, the unfinished ones no longer count.
    assert ran(folder) == drains


def test_for_each_gains_the_items_of_an_unfinished_spec_in_order(cluster, space, folder):
    install(space, step("drain-one", forEach=LEAVING))
    get_stuck(space, 5)
    with cluster.controller.down():
        space.apply(instance(size=2))
    space.wait_ready()
    assert ran(folder) == ["4", "3", "2"]


def test_a_spec_that_changed_nothing_does_not_count(space, folder):
    early = step("never", name="early", when="params.size == 5")
    install(space, early, step("drain", when=SHRINKS))
    space.apply(instance(size=5))
    space.wait_status(lambda status: status.active_run)
    resize(space, 4)
    assert ran(folder) == []


def test_a_step_that_clears_the_way_for_new_members_spares_live_ones(space):
    install(space, step("delete-member", forEach=JOINING))
    before = uids(space)
    get_stuck(space, 1)
    resize(space, 3)
    assert uids(space).items() >= {k: v for k, v in before.items() if "member" in k}.items()


def test_a_delete_removes_what_either_spec_left_over(space):
    install(space, step("delete-surplus", when=SHRINKS), prune=False)
    get_stuck(space, 5)
    resize(space, 2)
    assert space.names("ConfigMap") == {"member-0", "member-1"}


def test_repair_renders_with_the_same_previous(space):
    install(space, step("note", when=SHRINKS))
    get_stuck(space, 5)
    resize(space, 3)
    assert space.value("note") == "5"
    space.delete("ConfigMap", "note")
    space.wait_event("DriftRepaired")
    assert space.value("note") == "5"


@pytest.mark.parametrize(
    "guard",
    [step("guard"), step("done", when=f"not ({SHRINKS}) or fail('It cannot shrink')")],
    ids=["in a template", "in `when`"],
)
def test_fail_refuses_to_shrink_from_an_unfinished_spec_until_that_is_ignored(space, guard):
    install(space, guard)
    get_stuck(space, 5)
    space.apply(instance(size=3))
    message = space.wait_stalled().message
    assert "It cannot shrink" in message
    assert f"{well_known.IGNORE_UNFINISHED}=1.1" in message
    assert space.get("ConfigMap", "member-4")
    space.annotate("Instance", "db", well_known.IGNORE_UNFINISHED, "1.1")
    space.apply(plan_run("deploy"))
    assert space.wait_plan_run().status == "COMPLETE"
    space.wait_gone("ConfigMap", "member-4")


def test_a_refused_change_can_be_taken_back(space):
    refusal = "not previous or previous.size == params.size or fail('It is fixed')"
    install(space, step("member", name="first", forEach=[0]), step("done", when=refusal))
    space.apply(instance(size=5))
    assert "It is fixed" in space.wait_stalled().message
    resize(space, 3)


def test_a_step_that_cannot_finish_says_how_to_pass_it(space):
    install(space, step("never", name="drain", when=SHRINKS))
    get_stuck(space, 5)
    space.apply(instance(size=3))
    space.wait_message(f"{well_known.IGNORE_UNFINISHED}=1.1")
    space.annotate("Instance", "db", well_known.IGNORE_UNFINISHED, "1.1")
    space.wait_ready()
