"""The Exec task, in real containers."""

from kudo_py.api.progress import State
from tests.e2e.installation import kill
from tests.support.cluster import eventually
from tests.support.manifests import exec_task, instance, operator_version, plan, plan_run, step

AWKWARD = "a b; $(touch /tmp/injected) 'c' \"d\" &x=1+%20#\n{{ 7 * 7 }} é\n"
PODS = """
    apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: db}
    spec:
      replicas: 2
      podManagementPolicy: Parallel
      selector: {matchLabels: {app: db}}
      template:
        metadata: {labels: {app: db}}
        spec:
          terminationGracePeriodSeconds: 0
          containers: [{name: main, image: "python:3.11-slim", command: [sleep, "3600"]}]
    """
PRIMARY = """
    apiVersion: v1
    kind: Service
    metadata: {name: primary}
    spec:
      selector: {statefulset.kubernetes.io/pod-name: "{{ outputs.primary }}"}
      ports: [{port: 80}]
    """


def inside(space, script, pod="db-0"):
    return space.kubectl("exec", pod, "--", "sh", "-c", script, check=False).stdout


def test_text_arrives_whole_and_the_output_steers_a_service(space):
    script = 'printf %s "$1" > /tmp/argument; cat > /tmp/input; cat /etc/hostname'
    command = "sh", "-c", script + "; printf %s {{ params.text | shell_quote }} > /tmp/quoted"
    spec = {"pod": "db-1", "stdin": "{{ params.text * 5000 }}", "output": "primary"}
    tasks = [
        exec_task("elect", *command, "-", "{{ params.text }}", **spec),
        exec_task("fail", "sh", "-c", "cat >&2; exit 3", selector={}, stdin="disk full"),
        exec_task("absent", "no-such-program", selector={}),
        exec_task("absent-fed", "no-such-program", selector={}, stdin="x"),
    ]
    plans = {task["name"]: plan(task["name"]) for task in tasks}
    plans["deploy"] = plan("pods", "elect", "primary")
    version = operator_version({"pods": PODS, "primary": PRIMARY}, plans, [{"name": "text"}], tasks)
    space.apply(version, instance(text=AWKWARD))
    assert space.wait_ready().outputs == {"primary": "db-1"}
    assert inside(space, "cat /tmp/argument /tmp/quoted /tmp/input", "db-1") == AWKWARD * 5002
    assert "injected" not in inside(space, "ls /tmp", "db-1")

    space.delete("Service", "primary")
    assert list(space.wait_for("Service", "primary")["spec"]["selector"].values()) == ["db-1"]

    space.apply(*(plan_run(name, name) for name in ("fail", "absent", "absent-fed")))
    assert "Pod db-0 exited with status 3: disk full" in space.wait_plan_run("fail").message
    for name in ("absent", "absent-fed"):
        assert 'cannot start: "no-such-program"' in space.wait_plan_run(name).message


def test_a_command_is_not_repeated_when_its_controller_dies(space, controller):
    script = "echo once >> /tmp/ran; until [ -e /tmp/go ]; do sleep 0.1; done; echo end >> /tmp/ran"
    tasks = [exec_task("migrate", "sh", "-c", script, pod="db-0")]
    plans = {"deploy": plan("pods"), "migrate": plan(step("migrate", retries=3))}
    space.apply(operator_version({"pods": PODS}, plans, tasks=tasks), instance())
    space.wait_ready()
    space.apply(plan_run("migrate"))
    eventually(lambda: inside(space, "cat /tmp/ran"), "the command to start")

    kill(space, controller.leader())

    ended = space.wait_plan_run()
    assert (ended.status, ended.reason) == (State.FATAL_ERROR, "OutcomeUnknown")
    inside(space, "touch /tmp/go")
    eventually(lambda: "end" in inside(space, "cat /tmp/ran"), "the command to go on by itself")
    assert inside(space, "cat /tmp/ran") == "once\nend\n"
    controller.wait_rolled_out()
