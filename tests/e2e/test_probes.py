"""Probes, in real containers."""

from tests.e2e.installation import kill
from tests.support.cluster import eventually
from tests.support.manifests import exec_task, instance, plan
from tests.support.samples.probes import POLL, STREAM, probed, wait_results

PODS = """
    apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: db}
    spec:
      selector: {matchLabels: {app: db}}
      template:
        metadata: {labels: {app: db}}
        spec:
          terminationGracePeriodSeconds: 0
          containers:
            - name: main
              image: busybox:1.37
              command: [sh, -c, "echo 1 > /state; until [ -e /crash ]; do sleep 0.1; done"]
    """
FINE, BAD, NONE = {"db-0": 1}, {"db-0": 0}, {"db-0": None}
LOOP = "while read -r file; do cat $file; done"
READER = STREAM | {"command": ["sh", "-c", LOOP], "stdin": "/state", "every": "200ms"}


def inside(space, script):
    return space.kubectl("exec", "db-0", "--", "sh", "-c", script, check=False).stdout


def test_a_poll_follows_the_application_and_says_why_it_has_no_result(space):
    poll = POLL | {"command": ["cat", "/state"], "type": "integer"}
    absent = {"name": "absent", "command": ["no-such-program"]}
    space.apply(probed(poll, absent, pods=PODS, expecting=[FINE, BAD, NONE]), instance())
    wait_results(space, FINE)
    space.wait_event("ProbeFailed", '(CannotStart): "no-such-program": executable file not found')
    inside(space, "echo 0 > /state")
    wait_results(space, BAD)
    inside(space, "rm /state")
    wait_results(space, NONE)
    space.wait_event("ProbeFailed", "exited with status 1: cat: can't open '/state'")


def test_a_stream_triggers_a_plan_and_outlives_restarts_without_piling_up(space, controller):
    version = probed(
        READER | {"type": "integer"},
        pods=PODS,
        expecting=[FINE, NONE],
        tasks=[exec_task("mend", "sh", "-c", "echo 1 > /state; echo once >> /mended", pod="db-0")],
        plans={"deploy": plan("pods"), "mend": plan("mend")},
        triggers=[{"name": "bad", "when": "probes.state['db-0'] == 0", "plan": "mend"}],
    )
    space.apply(version, instance())
    wait_results(space, FINE)

    def readers():
        return [line.split()[0] for line in inside(space, "ps").splitlines() if LOOP in line]

    (first,) = readers()
    kill(space, controller.leader())
    eventually(lambda: len(now := readers()) == 1 and now != [first], "one new stream, and no old")
    controller.wait_rolled_out()

    inside(space, "echo nonsense > /state")
    wait_results(space, NONE)
    inside(space, "touch /crash")
    wait_results(space, FINE)

    inside(space, "echo 0 > /state")
    assert eventually(lambda: inside(space, "cat /mended"), "the plan to run") == "once\n"
    assert len(readers()) == 1
