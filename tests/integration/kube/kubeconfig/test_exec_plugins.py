import json
import os
import pty
import subprocess
import sys
from base64 import b64encode

import pytest

from tests.support.cluster import PATIENCE

API_VERSION = "client.authentication.k8s.io/v1"
PLUGIN = f"""#!{sys.executable}
import json, os, sys
request = json.loads(os.environ["KUBERNETES_EXEC_INFO"])
with open(os.environ["CALLS"], "a") as calls:
    print(json.dumps(request["spec"] | {{"folder": os.getcwd()}}), file=calls)
print("Password:", file=sys.stderr)
token = sys.stdin.readline().strip() or "nothing-typed"
print(json.dumps(request | {{"status": {{"token": token}}}}))
"""


@pytest.fixture
def plugin(configure, tmp_path):
    """Configures a plugin that asks for its token. Returns a function that lists its calls."""
    calls = tmp_path / "calls"

    def install(script=PLUGIN, user=None, **settings):
        usual = {
            "apiVersion": API_VERSION,
            "command": "./plugin",
            "interactiveMode": "IfAvailable",
            "env": [{"name": "CALLS", "value": str(calls)}],
        }
        program = configure({"exec": usual | settings} | (user or {})).with_name("plugin")
        program.write_text(script)
        program.chmod(0o700)
        calls.touch()
        return lambda: [json.loads(line) for line in calls.read_text().splitlines()]

    return install


@pytest.mark.parametrize("program", ["kudo", "kubectl"])
@pytest.mark.parametrize(
    ("mode", "is_terminal", "token"),
    [
        ("IfAvailable", True, "typed"),
        ("IfAvailable", False, "nothing-typed"),
        ("Never", True, "nothing-typed"),
    ],
)
def test_it_prompts_with_output_piped_and_reads_only_a_terminal(
    plugin, api, commands, program, mode, is_terminal, token
):
    calls = plugin(interactiveMode=mode)
    keyboard, stdin = pty.openpty() if is_terminal else reversed(os.pipe())
    with os.fdopen(keyboard, "wb", buffering=0) as keys, os.fdopen(stdin) as stream:
        keys.write(b"typed\n")
        ended = subprocess.run(
            commands[program], stdin=stream, capture_output=True, text=True, timeout=PATIENCE
        )
    assert ended.returncode == 0, ended.stderr
    assert "Password:" in ended.stderr
    assert "Password:" not in ended.stdout
    assert api.tokens == [token]
    assert [call["interactive"] for call in calls()] == [token == "typed"]


def test_one_that_needs_a_terminal_is_not_run_without(plugin, either):
    calls = plugin(interactiveMode="Always")
    assert "standard input is not a terminal" in either()
    assert calls() == []


def test_it_runs_in_our_folder_and_may_be_told_of_the_cluster(plugin, api, chain, either):
    calls = plugin(provideClusterInfo=True)
    assert either() == ""
    authority = b64encode(chain.authority.read_bytes()).decode()
    cluster = {"server": api.url, "certificate-authority-data": authority, "config": None}
    assert calls() == [{"interactive": False, "cluster": cluster, "folder": os.path.realpath(".")}]


def test_it_may_answer_in_yaml(plugin, api, either):
    status = "{token: written, expirationTimestamp: 2099-01-01T00:00:00Z}"
    answer = f"apiVersion: {API_VERSION}\nkind: ExecCredential\nstatus: {status}"
    plugin(f"#!/bin/sh\necho '{answer}'")
    assert either() == ""
    assert api.tokens == ["written"]


def test_a_fixed_token_comes_first(plugin, api, either):
    calls = plugin(user={"token": "fixed"})
    assert either() == ""
    assert (api.tokens, calls()) == (["fixed"], [])


def test_it_is_asked_again_only_when_its_token_is_refused(plugin, api, kudo):
    calls = plugin()
    assert kudo() == kudo() == ""
    assert len(calls()) == 1
    api.refusals = [(401,)]
    assert kudo() == ""
    assert len(calls()) == 2


def test_a_missing_one_gives_its_install_hint(plugin, either):
    plugin(command="no-such-plugin", installHint="Ask the platform team.")
    assert "Ask the platform team." in either()


@pytest.mark.parametrize(
    ("script", "said"),
    [("echo Too late >&2; exit 3", "Too late"), ("echo hunter2", "did not print an ExecCred")],
)
def test_after_a_failure_nothing_is_sent_and_its_output_is_not_shown(
    plugin, api, kudo, script, said
):
    plugin(f"#!/bin/sh\n{script}")
    error = kudo()
    assert said in error
    assert "hunter2" not in error
    assert api.tokens == []
