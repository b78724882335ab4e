"""Changing a kubeconfig file that other programs read and write too."""

import fcntl
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_LOCK_SECONDS = 3
_LOCK_POLL_SECONDS = 0.05


@contextmanager
def exclusive(path: Path) -> Iterator[None]:
    """Wait for other kudo processes to finish with the file. A killed one leaves no lock behind."""
    folder = os.open(path.resolve().parent, os.O_RDONLY)  # The file itself gets replaced.
    try:
        with suppress(OSError):  # Some network file systems cannot lock a folder.
            fcntl.flock(folder, fcntl.LOCK_EX)
        yield
    finally:
        os.close(folder)


@contextmanager
def kubectl_lock(path: Path) -> Iterator[None]:
    """Hold kubectl's lock file, or raise FileExistsError. Be brief: kubectl fails, not waits."""
    lock = path.with_name(f"{path.name}.lock")
    deadline = time.monotonic() + _LOCK_SECONDS
    while True:
        try:
            lock.touch(mode=0o600, exist_ok=False)
            break
        except FileExistsError:
            if time.monotonic() > deadline:
                raise
            time.sleep(_LOCK_POLL_SECONDS)
    try:
        yield
    finally:
        lock.unlink(missing_ok=True)


def replace_content(path: Path, content: bytes) -> None:
    """Write the file, atomically where possible. Its owner, its mode and links to it stay."""
    target = path.resolve()
    with target.open("r+b") as file:  # Fails for a read-only file, which a rename would not.
        if not _renamed_over(target, content):
            file.write(content)
            file.truncate()
            os.fsync(file.fileno())


def _renamed_over(target: Path, content: bytes) -> bool:
    """Replace the file by a rename.

    Return False for a mount, a hard link or another user's file.
    """
    before = target.stat()
    if before.st_nlink > 1 or not os.access(target.parent, os.W_OK):
        return False
    descriptor, name = tempfile.mkstemp(dir=target.parent, prefix=f".{target.name}.")
    temporary = Path(name)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(descriptor)
        try:
            os.chown(temporary, before.st_uid, before.st_gid)
            shutil.copymode(target, temporary)
            temporary.replace(target)
        except OSError:
            return False
        return True
    finally:
        temporary.unlink(missing_ok=True)
