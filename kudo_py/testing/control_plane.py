"""Starts the sandbox for a suite that sets `startControlPlane`."""

import shutil
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from kudo_py.sandbox import Sandbox
from kudo_py.testing.commands import Log
from kudo_py.testing.schema import TestSuite

# kuttl's arguments replace its defaults, so suites repeat these. The sandbox sets them itself.
_RESERVED_FLAGS = (
    *("--etcd-servers", "--cert-dir", "--secure-port", "--bind-address", "--advertise-address"),
    *("--insecure-port", "--insecure-bind-address"),
)
_FOLLOW_SECONDS = 0.2


@contextmanager
def control_plane(suite: TestSuite, say: Log) -> Iterator[Sandbox]:
    arguments = []
    for argument in suite.control_plane_args:
        if "{{" in argument or argument.partition("=")[0] in _RESERVED_FLAGS:
            say(f"Warning: {argument} is ignored, since the sandbox wires itself up.")
        else:
            arguments.append(argument)
    with Sandbox(say, node=suite.simulate_node, api_server_arguments=arguments) as sandbox:
        with ExitStack() as watching:
            if suite.artifacts_dir:
                watching.callback(_save_logs, sandbox.logs, Path(suite.artifacts_dir), say)
            if suite.attach_control_plane_output:
                watching.enter_context(_following(sandbox.logs, say))
            yield sandbox
        sandbox.check()


def keep_running(sandbox: Sandbox, say: Log) -> None:
    """Keep the sandbox running until Ctrl-C, for a person to inspect.

    It cannot outlive this process. Without a terminal this returns at once, so CI does not hang.
    """
    if not (sys.stdin and sys.stdin.isatty()):
        say("The sandbox is not kept, since there is no terminal to stop it from.")
        return
    with suppress(KeyboardInterrupt):
        say(f"The sandbox is kept until Ctrl-C. Its logs are in {sandbox.logs}. To use it:")
        say(f"export KUBECONFIG={sandbox.kubeconfig}")
        sandbox.supervise()


def _save_logs(logs: Path, artifacts: Path, say: Log) -> None:
    artifacts.mkdir(parents=True, exist_ok=True)
    folder = tempfile.mkdtemp(prefix="sandbox-logs-", dir=artifacts)
    shutil.copytree(logs, folder, dirs_exist_ok=True)
    say(f"The sandbox's logs are in {folder}")


@contextmanager
def _following(logs: Path, say: Log) -> Iterator[None]:
    stopped = threading.Event()

    def follow() -> None:
        with ExitStack() as opened, suppress(BrokenPipeError):
            files = {
                path.stem: opened.enter_context(path.open(errors="replace"))
                for path in sorted(logs.iterdir())
            }
            last = False
            while not last:
                last = stopped.wait(_FOLLOW_SECONDS)
                for program, file in files.items():
                    for line in file:
                        say(f"{program} | {line.rstrip()}")

    follower = threading.Thread(target=follow)
    follower.start()
    try:
        yield
    finally:
        stopped.set()
        follower.join()
