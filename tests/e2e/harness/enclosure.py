"""Keeps the harness off the machine: private namespaces, and cgroups and a directory of its own.

The kernel ends the namespaces, with their processes, mounts and network, when we end. A shell
then removes the cgroups and the directory. Neither needs a handler of ours, so `kill -9` is safe.
"""

import importlib
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from kudo_py.errors import KudoError
from kudo_py.sandbox.processes import _at_our_end
from tests.e2e.harness import cgroups, tools

# A cgroup cannot be removed while it has a process, so this also waits for the last to die.
_CLEAR_UP = """
    directory=$1; shift
    for cgroup; do
      for _ in $(seq 600); do
        [ -d "$cgroup" ] || break
        find "$cgroup" -depth -type d -delete || sleep 0.1
      done
    done
    rm -rf --one-file-system -- "$directory"
"""
_DIE_WITH_US = ("setpriv", "--pdeathsig=KILL")
_UNSHARE = ("unshare", "--kill-child", "--pid", "--mount-proc", "--uts", "--ipc")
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
    directory = Path(tempfile.mkdtemp(prefix="kudo-e2e-"))
    ours = [str(each.child(directory.name)) for each in cgroups.hierarchies()]
    with _at_our_end(_CLEAR_UP, str(directory), *ours):
        yield Enclosure(directory)


def _enter(directory: Path, stage: str) -> None:
    cgroups.enter(directory.name)
    workspace = directory / stage
    # Container tools write to fixed places there, whatever they are told.
    _divert_writes(Path("/var/lib"), workspace / "diverted")
    (workspace / "tmp").mkdir()
    os.environ["TMPDIR"] = str(workspace / "tmp")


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
