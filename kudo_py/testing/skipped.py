"""Finds files that look like part of a step, but that no step reads.

A test whose assertion is skipped passes whatever happens, so that is an error.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from kudo_py.errors import KudoError
from kudo_py.testing.documents import Warn
from kudo_py.testing.reading import SUFFIXES, files_in, read_file

_CHECK = re.compile(r"(^|/)[\d\W_]*(asserts?|errors)(?![a-z])", re.IGNORECASE)
_DISABLED = re.compile(r"(~|\.(bak|orig|rej|old|disabled|skip|md))$", re.IGNORECASE)
_NAMING = "Name a step's file like 01-assert.yaml or 01-name.gotmpl.yaml, with no other dot."


def skipped_files(case: Path, read: Iterable[Path], commands: str) -> list[Path]:
    """Return the files that are in no step, though they are numbered or named as a check.

    Those that `commands` or the steps' references name, themselves or by a folder, do not count.
    """
    words = set(re.findall(r"[-\w.]+", commands))
    skipped = []
    for entry in sorted(case.iterdir()):
        if entry.name[0].isdigit() and entry.is_dir():
            skipped += files_in(entry, recursive=True)
        elif (entry.name[0].isdigit() or _CHECK.match(entry.name)) and not entry.is_dir():
            skipped.append(entry)
    known = set(read)
    return [
        file
        for file in skipped
        if not (file in known or _DISABLED.search(file.name))
        and words.isdisjoint(file.relative_to(case).parts)
    ]


def is_part_of_a_test(file: Path, case: Path) -> bool:
    """Return whether a file is numbered, and is named as a check or holds settings or a script."""
    name = file.relative_to(case).as_posix()
    if not name[0].isdigit():
        return False
    if _CHECK.search(name):
        return True
    with suppress(KudoError):  # It may be any data.
        documents = read_file(file) if file.suffix.lower() in SUFFIXES else ()
        return any(each.is_settings or each.is_about_commands for each in documents)
    return False


def report(skipped: Iterable[Path], case: Path, warn: Warn) -> None:
    """Raise for a skipped file that is part of the test, and warn of other YAML."""
    for file in skipped:
        if is_part_of_a_test(file, case):
            raise KudoError(
                f"{file} is in no step, so the case would pass without it. {_NAMING} "
                "To leave it out, end its name in .disabled."
            )
        if file.suffix.lower() in SUFFIXES:
            warn(f"{file} is ignored. {_NAMING}")
