"""Finds the `helm` program."""

import os
import platform
import shutil
from pathlib import Path

from kudo_py.errors import KudoError

HELM_VERSION = "4.2"


class NoHelmError(KudoError):
    pass


def cache_folder() -> Path:
    """Return the folder of the programs that are downloaded for the user."""
    chosen = Path(os.environ.get("XDG_CACHE_HOME", ""))
    return (chosen if chosen.is_absolute() else Path.home() / ".cache") / "kudo"


def fetched_prefix() -> Path:
    """Return the folder into which the sandbox downloads Helm."""
    return cache_folder() / f"helm-{HELM_VERSION}-{platform.machine()}"


def find_helm() -> str:
    if found := shutil.which("helm") or shutil.which(fetched_prefix() / "bin" / "helm"):
        return str(Path(found).absolute())
    raise NoHelmError(
        "This package holds a Helm chart, and there is no `helm` on PATH to render it. "
        "Install Helm, or run `kudo sandbox` once, which fetches it."
    )
