"""Finds the settings of a package that nothing reads, though they look as if something did.

A new package is refused for them. An OperatorVersion that has them runs as it always has, since
it may be stored already, or come back from a backup.
"""

from collections.abc import Iterator

from kudo_py.api.parameters import Parameter
from kudo_py.engine.base.canonical import same
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.engine.spec.task_declaration import Path
from kudo_py.errors import dotted, listing

_ADVICE = {"condition": "To run the task only sometimes, give its step a `when`."}


def problems(parsed_version: ParsedVersion) -> Iterator[tuple[Path, str]]:
    """Yield each such setting's problem, with its path from the OperatorVersion's spec."""
    if not parsed_version.conventions.lenient:
        yield from _fields_of_other_kinds(parsed_version)
    for index, parameter in enumerate(parsed_version.spec.parameters):
        yield from _schema_defaults(
            parameter, ("parameters", index), f'Parameter "{parameter.name}"'
        )
    for name, plan in parsed_version.plans.items():
        for index, each in enumerate(plan.inputs):
            subject = f'Input "{each.name}" of plan "{name}"'
            yield from _schema_defaults(each, ("plans", name, "inputs", index), subject)


def _fields_of_other_kinds(parsed_version: ParsedVersion) -> Iterator[tuple[Path, str]]:
    kinds = parsed_version.kinds
    for index, task in enumerate(parsed_version.spec.tasks):
        for field in task.spec.to_json() if task.kind in kinds else ():
            if not kinds[task.kind].reads(field):
                readers = listing(name for name, kind in kinds.items() if kind.reads(field))
                yield (
                    ("tasks", index, "spec", field),
                    f'Task "{task.name}" is of the kind {task.kind}, which does not read '
                    f"`{field}`: that is for {readers}. {_ADVICE.get(field, 'Remove it.')}",
                )


def _schema_defaults(parameter: Parameter, path: Path, subject: str) -> Iterator[tuple[Path, str]]:
    """Yield the first `default` that is never used. A schema may have thousands."""
    if parameter.json_schema is None:
        return
    from kudo_py.engine.parameters import json_schemas

    for inside, schema in json_schemas.walk(parameter.json_schema):
        if "default" in schema and (inside or not same(schema["default"], parameter.default)):
            advice = (
                "Remove it, and give the template a fallback, as in `item.size | default(3)`."
                if inside
                else "Move it out of `schema`."
            )
            where = dotted(("schema", *inside, "default"))
            yield (*path, "schema"), f"{subject} has `{where}`, which is never filled in. {advice}"
            return
