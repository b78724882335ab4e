"""Steps with `need` and `itemTimeout`, on scripted commands."""

from kudo_py.api.progress import State
from tests.support.cluster import eventually
from tests.support.manifests import exec_task, plan, plan_run, step
from tests.support.samples.exec_tasks import install
from tests.support.scripts import calls, count, running, script, wait_calls

ANSWERS = [{"pod": f"db-{n}", "command": "ask", "stdout": f"at {n}"} for n in range(3)]


def task(name="ask", *arguments, **spec):
    return exec_task(name, name, *arguments, **{"pod": "db-{{ item }}"} | spec)


ASK = task(output="answers", idempotent=True)
CHANGE = task(output="answers")


def survey(need=2, tasks="ask", then=(), strategy="parallel", **fields):
    first = plan(step(tasks, need=need, **{"forEach": "range(3)"} | fields), strategy=strategy)
    return {"phases": [*first["phases"], *(plan(each)["phases"][0] for each in then)]}


def run(space, plan_name, name=None, **spec):
    space.apply(plan_run(plan_name, name or plan_name, **spec))
    return space.wait_plan_run(name or plan_name)


def first_step(result):
    return result.phases[0].steps[0]


def wait_step(space, holds, name="all"):
    def is_reached(got):
        return got.status.phases and holds(first_step(got.status))

    return first_step(space.wait_plan_run(name, is_reached))


def done(step_status):
    return [item.value for item in step_status.items or () if item.done]


def test_it_goes_on_without_a_member_that_is_out_of_reach(space):
    text = "{{ outputs.answers[1] }} {{ 2 in outputs.answers }} {{ outputs.answers | list }}"
    install(space, [ASK, task("tell", text, pod="db-0")], pods=3, all=survey(then=["tell"]))
    script(space, ANSWERS[2] | {"delay": "100ms"}, *ANSWERS)
    assert first_step(run(space, "all")).message == "3 of 3 items succeeded."
    assert space.status().outputs == {"answers": {"0": "at 0", "1": "at 1", "2": "at 2"}}

    troubles = {
        "silent": ({"unreachable": "silent"}, "The step stopped waiting for it"),
        "refused": ({"unreachable": "refused"}, 'Task "ask" in Pod db-2'),
        "hung": ({"hang": True, "stdout": "at 2"}, "the command is running"),
        "failed": ({"exitCode": 3, "stderr": "no disk"}, "exited with status 3: no disk"),
        "missing": (None, "Pod db-2: it does not exist"),
    }
    for name, (answer, why) in troubles.items():
        if answer:
            script(space, {"pod": "db-2", **answer}, *ANSWERS)
        else:
            space.delete("Pod", "db-2")
            space.wait_gone("Pod", "db-2")
        result = run(space, "all", name)
        assert result.status is State.COMPLETE, result.message
        message = first_step(result).message
        assert message.startswith("2 of 3 items succeeded. Item 3 of 3 (2) failed: "), name
        assert why in message
        assert space.status().outputs == {"answers": {"0": "at 0", "1": "at 1"}}
        assert calls(space, command="tell")[-1].command == 'tell at 1 false ["0","1"]'
    eventually(lambda: not running(space), "the connections to close")


def test_it_fails_once_too_few_are_left_though_another_hangs(space, kudo):
    install(space, [ASK], pods=2, all=survey())
    script(space, *ANSWERS)
    run(space, "all", "earlier")
    script(space, {"pod": "db-0", "hang": True}, {"exitCode": 1, "stderr": "starting up"})
    result = run(space, "all")
    assert result.reason == "NeedNotMet"
    assert "It needs 2 of its 3 items to succeed, but 2 failed." in result.message
    assert "(1) failed: " in result.message and "starting up" in result.message
    assert "(2) failed: Pod db-2: it does not exist" in result.message
    assert space.status().outputs == {"answers": {}}
    shown = kudo("plan status --instance db")
    assert any("Item 3 of 3 (2)" in line and "[FATAL_ERROR]" in line for line in shown)


def test_a_failure_waits_only_briefly_for_a_command_that_must_not_repeat(space):
    install(space, [CHANGE], pods=3, all=survey(retries=3))
    script(space, {"pod": "db-0", "hang": True}, {"exitCode": 1, "delay": "300ms"})
    space.apply(plan_run("all", "all"))
    again = wait_step(space, lambda got: got.retried)
    assert "A command may still be running" in again.items[0].failure.message
    script(space, *ANSWERS)
    assert space.wait_plan_run("all").status is State.COMPLETE
    assert count(space, pod="db-0") == 1
    assert [*space.status().outputs["answers"]] == ["1", "2"]


