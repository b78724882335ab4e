"""Analyses what each template of a package refers to, without rendering it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from kudo_py.engine.base.canonical import digest_of
from kudo_py.engine.base.plan_steps import steps_of
from kudo_py.engine.spec.inline import automation_fields
from kudo_py.packages.contents import PackageContents
from kudo_py.packages.files.findings import Finding, PackageError
from kudo_py.packages.files.folder import Folder
from kudo_py.packages.loading.layer import parse_main_file
from kudo_py.packages.loading.schema import OperatorFile
from kudo_py.packages.loading.templates import Templates, named_templates, read_templates
from kudo_py.render import Renderer, RenderError, TemplateSet
from kudo_py.render.helm import CHART
from kudo_py.render.observed import OBSERVED
from kudo_py.render.uses import ANY, Use
from kudo_py.tasks.rendering.template_context import template_set
from kudo_py.tasks.simulation.simulated_outputs import recorded_names


class TemplateProblem(NamedTuple):
    """A problem in a template. One that is not `certain` is only a warning."""

    template: str
    line: int
    problem: str
    certain: bool = True


@dataclass(frozen=True)
class TemplateAnalysis:
    """A package's contents, with the names that each template uses."""

    contents: PackageContents
    uses: dict[str, list[Use]]
    """The names that each template uses, for those without syntax errors."""
    syntax_errors: dict[str, RenderError]

    @cached_property
    def used(self) -> set[str]:
        return self.reached_from(
            [*named_templates(self.contents.operator.content), *self.contents.fields]
        )

    def reached_from(self, names: Iterable[str]) -> set[str]:
        """Return these templates and all that they may include."""
        templates = self.contents.templates
        reached, pending = set[str](), list(names)
        while pending:
            if (name := pending.pop()) in reached:
                continue
            reached.add(name)
            included = {use.name for use in self.uses.get(name, ()) if use.kind == "template"}
            pending += templates.texts if ANY in included else included
            if name in self.syntax_errors and self.may_include(name):
                pending += templates.used
        return reached

    def may_include(self, name: str) -> bool:
        """Return whether the file can include or be included. Go templates cannot."""
        is_named = (
            name.endswith((".j2", ".star")) or name in self.contents.version.spec.jinja_templates
        )
        return is_named or self.contents.templates.engine == "jinja"

    def uses_at(self, template: str, line: int) -> list[Use]:
        """Return the uses on a line, or for line 0 in the template, and those behind its `args`."""
        uses = self._uses_with_imports(template, line)
        keys = {use.name for use in uses if use.kind == "argument"}
        for each in self.contents.parsed_version.inline_fields if keys else ():
            if each.argument is not None and keys & {ANY, each.argument}:
                uses += self._uses_with_imports(each.name, 0)
        return uses

    def _uses_with_imports(self, template: str, line: int) -> list[Use]:
        parsed_version = self.contents.parsed_version
        text = parsed_version.templates.get(template, "")
        text = "".join(text.split("\n")[line - 1 : line]) if line else text
        imported = (
            use
            for definition in parsed_version.imports.reached_from(text, template)
            for use in self.uses.get(definition.file, ())
            if use.line in definition.lines
        )
        return [*(use for use in self.uses.get(template, ()) if line in (0, use.line)), *imported]

    def is_essential(self, template: str) -> bool:
        """Return whether a problem in the template makes the package invalid."""
        return template in (CHART, *self.contents.fields) or _is_essential(
            template, self.contents.templates
        )

    def finding(self, fault: TemplateProblem) -> Finding:
        if fault.template == CHART:
            return self.contents.operator.source.finding(
                ("chart",), f"In the chart: {fault.problem}"
            )
        if field := self.contents.fields.get(fault.template):
            return replace(field, message=f"{field.message}: {fault.problem}")
        path = self.contents.lineage.template_path(fault.template)
        return Finding(path, fault.line, fault.problem)


async def analyse_templates(contents: PackageContents, renderer: Renderer) -> TemplateAnalysis:
    parsed_version = contents.parsed_version
    templates = template_set(parsed_version)
    inputs = [each.name for plan in parsed_version.plans.values() for each in plan.inputs]
    outputs = [each.name for each in parsed_version.spec.outputs]
    outputs += (name for task in parsed_version.spec.tasks for name in recorded_names(task) if name)
    args = [
        key
        for plan in parsed_version.plans.values()
        for *_, step in steps_of(plan)
        for key in step.args
    ]
    declared = {
        "params": [*parsed_version.parameters],
        "inputs": inputs,
        "outputs": outputs,
        "args": args,
    }
    with_result = {each.name for each in parsed_version.inline_fields if each.has_result}
    observing = {each.name for each in automation_fields(parsed_version.spec)}
    uses, syntax_errors = {}, {}
    for name in templates.files:
        own: dict[str, list[str]] = {"result": []} if name in with_result else {}
        own |= {"observed": [*OBSERVED]} if name in observing else {}
        try:
            uses[name] = await renderer.uses(templates, name, **declared, **own)
        except RenderError as error:
            syntax_errors[name] = error
    return TemplateAnalysis(contents, uses, syntax_errors)


async def check_syntax_only(folder: Folder, renderer: Renderer) -> list[Finding]:
    """Return the templates' syntax errors, for when params.yaml cannot be read."""
    try:
        operator = parse_main_file(folder, "operator", OperatorFile).content
        templates = read_templates(folder, operator)
    except PackageError:
        return []
    if operator.extends:  # Its engine, and the files that it includes, may be its base's.
        return []
    guessed = not operator.template_engine
    files = TemplateSet(digest_of(templates.texts), templates.engine, templates.texts, guessed)
    return [
        Finding(folder.template_path(error.template), error.line or 0, error.problem)
        for error in await renderer.check(files)
        if _is_essential(error.template, templates)
    ]


def _is_essential(name: str, templates: Templates) -> bool:
    """Return whether the file is used or is a manifest, and not a stray such as a README."""
    return ".yaml" in name or name in templates.used
