"""Whether a request for a plan would fail as it starts, judged before it is made."""

from kudo_py.api.base import Json
from kudo_py.engine.blueprint import Blueprint
from kudo_py.engine.checks import why_not_runnable
from kudo_py.engine.inputs import resolve_inputs
from kudo_py.errors import listing


def why_refused(blueprint: Blueprint, plan: str, inputs: Json) -> str:
    if why := why_not_runnable(blueprint, plan):
        return why
    return listing(resolve_inputs(blueprint, plan, inputs)[1], 5, " ")
