"""From a flavour and its bases to the files of one package that extends nothing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

from kudo_py.engine.spec.dialects import CONVENTIONS
from kudo_py.packages.files.document import Document, M
from kudo_py.packages.files.findings import Finding
from kudo_py.packages.files.versions import Versions
from kudo_py.packages.flavours.insertion import SERIAL, Inserter
from kudo_py.packages.flavours.overriding import operator_over, params_over, plans_gone
from kudo_py.packages.flavours.tracing import Origin, Trace, TracedSource
from kudo_py.packages.loading.layer import Layer
from kudo_py.packages.loading.parameters import as_spelt
from kudo_py.packages.loading.schema import OperatorFile, ParameterEntry, ParamsFile, PlanEntry
from kudo_py.packages.loading.templates import Templates, used_by


@dataclass(frozen=True)
class Flat:
    operator: Document[OperatorFile]
    params: Document[ParamsFile]
    templates: Templates
    mistakes: list[Finding]
    """Of how the layers fit together. What does not fit is passed over, so that all are found."""


def flattened(layers: Sequence[Layer]) -> Flat:
    """The deepest base comes first, and its engine sets the conventions for all."""
    root, top, engine = layers[0], layers[-1], layers[0].templates.engine
    mistakes = list(_stray_insertions(root))
    if root is top:
        return Flat(root.operator, root.params, root.templates, mistakes)
    operator, params = root.operator.content, root.params.content
    operator_trace, params_trace = Trace(root.operator.source), Trace(root.params.source)
    for base, layer in pairwise(layers):
        own = layer.operator
        if (layer.templates.engine, engine) == ("jinja", "go"):
            plans = {name: _as_jinja_means(plan) for name, plan in own.content.plans.items()}
            own = replace(own, content=own.content.replace(plans=plans))
        mistakes += _misfits(layer, base, root)
        mistakes += plans_gone(operator, own, str(base.release))
        operator = operator_over(operator, own, operator_trace)
        params = params_over(params, _with_nulls(layer.params), params_trace)
        strategy = CONVENTIONS[engine].strategy
        inserter = Inserter(operator.plans, operator_trace, str(base.release), strategy)
        mistakes += inserter.insert_all(own)
        operator = operator.replace(plans=inserter.plans, template_engine=engine)
    if not operator.kubernetes_version:  # The flavour is where it can be added.
        operator_trace.note(("kubernetesVersion",), Origin(top.operator.source, ()))
    if engine == "go":
        params = _with_jinjas_strings_spelt(params, layers)
    return Flat(
        _document(operator, operator_trace, root.operator, top.operator),
        _document(params, params_trace, root.params, top.params),
        _templates(layers, operator),
        mistakes,
    )


def _document(content: M, trace: Trace, root: Document[M], top: Document[M]) -> Document[M]:
    source = TracedSource(top.source.path, top.source.text, forgiving=True, trace=trace)
    return Document(source, content, root.unknown_keys, top.wrong_values)


def _templates(layers: Sequence[Layer], operator: OperatorFile) -> Templates:
    texts: dict[str, str] = {}
    mistakes, doubts = list[Finding](), list[Finding]()
    for layer in layers:
        # If an override is left out, the base's file would be used in its place without a word.
        overrides = set(map(layer.folder.template_path, texts))
        mistakes += layer.templates.mistakes
        for doubt in layer.templates.doubts:
            (mistakes if doubt.file in overrides else doubts).append(doubt)
        texts |= layer.templates.texts
    return Templates(layers[0].templates.engine, texts, used_by(operator, texts), mistakes, doubts)


def _stray_insertions(root: Layer) -> Iterator[Finding]:
    if root.operator.content.insert:
        problem = "`insert` adds to the plans of a base, and there is no `extends`."
        yield root.operator.source.finding(("insert",), f"{problem} Put the steps in their plan.")


def _misfits(layer: Layer, base: Layer, root: Layer) -> Iterator[Finding]:
    file, source = layer.operator.content, layer.operator.source
    yield from (*base.operator.wrong_values.values(), *base.params.wrong_values.values())
    yield from (*layer.operator.unknown_keys, *layer.params.unknown_keys)
    assert file.extends, "only a flavour has a base"
    if not Versions(file.extends.app_version, file.extends.operator_version).allow(base.release):
        problem = f"The base is {base.release}, and `extends` asks for another version."
        yield source.finding(("extends",), f"{problem} Change one of the two.")
    if file.template_engine == "go" != root.templates.engine:
        problem = f"{root.release} is Jinja, so a flavour of it cannot have Go templates."
        yield source.finding(("templateEngine",), f"{problem} Write `jinja`.")


def _as_jinja_means(plan: PlanEntry) -> PlanEntry:
    """Spells out what Jinja's conventions imply, since the package will have KUDO's."""
    if plan.inputs:
        plan = plan.replace(inputs=tuple(map(_spelt, plan.inputs)))
    if plan.phases is None:
        return plan
    phases = tuple(each.replace(strategy=each.strategy or SERIAL) for each in plan.phases)
    return plan.replace(strategy=plan.strategy or SERIAL, phases=phases)


def _with_jinjas_strings_spelt(params: ParamsFile, layers: Sequence[Layer]) -> ParamsFile:
    in_go = (layer.params.content for layer in layers if layer.templates.engine == "go")
    kudos = {each.name for file in in_go for each in file.parameters}
    entries = (each if each.name in kudos else _spelt(each) for each in params.parameters)
    return params.replace(parameters=tuple(entries))


def _spelt(entry: ParameterEntry) -> ParameterEntry:
    """To KUDO, `default: 1.10` is "1.1" and `no` is "false", even for a string."""
    if entry.type not in ("", "string"):
        return entry
    entry = entry.replace(enum=tuple(map(as_spelt, entry.enum))) if entry.enum else entry
    return entry.replace(default=as_spelt(entry.default))


def _with_nulls(params: Document[ParamsFile]) -> Document[ParamsFile]:
    """Elsewhere a null is as good as absent. Here it takes away what the base has."""
    names = {field.alias: name for name, field in ParameterEntry.model_fields.items()}
    written: list[Any] = (params.source.parse() or {}).get("parameters") or []
    entries = list(params.content.parameters)
    for index, entry in enumerate(written[: len(entries)]):
        nulls = [names[key] for key in entry if key in names and entry[key] is None]
        entries[index] = entries[index].replace(
            **{each: getattr(entries[index], each) for each in nulls}
        )
    return replace(params, content=params.content.replace(parameters=tuple(entries)))
