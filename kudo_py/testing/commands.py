"""Runs the commands of suites and steps. No command outlives its case or this process."""

import asyncio
import os
import re
import shlex
import subprocess
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

from kudo_py.errors import KudoError
from kudo_py.sandbox.processes import temporary_process_group
from kudo_py.testing.schema import ShellCommand

Log = Callable[[str], None]

_VARIABLE = re.compile(r"\$(?:(\$)|\{([^}]*)\}|([0-9]|\w+))", re.ASCII)
_NAMESPACE_FLAG = re.compile(r"--namespace(=.*)?|-n(=?[a-z0-9-]+)?")
# shlex's own comments would also begin in the middle of a word, such as a URL.
_COMMENT_OR_WORD = re.compile(r"""#[^\n]*|((?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|\S)+)""", re.DOTALL)
_QUOTED_LINES = 15
_CHUNK = 65_536
_POLL_SECONDS = 0.02


def expand_variables(text: str, environment: Mapping[str, str]) -> str:
    """Replace `$NAME` and `${NAME}` with their values, or with nothing. `$$` is a dollar."""
    return _VARIABLE.sub(lambda found: found[1] or environment.get(found[2] or found[3], ""), text)


def command_arguments(command: ShellCommand, environment: Mapping[str, str]) -> list[str]:
    if command.script:
        return ["/bin/sh", "-c", command.script]
    line = expand_variables(command.command, environment).replace("\\\n", "")
    try:
        words = shlex.split(_COMMENT_OR_WORD.sub(lambda found: found[1] or "", line))
    except ValueError as error:
        raise KudoError(f"Cannot split `{command.command}` into words: {error}.") from None
    if not words:
        raise KudoError(f"`{command.command}` is empty. Set its variable.")
    own = words[: words.index("--")] if "--" in words else words
    if command.namespaced and not any(map(_NAMESPACE_FLAG.fullmatch, own)):
        words[len(own) : len(own)] = ["--namespace", environment["NAMESPACE"]]
    return words


class Shell:
    """Runs commands in one folder. What they leave running ends with the `with` block."""

    def __init__(self, folder: Path, environment: Mapping[str, str], timeout: int) -> None:
        self._folder = folder
        self._environment = environment
        self._timeout = timeout

    def __enter__(self) -> Self:
        self._running = ExitStack()
        return self

    def __exit__(self, *exception: object) -> None:
        self._running.close()

    async def run(self, command: ShellCommand, log: Log, *, brief: bool = False) -> None:
        """Run a command, and raise if it fails. The children of a `brief` one are killed with
        it."""
        words = command_arguments(command, self._environment)
        title = _first_line(command.script) if command.script else shlex.join(words)
        log(f"$ {title}")
        output = _Output(None if command.skip_log_output else log)
        limit = command.timeout or self._timeout
        with ExitStack() as started:
            process = self._start(words, output, started)
            if not command.background:
                with suppress(TimeoutError):
                    async with asyncio.timeout(limit if limit > 0 else None):
                        while process.poll() is None:
                            await asyncio.sleep(_POLL_SECONDS)
                output.flush()
                if process.returncode is None:
                    problem = f"did not end within {limit} s. Raise its `timeout` if it needs more"
                    raise KudoError(f"`{title}` {problem}.{output.last_lines()}")
            if not brief:
                self._running.push(started.pop_all())
        if (code := process.returncode) and not command.background:
            how = f"was killed by signal {-code}" if code < 0 else f"exited with {code}"
            if not command.ignore_failure:
                raise KudoError(f"`{title}` {how}.{output.last_lines()}")
            log(f"It {how}, which is ignored.")

    def _start(
        self, words: Sequence[str], output: "_Output", started: ExitStack
    ) -> subprocess.Popen[bytes]:
        reaping = started.enter_context(ExitStack())
        sink = reaping.enter_context(output)
        group = started.enter_context(temporary_process_group())
        try:
            process = subprocess.Popen(
                words,
                stdin=subprocess.DEVNULL,
                stdout=sink,
                stderr=sink,
                cwd=self._folder,
                env=self._environment,
                process_group=group,
            )
        except (OSError, ValueError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            raise KudoError(
                f"Cannot run {words[0]}: {cause}. Check that it is installed and executable."
            ) from None
        reaping.callback(process.wait)
        reaping.callback(process.kill)  # It may have left the group.
        return process


class _Output:
    """A pipe whose lines are logged as they arrive.

    Nothing waits for it to close, since a script may pass it to a child in the background.
    """

    def __init__(self, log: Log | None) -> None:
        self._log = log
        self._unfinished = b""
        self._last: deque[str] = deque(maxlen=_QUOTED_LINES)

    def __enter__(self) -> int:
        self._source, self._sink = os.pipe()
        os.set_blocking(self._source, False)
        asyncio.get_running_loop().add_reader(self._source, self._read)
        return self._sink

    def __exit__(self, *exception: object) -> None:
        asyncio.get_running_loop().remove_reader(self._source)
        try:
            self.flush()
        finally:
            os.close(self._source)
            os.close(self._sink)

    def flush(self) -> None:
        self._read()
        if self._unfinished:
            self._log_line(self._unfinished)
            self._unfinished = b""

    def last_lines(self) -> str:
        return "".join(f"\n  {line}" for line in self._last)

    def _read(self) -> None:
        with suppress(BlockingIOError):
            data = self._unfinished + os.read(self._source, _CHUNK)
            *lines, self._unfinished = data.split(b"\n")
            if len(self._unfinished) > _CHUNK:
                lines, self._unfinished = [*lines, self._unfinished], b""
            for line in lines:
                self._log_line(line)

    def _log_line(self, line: bytes) -> None:
        if self._log:
            self._last.append(line.decode(errors="replace").rstrip().expandtabs())
            self._log(self._last[-1])


def _first_line(script: str) -> str:
    first, *more = script.strip().splitlines()
    return f"{first} ..." if more else first
