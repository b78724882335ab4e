"""The programs of a node and of an image build.

They are unpacked into the cache and not installed, so no service starts, and the machine's own
container runtime is neither replaced nor used.
"""

import asyncio
import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import rattler

from kudo_py.sandbox.download import KUBERNETES_VERSION, binaries
from tests.e2e.harness import cache
from tests.support.servers.debian import run, unpack

_FROM_DEBIAN = (
    "buildah",
    "containerd",
    "containernetworking-plugins",
    "debian-archive-keyring",
    "golang-github-containers-common",
    "iproute2",
    "mmdebstrap",
    "nftables",
    "runc",
)
_FROM_CONDA_FORGE = (f"kubernetes-node={KUBERNETES_VERSION}", "coredns")


def debian() -> Path:
    return cache.entry("debian", _FROM_DEBIAN)


def conda_forge() -> Path:
    return cache.entry("conda-forge", _FROM_CONDA_FORGE)


def fetch_debian() -> None:
    cache.fill(debian(), _unpack_debian)


def fetch_conda_forge() -> None:
    cache.fill(conda_forge(), partial(unpack_conda_forge, _FROM_CONDA_FORGE))


def activate() -> None:
    """Puts the tools before the machine's own programs. Only for a private mount namespace."""
    programs = [debian() / part for part in ("usr/bin", "usr/sbin", "bin", "sbin")]
    programs += [binaries(), conda_forge() / "bin", os.environ["PATH"], "/usr/sbin", "/sbin"]
    os.environ["PATH"] = os.pathsep.join(map(str, programs))
    # Not LD_LIBRARY_PATH, which buildah drops when it runs itself.
    for libraries in (*debian().glob("usr/lib/*-linux-*"), *debian().glob("lib/*-linux-*")):
        usual = Path("/") / libraries.relative_to(debian())
        run("mount", "-t", "overlay", "-o", f"lowerdir={libraries}:{usual}", "overlay", usual)


def _unpack_debian(result: Path, workspace: Path) -> None:
    """The packages, and those of their dependencies that this machine lacks."""
    only_download = ["--download-only", "--reinstall", "--no-install-recommends", "--yes"]
    unpack(result, workspace, "install", *only_download, *_FROM_DEBIAN)


def unpack_conda_forge(
    packages: Sequence[str], result: Path, workspace: Path, runs_at: str | None = None
) -> None:
    async def install() -> None:
        records = await rattler.solve(
            ["conda-forge"],
            packages,
            gateway=rattler.Gateway(cache_dir=workspace / "index"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(
            records,
            result,
            cache_dir=workspace / "packages",
            alternative_target_prefix=runs_at,
            show_progress=False,
        )

    asyncio.run(install())
