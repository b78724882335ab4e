"""Compares what the steps give in `with` to what their tasks read as `args`."""

from collections.abc import Iterator

from kudo_py.api.plans import Step
from kudo_py.engine.base.plan_steps import steps_of
from kudo_py.engine.spec import inline
from kudo_py.engine.spec.task_declaration import Path
from kudo_py.errors import suggest
from kudo_py.packages.files.findings import Finding
from kudo_py.packages.verify.analysis import TemplateAnalysis, TemplateProblem
from kudo_py.render.uses import ANY
from kudo_py.tasks.registry import task_templates

_ONLY_IN_TASKS = "only a step's tasks and their templates have `args`. Repeat the expression here."


def find_problems(analysis: TemplateAnalysis) -> Iterator[TemplateProblem]:
    """Yield each read of an argument that no step gives, or in a field that has no `args`."""
    parsed_version = analysis.contents.parsed_version
    given = {key for _, step in _steps(analysis) for key in step.args}
    outside = {
        each.name
        for each in parsed_version.inline_fields
        if each.path[0] not in ("tasks", "patches")
    }
    included = {
        use.name for uses in analysis.uses.values() for use in uses if use.kind == "template"
    }
    for template, uses in analysis.uses.items():
        for _, name, line in (use for use in uses if use.kind == "argument"):
            if template in outside:
                yield TemplateProblem(template, line, _ONLY_IN_TASKS)
            elif name not in (ANY, *given):
                problem = f'no step gives "{name}" in its `with`. {suggest(name, given)}'
                # The file that includes this one may have an `args` of its own.
                yield TemplateProblem(template, line, problem, certain=template not in included)


def find_unused(analysis: TemplateAnalysis) -> Iterator[Finding]:
    """Yield the keys of each `with` that none of the step's tasks reads."""
    if analysis.syntax_errors or analysis.contents.templates.errors:
        return
    for path, step in _steps(analysis):
        read = _read_by(analysis, step) if step.args else set()
        for key in () if ANY in read else sorted(step.args.keys() - read):
            message = f'No task of step "{step.name}" reads `args.{key}`. Use it, or remove it.'
            yield analysis.contents.operator.source.finding((*path, "with", key), message)


def _steps(analysis: TemplateAnalysis) -> Iterator[tuple[Path, Step]]:
    for name, plan in analysis.contents.parsed_version.plans.items():
        for position, _, step in steps_of(plan):
            yield inline.step_path(name, *position), step


def _read_by(analysis: TemplateAnalysis, step: Step) -> set[str]:
    parsed_version = analysis.contents.parsed_version
    spec = parsed_version.spec
    names = [patch.template for patch in spec.patches]
    names += (each.name for each in parsed_version.inline_fields if each.path[0] == "patches")
    for task in filter(None, map(parsed_version.tasks.get, step.tasks)):
        fields = inline.task_fields(task, inline.task_path(spec, task), parsed_version.kinds)
        names += (*task_templates(task), *(each.name for each in fields))
    uses = (use for name in analysis.reached_from(names) for use in analysis.uses.get(name, ()))
    return {use.name for use in uses if use.kind == "argument"}
