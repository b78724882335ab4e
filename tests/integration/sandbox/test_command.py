"""`kudo sandbox`, from a user's terminal to the last process."""

import os
import signal
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from kudo_py.cli import FAILED

PLAN_OF_ONE_STEP = """
apiVersion: kudo.dev/v1beta1
kind: OperatorVersion
metadata: {name: web-1.0.0}
spec:
  operator: {name: web}
  version: 1.0.0
  templates:
    pod.yaml: |
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec: {containers: [{name: web, image: nginx}]}
  tasks: [{name: pod, kind: Apply, spec: {resources: [pod.yaml]}}]
  plans: {deploy: {phases: [{name: main, steps: [{name: pod, tasks: [pod]}]}]}}
---
apiVersion: kudo.dev/v1beta1
kind: Instance
metadata: {name: web}
spec: {operatorVersion: {name: web-1.0.0}}
"""


@dataclass(frozen=True)
class Process:
    pid: int
    parent: int
    command: str


def living():
    table = subprocess.check_output(["ps", "-Aww", "-o", "pid=,ppid=,stat=,args="], text=True)
    rows = (line.split(maxsplit=3) for line in table.splitlines())
    return [
        Process(int(pid), int(parent), " ".join(command))
        for pid, parent, state, *command in rows
        if not state.startswith("Z")
    ]


class Terminal:
    """Runs the command as a foreground job, with a temporary directory of its own."""

    def __init__(self, scratch: Path, arguments):
        self.scratch = scratch
        self.job = subprocess.Popen(
            [sys.executable, "-m", "kudo_py", "sandbox", *arguments],
            env=os.environ | {"TMPDIR": str(scratch)},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            process_group=0,
        )

    def lines_to_paste(self):
        lines = self.job.stdout.readline() + self.job.stdout.readline()
        assert lines, self.job.stderr.read()
        return lines

    def descendants(self):
        everything, found = living(), []
        parents = {self.job.pid}
        while children := [each for each in everything if each.parent in parents]:
            found += children
            parents = {child.pid for child in children}
        return found

    def running(self, program):
        return next((each for each in self.descendants() if program in each.command), None)

    def send(self, number):
        os.killpg(self.job.pid, number)

    def traces(self, processes):
        pids = {process.pid for process in processes}
        return [*self.scratch.iterdir(), *(each for each in living() if each.pid in pids)]


@pytest.fixture
def start(tmp_path):
    terminals = []

    def start(*arguments):
        (tmp_path / "tmp dir").mkdir()
        terminals.append(Terminal(tmp_path / "tmp dir", arguments))
        return terminals[-1]

    yield start
    for terminal in terminals:
        with terminal.job:
            terminal.job.kill()


def test_the_pasted_lines_run_a_plan_and_ctrl_c_leaves_nothing(start, tmp_path, eventually):
    terminal = start("--write-kubeconfig", tmp_path / "config")
    script = terminal.lines_to_paste() + (
        "kubectl apply -f - && kubectl wait instance/web --for=condition=Ready --timeout=120s"
    )
    user = {"PATH": os.defpath, "HOME": str(tmp_path)}
    subprocess.run(["sh", "-c", script], input=PLAN_OF_ONE_STEP, text=True, env=user, check=True)
    assert str(tmp_path / "config") in script

    processes = terminal.descendants()
    terminal.send(signal.SIGINT)
    _, said = terminal.job.communicate()
    assert terminal.job.returncode == 0
    assert "simulated" in said
    assert not (tmp_path / "config").exists()
    assert not (tmp_path / ".kube" / "config").exists()
    eventually(lambda: not terminal.traces(processes))


def test_kill_9_leaves_nothing(start, eventually):
    terminal = start()
    terminal.lines_to_paste()
    processes = terminal.descendants()
    assert terminal.running("kudo_py controller")
    terminal.job.kill()
    eventually(lambda: not terminal.traces(processes))


@pytest.mark.parametrize("names", ["SIGINT", "SIGINT SIGINT", "SIGTERM", "SIGHUP", "SIGKILL"])
def test_a_signal_during_start_up_leaves_nothing(start, eventually, names):
    terminal = start()
    eventually(lambda: terminal.running("kube-apiserver"))
    processes = terminal.descendants()
    for name in names.split():
        terminal.send(signal.Signals[name])
    _, said = terminal.job.communicate()
    assert "Traceback" not in said
    eventually(lambda: not terminal.traces(processes))


def test_a_dead_program_ends_the_sandbox_with_an_error(start, eventually):
    terminal = start("--no-controller")
    terminal.lines_to_paste()
    processes = terminal.descendants()
    assert not terminal.running("kudo_py controller")
    os.kill(terminal.running("kube-scheduler").pid, signal.SIGKILL)
    _, said = terminal.job.communicate()
    assert terminal.job.returncode == FAILED
    assert "kube-scheduler was killed by signal 9" in said
    assert "Traceback" not in said
    eventually(lambda: not terminal.traces(processes))


def test_someone_elses_kubeconfig_is_refused_before_anything_starts(start, tmp_path):
    config = tmp_path / "config"
    config.write_text("clusters: [{name: production}]")
    terminal = start("--write-kubeconfig", config)
    _, said = terminal.job.communicate()
    assert terminal.job.returncode == FAILED
    assert "not a sandbox's kubeconfig" in said
    assert "Starting" not in said
    assert config.read_text() == "clusters: [{name: production}]"
