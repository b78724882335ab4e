"""Runs every check, and collects the findings in a report."""

from collections.abc import Collection
from dataclasses import dataclass

from kudo_py.packages.contents import read_contents
from kudo_py.packages.files.findings import Finding, PackageError
from kudo_py.packages.files.folder import Folder
from kudo_py.packages.flavours.bases import BaseOpener, resolve_bases
from kudo_py.packages.verify import (
    automation,
    declarations,
    form_texts,
    patch_targets,
    references,
    render_check,
    restart_check,
    rule_check,
    step_arguments,
    unused_overrides,
)
from kudo_py.packages.verify.analysis import analyse_templates, check_syntax_only
from kudo_py.render import Renderer


@dataclass(frozen=True)
class Report:
    """A package's errors and warnings, each sorted by file and line."""

    errors: list[Finding]
    warnings: list[Finding]

    @property
    def valid(self) -> bool:
        return not self.errors


async def verify(
    folder: Folder,
    renderer: Renderer,
    param_checks: Collection[str] = (),
    opener: BaseOpener | None = None,
) -> Report:
    """Check a package. A problem in the package is reported, never raised.

    `param_checks` are among `PARAM_CHECKS`. `opener` finds the bases that the folder does not have
    yet.
    """
    try:
        folder = await resolve_bases(folder, opener) if opener else folder
        contents = read_contents(folder)
    except PackageError as error:
        return Report(sorted({*error.findings, *await check_syntax_only(folder, renderer)}), [])
    analysis = await analyse_templates(contents, renderer)
    errors = [*contents.errors, *contents.tolerated_errors, *declarations.errors(contents)]
    idle = list(unused_overrides.errors(analysis))
    advice = [
        *contents.warnings,
        *declarations.warnings(contents),
        *step_arguments.find_unused(analysis),
        *form_texts.warnings(contents.params, param_checks),
        *(each for each in references.find_unused(analysis) if not _shares_a_line(each, idle)),
        *automation.unused_probes(analysis),
    ]
    # A flavour's author can do nothing about the style of a base.
    warnings = [each for each in advice if not contents.lineage.is_inherited(each)]
    warnings += unused_overrides.warnings(analysis)
    for finding, is_error in declarations.undeclared_secrets(contents):
        (errors if is_error else warnings).append(finding)
    read = [*references.find_problems(analysis), *step_arguments.find_problems(analysis)]
    read += automation.find_problems(analysis)
    places = {(fault.template, fault.line) for fault in read}
    # Rendering hits many of the problems that the analysis has already found.
    tried = await render_check.find_problems(analysis, renderer)
    tried += await rule_check.find_problems(analysis, renderer)
    tried += await automation.try_without_answers(analysis, renderer)
    tried += await restart_check.find_problems(analysis, renderer)
    # A patch whose template is absent is among the errors already.
    absent = {each.template for each in contents.version.spec.patches} - {*contents.templates.texts}
    tried = [each for each in tried if each.template not in absent]
    for fault in (*read, *(each for each in tried if (each.template, each.line) not in places)):
        is_error = fault.certain and analysis.is_essential(fault.template)
        (errors if is_error else warnings).append(analysis.finding(fault))
    unmatched, maybe_unmatched = await patch_targets.find_unmatched(analysis, renderer)
    errors += [*idle, *(each for each in unmatched if not _shares_a_line(each, errors))]
    return Report(
        sorted(set(contents.lineage.attributed(errors))),
        sorted(set(contents.lineage.attributed([*warnings, *maybe_unmatched]))),
    )


def _shares_a_line(finding: Finding, others: list[Finding]) -> bool:
    return any((finding.file, finding.line) == (each.file, each.line) for each in others)
