"""Child processes and scratch directories that cannot outlive this process.

Each is tied to a small shell that blocks reading a pipe from us. However we end, `kill -9`
included, the kernel closes that pipe, and the shell cleans up. No handler of ours has to run.
"""

import asyncio
import subprocess
import tempfile
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from kudo_py.errors import KudoError
from kudo_py.kube import ApiError

_START_SECONDS = 180
_PROBE_SECONDS = 0.05
_TAIL_LINES, _TAIL_BYTES, _LINE_WIDTH = 15, 16_384, 400


@contextmanager
def _run_at_exit(script: str, *arguments: str) -> Iterator[int]:
    """Run the script when the block or this process ends. Yield the shell's process group."""
    with subprocess.Popen(
        ["/bin/sh", "-c", f"trap '' HUP INT TERM; read -r _; {script}", "kudo-sandbox", *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        process_group=0,  # Out of reach of the terminal's Ctrl-C.
    ) as shell:
        try:
            yield shell.pid
        finally:
            shell.communicate(b"\n")  # A forked child of ours may be holding the pipe open.


def temporary_process_group() -> AbstractContextManager[int]:
    """Create a process group whose members are killed when the block or this process ends."""
    return _run_at_exit("kill -s KILL 0")


@contextmanager
def scratch_directory() -> Iterator[Path]:
    """Create a private directory that is deleted when the block or this process ends."""
    directory = tempfile.mkdtemp(prefix="kudo-sandbox-")
    # The first try can lose a race with a program that is still being killed.
    with _run_at_exit('rm -rf -- "$1" || { sleep 1; rm -rf -- "$1"; }', directory):
        yield Path(directory)


@dataclass(frozen=True)
class _Child:
    process: subprocess.Popen[bytes]
    log: Path


class ProcessGroup:
    """Named programs that end together, with their own children.

    They end by SIGKILL: their state is disposable, and a graceful API server takes a minute.
    """

    def __init__(self, logs: Path) -> None:
        self._logs = logs
        self._children: dict[str, _Child] = {}

    def __enter__(self) -> Self:
        self._logs.mkdir(exist_ok=True)
        self._exit = ExitStack()
        self._exit.callback(self._reap)
        self._group = self._exit.enter_context(temporary_process_group())
        return self

    def __exit__(self, *exception: object) -> None:
        self._exit.close()

    def log_of(self, name: str) -> Path:
        return self._logs / f"{name}.log"

    def start(
        self,
        name: str,
        command: Sequence[str],
        *,
        directory: Path | None = None,
        environment: Mapping[str, str] | None = None,
    ) -> None:
        with self.log_of(name).open("ab") as log:
            try:
                process = subprocess.Popen(
                    command,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    cwd=directory,
                    env=environment,
                    process_group=self._group,
                )
            except OSError as error:
                raise KudoError(
                    f"Cannot run {command[0]}: {error.strerror}. "
                    "If the file is damaged, delete it, and it will be fetched again."
                ) from error
        self._children[name] = _Child(process, self.log_of(name))

    def send_signal(self, name: str, number: int) -> None:
        self._children[name].process.send_signal(number)

    def kill(self, name: str) -> None:
        process = self._children.pop(name).process
        process.kill()
        process.wait()

    def check(self) -> None:
        """Fail if any of the programs has ended."""
        for name, child in list(self._children.items()):
            if (status := child.process.poll()) is not None:
                how = f"was killed by signal {-status}" if status < 0 else f"exited with {status}"
                raise KudoError(f"The sandbox's {name} {how}. {_log_tail(child.log)}")

    async def wait_for(self, name: str, is_ready: Callable[[], Awaitable[object]]) -> None:
        """Poll until the program is ready. An API error counts as not ready yet."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_START_SECONDS):
                while True:
                    self.check()
                    with suppress(ApiError):
                        if await is_ready():
                            return
                    await asyncio.sleep(_PROBE_SECONDS)
        raise KudoError(
            f"The sandbox's {name} was not ready after {_START_SECONDS} seconds. "
            + _log_tail(self.log_of(name))
        )

    def _reap(self) -> None:
        for name in list(self._children):
            self.kill(name)


def _log_tail(log: Path) -> str:
    with log.open("rb") as file:
        file.seek(max(0, log.stat().st_size - _TAIL_BYTES))
        lines = file.read().decode(errors="replace").splitlines()[-_TAIL_LINES:]
    if not lines:
        return "Its log is empty."
    return "\n".join(["Its log ends:", *(f"  {line[:_LINE_WIDTH]}" for line in lines)])