def test_what_cannot_reach_its_need_runs_no_command(space):
    plans = {
        "few": survey(need="2 + 2"),
        "none": survey(need="1 - 1"),
        "skips": survey(when="item == 0"),
        "nobody": survey(when="item in []"),
        "twice": survey(forEach="[0, '0']"),
        "off": survey(need="0", when="name == 'other'"),
    }
    install(space, [ASK], pods=3, **plans)
    script(space, *ANSWERS)
    assert "It needs 4 items to succeed, but `forEach` gives 3." in run(space, "few").message
    assert "this gives 0, and `need` takes a whole number" in run(space, "none").message
    assert "but `when` skips 2." in run(space, "skips").message
    assert "but `when` skips 3." in run(space, "nobody").message
    assert "gives 0 twice" in run(space, "twice").message
    assert "Skipped" in first_step(run(space, "off")).message
    assert not calls(space)


def test_a_serial_step_tries_each_item_for_its_timeout(space, clock):
    timeouts = "{{ ['1h', 7200, '1h'][item] }}"
    install(space, [ASK], pods=3, all=survey(1, strategy="serial", itemTimeout=timeouts))
    script(space, {"pod": "db-1", "hang": True}, *ANSWERS)
    space.apply(plan_run("all", "all"))
    wait_calls(space, pod="db-1")
    clock.advance(minutes=90)
    space.cluster.settle()
    assert not calls(space, pod="db-2")
    clock.advance(minutes=31)
    assert "It did not finish within 7200s" in first_step(space.wait_plan_run("all")).message
    assert [*space.status().outputs["answers"]] == ["0", "2"]


def test_with_an_item_timeout_it_waits_for_a_pod_only_while_it_needs_one(space, clock):
    install(space, [ASK], pods=2, two=survey(itemTimeout="1h"), all=survey(3, itemTimeout="1h"))
    script(space, *ANSWERS)
    assert run(space, "two").status is State.COMPLETE
    space.apply(plan_run("all", "all"))
    waiting = wait_step(space, lambda got: "2 of 3 items succeeded so far" in got.message)
    assert "Pod db-2: it does not exist" in waiting.message
    clock.advance(hours=2)
    message = space.wait_reason("NeedNotMet", "all").message
    assert "did not finish within 1h. It was at: Pod db-2: it does not exist" in message


def test_only_an_item_whose_every_task_succeeds_is_in_the_output(space):
    confirm = task("confirm", "{{ outputs[args.into][item] }}")
    fields = {"sequential": True, "with": {"into": "positions"}}
    tasks = [task(output="{{ args.into }}"), confirm]
    install(space, tasks, pods=3, all=survey(tasks=["ask", "confirm"], **fields))
    script(space, {"command": "confirm at 1", "exitCode": 1}, *ANSWERS)
    assert run(space, "all").status is State.COMPLETE
    assert space.status().outputs == {"positions": {"0": "at 0", "2": "at 2"}}
    script(space, {"exitCode": 1})
    assert run(space, "all", "again").reason == "NeedNotMet"
    assert space.status().outputs == {"positions": {}}


def test_retries_run_only_the_failed_items(space, clock):
    install(space, [CHANGE], pods=3, all=survey(3, retries=1))
    script(space, {"pod": "db-1", "times": 1, "exitCode": 1, "delay": "300ms"}, *ANSWERS)
    with clock.racing(seconds=1):
        assert run(space, "all").status is State.COMPLETE
    assert [count(space, pod=f"db-{n}") for n in range(3)] == [1, 2, 1]
    assert len(space.status().outputs["answers"]) == 3


def test_a_retried_run_asks_again_only_what_is_idempotent(space):
    tasks = [ASK, CHANGE | {"name": "change"}]
    serial = {"need": 3, "strategy": "serial"}
    install(space, tasks, pods=3, ask=survey(**serial), change=survey(tasks="change", **serial))
    for name, expected in (("ask", "new"), ("change", "old")):
        script(space, {"pod": "db-2", "exitCode": 1}, {"stdout": "old"})
        assert run(space, name).reason == "NeedNotMet"
        script(space, {"stdout": "new"})
        retried = run(space, name, f"{name}-again", retryOf=space.status().run.uid)
        assert retried.status is State.COMPLETE
        assert space.status().outputs["answers"] == {"0": expected, "1": expected, "2": "new"}


