"""Which files in templates/ belong to a package, and which of them it cannot do without."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from kudo_py.api.operator_version import TemplateEngine
from kudo_py.engine.dialects import detect_engine
from kudo_py.packages.findings import Finding, PackageError
from kudo_py.packages.folder import Folder
from kudo_py.packages.schema import OperatorFile

_MANIFEST = re.compile(r"\.yaml|\.(yml|j2)$")
_LITTER = re.compile(
    r"(\.(bak|backup|old|orig|rej|save|sw[op]|tmp)|#|(^|/)(Thumbs\.db|desktop\.ini))$", re.I
)


@dataclass(frozen=True)
class Templates:
    engine: TemplateEngine
    texts: dict[str, str]
    used: frozenset[str]
    """A fault in any other file is only a warning, so that a stray one blocks nothing."""
    mistakes: list[Finding]
    doubts: list[Finding]


def read_templates(folder: Folder, operator: OperatorFile) -> Templates:
    """KUDO reads only manifests. Jinja can include any file."""
    texts: dict[str, str] = {}
    unreadable: dict[str, Finding] = {}
    for name in folder.template_names():
        try:
            texts[name] = folder.read(folder.template_path(name))
        except PackageError as error:
            unreadable[name] = error.findings[0]
    used = _used(_named_by(operator), texts, [*texts, *unreadable])

    def belongs(name: str) -> bool:
        return name in used or not _LITTER.search(name)

    texts = {name: text for name, text in texts.items() if belongs(name)}
    manifests = {name: text for name, text in texts.items() if _MANIFEST.search(name)}
    engine = operator.template_engine or detect_engine(manifests)
    mistakes = [finding for name, finding in unreadable.items() if name in used]
    doubts = [
        left_out(finding)
        for name, finding in unreadable.items()
        if name not in used and belongs(name)
        if engine == "jinja" or _MANIFEST.search(name) or finding.file.is_dir()
    ]
    return Templates(engine, texts if engine == "jinja" else manifests, used, mistakes, doubts)


def left_out(finding: Finding) -> Finding:
    return replace(finding, message=f"{finding.message} Nothing names it, so it is left out.")


def _named_by(operator: OperatorFile) -> list[str]:
    return [name for task in operator.tasks for name in task.spec.resources or ()]


def _used(named: Iterable[str], texts: Mapping[str, str], names: Iterable[str]) -> frozenset[str]:
    """The files that tasks name, and those whose names stand in quotes in a used file."""
    unused, used = set(names), set[str]()
    pending = [" ".join(f'"{name}"' for name in named)]
    while pending:
        text = pending.pop().replace("'", '"')
        # With a slash after it, the name is that of a folder that could not be entered.
        found = {name for name in unused if f'"{name}"' in text or f'"{name}/' in text}
        unused -= found
        used |= found
        pending += [texts[name] for name in found if name in texts]
    return frozenset(used)
