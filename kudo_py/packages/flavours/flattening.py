"""Merges a flavour and its bases into the files of one package that extends nothing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

from kudo_py.engine.spec.conventions import CONVENTIONS
from kudo_py.packages.files.document import M, ParsedFile
from kudo_py.packages.files.findings import Finding
from kudo_py.packages.flavours import kudo_compat, removals
from kudo_py.packages.flavours.insertion import Inserter
from kudo_py.packages.flavours.overriding import (
    missing_plan_errors,
    override_operator,
    override_params,
    partial_entry_errors,
)
from kudo_py.packages.flavours.source_map import MappedSourceFile, SourceLocation, SourceMap
from kudo_py.packages.loading.layer import Layer
from kudo_py.packages.loading.schema import OperatorFile, ParameterEntry, ParamsFile
from kudo_py.packages.loading.templates import Templates, used_templates
from kudo_py.packages.versions import VersionFilter


@dataclass(frozen=True)
class FlattenedPackage:
    operator: ParsedFile[OperatorFile]
    params: ParsedFile[ParamsFile]
    templates: Templates
    errors: list[Finding]
    """The conflicts between layers. Each is skipped when merging, so that all are found."""


def flatten(layers: Sequence[Layer]) -> FlattenedPackage:
    """Merge the layers. The deepest base comes first, and its engine sets the defaults for all."""
    root, top, engine = layers[0], layers[-1], layers[0].templates.engine
    errors = list(_insertions_without_base(root))
    if root is top:
        return FlattenedPackage(root.operator, root.params, root.templates, errors)
    operator, params = root.operator.content, root.params.content
    operator_map, params_map = SourceMap(root.operator.source), SourceMap(root.params.source)
    for base, layer in pairwise(layers):
        own = kudo_compat.with_jinja_defaults(layer, root)
        errors += _layer_errors(layer, base, root)
        errors += missing_plan_errors(operator, own, str(base.release))
        errors += (*partial_entry_errors(operator, own), *removals.errors(operator, own))
        operator = override_operator(operator, own, operator_map)
        params = override_params(params, _with_nulls(layer.params), params_map)
        strategy = CONVENTIONS[engine].strategy
        inserter = Inserter(operator.plans, operator_map, str(base.release), strategy)
        errors += inserter.insert_all(own)
        operator = operator.replace(plans=inserter.plans, template_engine=engine)
    if not operator.kubernetes_version:  # The flavour is where it can be added.
        operator_map.record(("kubernetesVersion",), SourceLocation(top.operator.source, ()))
    if CONVENTIONS[engine].values_are_text:
        params = kudo_compat.keep_jinja_strings(params, layers)
    return FlattenedPackage(
        _merged_file(operator, operator_map, root.operator, top.operator),
        _merged_file(params, params_map, root.params, top.params),
        _merged_templates(layers, operator),
        errors,
    )


def _merged_file(
    content: M, source_map: SourceMap, root: ParsedFile[M], top: ParsedFile[M]
) -> ParsedFile[M]:
    source = MappedSourceFile(
        top.source.path, top.source.text, forgiving=True, source_map=source_map
    )
    return ParsedFile(source, content, root.unknown_keys, top.wrong_values)


def _merged_templates(layers: Sequence[Layer], operator: OperatorFile) -> Templates:
    texts: dict[str, str] = {}
    errors, warnings = list[Finding](), list[Finding]()
    for layer in layers:
        # If an override is left out, the base's file would be used in its place silently.
        overrides = set(map(layer.folder.template_path, texts))
        errors += layer.templates.errors
        for warning in layer.templates.warnings:
            (errors if warning.file in overrides else warnings).append(warning)
        texts |= layer.templates.texts
    return Templates(
        layers[0].templates.engine, texts, used_templates(operator, texts), errors, warnings
    )


def _insertions_without_base(root: Layer) -> Iterator[Finding]:
    if root.operator.content.insert:
        problem = "`insert` adds to the plans of a base, and there is no `extends`."
        yield root.operator.source.finding(("insert",), f"{problem} Put the steps in their plan.")


def _layer_errors(layer: Layer, base: Layer, root: Layer) -> Iterator[Finding]:
    file, source = layer.operator.content, layer.operator.source
    yield from (*base.operator.wrong_values.values(), *base.params.wrong_values.values())
    yield from (*layer.operator.unknown_keys, *layer.params.unknown_keys)
    assert file.extends, "only a flavour has a base"
    if not VersionFilter(file.extends.app_version, file.extends.operator_version).allow(
        base.release
    ):
        problem = f"The base is {base.release}, and `extends` asks for another version."
        yield source.finding(("extends",), f"{problem} Change one of the two.")
    if file.template_engine == "go" != root.templates.engine:
        problem = f"{root.release} is Jinja, so a flavour of it cannot have Go templates."
        yield source.finding(("templateEngine",), f"{problem} Write `jinja`.")


def _with_nulls(params: ParsedFile[ParamsFile]) -> ParsedFile[ParamsFile]:
    """Mark fields written as null as set, so that they clear what the base has.

    Elsewhere a null means the same as an absent field.
    """
    names = {field.alias: name for name, field in ParameterEntry.model_fields.items()}
    written: list[Any] = (params.source.parse() or {}).get("parameters") or []
    entries = list(params.content.parameters)
    for index, entry in enumerate(written[: len(entries)]):
        nulls = [names[key] for key in entry if key in names and entry[key] is None]
        entries[index] = entries[index].replace(
            **{each: getattr(entries[index], each) for each in nulls}
        )
    return replace(params, content=params.content.replace(parameters=tuple(entries)))
