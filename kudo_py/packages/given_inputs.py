"""A plan's inputs as a person gives them, in the form that is stored."""

from kudo_py.api.base import Json
from kudo_py.engine.blueprint import Blueprint
from kudo_py.engine.inputs import resolve_inputs
from kudo_py.errors import KudoError, suggest
from kudo_py.packages.given import FileValue, refuse_valueless
from kudo_py.packages.helm.flags import home_of
from kudo_py.packages.helm.own_values import is_extra
from kudo_py.packages.parameters import ambiguity, stored_value


def inputs_to_store(blueprint: Blueprint, plan: str, given: Json) -> Json:
    """Refuses what the controller would."""
    refuse_valueless(given)
    inputs = {
        name: value.written if isinstance(value, FileValue) else value
        for name, value in given.items()
    }
    for declared in (each for each in blueprint.plans[plan].inputs if each.name in inputs):
        written = inputs[declared.name]
        if not blueprint.conventions.values_are_text and (problem := ambiguity(declared, written)):
            raise KudoError(f'Input "{declared.name}" of plan "{plan}" {problem}')
        inputs[declared.name] = stored_value(declared, written, blueprint.conventions.engine)
    if problems := resolve_inputs(blueprint, plan, inputs)[1]:
        raise KudoError("\n".join(problems))
    return inputs


def split_inputs(blueprint: Blueprint, plan: str, given: Json) -> tuple[Json, Json]:
    """Into parameters and the plan's inputs. A name that is both sets both."""
    if plan not in blueprint.plans or not blueprint.plans[plan].inputs:
        return given, {}
    names = {each.name for each in blueprint.plans[plan].inputs}
    known = {name for name in given if name in blueprint.parameters or home_of(blueprint, name)}
    from_files = {name for name, value in given.items() if isinstance(value, FileValue)}
    known |= {name for name in from_files - names if is_extra(blueprint, name)}
    if unknown := sorted(given.keys() - names - known):
        hint = suggest(unknown[0], {*names, *blueprint.parameters})
        raise KudoError(f'"{unknown[0]}" is no parameter, and no input of plan "{plan}". {hint}')
    parameters = {name: value for name, value in given.items() if name in known}
    inputs = {name: value for name, value in given.items() if name in names}
    return parameters, inputs_to_store(blueprint, plan, inputs)
