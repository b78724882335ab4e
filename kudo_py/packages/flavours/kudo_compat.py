"""The rules for a flavour of a KUDO package, whose merged package has KUDO's defaults."""

from collections.abc import Sequence
from dataclasses import replace

from kudo_py.packages.files.document import ParsedFile
from kudo_py.packages.flavours.insertion import SERIAL
from kudo_py.packages.loading.layer import Layer
from kudo_py.packages.loading.parameters import as_written
from kudo_py.packages.loading.schema import OperatorFile, ParameterEntry, ParamsFile, PlanEntry


def go_name(layers: Sequence[Layer]) -> str:
    """Return the deepest base's name, if it is a Go package and the flavour's name differs.

    KUDO packages name a StatefulSet after `.OperatorName`, and hard-code that to reach its pods.
    """
    root, top = layers[0], layers[-1]
    is_renamed = root.templates.engine == "go" and root.release.name != top.release.name
    return root.release.name if is_renamed else ""


def with_jinja_defaults(layer: Layer, root: Layer) -> ParsedFile[OperatorFile]:
    """Return a layer's operator.yaml, with its plans' defaults written out if it is Jinja on Go.

    The merged package would otherwise give those plans KUDO's defaults.
    """
    own = layer.operator
    if (layer.templates.engine, root.templates.engine) != ("jinja", "go"):
        return own
    plans = {name: _plan_with_jinja_defaults(plan) for name, plan in own.content.plans.items()}
    return replace(own, content=own.content.replace(plans=plans))


def keep_jinja_strings(params: ParamsFile, layers: Sequence[Layer]) -> ParamsFile:
    """Keep as written the strings of the parameters that no KUDO layer declares."""
    as_text = (each.params.content for each in layers if each.templates.conventions.values_are_text)
    from_kudo = {each.name for file in as_text for each in file.parameters}
    entries = (
        each if each.name in from_kudo else _keep_as_written(each) for each in params.parameters
    )
    return params.replace(parameters=tuple(entries))


def _plan_with_jinja_defaults(plan: PlanEntry) -> PlanEntry:
    if plan.inputs:
        plan = plan.replace(inputs=tuple(map(_keep_as_written, plan.inputs)))
    if plan.phases is None:
        return plan
    phases = tuple(each.replace(strategy=each.strategy or SERIAL) for each in plan.phases)
    return plan.replace(strategy=plan.strategy or SERIAL, phases=phases)


def _keep_as_written(entry: ParameterEntry) -> ParameterEntry:
    """Keep a string's default and enum as written.

    To KUDO, `default: 1.10` is "1.1" and `no` is "false", even for a string.
    """
    if entry.type not in ("", "string"):
        return entry
    entry = entry.replace(enum=tuple(map(as_written, entry.enum))) if entry.enum else entry
    return entry.replace(default=as_written(entry.default))
