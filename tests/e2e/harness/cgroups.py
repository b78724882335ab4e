"""A cgroup that passes for the root, so that all that the kubelet makes and limits is under it."""

import ctypes
import os
from dataclasses import dataclass
from pathlib import Path

from kudo_py.errors import KudoError
from tests.e2e.harness import tools

_ROOT = Path("/sys/fs/cgroup")
_CLONE_NEWCGROUP = 0x02000000


@dataclass(frozen=True)
class Hierarchy:
    mount: Path
    controllers: str  # Empty in version 2.
    current: str

    def child(self, name: str) -> Path:
        """Version 2 gives no controllers to the child of a cgroup with processes, such as ours."""
        parent = self.mount if self.mount == _ROOT else self.mount / self.current.lstrip("/")
        return parent / name


def hierarchies() -> list[Hierarchy]:
    mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
    found = []
    for membership in Path("/proc/self/cgroup").read_text().splitlines():
        _, controllers, current = membership.split(":", 2)
        for _, mount, kind, options, *_ in mounts:
            is_its = (
                kind == "cgroup" and set(controllers.split(",")) <= set(options.split(","))
                if controllers
                else kind == "cgroup2"
            )
            if is_its and Path(mount).is_relative_to(_ROOT):
                found.append(Hierarchy(Path(mount), controllers, current))
    return found


def enter(name: str) -> None:
    """Moves this process there, and shows its mount namespace no other cgroup."""
    ours = hierarchies()
    for hierarchy in ours:
        _join(_make(hierarchy.child(name)))
    if ctypes.CDLL(None, use_errno=True).unshare(_CLONE_NEWCGROUP):
        raise KudoError(f"Cannot make a cgroup namespace: {os.strerror(ctypes.get_errno())}.")
    tools.run("umount", "--recursive", _ROOT)
    if all(hierarchy.mount != _ROOT for hierarchy in ours):
        tools.run("mount", "-t", "tmpfs", "tmpfs", _ROOT)
    for hierarchy in ours:
        hierarchy.mount.mkdir(exist_ok=True)
        kind = ["cgroup", "-o", hierarchy.controllers] if hierarchy.controllers else ["cgroup2"]
        tools.run("mount", "-t", *kind, "cgroup", hierarchy.mount)
        _join(_make(hierarchy.mount / "harness"))  # Version 2 wants the root left empty.


def _make(cgroup: Path) -> Path:
    cgroup.mkdir(exist_ok=True)
    # A new version 1 cpuset has no processors and no memory.
    for setting in ("cpuset.cpus", "cpuset.mems"):
        if (cgroup / "tasks").exists() and (cgroup / setting).exists():
            (cgroup / setting).write_text((cgroup.parent / setting).read_text())
    return cgroup


def _join(cgroup: Path) -> None:
    (cgroup / "cgroup.procs").write_text(str(os.getpid()))
