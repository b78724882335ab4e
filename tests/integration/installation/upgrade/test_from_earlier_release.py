"""The controller of an earlier release is killed in every situation at once, and today's starts."""

from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass

import pytest

from kudo_py.api.crds import definitions
from kudo_py.sandbox import ControlPlane, SimulatedNode
from tests.integration.installation.upgrade import situations
from tests.support import earlier_release
from tests.support.cluster import Clock, Cluster, Controller
from tests.support.space import Space

ALL = (*situations.AT_REST, *situations.IN_MID_RUN)
"""The first restarts the controller, so it is brought about alone."""
ADDITIONS = {
    situations.idle_with_a_generated_password: {"retained"},
    situations.scheduled: {"schedules"},
    situations.recovery_exhausted: {"conditions", "checkedRevision"},
}
"""The fields in which an Instance at rest has something new to say."""
MARKING = {"patch instances", "patch planruns", "patch controllerrevisions"}
"""The controller adds to its own objects what a restore from a backup needs."""
KINDS = ("Pod", "Job", "Deployment", "StatefulSet", "ConfigMap", "PersistentVolumeClaim", "PlanRun")


@dataclass
class Picture:
    """A namespace at one moment."""

    status: dict
    objects: dict
    requests: list

    @classmethod
    def of(cls, space):
        objects = {
            (kind, each["metadata"]["name"]): (
                each["metadata"]["uid"],
                each.get("spec"),
                each.get("data"),
            )
            for kind in KINDS
            for each in space.list(kind)
        }
        return cls(space.get("Instance")["status"], objects, space.cluster.requests(space.name))


@pytest.fixture(scope="module")
def upgraded(tmp_path_factory):
    """Gives the rest of a situation, and pictures from before and after the upgrade."""
    source = tmp_path_factory.mktemp("earlier")
    if not earlier_release.unpack(source):
        pytest.skip(f"The clone lacks {earlier_release.COMMIT}. Run: git fetch --unshallow")
    with (
        ControlPlane(tmp_path_factory.mktemp("upgraded"), crds=False, audit_log=True) as plane,
        SimulatedNode(plane.kubeconfig),
        Cluster(plane, controller=False) as cluster,
        ThreadPoolExecutor(len(ALL)) as threads,
    ):
        default = Space(cluster, "default")
        default.apply(*(each.read_text() for each in (source / "crds").glob("*.yaml")))
        default.kubectl("wait", "--for=condition=Established", "crd", "--all")
        spaces = [cluster.space() for _ in ALL]
        stories = [situation(space) for situation, space in zip(ALL, spaces, strict=True)]
        cluster.controller = earlier = Controller(cluster.kubeconfig)
        earlier.program = [earlier_release.__name__, str(source)]
        with earlier:
            beginnings = [threads.submit(next, stories[0])]
            wait(beginnings)
            beginnings += [threads.submit(next, each) for each in stories[1:]]
            wait(beginnings)
            wait_until_quiet(cluster, spaces)
        before = [Picture.of(each) for each in spaces]

        default.apply(*definitions())
        cluster.controller = Controller(cluster.kubeconfig)
        cluster.clock = Clock(cluster.controller, plane.directory / "clock")
        with cluster.controller:
            wait_until_quiet(cluster, spaces)
            after = [Picture.of(each) for each in spaces]

            def outcome_of(situation):
                index = ALL.index(situation)
                beginnings[index].result()  # It raises if the situation never came about.
                return stories[index], before[index], after[index]

            yield outcome_of
            assert "Traceback" not in "".join(cluster.controller.log)


def wait_until_quiet(cluster, spaces):
    """Until the controller has installed another Instance with no request about these."""
    earlier = None
    while (made := [cluster.requests(each.name) for each in spaces]) != earlier:
        earlier = made
        cluster.settle()


def each_of(chosen):
    return pytest.mark.parametrize("situation", chosen, ids=lambda each: each.__name__)


@each_of(ALL)
def test_no_pod_or_other_object_is_made_deleted_or_changed(upgraded, situation):
    _, before, after = upgraded(situation)

    assert after.objects == before.objects


@each_of([each for each in ALL if each is not situations.item_in_a_command])
def test_the_conditions_and_the_runs_stay_as_they_were(upgraded, situation):
    def meaning(status):
        runs = (status["run"], *status.get("history", ()))
        known = (each for each in status["conditions"] if each["type"] != "TriggerBlocked")
        return (
            {each["type"]: (each["status"], each["reason"]) for each in known},
            [(each["number"], each["uid"], each["status"]) for each in runs],
        )

    _, before, after = upgraded(situation)

    assert meaning(after.status) == meaning(before.status)


@each_of(ADDITIONS)
def test_only_what_is_new_is_added_to_the_status(upgraded, situation):
    _, before, after = upgraded(situation)
    changed = {name for name, value in after.status.items() if value != before.status.get(name)}

    assert changed <= ADDITIONS[situation]
    assert after.requests[len(before.requests) :].count("patch instances/status") <= 1


@each_of([each for each in situations.AT_REST if each not in ADDITIONS])
def test_no_status_is_written_for_an_instance_at_rest(upgraded, situation):
    _, before, after = upgraded(situation)
    requests = after.requests[len(before.requests) :]

    assert after.status == before.status
    assert {each for each in requests if not each.startswith(("get", "list", "watch"))} <= MARKING


@each_of(sorted(ALL, key=lambda each: each is situations.scheduled))  # It moves the clock.
def test_it_goes_on_to_its_right_end(upgraded, situation):
    story, *_ = upgraded(situation)

    assert list(story) == []
