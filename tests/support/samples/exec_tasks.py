"""Exec tasks, their pods, and the record of the commands that ran."""

from tests.support.cluster import eventually
from tests.support.manifests import (
    POD_STATE,
    READY,
    config_map,
    exec_task,
    instance,
    operator_version,
    plan,
)

RECORD = 'echo "$POD" >> ran; '
UNTIL_TOLD = "until [ -e go ]; do sleep 0.02; done"


def pod(name, state=READY, owner="db"):
    return f"""
        apiVersion: v1
        kind: Pod
        metadata:
          name: {name}
          labels: {{app: db, kudo.dev/instance: {owner}}}
          annotations: {{{POD_STATE}: {state}, kubectl.kubernetes.io/default-container: main}}
        spec:
          containers: [{{name: side, image: "app:1"}}, {{name: main, image: "app:1"}}]
        """


def shell(name, script, **spec):
    return exec_task(name, "sh", "-c", script, **{"pod": "db-0"} | spec)


def install(space, tasks, pods=1, **plans):
    plans = {"deploy": plan("map"), **plans}
    version = operator_version({"map": config_map()}, plans, tasks=tasks)
    space.apply(*(pod(f"db-{index}") for index in range(pods)), version, instance())
    space.wait_ready()


def ran(folder):
    return (folder / "ran").read_text().split() if (folder / "ran").exists() else []


def wait_ran(folder, count):
    eventually(lambda: len(ran(folder)) >= count, f"{count} commands to start")
