"""Reads an untrusted tar archive in memory."""

import io
import tarfile
from collections.abc import Iterator


def entries(plain: bytes) -> Iterator[tuple[tarfile.TarInfo, bytes]]:
    """Yield each entry with its content, which is empty unless it is a regular file.

    A damaged archive raises TarError or ValueError.
    """
    try:
        with tarfile.open(fileobj=io.BytesIO(plain), mode="r:", encoding="utf-8") as tar:
            for entry in tar:
                size = entry.size if entry.isfile() and not entry.issparse() else 0
                start, end = entry.offset_data, entry.offset_data + size
                # Or each entry could hold all the others, or lead back to itself.
                if not start <= end <= tar.offset:
                    raise tarfile.ReadError("wrong size in a header")
                yield entry, plain[start:end]
            if plain[tar.offset :].strip(b"\0"):  # tarfile takes a damaged header for the end.
                raise tarfile.ReadError("damaged header")
    except (OverflowError, RecursionError, IndexError):
        raise tarfile.ReadError("damaged header") from None
