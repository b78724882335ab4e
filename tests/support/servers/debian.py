"""Debian's packages, unpacked and not installed: no root is needed, and no service starts."""

import shlex
import subprocess
from pathlib import Path

from kudo_py.errors import KudoError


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
