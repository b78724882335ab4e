"""Reads the files in templates/, and decides which belong to the package and which it uses."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from kudo_py.api.operator_version import TemplateEngine
from kudo_py.engine.spec.conventions import CONVENTIONS, Conventions
from kudo_py.engine.spec.detection import detect_engine
from kudo_py.packages.files.findings import Finding, PackageError
from kudo_py.packages.files.folder import Folder
from kudo_py.packages.loading.schema import OperatorFile
from kudo_py.tasks.registry import task_templates

_MANIFEST = re.compile(r"\.yaml|\.(yml|j2|star)$")
_JUNK_FILE = re.compile(
    r"(\.(bak|backup|old|orig|rej|save|sw[op]|tmp)|#|(^|/)(Thumbs\.db|desktop\.ini))$", re.I
)


@dataclass(frozen=True)
class Templates:
    """A package's templates, their engine, and the problems in reading them."""

    engine: TemplateEngine
    texts: dict[str, str]
    used: frozenset[str]
    """The files in use. A problem in any other is only a warning, so a stray file blocks
    nothing."""
    errors: list[Finding]
    warnings: list[Finding]

    @property
    def conventions(self) -> Conventions:
        return CONVENTIONS[self.engine]


def read_templates(
    folder: Folder, operator: OperatorFile, base_engine: TemplateEngine | None = None
) -> Templates:
    """Read a folder's templates. `base_engine` is that of a flavour's base.

    KUDO reads only manifests, while Jinja can include any file.
    """
    texts: dict[str, str] = {}
    unreadable: dict[str, Finding] = {}
    for name in folder.template_names():
        try:
            texts[name] = folder.read(folder.template_path(name))
        except PackageError as error:
            unreadable[name] = error.findings[0]
    used = used_templates(operator, texts, unreadable)

    def belongs(name: str) -> bool:
        return name in used or not _JUNK_FILE.search(name)

    texts = {name: text for name, text in texts.items() if belongs(name)}
    manifests = {name: text for name, text in texts.items() if _MANIFEST.search(name)}
    engine = operator.template_engine or (
        "jinja" if operator.chart else _likely_engine(manifests, base_engine)
    )
    only_manifests = CONVENTIONS[engine].reads_only_manifests
    errors = [finding for name, finding in unreadable.items() if name in used]
    warnings = [
        with_left_out_note(finding)
        for name, finding in unreadable.items()
        if name not in used and belongs(name)
        if not only_manifests or _MANIFEST.search(name) or finding.file.is_dir()
    ]
    # A blank stands in for a used file that cannot be read, so that the rest can be checked.
    kept = manifests if only_manifests else texts
    blanks = {name: "" for name in unreadable if name in used}
    return Templates(engine, kept | blanks, used, errors, warnings)


def _likely_engine(manifests: Mapping[str, str], base: TemplateEngine | None) -> TemplateEngine:
    """Guess the engine. A flavour is Go only if both it and its base clearly are."""
    could_be_go = base is None or (
        base == "go" and any("{{" in each for each in manifests.values())
    )
    return detect_engine(manifests) if could_be_go else "jinja"


def is_manifest(name: str) -> bool:
    return bool(_MANIFEST.search(name)) and not _JUNK_FILE.search(name)


def with_left_out_note(finding: Finding) -> Finding:
    return replace(finding, message=f"{finding.message} Nothing names it, so it is left out.")


def named_templates(operator: OperatorFile) -> list[str]:
    """Return the templates that operator.yaml names."""
    names = [name for task in operator.tasks for name in task_templates(task)]
    names += [patch.template for patch in operator.patches]
    names += operator.imports.values()
    return [*names, operator.namespace_manifest] if operator.namespace_manifest else names


def used_templates(
    operator: OperatorFile, texts: Mapping[str, str], unreadable: Iterable[str] = ()
) -> frozenset[str]:
    """Return the files that tasks name, and those whose names are quoted in a used file."""
    scripts = [task.spec.stdin for task in operator.tasks]  # These may include a file.
    named, unused, used = [*named_templates(operator), *scripts], {*texts, *unreadable}, set[str]()
    pending = [" ".join(f'"{name}"' for name in named)]
    while pending:
        text = pending.pop().replace("'", '"')
        # With a slash after it, the name is that of a folder that could not be entered.
        found = {name for name in unused if f'"{name}"' in text or f'"{name}/' in text}
        unused -= found
        used |= found
        pending += [texts[name] for name in found if name in texts]
    return frozenset(used)
