"""Whether a request for a plan would fail as it starts, judged before it is made."""

from kudo_py.api.base import Json
from kudo_py.engine.spec.inputs import resolve_inputs
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.engine.spec.validation import why_not_runnable
from kudo_py.errors import listing


def why_refused(parsed_version: ParsedVersion, plan: str, inputs: Json) -> str:
    if why := why_not_runnable(parsed_version, plan):
        return why
    return listing(resolve_inputs(parsed_version, plan, inputs)[1], 5, " ")
