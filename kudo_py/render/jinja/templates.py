"""Runs a package's Jinja templates."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from kudo_py.render.draft import Document, Draft
from kudo_py.render.jinja.diagnosis import diagnose
from kudo_py.render.jinja.environment import Environment
from kudo_py.render.jinja.output import gather
from kudo_py.render.jinja.uses import uses_in
from kudo_py.render.model import Context
from kudo_py.render.uses import Use


class JinjaTemplates:
    def __init__(self, files: Mapping[str, str]) -> None:
        self._environment = Environment(files)

    def check(self, name: str) -> None:
        try:
            self._environment.get_template(name)
        except Exception as error:
            raise diagnose(error, name, self._environment, {}) from None

    def render(self, name: str, context: Context) -> Iterator[Document]:
        variables = _variables(context)
        try:
            template = self._environment.get_template(name)
            output: Iterable[Any] = template.root_render_func(template.new_context(variables))
            return Draft(gather(output)).documents()
        except Exception as error:
            raise diagnose(error, name, self._environment, variables) from None

    def uses(self, name: str, context: Context) -> list[Use]:
        self.check(name)
        return uses_in(name, self._environment, _variables(context))


def _variables(context: Context) -> dict[str, Any]:
    return {
        "name": context.name,
        "namespace": context.namespace,
        "params": context.params,
        "previous": context.previous,
        "operator": {
            "name": context.operator_name,
            "version": context.operator_version,
            "app_version": context.app_version,
        },
        "plan": context.plan,
        "phase": context.phase,
        "step": context.step,
        "run": context.run,
        "inputs": {},
        "outputs": {},
        "pipes": context.pipes,
        "item": None,
    }
