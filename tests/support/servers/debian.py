"""Debian's packages, unpacked and not installed: no root is needed, and no service starts."""

import os
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from kudo_py.errors import KudoError
from tests.e2e.harness import cache


def program(package: str, name: str) -> str:
    """From PATH, or else from this package, which is downloaded once."""
    if installed := shutil.which(name):
        return installed
    if not shutil.which("apt-get"):
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up(f"There is no {name} on PATH, and no apt-get to fetch it")
    unpacked = cache.entry(package, name)
    with cache.exclusively(f"{package}.lock"):
        cache.fill(unpacked, lambda *places: unpack(*places, "download", package))
    return str(unpacked / "usr/bin" / name)


def run(*command: object, folder: Path | None = None) -> None:
    """Quiet unless it fails."""
    words = [str(word) for word in command]
    done = subprocess.run(
        words,
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    if done.returncode:
        raise KudoError(f"`{shlex.join(words)}` exited with {done.returncode}:\n{done.stdout}")


def unpack(result: Path, workspace: Path, *apt_command: str) -> None:
    """All that the command downloads. With lists of its own, it waits for no other apt."""
    lists, archives = workspace / "lists", workspace / "archives"
    for place in (lists, archives):
        (place / "partial").mkdir(parents=True)
    apt = ["apt-get", "-o", f"Dir::State::Lists={lists}", "-o", f"Dir::Cache={workspace}"]
    apt += ["-o", "Debug::NoLocking=true"]
    run(*apt, "update")
    run(*apt, *apt_command, folder=archives)
    for package in archives.glob("*.deb"):
        run("dpkg-deb", "--extract", package, result)
