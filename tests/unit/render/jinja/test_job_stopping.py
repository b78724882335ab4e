"""What the Job snippet renders, run by real shells as process 1 of their own namespace."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

UNSHARE = ("unshare", "--user", "--map-root-user", "--pid", "--fork", "--kill-child")
JOB = '{% import "kudo/v1" as kudo %}{{ kudo.job(params.pod) }}'


def pod_of(author, **pod):
    return author.document(JOB, params={"pod": pod})["spec"]["template"]["spec"]


@pytest.fixture(params=["dash", "bash", "busybox sh"])
def start(request, author, tmp_path):
    """Starts a script as a container would, and gives the process and that of process 1."""
    shell, started = request.param.split(), []
    if not shutil.which(shell[0]):
        pytest.skip(f"{shell[0]} is not installed")
    if not shutil.which("unshare") or subprocess.run([*UNSHARE, "true"]).returncode:
        pytest.skip("this machine allows no process namespace")

    def run(script, *arguments):
        given = {"command": [*shell, "-euc"], "args": [script, *arguments]}
        [container] = pod_of(author, containers=[given])["containers"]
        assert not any(mark in " ".join(container["command"]) for mark in ("$$", "$("))
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        words = [*UNSHARE, *container["command"], *container["args"]]
        started.append(subprocess.Popen(words, cwd=tmp_path, text=True, **pipes))
        return started[-1]

    yield run
    for process in started:
        with process:
            process.kill()


def stop(process, number=signal.SIGTERM):
    """Returns what it prints from then on."""
    assert process.stdout.readline() == "ready\n"
    os.kill(int(Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text()), number)
    assert process.wait(timeout=20) == 143
    return process.stdout.read()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGQUIT])
def test_a_script_and_its_pipeline_stop_on_the_signal(start, number):
    process = start("{ echo ready; read -r line; echo harm; } | cat; echo more harm")
    assert stop(process, number) == ""


def test_a_child_that_ignores_the_signal_ends_with_the_script(start):
    assert stop(start("(trap '' TERM; echo ready; read -r line; echo harm); echo harm")) == ""


def test_a_script_may_clean_up_first(start):
    process = start(
        "trap 'echo tidied; exit 0' TERM; (echo ready; read -r line) || true; echo harm"
    )
    assert stop(process) == "tidied\n"


@pytest.mark.parametrize("status", [0, 3])
def test_input_output_arguments_and_status_are_the_scripts_own(start, status):
    process = start('cat; echo "$0|$1" >&2; exit "$2"', "a b", "", str(status))
    assert process.communicate("given\n") == ("given\n", "a b|\n")
    assert process.returncode == status


def test_any_other_program_is_kept_from_being_process_1(author):
    shell, other = {"command": ["/bin/sh", "-c", "x"]}, {"command": ["python", "x"]}
    assert "shareProcessNamespace" not in pod_of(author, containers=[shell])
    for containers in ([other], [{}], [shell, other, other]):
        assert pod_of(author, containers=containers)["shareProcessNamespace"] is True
    assert pod_of(author, containers=[shell], initContainers=[other])["shareProcessNamespace"]
    assert pod_of(author, containers=[other])["containers"][0]["command"] == other["command"]
    assert "shareProcessNamespace" not in pod_of(author, containers=[other], hostPID=True)
    pod = pod_of(author, containers=[other], shareProcessNamespace=False)
    assert pod["shareProcessNamespace"] is False
