"""Converts the inputs that a user gives a plan to their stored form."""

from kudo_py.api.base import Json
from kudo_py.engine.spec.inputs import resolve_inputs
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.errors import KudoError, suggest
from kudo_py.packages.loading.parameters import octal_ambiguity, stored_value
from kudo_py.packages.values.chart_extras import is_extra
from kudo_py.packages.values.chart_flags import containing_parameter
from kudo_py.packages.values.parameters import FileValue, reject_missing_values


def inputs_to_store(parsed_version: ParsedVersion, plan: str, given: Json) -> Json:
    """Return the inputs in their stored form, rejecting what the controller would."""
    reject_missing_values(given)
    inputs = {
        name: value.written if isinstance(value, FileValue) else value
        for name, value in given.items()
    }
    for declared in (each for each in parsed_version.plans[plan].inputs if each.name in inputs):
        written = inputs[declared.name]
        if not parsed_version.conventions.values_are_text and (
            problem := octal_ambiguity(declared, written)
        ):
            raise KudoError(f'Input "{declared.name}" of plan "{plan}" {problem}')
        inputs[declared.name] = stored_value(declared, written, parsed_version.conventions.engine)
    if problems := resolve_inputs(parsed_version, plan, inputs)[1]:
        raise KudoError("\n".join(problems))
    return inputs


def split_inputs(parsed_version: ParsedVersion, plan: str, given: Json) -> tuple[Json, Json]:
    """Split the given values into parameters and the plan's inputs. A name may be both."""
    if plan not in parsed_version.plans or not parsed_version.plans[plan].inputs:
        return given, {}
    names = {each.name for each in parsed_version.plans[plan].inputs}
    known = {
        name
        for name in given
        if name in parsed_version.parameters or containing_parameter(parsed_version, name)
    }
    from_files = {name for name, value in given.items() if isinstance(value, FileValue)}
    known |= {name for name in from_files - names if is_extra(parsed_version, name)}
    if unknown := sorted(given.keys() - names - known):
        hint = suggest(unknown[0], {*names, *parsed_version.parameters})
        raise KudoError(f'"{unknown[0]}" is no parameter, and no input of plan "{plan}". {hint}')
    parameters = {name: value for name, value in given.items() if name in known}
    inputs = {name: value for name, value in given.items() if name in names}
    return parameters, inputs_to_store(parsed_version, plan, inputs)
