"""Exec tasks, whose commands the node runs as local processes."""

import pytest

from kudo_py.api.progress import State
from tests.support import processes
from tests.support.cluster import eventually
from tests.support.manifests import (
    HOLD,
    POD_STATE,
    READY,
    config_map,
    exec_task,
    instance,
    operator_version,
    plan,
    plan_run,
    step,
)
from tests.support.samples.exec_tasks import RECORD, UNTIL_TOLD, install, pod, ran, shell, wait_ran

AWKWARD = "a b; $(touch injected) 'c' \"d\" &x=1+%20#\n{{ 7 * 7 }} é\n"


@pytest.fixture
def folder(space, tmp_path):
    with processes.running_in(tmp_path, space.name):
        yield tmp_path


def run(space, name):
    space.apply(plan_run(name, name))
    return space.wait_plan_run(name)


def test_a_command_gets_its_text_whole_and_its_output_is_kept(space, folder):
    save = 'printf %s "$1" > argument; printf %s "$#" > count; cat > input; echo careful >&2; '
    command = "sh", "-c", save + 'echo " $POD/$CONTAINER "', "-", "{{ params.text }}", ""
    stdin = "{{ params.text * 5000 }}"
    tasks = [exec_task("ask", *command, selector={"app": "db"}, stdin=stdin, output="primary")]
    templates = {"map": config_map(value="{{ outputs.primary }}")}
    version = operator_version(templates, {"deploy": plan("ask", "map")}, [{"name": "text"}], tasks)
    space.apply(pod("another-0", owner="another"), pod("db-0", HOLD), pod("db-1", HOLD))
    space.apply(version, instance(text=AWKWARD))
    space.wait_message("No ready pod has the labels app=db,kudo.dev/instance=db")
    (folder / processes.REFUSE).touch()
    space.annotate("Pod", "db-1", POD_STATE, READY)
    status = space.wait_ready()

    assert {each.name for each in folder.iterdir()} == {"argument", "count", "input"}
    assert (folder / "argument").read_text() == AWKWARD
    assert (folder / "count").read_text() == "2"
    assert (folder / "input").read_text() == AWKWARD * 5000
    assert status.outputs == {"primary": "db-1/main"}
    assert status.plan_status["deploy"].phases[0].steps[0].log == (
        '--- Task "ask" in Pod db-1: exit status 0\n db-1/main \ncareful\n'
    )
    space.delete("ConfigMap")
    space.wait_value("db-1/main")


def test_failures_say_why_and_only_known_ones_are_tried_again(space, folder, clock):
    tasks = [
        shell("fail", RECORD + "seq 100000; echo disk full >&2; exit 3"),
        shell("break", RECORD + f"exit {processes.BREAK}"),
        shell("flood", "seq 100000", output="numbers"),
        shell("astray", "true", container="mian"),
        exec_task("widen", "true", selector={"app": "{{ 'db,kudo.dev/instance' }}"}),
    ]
    install(space, tasks, **{t["name"]: plan(step(t["name"], retries=1)) for t in tasks})
    with clock.racing(seconds=1):
        failed = run(space, "fail")
        assert "exited with status 3: disk full" in failed.message
        assert failed.phases[0].steps[0].log.endswith("100000\ndisk full\n")
        assert len(ran(folder)) == 2
        assert run(space, "break").reason == "OutcomeUnknown"
        assert len(ran(folder)) == 3
        assert 'Output "numbers" does not fit' in run(space, "flood").message
        assert 'Did you mean "main"' in run(space, "astray").message
        assert "cannot be a value of the label app" in run(space, "widen").message


def test_a_long_command_holds_nothing_up(space, folder, clock):
    tasks = [shell("long", "echo begun; " + RECORD + UNTIL_TOLD)]
    install(space, tasks, long=plan("long"), timed=plan(step("long", timeout="1h", retries=3)))
    space.apply(plan_run("long"))
    wait_ran(folder, 1)
    space.delete("ConfigMap")
    space.wait_value("x")
    space.apply(plan_run("long", cancel=True))
    assert 'Task "long" in Pod db-0' in space.wait_reason("Cancelling").message
    clock.advance(minutes=2)
    log = space.wait_reason("Abandoned").phases[0].steps[0].log
    assert log.endswith("it may still be running\nbegun\n")
    eventually((folder / "hung-up").exists, "the connection to close")

    space.apply(plan_run("timed", "timed"))
    wait_ran(folder, 2)
    clock.advance(hours=2)
    assert "not tried again" in space.wait_reason("DeadlineExceeded", "timed").message
    assert len(ran(folder)) == 2


def test_a_failed_item_waits_for_the_others_and_alone_runs_again(space, folder):
    script = RECORD + f'[ "$POD" != db-0 ] || [ -e go ] || exit 1; {UNTIL_TOLD}'
    first_waits = 'until [ "$POD" = db-1 ] || grep -qs db-1 ran; do sleep 0.02; done; '
    each = step("each", forEach=[0, 1], retries=1)
    tasks = [shell("each", first_waits + script, pod="db-{{ item }}")]
    install(space, tasks, pods=2, all=plan(each, strategy="parallel"))
    space.apply(plan_run("all"))
    space.wait_plan_run(holds=lambda got: "It will fail when" in str(got.status.phases))
    (folder / "go").touch()
    assert space.wait_plan_run().status is State.COMPLETE
    assert ran(folder) == ["db-1", "db-0", "db-0"]


def test_a_kill_in_mid_command_repeats_only_what_is_idempotent(cluster, space, folder):
    script = RECORD + f'[ "$POD" != db-1 ] || {UNTIL_TOLD}'
    other, other_folder = cluster.space(), folder / "other"
    other_folder.mkdir()
    with processes.running_in(other_folder, other.name):
        for where, idempotent in ((space, False), (other, True)):
            tasks = [shell("roll", script, pod="db-{{ item }}", idempotent=idempotent)]
            install(where, tasks, pods=3, roll=plan(step("roll", forEach="range(3)", retries=2)))
            where.apply(plan_run("roll"))
        wait_ran(folder, 2)
        wait_ran(other_folder, 2)
        with cluster.controller.down():
            (folder / "go").touch()
            (other_folder / "go").touch()
        assert other.wait_plan_run().status is State.COMPLETE
        assert ran(other_folder) == ["db-0", "db-1", "db-1", "db-2"]

    unknown = space.wait_reason("OutcomeUnknown")
    assert "Item 2 of 3" in unknown.message
    assert ran(folder) == ["db-0", "db-1"]
    space.apply(plan_run("roll", "again", retryOf=space.status().run.uid))
    assert space.wait_plan_run("again").status is State.COMPLETE
    assert ran(folder) == ["db-0", "db-1", "db-1", "db-2"]
