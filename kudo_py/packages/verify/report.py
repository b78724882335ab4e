"""Runs every check, and gathers what they find."""

from collections.abc import Collection
from dataclasses import dataclass

from kudo_py.packages.contents import read_contents
from kudo_py.packages.files.findings import Finding, PackageError
from kudo_py.packages.files.folder import Folder
from kudo_py.packages.flavours.bases import Opener, with_bases
from kudo_py.packages.verify import (
    declarations,
    leftovers,
    patch_targets,
    references,
    secret_names,
    trial,
    wording,
)
from kudo_py.packages.verify.survey import survey_of, syntax_alone
from kudo_py.render import Renderer


@dataclass(frozen=True)
class Report:
    """Each list is in the order of files and lines."""

    errors: list[Finding]
    warnings: list[Finding]

    @property
    def valid(self) -> bool:
        return not self.errors


async def verify(
    folder: Folder,
    renderer: Renderer,
    param_checks: Collection[str] = (),
    opener: Opener | None = None,
) -> Report:
    """`param_checks` are among `PARAM_CHECKS`. A fault of the package is never raised.

    `opener` finds the bases that the folder does not have yet.
    """
    try:
        folder = await with_bases(folder, opener) if opener else folder
        contents = read_contents(folder)
    except PackageError as error:
        return Report(sorted({*error.findings, *await syntax_alone(folder, renderer)}), [])
    survey = await survey_of(contents, renderer)
    errors = [*contents.mistakes, *contents.flaws, *declarations.errors(contents)]
    idle = list(leftovers.errors(survey))
    advice = [
        *contents.doubts,
        *declarations.warnings(contents),
        *wording.warnings(contents.params, param_checks),
        *(each for each in references.unused(survey) if not _shares_a_line(each, idle)),
    ]
    # A flavour's author can do nothing about the style of a base.
    warnings = [each for each in advice if not contents.lineage.is_inherited(each)]
    warnings += leftovers.warnings(survey)
    for finding, is_error in secret_names.undeclared(contents):
        (errors if is_error else warnings).append(finding)
    read = list(references.faults(survey))
    places = {(fault.template, fault.line) for fault in read}
    # Rendering runs into much of what reading has found.
    tried = await trial.faults(survey, renderer)
    # A patch whose template is absent is among the mistakes already.
    absent = {each.template for each in contents.version.spec.patches} - {*contents.templates.texts}
    tried = [each for each in tried if each.template not in absent]
    for fault in (*read, *(each for each in tried if (each.template, each.line) not in places)):
        is_error = fault.certain and survey.matters(fault.template)
        (errors if is_error else warnings).append(survey.finding(fault))
    unmatched, maybe_unmatched = await patch_targets.problems(survey, renderer)
    errors += [*idle, *(each for each in unmatched if not _shares_a_line(each, errors))]
    return Report(
        sorted(set(contents.lineage.attributed(errors))),
        sorted(set(contents.lineage.attributed([*warnings, *maybe_unmatched]))),
    )


def _shares_a_line(finding: Finding, others: list[Finding]) -> bool:
    return any((finding.file, finding.line) == (each.file, each.line) for each in others)
