"""Values for a trial: the defaults, and made-up ones where there are none."""

import math
from contextlib import suppress
from typing import Any

from kudo_py.api.base import Json
from kudo_py.api.operator_version import Parameter, Plan
from kudo_py.engine.blueprint import Blueprint
from kudo_py.engine.values import BadValueError
from kudo_py.packages.verify.survey import Survey
from kudo_py.render.uses import ANY

FIRST_GUESS: Json = {
    "string": "example",
    "integer": 1,
    "number": 1,
    "boolean": True,
    "array": ["example"],
    "map": {"example": "example"},
}
SECOND_GUESS: Json = {
    "string": "10000000",
    "integer": 3,
    "number": 3,
    "boolean": False,
    "array": [],
    "map": {},
}


def made_up_names(survey: Survey, plan: Plan) -> set[str]:
    """Of parameters and of the plan's inputs."""
    blueprint = survey.contents.blueprint
    unsound = parameter_values(survey, FIRST_GUESS).keys() - blueprint.defaults.keys()
    declared = (*blueprint.spec.parameters, *plan.inputs)
    return unsound | {each.name for each in declared if _has_no_default(each)}


def parameter_values(survey: Survey, guess: Json) -> Json:
    """With the undeclared ones too, which are reported already and must not hide other faults."""
    blueprint = survey.contents.blueprint
    names = {use.name for uses in survey.uses.values() for use in uses if use.kind == "parameter"}
    return dict.fromkeys(sorted(names - {ANY}), guess["string"]) | {
        name: blueprint.defaults[name]
        if name in blueprint.defaults and not _has_no_default(each)
        else _made_up(each, blueprint, guess)
        for name, each in blueprint.parameters.items()
    }


def input_values(blueprint: Blueprint, plan: str, guess: Json) -> Json:
    values = {}
    for each in blueprint.plans[plan].inputs:
        values[each.name] = _made_up(each, blueprint, guess)
        if not _has_no_default(each):
            with suppress(BadValueError):
                values[each.name] = blueprint.value(each, each.default)
    return values


def _has_no_default(declared: Parameter) -> bool:
    return declared.generate or (declared.required and declared.default is None)


def _made_up(parameter: Parameter, blueprint: Blueprint, guess: Json) -> Any:
    value = guess.get(parameter.value_type, guess["string"])
    if type(value) is int:
        low, high = parameter.minimum, parameter.maximum
        value = math.ceil(low) if low is not None and value < low < math.inf else value
        value = math.floor(high) if high is not None and -math.inf < high < value else value
    try:
        return blueprint.value(parameter, parameter.enum[0] if parameter.enum else value)
    except BadValueError:
        return value
