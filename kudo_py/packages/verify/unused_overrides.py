"""Finds what a flavour declares to no effect, usually an override of what its base has dropped."""

from collections.abc import Iterator, Sequence

from kudo_py.engine.base.plan_steps import steps_of
from kudo_py.errors import suggest
from kudo_py.packages.files.findings import Finding
from kudo_py.packages.loading.layer import Layer
from kudo_py.packages.loading.templates import is_manifest
from kudo_py.packages.verify.analysis import TemplateAnalysis
from kudo_py.packages.verify.references import parameters_read
from kudo_py.render.uses import ANY


def errors(analysis: TemplateAnalysis) -> Iterator[Finding]:
    layers = analysis.contents.lineage.layers
    for depth, layer in list(enumerate(layers))[1:]:
        yield from _tasks(layer, layers[:depth], layers)
        yield from _templates(layer, layers[:depth], analysis)
        if ANY not in parameters_read(analysis):
            yield from _parameters(layer, layers[:depth], analysis)


def warnings(analysis: TemplateAnalysis) -> Iterator[Finding]:
    """Yield unused parameters as warnings where a template reads all parameters at once."""
    layers = analysis.contents.lineage.layers
    for depth, layer in list(enumerate(layers))[1:]:
        if ANY in parameters_read(analysis):
            yield from _parameters(layer, layers[:depth], analysis)


def _tasks(layer: Layer, bases: Sequence[Layer], layers: Sequence[Layer]) -> Iterator[Finding]:
    inherited = {task.name for base in bases for task in base.operator.content.tasks}
    files = [each.operator.content for each in layers]
    plans = (plan for file in files for plan in file.plans.values())
    steps = [step for plan in plans for _, _, step in steps_of(plan.phases or ())]
    steps += [step for file in files for insertion in file.insert for step in insertion.steps]
    named = {name for step in steps for name in step.tasks}
    for index, task in enumerate(layer.operator.content.tasks):
        if task.name not in inherited | named:
            message = _overrides_nothing("task", task.name, inherited, bases)
            yield layer.operator.source.finding(("tasks", index), message)


def _templates(
    layer: Layer, bases: Sequence[Layer], analysis: TemplateAnalysis
) -> Iterator[Finding]:
    inherited = {name for base in bases for name in base.templates.texts}
    idle = layer.templates.texts.keys() - inherited - layer.templates.used - analysis.used
    for name in filter(is_manifest, idle):
        message = _overrides_nothing("template", name, inherited, bases)
        yield Finding(layer.folder.template_path(name), 0, message)


def _parameters(
    layer: Layer, bases: Sequence[Layer], analysis: TemplateAnalysis
) -> Iterator[Finding]:
    inherited = {each.name for base in bases for each in base.params.content.parameters}
    known = inherited | parameters_read(analysis)
    # What a later layer has overridden, or what cannot be parsed, may be what uses it.
    texts = analysis.contents.parsed_version.templates
    unread = [texts[name] for name in analysis.syntax_errors]
    unread += [text for name, text in layer.templates.texts.items() if text != texts[name]]
    unread += [layer.operator.source.text] * (layer is not analysis.contents.lineage.layers[-1])
    for index, each in enumerate(layer.params.content.parameters):
        runs_own_plan = each.trigger in layer.operator.content.plans
        if not (each.name in known or runs_own_plan or any(each.name in text for text in unread)):
            message = _overrides_nothing("parameter", each.name, inherited, bases)
            yield layer.params.source.finding(("parameters", index), message)


def _overrides_nothing(what: str, name: str, inherited: set[str], bases: Sequence[Layer]) -> str:
    return (
        f'{bases[-1].release} has no {what} "{name}" to override, and nothing uses this one. '
        f"{suggest(name, inherited)} If it is new, use it or remove it."
    )
