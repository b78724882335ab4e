"""What is kept from one run to the next, beside the sandbox's programs."""

import fcntl
import hashlib
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from kudo_py.sandbox.download import binaries


def directory() -> Path:
    return binaries(print).parent.parent / "e2e"


@contextmanager
def exclusively(name: str = "lock") -> Iterator[None]:
    directory().mkdir(exist_ok=True)
    with (directory() / name).open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def entry(name: str, recipe: object) -> Path:
    """Named after its recipe, so that a changed recipe is never served a stale result."""
    return directory() / f"{name}-{hashlib.sha256(repr(recipe).encode()).hexdigest()[:12]}"


def fill(target: Path, make: Callable[[Path, Path], None]) -> None:
    """Calls `make(result, workspace)` if need be. The result appears in one rename."""
    if target.exists():
        return
    print(f"Making {target} (only once)\n", end="")  # In one write, since threads call this.
    workspace = target.with_suffix(".partial")
    shutil.rmtree(workspace, ignore_errors=True)
    workspace.mkdir()
    try:
        make(workspace / "result", workspace)
        (workspace / "result").rename(target)
    finally:
        shutil.rmtree(workspace, ignore_errors=True)


def discard(name: str, *, but: Iterable[Path]) -> None:
    """Deletes what earlier recipes made."""
    for outdated in set(directory().glob(f"{name}-*")) - set(but):
        if outdated.is_dir():
            shutil.rmtree(outdated)
        else:
            outdated.unlink()
