"""Checks the inputs of a run, and whether a request for a plan can start."""

from kudo_py.api.base import Json
from kudo_py.engine.base.limits import MAX_INPUT_BYTES
from kudo_py.engine.parameters.values import BadValueError
from kudo_py.engine.secrets.sealing import is_sealed
from kudo_py.engine.spec.oversize import size_of
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.engine.spec.validation import why_not_runnable
from kudo_py.errors import listing, suggest

INVALID_INPUT = "InvalidInput"


def why_too_large(given: Json) -> str:
    if (size := size_of(given)) <= MAX_INPUT_BYTES:
        return ""
    limit = f"{size} bytes, and the limit is {MAX_INPUT_BYTES}"
    return f"The inputs take {limit}. Put large data in a ConfigMap and pass its name."


def resolve_inputs(parsed_version: ParsedVersion, plan: str, given: Json) -> tuple[Json, list[str]]:
    """Return each declared input's value, and the problems with those given."""
    if problem := why_too_large(given):
        return {}, [problem]
    declared = {each.name: each for each in parsed_version.plans[plan].inputs}
    given = {name: value for name, value in given.items() if value is not None}
    problems = [
        f'Plan "{plan}" has no input "{name}". {suggest(name, declared)}'
        for name in sorted(given.keys() - declared.keys())[:5]
    ]
    values = {}
    for name, declaration in declared.items():
        try:
            if is_sealed(given.get(name)):
                raise BadValueError("is secret, and its value is lost. Ask for a new run with it.")
            if declaration.required and declaration.default is None and given.get(name, "") == "":
                raise BadValueError("is required. Give it a value.")
            values[name] = parsed_version.value(declaration, given.get(name, declaration.default))
        except BadValueError as error:
            problems.append(f'Input "{name}" of plan "{plan}" {error}')
    return values, problems


def why_rejected(parsed_version: ParsedVersion, plan: str, inputs: Json) -> str:
    """Return why a request for the plan would fail as it starts, or "" if it would not."""
    if why := why_not_runnable(parsed_version, plan):
        return why
    return listing(resolve_inputs(parsed_version, plan, inputs)[1], 5, " ")
