"""Keeps the harness off the machine: private namespaces, and a directory of its own.

The kernel ends the namespaces, with their processes, mounts and network, when we end. A shell
then removes the directory. Neither needs a handler of ours, so `kill -9` is safe.
"""

import importlib
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from kudo_py.errors import KudoError
from kudo_py.sandbox.processes import scratch_directory
from tests.e2e.harness import tools

_DIE_WITH_US = ("setpriv", "--pdeathsig=KILL")
_UNSHARE = ("unshare", "--kill-child", "--pid", "--mount-proc", "--uts")
# Process 1 has to reap orphans, and a waiting shell does.
_INIT = ("sh", "-c", '"$@"; exit $?', "init")


@dataclass(frozen=True)
class Enclosure:
    directory: Path

    def run(self, stage: str, *arguments: str, offline: bool) -> int:
        """Calls `main(directory, *arguments)` of that module of the harness, in new namespaces."""
        unshare = [*_UNSHARE, "--net"] if offline else _UNSHARE
        python = [sys.executable, "-u", "-m", __name__, str(self.directory), stage, *arguments]
        return subprocess.run([*_DIE_WITH_US, *unshare, *_INIT, *python]).returncode


@contextmanager
def enclosure() -> Iterator[Enclosure]:
    with scratch_directory() as directory:
        yield Enclosure(directory)


def _enter(directory: Path, stage: str) -> None:
    _protect_cgroups()
    workspace = directory / stage
    # Container tools write to fixed places there, whatever they are told.
    _divert_writes(Path("/var/lib"), workspace / "diverted")
    (workspace / "tmp").mkdir()
    os.environ["TMPDIR"] = str(workspace / "tmp")


def _protect_cgroups() -> None:
    """They belong to whatever supervises this machine, and would outlive the namespaces."""
    for line in Path("/proc/mounts").read_text().splitlines():
        _, mount, kind, *_ = line.split()
        if kind in ("cgroup", "cgroup2"):
            # With `bind`, only this namespace's view of it changes.
            tools.run("mount", "-o", "remount,bind,ro", mount)


def _divert_writes(shared: Path, to: Path) -> None:
    for part in ("upper", "work"):
        (to / part).mkdir(parents=True)
    layers = f"lowerdir={shared},upperdir={to}/upper,workdir={to}/work"
    tools.run("mount", "-t", "overlay", "-o", layers, "overlay", shared)


if __name__ == "__main__":
    directory, stage, *arguments = sys.argv[1:]
    try:
        _enter(Path(directory), stage)
        module = importlib.import_module(f"{__package__}.{stage}")
        sys.exit(module.main(Path(directory), *arguments))
    except KudoError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)
