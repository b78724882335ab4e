"""Writing a file all at once."""

import os
from contextlib import suppress
from pathlib import Path

from kudo_py.errors import KudoError


def write_whole(path: Path, content: bytes, mode: int = 0o666) -> None:
    """A reader, or a crash, meets the old file or the new one, and never a part."""
    path = path.resolve()
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        draft.touch(mode)
        draft.write_bytes(content)
        draft.replace(path)
    except OSError as error:
        with suppress(OSError):
            draft.unlink()
        raise KudoError(f"Cannot write {path}: {error.strerror}.") from None
