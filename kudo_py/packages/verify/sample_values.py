"""Chooses values for a test rendering: the defaults, and samples where there are none."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from kudo_py.api.base import Json, Metadata
from kudo_py.api.instance import Instance
from kudo_py.api.parameters import Parameter
from kudo_py.api.plans import Plan
from kudo_py.api.revisions import Revision
from kudo_py.engine.parameters.values import BadValueError
from kudo_py.engine.spec.desired_state import DesiredState
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.packages.verify.analysis import TemplateAnalysis
from kudo_py.render.uses import ANY

FIRST_SAMPLES: Json = {
    "string": "example",
    "integer": 1,
    "number": 1,
    "boolean": True,
    "array": ["example"],
    "map": {"example": "example"},
}
SECOND_SAMPLES: Json = {
    "string": "10000000",
    "integer": 3,
    "number": 3,
    "boolean": False,
    "array": [],
    "map": {},
}


def sampled_names(analysis: TemplateAnalysis, plan: Plan) -> set[str]:
    """Return the parameters and plan inputs that get a sample value."""
    parsed_version = analysis.contents.parsed_version
    unsound = parameter_values(analysis, FIRST_SAMPLES).keys() - parsed_version.defaults.keys()
    declared = (*parsed_version.spec.parameters, *plan.inputs)
    return unsound | {each.name for each in declared if _has_no_default(each)}


def parameter_values(analysis: TemplateAnalysis, samples: Json) -> Json:
    """Return a value for every parameter.

    Undeclared ones get a value too: they are reported already, and must not hide other problems.
    """
    parsed_version = analysis.contents.parsed_version
    names = {use.name for uses in analysis.uses.values() for use in uses if use.kind == "parameter"}
    return dict.fromkeys(sorted(names - {ANY}), samples["string"]) | {
        name: parsed_version.defaults[name]
        if name in parsed_version.defaults and not _has_no_default(each)
        else _sample_value(each, parsed_version, samples)
        for name, each in parsed_version.parameters.items()
    }


def sample_install(analysis: TemplateAnalysis, values: Json) -> tuple[Instance, DesiredState]:
    """Return a new Instance of the package, and its desired state with these values."""
    parsed_version = analysis.contents.parsed_version
    secret = tuple(name for name, each in parsed_version.parameters.items() if each.is_secret)
    revision = Revision(
        digest="", namespace="", operator_version="", content="", parameters=values, secret=secret
    )
    metadata = Metadata(name=f"{parsed_version.spec.operator.name}-instance", namespace="example")
    return Instance(metadata=metadata), DesiredState(parsed_version, revision)


def input_values(parsed_version: ParsedVersion, plan: str, samples: Json) -> Json:
    values = {}
    for each in parsed_version.plans[plan].inputs:
        values[each.name] = _sample_value(each, parsed_version, samples)
        if not _has_no_default(each):
            with suppress(BadValueError):
                values[each.name] = parsed_version.value(each, each.default)
    return values


def candidates(analysis: TemplateAnalysis, name: str, template: str, values: Json) -> Iterator[Any]:
    """Yield other valid values of a parameter, near the `values` and literals of a template."""
    parsed_version = analysis.contents.parsed_version
    if (parameter := parsed_version.parameters.get(name)) is None:
        return
    source = parsed_version.imports.expanded(parsed_version.templates[template])
    kind = parameter.value_type if parameter.value_type in FIRST_SAMPLES else "string"
    others = [FIRST_SAMPLES[kind], SECOND_SAMPLES[kind]]
    if kind in ("integer", "number"):
        literals = [*map(int, re.findall(r"\b[0-9]{1,9}\b", source))]
        literals += (each for key, each in values.items() if type(each) is int and key in source)
        others += [0, 2, 5, *(each + step for each in literals for step in (0, 1, -1))]
    elif kind == "string":
        others += [*re.findall(r"""["']([-\w.:/]+)["']""", source), "example" * 5]
    for each in parameter.enum or others:
        with suppress(BadValueError):
            yield parsed_version.value(parameter, each)


def _has_no_default(declared: Parameter) -> bool:
    return declared.generate or (declared.required and declared.default is None)


def _sample_value(parameter: Parameter, parsed_version: ParsedVersion, samples: Json) -> Any:
    value = samples.get(parameter.value_type, samples["string"])
    if type(value) is int:
        low, high = parameter.minimum, parameter.maximum
        value = math.ceil(low) if low is not None and value < low < math.inf else value
        value = math.floor(high) if high is not None and -math.inf < high < value else value
    try:
        return parsed_version.value(parameter, parameter.enum[0] if parameter.enum else value)
    except BadValueError:
        return value
