"""Finds names that templates use and nothing declares, and declarations that nothing uses."""

import re
from collections.abc import Iterator
from typing import Any

from kudo_py.engine.base.plan_steps import steps_of
from kudo_py.engine.base.trees import dig
from kudo_py.engine.spec.declarations import schedules
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.engine.spec.task_declaration import FieldType
from kudo_py.errors import suggest
from kudo_py.packages.files.findings import Finding
from kudo_py.packages.verify.analysis import TemplateAnalysis, TemplateProblem
from kudo_py.render.uses import ANY
from kudo_py.tasks.simulation.simulated_outputs import recorded_names

MAKES_A_NAMESPACE = (
    "this makes a Namespace, which takes cluster-wide rights. Move it to a file of its own, "
    "and name that as `namespaceManifest` in operator.yaml."
)
_NAMESPACE = re.compile(r"""kind: *(["']?)Namespace\1 *(#.*)?""")
_READS_A_PARAMETER = ("parameter", "optional", "previous")


def find_problems(analysis: TemplateAnalysis) -> Iterator[TemplateProblem]:
    """Yield the syntax errors, undeclared names and Namespaces in the templates."""
    parsed_version = analysis.contents.parsed_version
    declared, keys = parsed_version.parameters, _pipe_keys(parsed_version)
    inputs = {each.name for plan in parsed_version.plans.values() for each in plan.inputs}
    outputs = _output_names(parsed_version)
    for error in analysis.syntax_errors.values():
        yield TemplateProblem(error.template, error.line or 0, error.problem)
    for template, uses in analysis.uses.items():
        for kind, name, line in uses:
            if kind == "fault":
                yield TemplateProblem(template, line, name)
            elif kind in ("parameter", "optional") and name != ANY and name not in declared:
                problem = f'the package declares no parameter "{name}". {suggest(name, declared)}'
                yield TemplateProblem(template, line, problem, certain=kind == "parameter")
            elif kind == "input" and name not in (ANY, *inputs):
                problem = f'no plan declares the input "{name}". {suggest(name, inputs)}'
                yield TemplateProblem(template, line, problem)
            elif kind == "output" and name not in (ANY, *outputs) and ANY not in outputs:
                problem = f'nothing declares or sets the output "{name}". {suggest(name, outputs)}'
                yield TemplateProblem(template, line, problem)
            elif kind == "pipe" and name not in keys:
                problem = f'no Pipe task makes the key "{name}". {suggest(name, keys)}'
                yield TemplateProblem(template, line, problem)
    yield from _namespaces(analysis)


def find_unused(analysis: TemplateAnalysis) -> Iterator[Finding]:
    """Yield the tasks, templates, parameters and inputs that nothing uses."""
    contents = analysis.contents
    parsed_version = contents.parsed_version
    steps = (step for plan in parsed_version.plans.values() for _, _, step in steps_of(plan))
    in_steps = {name for step in steps for name in step.tasks}
    for index, task in enumerate(parsed_version.spec.tasks):
        if task.name not in in_steps:
            message = f'Task "{task.name}" is not used. Name it in a step, or remove it.'
            yield contents.operator.source.finding(("tasks", index), message)
    for name in contents.templates.texts.keys() - analysis.used:
        message = "The template is not used. Name it in a task, or remove it."
        yield Finding(contents.lineage.template_path(name), 0, message)
    yield from _unused_imports(analysis)
    yield from _unused_parameters(analysis)
    yield from _unused_inputs(analysis)


def parameters_read(analysis: TemplateAnalysis) -> set[str]:
    uses = (use for each in analysis.uses.values() for use in each)
    parsed_version = analysis.contents.parsed_version
    switches = (
        name
        for task in parsed_version.spec.tasks
        for name in parsed_version.kind_of(task).names(task, FieldType.PARAMETER)
    )
    values = (each.name for each in parsed_version.spec.parameters if each.chart_value)
    named = {use.name for use in uses if use.kind in _READS_A_PARAMETER}
    return {*named, *switches, *values, *schedules.parameters_read(parsed_version)}


def _unused_imports(analysis: TemplateAnalysis) -> Iterator[Finding]:
    read = {use.name for uses in analysis.uses.values() for use in uses if use.kind == "import"}
    contents = analysis.contents
    if analysis.syntax_errors or contents.errors:
        return
    for name in contents.parsed_version.spec.imports.keys() - read:
        message = f'The import "{name}" is not used. Use it, or remove it.'
        yield contents.operator.source.finding(("imports", name), message)


def _unused_parameters(analysis: TemplateAnalysis) -> Iterator[Finding]:
    spec, read = analysis.contents.parsed_version.spec, parameters_read(analysis)
    if ANY in read or analysis.contents.templates.errors:
        return
    unparsed = "\n".join(
        analysis.contents.parsed_version.templates[name] for name in analysis.syntax_errors
    )
    for index, parameter in enumerate(spec.parameters):
        if not (parameter.trigger or parameter.name in read or parameter.name in unparsed):
            message = f'Parameter "{parameter.name}" is not used. Use it, or remove it.'
            yield analysis.contents.params.source.finding(("parameters", index), message)


def _unused_inputs(analysis: TemplateAnalysis) -> Iterator[Finding]:
    read = {use.name for uses in analysis.uses.values() for use in uses if use.kind == "input"}
    if ANY in read or analysis.syntax_errors or analysis.contents.templates.errors:
        return
    for name, plan in analysis.contents.parsed_version.plans.items():
        for index, each in enumerate(plan.inputs):
            if each.name not in read:
                message = f'Input "{each.name}" of plan "{name}" is not used. Use it, or remove it.'
                at = ("plans", name, "inputs", index)
                yield analysis.contents.operator.source.finding(at, message)


def _output_names(parsed_version: ParsedVersion) -> set[str]:
    recorded = (name for task in parsed_version.spec.tasks for name in recorded_names(task))
    return {*recorded, *(each.name for each in parsed_version.spec.outputs)}


def _pipe_keys(parsed_version: ParsedVersion) -> set[str]:
    return {
        key
        for task in parsed_version.spec.tasks
        for key, _ in parsed_version.kind_of(task).pipes(task, ())
    }


def is_namespace(body: Any) -> bool:
    return (dig(body, ("apiVersion",)), dig(body, ("kind",))) == ("v1", "Namespace")


def _namespaces(analysis: TemplateAnalysis) -> Iterator[TemplateProblem]:
    """Yield the Namespaces in templates.

    They are errors in a Go package, as in KUDO. A Jinja package may intend one, and needs only the
    rights.
    """
    templates = analysis.contents.templates
    is_error = templates.conventions.rejects_namespace_objects
    for name in templates.texts.keys() - {analysis.contents.operator.content.namespace_manifest}:
        for number, line in enumerate(templates.texts[name].split("\n"), 1):
            if _NAMESPACE.fullmatch(line):
                yield TemplateProblem(name, number, MAKES_A_NAMESPACE, certain=is_error)
