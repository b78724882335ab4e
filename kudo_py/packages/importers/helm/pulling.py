"""Fetches a chart from a repository or a registry by running helm, with the user's own logins."""

import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from kudo_py.packages.files.download import DownloadError, without_password
from kudo_py.packages.sources.oci.connection import is_loopback

_NO_TLS = "HTTP response to HTTPS client"


@contextmanager
def pull_chart(
    helm: str, reference: str, flags: list[str], seconds: float | None
) -> Iterator[Path]:
    """Download a chart, and yield the temporary path of its archive."""
    with tempfile.TemporaryDirectory() as folder:
        command = [helm, "pull", f"--destination={folder}", *flags]
        problem = _pull(command, reference, seconds)
        if _NO_TLS in problem and reference.startswith("oci://"):
            is_near = is_loopback(urlsplit(reference).hostname or "")
            advice = f"{problem}. If it has no TLS, add --plain-http"
            problem = _pull([*command, "--plain-http"], reference, seconds) if is_near else advice
        archive = next(Path(folder).iterdir(), None)
        if problem or archive is None:
            raise DownloadError(reference, problem or "helm fetched nothing")
        yield archive


def _pull(command: list[str], reference: str, seconds: float | None) -> str:
    """Run `helm pull`, and return its error, or empty text if it succeeded."""
    try:
        done = subprocess.run(
            [*command, "--", reference],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=seconds,
        )
    except subprocess.TimeoutExpired:
        return f"it took more than {seconds} s. Try again, or raise --request-timeout"
    said = done.stderr.decode(errors="replace").rpartition("Error: ")[2].split()
    return " ".join(map(without_password, said)) if done.returncode else ""
