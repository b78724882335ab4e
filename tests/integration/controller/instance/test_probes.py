"""Probes, in pods whose commands are scripted."""

import json

import pytest

from tests.support.cli import diff
from tests.support.cluster import eventually
from tests.support.manifests import (
    FAIL,
    POD_STATE,
    READY,
    exec_task,
    instance,
    operator_version,
    plan,
    plan_run,
    resource,
)
from tests.support.samples.probes import POLL, STREAM, probed, wait_results
from tests.support.scripts import calls, count, running, script, wait_calls

UP, OTHER = {"db-0": "up"}, {"db-0": "other"}
BOTH = pytest.mark.parametrize("mode", [POLL, STREAM], ids=["poll", "stream"])


def says(mode, stdout, **rule):
    return {
        "command": "ask",
        "stdout": stdout,
        **({"every": "100ms"} if mode is STREAM else {}),
    } | rule


def failures(space):
    return [each["message"] for each in space.list("Event") if each["reason"] == "ProbeFailed"]


@BOTH
def test_results_are_typed_and_follow_pods_that_come_fail_and_go(space, mode):
    script(space, says(mode, {"role": "primary"}, pod="db-0"), says(mode, {"role": "standby"}))
    one, two = {"db-0": {"role": "primary"}}, {"db-1": {"role": "standby"}}
    failed, changed = two | {"db-0": None}, {"db-0": {}}
    space.apply(probed(mode | {"type": "map"}, expecting=[one, one | two, failed, changed]))
    space.apply(instance())
    wait_results(space, one)

    space.apply(instance(replicas=2))
    wait_results(space, one | two)
    space.annotate("Pod", "db-0", POD_STATE, FAIL)
    wait_results(space, failed)
    space.wait_event("ProbeFailed", "from Pod db-0 (NotRunning): CrashLoopBackOff")
    space.annotate("Pod", "db-0", POD_STATE, READY)
    wait_results(space, one | two)

    space.apply(instance(replicas=1))
    script(space, says(mode, {}))
    wait_results(space, changed)


def test_steady_probes_cost_only_their_polls(cluster, space):
    script(space, says(STREAM, "up"), {"command": "tick", "stdout": "1"})
    space.apply(
        probed(STREAM, POLL | {"name": "tick", "command": ["tick"]}, expecting=[UP]), instance()
    )
    wait_results(space, UP)
    space.wait_event("PlanFinished")
    wait_calls(space, 2, command="tick")
    cluster.settle()

    before = len(cluster.requests(space.name))
    wait_calls(space, count(space, command="tick") + 3, command="tick")
    assert set(cluster.requests(space.name)[before:]) == {"get pods/exec"}
    assert count(space, command="ask") == 1


def test_the_last_completed_revision_is_probed_whatever_else_goes_on(space):
    script(space, says(STREAM, "up"))
    parameters = [{"name": "n", "default": "1"}]
    plans = {
        "deploy": plan("pods", {"name": "hold", "tasks": ["never"], "when": "params.n == '0'"})
    }
    probe = STREAM | {"command": ["ask", "{{ params.n }}"]}
    space.apply(
        probed(probe, expecting=[UP, OTHER], parameters=parameters, plans=plans), instance(n="0")
    )
    space.wait_message("hold")
    assert calls(space) == []

    space.apply(instance(n="1"))
    wait_results(space, UP)
    for spec, results in (
        ({"parameters": {"n": "0"}}, OTHER),  # A run that never ends.
        ({"parameters": {"typo": "x"}}, UP),
        ({"suspend": True}, OTHER),
    ):
        space.patch("Instance", "db", {"spec": spec})
        space.wait_status(bool)
        script(space, says(STREAM, results["db-0"]))
        wait_results(space, results)
    assert [each.command for each in calls(space)] == ["ask 1"]

    script(space, says(STREAM, "up", command="ask 2"), says(STREAM, "other"))
    space.patch(
        "Instance", "db", {"spec": {"suspend": False, "parameters": {"n": "2", "typo": None}}}
    )
    wait_results(space, UP)
    space.delete(cascade="Orphan")
    eventually(lambda: not running(space), "the stream to be closed")
    assert space.get("Pod", "db-0")


def test_a_named_pod_follows_an_output_and_need_not_be_the_instances_own(space):
    script(space, {"command": "elect", "stdout": "other"}, says(POLL, "up"))
    version = probed(
        {"pod": "{{ outputs.primary }}", "selector": None, "every": "1h"},
        expecting=[UP, {"other": None}, {"other": "up"}],
        outputs=[{"name": "primary", "default": "db-0"}],
        tasks=[exec_task("elect", "elect", pod="db-0", output="primary")],
        plans={"deploy": plan("pods"), "elect": plan("elect")},
    )
    space.apply(version, instance())
    wait_results(space, UP)
    space.apply(plan_run("elect"))
    wait_results(space, {"other": None})
    space.apply(resource("Pod", "other", "v1", spec={"containers": [{"name": "a", "image": "a"}]}))
    wait_results(space, {"other": "up"})


