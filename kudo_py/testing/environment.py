"""Starts the cluster that a suite runs on, and builds the environment of its commands."""

import os
import shlex
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from kudo_py.sandbox import Sandbox
from kudo_py.sandbox.processes import scratch_directory
from kudo_py.testing.commands import Log
from kudo_py.testing.control_plane import control_plane
from kudo_py.testing.kind import kind_cluster
from kudo_py.testing.kubeconfig import NAME, current_context, link_in_current_folder
from kudo_py.testing.schema import TestSuite


@dataclass(frozen=True)
class SuiteEnvironment:
    """The kubeconfig of a suite's cluster, and the environment variables of its commands."""

    kubeconfig: Path
    variables: dict[str, str]
    sandbox: Sandbox | None


@contextmanager
def start_environment(
    suite: TestSuite, users_kubeconfig: str | None, say: Log
) -> Iterator[SuiteEnvironment]:
    """Start a sandbox or a kind cluster if the suite asks for one, or else use the user's."""
    with ExitStack() as started:
        scratch = started.enter_context(scratch_directory())
        kubeconfig, tools, sandbox = scratch / NAME, _write_kudo_scripts(scratch / "bin"), None
        if suite.start_control_plane:
            sandbox = started.enter_context(control_plane(suite, say))
            kubeconfig.write_bytes(sandbox.kubeconfig.read_bytes())
            (tools / "kubectl").symlink_to(sandbox.bin / "kubectl")
        elif suite.start_kind:
            started.enter_context(kind_cluster(suite, kubeconfig, say))
        else:
            kubeconfig.write_text(current_context(users_kubeconfig))
        path = (Path("bin").absolute(), tools, os.environ.get("PATH") or os.defpath)
        additions = {
            "KUBECONFIG": str(started.enter_context(link_in_current_folder(kubeconfig))),
            "PATH": os.pathsep.join(map(str, path)),
        }
        yield SuiteEnvironment(kubeconfig, {**os.environ, **additions}, sandbox)


def _write_kudo_scripts(folder: Path) -> Path:
    """Write scripts that make `kudo` and `kubectl kudo` run this program, whatever is installed."""
    folder.mkdir()
    for name in ("kudo", "kubectl-kudo"):
        # -P, or a file in the case's folder could be imported in place of one of Python's.
        script = f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -P -m kudo_py "$@"\n'
        (folder / name).write_text(script)
        (folder / name).chmod(0o700)
    return folder
