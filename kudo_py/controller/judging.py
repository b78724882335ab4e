"""Putting an OperatorVersion's CEL to the render workers."""

from weakref import WeakKeyDictionary

from kudo_py.api.base import Json
from kudo_py.engine import health, inline
from kudo_py.engine.blueprint import Blueprint
from kudo_py.engine.checks import INVALID_OPERATOR_VERSION
from kudo_py.engine.health import HEALTHY, Health, Verdict
from kudo_py.engine.outcome import Failed
from kudo_py.engine.progress import steps_of
from kudo_py.render import Renderer, RenderError
from kudo_py.tasks import template_set


class Judge:
    def __init__(self, renderer: Renderer) -> None:
        self._renderer = renderer
        self._faults: WeakKeyDictionary[Blueprint, dict[str, Failed | None]] = WeakKeyDictionary()

    async def fault_in(self, blueprint: Blueprint, plan: str, tenant: str) -> Failed | None:
        """The first mistake in the conditions that a plan may come to."""
        known = self._faults.setdefault(blueprint, {})
        if plan not in known:
            tasks = {name for _, _, step in steps_of(blueprint.plans[plan]) for name in step.tasks}
            names = [each.name for each in inline.conditions_of(blueprint.spec, tasks)]
            errors = await self._renderer.check(template_set(blueprint), names, tenant=tenant)
            known[plan] = Failed(INVALID_OPERATOR_VERSION, str(errors[0])) if errors else None
        return known[plan]

    async def health(self, blueprint: Blueprint, rule: int, body: Json, tenant: str) -> Health:
        async def ask(field: str) -> bool | str:
            name = inline.name_of(("health", rule, field))
            return await self._renderer.ask(
                template_set(blueprint), name, {"self": body}, tenant=tenant
            )

        if early := health.before_any_rule(body):
            return early
        try:
            if blueprint.spec.health[rule].failed and await ask("failed") is True:
                return Health(Verdict.FAILED, "its health rule's `failed` is true")
            answer = await ask("healthy")
        except RenderError as error:
            return Health(Verdict.FAILED, str(error))
        if answer is True:
            return HEALTHY
        reason = f" ({answer})" if answer else ""
        return Health(Verdict.WAITING, f"its health rule is not met{reason}")
