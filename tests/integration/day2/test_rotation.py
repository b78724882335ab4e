"""Secrets that change, or go out of reach, while commands work with them."""

import json

import pytest

from tests.integration.day2.test_exec import RECORD, UNTIL_TOLD, pod, shell, wait_ran
from tests.integration.day2.test_secrets import reading, secret
from tests.support import processes
from tests.support.manifests import config_map, operator_version, plan, plan_run

A, B, C = "AlphaAlpha111x", "Bravo2Zq9wPk", "Charlie7Hh3Lm"
PASSWORD = {"name": "password", "trigger": "rotate"}


@pytest.fixture
def folder(space, tmp_path):
    with processes.running_in(tmp_path, space.name):
        yield tmp_path


def test_what_a_command_prints_of_a_secret_reaches_neither_log_nor_output(space, folder):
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
    space.wait_status(lambda got: got.run.status.terminal)
    stored = json.dumps(space.get("Instance"))
    assert "ALTER [redacted]" in stored
    assert B not in stored