@BOTH
def test_each_kind_of_failure_is_none_and_is_reported_once_without_secrets(space, mode):
    password = "correct-horse-battery"
    probe = mode | {"type": "integer", "stdin": "{{ params.password }}", "timeout": "3s"}
    parameters = [{"name": "password", "secret": True}]
    rules = {
        "db-0": says(mode, 7),
        "db-1": says(mode, password),
        "db-2": {"stderr": f"bad password {password}", "exitCode": 3},
        "db-3": {"hang": True},
        "db-4": {"unreachable": "refused"},
        "db-5": says(mode, "1" * 100_000),
    }
    script(space, *(rule | {"pod": pod} for pod, rule in rules.items()))
    broken, mended = dict.fromkeys(rules) | {"db-0": 7}, dict.fromkeys(rules, 8)
    space.apply(probed(probe, expecting=[broken, mended], parameters=parameters))
    space.apply(instance(replicas=6, password=password))
    wait_results(space, broken)
    expected = (
        "db-1 (WrongType): it printed 21 bytes that are not an integer",
        "db-2 (CommandFailed): it exited with status 3: bad password [redacted]",
        "db-3 (TimedOut): it gave no result for 3s",
        "db-4 (Disconnected)",
        "db-5 (TooMuchOutput)",
    )
    for text in expected:
        space.wait_event("ProbeFailed", text)
    wait_calls(space, count(space, pod="db-2") + 1, pod="db-2")
    assert len(failures(space)) == len(expected)
    said = [space.list("Event"), space.get("Instance")["status"], space.cluster.controller.log]
    assert password not in json.dumps(said)

    script(space, says(mode, 8))
    wait_results(space, mended)


@pytest.mark.parametrize("mode", [POLL, STREAM], ids=["poll", "stream"])
def test_commands_that_hang_do_not_pile_up(space, mode):
    script(space, {"command": "tick", "stdout": "1"}, {"hang": True})
    clock = POLL | {"name": "tick", "command": ["tick"]}
    space.apply(probed(mode | {"timeout": "1s"}, clock, expecting=[UP]), instance())
    wait_calls(space, 5, command="tick")
    # A stream gets a second one too, if its first has not connected within the timeout.
    assert 1 <= running(space, command="ask") <= count(space, command="ask") <= 2

    script(space, says(mode, "up"))
    wait_results(space, UP)


def test_a_stream_that_is_cut_is_opened_again_and_its_result_stays(space):
    script(space, says(STREAM, "up"))
    space.apply(probed(STREAM | {"timeout": "1m"}, expecting=[UP]), instance())
    version = wait_results(space, UP)["metadata"]["resourceVersion"]
    script(space, {"unreachable": "refused", "times": 1}, says(STREAM, "up"))
    wait_calls(space, 2)
    space.cluster.settle()
    assert failures(space) == []
    assert space.get("Instance")["metadata"]["resourceVersion"] == version


def test_a_probe_past_a_limit_or_with_bad_jinja_does_not_stop_the_others(space):
    script(space, says(POLL, "up"))
    probes = [POLL | {"name": f"p{each}"} for each in range(4)]
    broken = {"name": "broken", "command": ["ask", "{{ outputs.absent }}"]}
    all_up = dict.fromkeys(("db-0", "db-1", "db-2"), "up")
    space.apply(probed({}, *probes, broken, expecting=[all_up]), instance(replicas=3))
    wait_results(space, all_up)
    space.wait_event("ProbeFailed", '"p3" has no result (InvalidProbe): with it, the probes would')
    space.wait_event("ProbeFailed", '"broken" has no result (InvalidProbe)')


@pytest.mark.parametrize("engine", ["jinja", "go"])
def test_a_raw_version_with_a_bad_probe_is_refused(space, engine):
    probes = [{"name": "state", "selector": {}, "command": ["ask"], "every": "10ms"}]
    version = operator_version(plans={"deploy": plan("done")}, engine=engine, probes=probes)
    space.apply(version, instance())
    assert 'Probe "state" has the `every` "10ms"' in space.wait_stalled().message


def test_probes_resume_after_a_kill(cluster, space):
    script(space, says(STREAM, "up"))
    space.apply(probed(STREAM, expecting=[UP, OTHER]), instance())
    wait_results(space, UP)
    with cluster.controller.down():
        script(space, says(STREAM, "other"))
    wait_results(space, OTHER)
    assert (count(space), running(space), failures(space)) == (2, 1, [])


def test_diff_shows_probes_as_they_are_written(space, kudo, tmp_path):
    space.apply(probed({}, {"name": "old"}), instance())
    space.wait_status(lambda status: status.completed)
    path = tmp_path / "version.json"
    path.write_text(json.dumps(probed({"every": "1m"}, {"name": "new", "stdin": "{{ name }}"})))
    shown = diff(kudo, f"-f {path}")
    for text in ('change: Probe "state"', "+every: 1m", "{{ name }}", 'delete: Probe "old"'):
        assert text in shown
