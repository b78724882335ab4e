"""Runs a package's Go templates."""

from collections.abc import Iterator, Mapping
from typing import Any

from kudo_py.render.draft import Document
from kudo_py.render.go.output import Output
from kudo_py.render.model import Context
from kudo_py.render.uses import Use


class GoTemplates:
    def __init__(self, files: Mapping[str, str]) -> None:
        self._files = files

    def check(self, name: str) -> None:
        if "{{" in self._files[name]:
            from kudo_py.render.go.program import compiled

            compiled(name, self._files[name])
        elif name.endswith((".yaml", ".yml")):
            list(Output.verbatim(name, self._files[name]).documents())

    def render(self, name: str, context: Context) -> Iterator[Document]:
        return self.output(name, context).documents()

    def uses(self, name: str, context: Context) -> list[Use]:
        from kudo_py.render.go.uses import uses_in

        self.check(name)
        return uses_in(self._files[name], _variables(context))

    def output(self, name: str, context: Context) -> Output:
        if "{{" not in self._files[name]:
            return Output.verbatim(name, self._files[name])
        # Importing gotpl takes longer than starting a worker, and most workers never need it.
        from kudo_py.render.go.program import compiled

        return compiled(name, self._files[name]).run(_variables(context))


def _variables(context: Context) -> dict[str, Any]:
    return {
        "Name": context.name,
        "Namespace": context.namespace,
        "OperatorName": context.operator_name,
        "OperatorVersion": context.operator_version,
        "AppVersion": context.app_version,
        "PlanName": context.plan,
        "PhaseName": context.phase,
        "StepName": context.step,
        "Params": _as_go_reads(context.params),
        "Pipes": dict(context.pipes),
    }


def _as_go_reads(value: Any) -> Any:
    """Go reads every number in JSON as a float. It is a copy, since `set` changes a map."""
    if isinstance(value, Mapping):
        return {key: _as_go_reads(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_as_go_reads(item) for item in value]
    return float(value) if type(value) is int else value
