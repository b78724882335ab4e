"""Runs `helm template` in isolation: with no cluster, home, plugins or environment."""

import contextlib
import ctypes
import gzip
import json
import math
import os
import re
import resource
import signal
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from typing import IO, Any

from kudo_py.render import limits
from kudo_py.render.errors import RenderError
from kudo_py.render.helm import CHART
from kudo_py.render.helm.files import Files, tarred

_PR_SET_PDEATHSIG = 1
_ENVIRONMENT = {
    "HOME": "/nonexistent",
    "KUBECONFIG": os.devnull,
    "HELM_NO_PLUGINS": "1",
    "GOMAXPROCS": "2",
    "GOMEMLIMIT": str(limits.MEMORY_BYTES * 3 // 4),
}
_OUT_OF_MEMORY = re.compile(r"^(fatal error|runtime): .*(out of memory|cannot allocate)", re.M)
_DEBUG_HINT = re.compile(r"Use --debug flag.*")


def run_template(
    program: str, files: Files, flags: Sequence[str], values: dict[str, Any], cpu_seconds: float
) -> str:
    """Run `helm template` and return its output.

    The values go by a pipe and the chart by a nameless file, since the values and what `lookup`
    found may be secret.
    """
    with _nameless_file() as chart:
        chart.write(gzip.compress(tarred(files), compresslevel=1))
        chart.seek(0)
        done = subprocess.run(
            [program, "template", "--values=-", *flags, f"/dev/fd/{chart.fileno()}"],
            input=_as_yaml(values),
            capture_output=True,
            env=_ENVIRONMENT,
            pass_fds=[chart.fileno()],
            preexec_fn=lambda: _confine(cpu_seconds),  # A worker has one thread.
        )
    if done.returncode:
        raise RenderError(CHART, None, _problem(done.returncode, done.stderr, cpu_seconds))
    if len(done.stdout) > limits.OUTPUT_BYTES:
        raise RenderError(CHART, None, limits.TOO_MUCH_OUTPUT)
    return done.stdout.decode(errors="replace")


def _nameless_file() -> IO[bytes]:
    """Open a file with no path, in memory where the system can do that."""
    if sys.platform == "linux" and hasattr(os, "memfd_create"):
        return os.fdopen(os.memfd_create("chart"), "w+b")
    return tempfile.TemporaryFile()


def _as_yaml(values: dict[str, Any]) -> bytes:
    """Encode as JSON that YAML can read: no surrogate pairs, and unprintable characters escaped."""
    text = json.dumps(values, ensure_ascii=False)
    return re.sub("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]", _escaped, text).encode(
        errors="replace"
    )


def _escaped(found: re.Match[str]) -> str:
    return f"\\u{ord(found[0]):04x}"


def _confine(cpu_seconds: float) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    # Go reserves far more addresses than it uses, so the limit is on what it writes to.
    for kind, most in (
        (resource.RLIMIT_AS, resource.getrlimit(resource.RLIMIT_AS)[1]),
        (resource.RLIMIT_DATA, limits.MEMORY_BYTES),
        (resource.RLIMIT_CPU, math.ceil(cpu_seconds)),
    ):
        with contextlib.suppress(ValueError, OSError):  # It is lower already, or this is macOS.
            resource.setrlimit(kind, (most, most))


def _problem(status: int, errors: bytes, cpu_seconds: float) -> str:
    if status in (-signal.SIGKILL, -signal.SIGXCPU):
        return limits.too_slow(cpu_seconds)
    text = errors.decode(errors="replace")
    if _OUT_OF_MEMORY.search(text):
        return limits.TOO_MUCH_MEMORY
    # Warnings come first, and may quote values.
    said = re.split(r"^Error: ", text, maxsplit=1, flags=re.M)[-1]
    return " ".join(_DEBUG_HINT.sub("", said).split()) or f"helm ended with {status}."
