"""Secrets that change, or go out of reach, while commands work with them."""

import json

import pytest

from tests.support import processes
from tests.support.manifests import config_map, operator_version, plan, plan_run, resource
from tests.support.samples.exec_tasks import RECORD, UNTIL_TOLD, pod, ran, shell, wait_ran
from tests.support.samples.secret_values import VALUES, data, reading, secret

A, B, C = "AlphaAlpha111x", "Bravo2Zq9wPk", "Charlie7Hh3Lm"
PASSWORD = {"name": "password", "trigger": "rotate"}


@pytest.fixture
def folder(space, tmp_path):
    with processes.running_in(tmp_path, space.name):
        yield tmp_path


def test_what_a_command_prints_of_a_secret_reaches_neither_log_nor_output(space, folder, clock):
    stdin = "{{ params.password }}"
    tasks = [
        shell("set", f"echo ALTER $(cat); {RECORD}{UNTIL_TOLD}", stdin=stdin),
        shell("ask", "echo $(cat).example", stdin=stdin, output="host"),
    ]
    plans = {"deploy": plan("done"), "rotate": plan("set"), "ask": plan("ask", "map")}
    version = operator_version({"map": config_map()}, plans, [PASSWORD], tasks)
    space.apply(pod("db-0"), secret(password=A), version, reading("password"))
    space.wait_ready()
    space.apply(plan_run("ask"))
    assert 'Output "host" holds the value of a secret' in space.wait_plan_run().message
    assert not space.status().outputs
    assert not space.get("ConfigMap")

    space.apply(secret(password=B))
    wait_ran(folder, 1)
    space.patch("Instance", "db", {"spec": {"suspend": True}})
    space.wait_status(lambda got: got.run.paused_at)
    space.apply(secret(password=C))
    space.cluster.settle()
    space.annotate("Instance", "db", "kudo.dev/cancel", space.status().run.uid)
    space.wait_status(lambda got: got.run.cancelled_at)
    clock.advance(minutes=2)
    space.wait_status(lambda got: got.run.status.terminal)
    stored = json.dumps(space.get("Instance"))
    assert "ALTER [redacted]" in stored
    assert B not in stored
    (folder / "go").touch()  # Or the command outlives the tests.


def test_every_password_is_set_in_turn_and_kept_until_a_spec_completes(
    cluster, space, folder, clock
):
    until_told = "until [ -e go-{{ run }} ] || [ -e go ]; do sleep 0.02; done"

    def version(number):
        tasks = [
            shell("set", "cat >> ran", stdin="{{ previous.password }}>{{ params.password }} "),
            shell("wait", f"{RECORD}[ ! -e broken ] || exit 1; {until_told}"),
        ]
        plans = {
            "deploy": plan("done"),
            "upgrade": plan("done"),
            "rotate": plan("set", "wait", onFailure="rollback"),
        }
        return operator_version({}, plans, [PASSWORD], tasks, version=number)

    def rotate_under_way(first, then, count):
        space.apply(secret(password=first))
        wait_ran(folder, count)
        space.apply(secret(password=then))
        cluster.settle()

    body = reading("password")
    space.apply(pod("db-0"), secret(password=A), version("1"), version("2"), body)
    space.wait_ready()
    rotate_under_way(B, C, 2)
    (folder / "go-2").touch()
    (folder / "go-3").touch()
    space.wait_status(lambda got: got.completed.number == 3)
    assert ran(folder)[::2] == [f"{A}>{B}", f"{B}>{C}"]

    rotate_under_way("Cancelled-9", "Following-7", 6)
    space.annotate("Instance", "db", "kudo.dev/cancel", space.status().run.uid)
    space.wait_status(lambda got: got.run.cancelled_at)
    clock.advance(minutes=2)
    wait_ran(folder, 8)
    assert ran(folder)[6] == f"{C}>Following-7"
    digest = space.status().engaged[0].parameters["password"]["kudo.dev/secret-digest"]
    assert data(space, VALUES)[digest] == '"Cancelled-9"'
    (folder / "go").touch()
    space.wait_status(lambda got: got.completed.number == 4 and not got.engaged)
    cluster.settle()
    assert digest not in data(space, VALUES)

    body["spec"]["operatorVersion"]["name"] = "app-2"
    (folder / "broken").touch()
    with cluster.controller.down():
        space.apply(secret(password=A), body)
    assert "It is not rolled back" in space.wait_stalled().message
    status = space.status()
    assert [run.plan for run in status.runs[:2]] == ["rotate", "upgrade"]
    assert ran(folder)[8] == f"Following-7>{A}"


def test_cleanup_waits_for_the_right_to_read_its_secrets(cluster, space, folder):
    rbac = "rbac.authorization.k8s.io"

    def role(*resources):
        rule = {"apiGroups": [""], "resources": ["pods", "pods/exec", *resources], "verbs": ["*"]}
        return resource("Role", "op", f"{rbac}/v1", rules=[rule])

    binding = resource(
        "RoleBinding",
        "op",
        f"{rbac}/v1",
        roleRef={"apiGroup": rbac, "kind": "Role", "name": "op"},
        subjects=[{"kind": "ServiceAccount", "name": "op", "namespace": space.name}],
    )
    plans = {"deploy": plan("done"), "cleanup": plan("last")}
    tasks = [shell("last", "cat >> ran", stdin="{{ params.password }}")]
    body = reading("password")
    body["spec"]["serviceAccountName"] = "op"
    space.apply(resource("ServiceAccount", "op", "v1"), role("secrets"), binding, pod("db-0"))
    space.apply(
        secret(password=A), operator_version({}, plans, [{"name": "password"}], tasks), body
    )
    space.wait_ready()
    with cluster.controller.down():
        space.apply(role())
        space.delete()
    space.wait_status(lambda got: any(each.reason == "Forbidden" for each in got.conditions))
    space.apply(role("secrets"))
    space.wait_gone()
    assert ran(folder) == [A]