def test_a_kill_keeps_the_answers_and_is_not_held_against_an_item(cluster, space, clock):
    other = cluster.space()
    for where, asking in ((space, ASK), (other, CHANGE)):
        install(where, [asking], pods=3, all=survey(itemTimeout="1m", retries=2))
        script(where, ANSWERS[0], {"hang": True})
        where.apply(plan_run("all", "all"))
        wait_calls(where, 3)
        wait_step(where, lambda got: done(got) == [0])
    with cluster.controller.down():
        script(space, *ANSWERS)
        clock.advance(minutes=5)
    assert space.wait_plan_run("all").status is State.COMPLETE
    assert space.status().outputs["answers"] == {"0": "at 0", "1": "at 1", "2": "at 2"}
    assert [count(space, pod=f"db-{n}") for n in range(3)] == [1, 2, 2]
    assert "unknown outcome" in other.wait_reason("NeedNotMet", "all").message
    assert count(other) == 3


def test_more_items_than_may_run_at_once_are_all_tried(space):
    asking = exec_task("ask", "ask", "<{{ item }}>", pod="db-0", output="answers", idempotent=True)
    install(space, [asking], all=survey(1, forEach="range(20)"))
    script(space, {"command": "<0>"}, {"command": "<19>"}, {"hang": True})
    assert run(space, "all").status is State.COMPLETE
    assert count(space) == 20
    assert [*space.status().outputs["answers"]] == ["0", "19"]


def test_without_need_an_item_that_times_out_fails_the_step(space, clock):
    fields = {"forEach": [0, 1], "itemTimeout": "1h", "retries": 1}
    plans = {name: plan(step(name, **fields), strategy="parallel") for name in ("ask", "change")}
    install(space, [ASK, CHANGE | {"name": "change"}], pods=2, **plans)
    for name, tries, caution in (("ask", 2, False), ("change", 1, True)):
        script(space, {"pod": "db-1", "hang": True})
        before = count(space, pod="db-1")
        space.apply(plan_run(name, name))
        wait_step(space, done, name)
        wait_calls(space, before + 1, pod="db-1")
        with clock.racing(minutes=40):
            message = space.wait_reason("DeadlineExceeded", name).message
        assert "Item 2 of 2 (1): It did not finish within 1h" in message
        assert ("A command may still be running" in message) is caution
        assert count(space, pod="db-1") - before == tries


def test_an_answer_that_arrives_during_a_pause_goes_into_the_map(space, clock):
    install(space, [CHANGE], pods=3, all=survey(itemTimeout="1h"))
    script(space, {"hang": True})
    space.apply(plan_run("all", "all"))
    wait_calls(space, 3)
    space.patch("Instance", "db", {"spec": {"suspend": True}})
    space.wait_status(lambda got: got.run.paused_at)
    script(space, ANSWERS[0], {"hang": True})
    paused = space.wait_status(lambda got: first_step(got.plan_status["all"]).items[0].outputs)
    assert paused.outputs == {"answers": {}}
    clock.advance(hours=2)
    space.patch("Instance", "db", {"spec": {"suspend": False}})
    wait_step(space, done)
    script(space, *ANSWERS[:2], {"hang": True})
    assert space.wait_plan_run("all").status is State.COMPLETE
    assert space.status().outputs == {"answers": {"0": "at 0", "1": "at 1"}}


def test_a_get_task_gives_a_map_by_item_too(space):
    spec = {"apiVersion": "v1", "kind": "Pod", "name": "db-{{ item }}", "output": "names"}
    get = {"name": "get", "kind": "Get", "spec": spec | {"value": "self.metadata.name"}}
    install(space, [get], pods=2, all=survey(tasks="get"))
    assert run(space, "all").status is State.COMPLETE
    assert space.status().outputs == {"names": {"0": "db-0", "1": "db-1"}}


def test_a_quorum_waits_for_its_approval_before_it_empties_its_output(space, kudo):
    install(space, [ASK], pods=3, earlier=survey(), all=survey(approval=True))
    script(space, *ANSWERS)
    run(space, "earlier")
    space.apply(plan_run("all", "all"))
    space.wait_reason("AwaitingApproval", "all")
    assert (count(space), len(space.status().outputs["answers"])) == (3, 3)
    kudo("plan approve --instance db")
    assert space.wait_plan_run("all").status is State.COMPLETE
    assert count(space) == 6
