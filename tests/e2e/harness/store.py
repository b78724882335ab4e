"""containerd's store of unpacked images. It is filled once, and each node gets links to it."""

import asyncio
import shutil
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from kudo_py.errors import KudoError
from kudo_py.sandbox.processes import ProcessGroup
from tests.e2e.harness import cache, tools

_ENTRY = "store"
_ONLY_A_STORE = """
    version = 2
    disabled_plugins = ["io.containerd.grpc.v1.cri", "io.containerd.internal.v1.opt"]
"""


def prepare(directory: Path, lasting: Sequence[Path], fresh: Iterable[Path]) -> None:
    """Makes this run's store from archives. The `lasting` ones are unpacked only once."""
    cached = cache.entry(_ENTRY, (tools.debian().name, [archive.name for archive in lasting]))
    cache.discard(_ENTRY, but=[cached])
    cache.fill(cached, lambda result, _: _import(result, lasting))
    _clone(cached, directory / _ENTRY)
    _import(directory / _ENTRY, fresh)


def clone(directory: Path, to: Path) -> None:
    _clone(directory / _ENTRY, to)


def _clone(store: Path, to: Path) -> None:
    """Layers never change, so they can be shared. The databases that list them cannot."""
    try:
        tools.run("cp", "--archive", "--link", "--no-target-directory", store, to)
    except KudoError:  # They are on different file systems.
        tools.run("cp", "--archive", "--no-target-directory", store, to)
    for database in store.glob("*/*.db"):
        copy = to / database.relative_to(store)
        copy.unlink()
        shutil.copy(database, copy)


def _import(store: Path, archives: Iterable[Path]) -> None:
    scratch = Path(tempfile.mkdtemp())
    socket, config = scratch / "socket", scratch / "containerd.toml"
    config.write_text(_ONLY_A_STORE)
    places = [f"--root={store}", f"--state={scratch}/state", f"--address={socket}"]
    with ProcessGroup(scratch) as processes:
        processes.start("containerd", ["containerd", f"--config={config}", *places])
        asyncio.run(processes.wait_for("containerd", lambda: asyncio.to_thread(socket.exists)))
        for archive in archives:
            tools.run("ctr", "--address", socket, "-n", "k8s.io", "images", "import", archive)
