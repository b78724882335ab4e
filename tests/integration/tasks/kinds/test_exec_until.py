"""Exec tasks with `until`, on scripted commands."""

from kudo_py.api.progress import State
from tests.support.manifests import exec_task, instance, operator_version, plan, plan_run, step
from tests.support.samples.exec_tasks import install, pod
from tests.support.scripts import count, script, wait_calls

LAG = exec_task("lag", "lag", pod="db-0", until="result | int == 0", every="1m", output="lag")


def first_step(result):
    return result.phases[0].steps[0]


def wait_said(space, text):
    return space.wait_plan_run(holds=lambda got: text in str(got.status.phases))


def test_it_runs_again_until_true_and_writes_nothing_meanwhile(space):
    fast = LAG | {"spec": LAG["spec"] | {"every": "{{ 1 / 2 }}"}}
    install(space, [fast], wait=plan("lag"))
    script(space, {"stdout": 900})
    space.apply(plan_run("wait"))
    waiting = first_step(wait_said(space, "It last printed")).message
    assert waiting == 'Task "lag" in Pod db-0 runs until `result | int == 0`. It last printed "900"'
    version, tries = space.get("Instance")["metadata"]["resourceVersion"], count(space)
    script(
        space, {"times": 1, "stdout": 0, "exitCode": 2}, {"times": 1, "stdout": 7}, {"stdout": 6}
    )
    wait_calls(space, tries + 4)
    assert space.get("Instance")["metadata"]["resourceVersion"] == version

    script(space, {"stdout": 0})
    assert first_step(space.wait_plan_run()).log == '--- Task "lag" in Pod db-0: exit status 0\n0\n'
    assert space.status().outputs == {"lag": "0"}


def test_a_timeout_says_what_it_last_printed_without_secrets(space, clock):
    password = {"name": "password", "secret": True, "default": "hunter2hunter2"}
    plans = {"deploy": plan(step("lag", timeout="1h"))}
    script(space, {"exitCode": 1, "stderr": "bad password hunter2hunter2"})
    space.apply(pod("db-0"), operator_version({}, plans, [password], [LAG]), instance())
    space.wait_message("It last exited with status 1: bad password")
    assert "hunter2" not in str(space.get("Instance")["status"])
    clock.advance(hours=2)
    assert "within 1h. It was at: " in (message := space.wait_stalled().message)
    assert "It last exited with status 1: bad password" in message
    assert "hunter2" not in str(space.get("Instance")["status"])


def test_neither_a_pause_nor_a_kill_ends_it(cluster, space, clock):
    install(space, [LAG], wait=plan("lag"))
    script(space, {"stdout": 5})
    space.apply(plan_run("wait"))
    wait_said(space, "It last printed")
    space.patch("Instance", "db", {"spec": {"suspend": True}})
    assert "lag" not in space.wait_status(lambda got: got.run.paused_at).outputs
    space.patch("Instance", "db", {"spec": {"suspend": False}})
    space.wait_status(lambda got: not got.run.paused_at)
    with cluster.controller.down():
        script(space, {"unreachable": "refused"})
    wait_said(space, "It last gave no exit status")
    script(space, {"stdout": 0})
    with clock.racing(minutes=1):
        assert space.wait_plan_run().status is State.COMPLETE


def test_an_error_in_the_expression_or_a_failure_beside_it_ends_the_step(space):
    parsing = exec_task("parse", "lag", pod="db-0", until="(result | from_json).lag == 0")
    failing = exec_task("fail", "fail", pod="db-0")
    install(space, [LAG, parsing, failing], parse=plan("parse"), both=plan(["lag", "fail"]))
    script(space, {"command": "fail", "exitCode": 1, "delay": "200ms"}, {"stdout": 5})
    space.apply(plan_run("parse"))
    assert 'Pod db-0 printed "5". ' in space.wait_reason("TaskRenderingError").message
    space.apply(plan_run("both", "both"))
    assert 'Task "fail"' in space.wait_reason("CommandFailed", "both").message


def test_with_need_it_waits_for_enough_members(space):
    follow = LAG | {"spec": LAG["spec"] | {"pod": "db-{{ item }}", "every": "500ms"}}
    each = step("lag", forEach="range(4)", need=1)
    install(space, [follow], pods=3, wait=plan(each, strategy="parallel"))
    caught_up = [{"pod": "db-1", "times": 2, "stdout": 3}, {"pod": "db-1", "stdout": 0}]
    script(space, {"pod": "db-0", "unreachable": "silent"}, *caught_up, {"stdout": 9})
    space.apply(plan_run("wait"))
    assert 'It last printed "9"' in first_step(space.wait_plan_run()).message
    assert space.status().outputs == {"lag": {"1": "0"}}
