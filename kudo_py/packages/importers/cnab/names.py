"""Chooses valid package names for a bundle's parts, whose names in CNAB may be any text."""

import re
from collections.abc import Callable, Iterable
from itertools import chain, count

from kudo_py.engine.spec.parsed_version import CLEANUP, DEPLOY, ROLLBACK, UPDATE, UPGRADE
from kudo_py.packages.importers.cnab.bundle import BUILT_IN, Bundle

RECORD = "record"
"""The plan for a change that no action needs to run for yet."""
SERVICE_ACCOUNT, REVISION = "jobServiceAccount", "cnabRevision"  # As runtime.j2 has them.
INSTALLATION_ID = "porterInstallationId"

_MAX_LENGTH = 50


class Names:
    """Maps from the bundle's names to the package's. A valid name is kept, and takes precedence."""

    def __init__(self, bundle: Bundle) -> None:
        self.package = _label(bundle.name, "bundle")
        plans = {DEPLOY, UPDATE, UPGRADE, CLEANUP, ROLLBACK, RECORD, *BUILT_IN}
        self.actions = {name: name for name in BUILT_IN}
        self.actions |= _assign_names(bundle.actions, _for_action, plans)
        values = {SERVICE_ACCOUNT.lower()}
        self.parameters = _assign_names(bundle.parameters, lambda name: [_key(name)], values)
        self.credentials = _assign_names(
            bundle.credentials, lambda name: [_key(name), f"{_key(name)}-credential"], values
        )
        outputs = {REVISION.lower(), INSTALLATION_ID.lower()}
        self.outputs = _assign_names(bundle.outputs, lambda name: [_key(name)], outputs)

    def changes(self) -> list[str]:
        kinds = (
            ("Action", self.actions),
            ("Parameter", self.parameters),
            ("Credential", self.credentials),
            ("Output", self.outputs),
        )
        return [
            f'{kind} "{old}" is called "{new}" in the package.'
            for kind, names in kinds
            for old, new in names.items()
            if old != new
        ]


def _assign_names(
    names: Iterable[str], choices: Callable[[str], list[str]], taken: set[str]
) -> dict[str, str]:
    allotted = dict.fromkeys(names, "")
    for name in sorted(allotted, key=lambda name: (choices(name)[0] != name, name)):
        numbered = map(f"{choices(name)[-1]}-{{}}".format, count(2))
        free = (each for each in chain(choices(name), numbered) if each.lower() not in taken)
        allotted[name] = next(free)
        taken.add(allotted[name].lower())
    return allotted


def _for_action(name: str) -> list[str]:
    short = _label(name.removeprefix("io.cnab."), "action")
    return [short, f"cnab-{short}"]


def _label(text: str, otherwise: str) -> str:
    return re.sub("[^a-z0-9]+", "-", text.lower()).strip("-")[:_MAX_LENGTH].rstrip("-") or otherwise


def _key(text: str) -> str:
    return re.sub(r"[^-\w.]+", "-", text, flags=re.ASCII)[:200].strip("-") or "unnamed"
