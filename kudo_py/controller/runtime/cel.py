"""Evaluating an OperatorVersion's CEL expressions in the render workers."""

from weakref import WeakKeyDictionary

from kudo_py.api.base import Json
from kudo_py.engine.base.outcome import Failed
from kudo_py.engine.base.plan_steps import steps_of
from kudo_py.engine.objects import health
from kudo_py.engine.objects.health import HEALTHY, Health, HealthState
from kudo_py.engine.spec import inline
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.engine.spec.validation import INVALID_OPERATOR_VERSION
from kudo_py.render import Renderer, RenderError
from kudo_py.tasks.rendering.template_context import template_set


class CelEvaluator:
    """Checks a plan's conditions, and evaluates health rules."""

    def __init__(self, renderer: Renderer) -> None:
        self._renderer = renderer
        self._failures: WeakKeyDictionary[ParsedVersion, dict[str, Failed | None]] = (
            WeakKeyDictionary()
        )

    async def check_conditions(
        self, parsed_version: ParsedVersion, plan: str, tenant: str
    ) -> Failed | None:
        """Return the first error in the conditions that a plan may evaluate."""
        known = self._failures.setdefault(parsed_version, {})
        if plan not in known:
            tasks = {
                name for _, _, step in steps_of(parsed_version.plans[plan]) for name in step.tasks
            }
            fields = inline.condition_fields(parsed_version.spec, parsed_version.kinds, tasks)
            names = [each.name for each in fields]
            errors = await self._renderer.check(template_set(parsed_version), names, tenant=tenant)
            known[plan] = Failed(INVALID_OPERATOR_VERSION, str(errors[0])) if errors else None
        return known[plan]

    async def health(
        self, parsed_version: ParsedVersion, rule: int, body: Json, tenant: str
    ) -> Health:
        """Return an object's health by the version's rule with that index."""

        async def ask(field: str) -> bool | str:
            name = inline.name_of(("health", rule, field))
            return await self._renderer.evaluate_condition(
                template_set(parsed_version), name, {"self": body}, tenant=tenant
            )

        if early := health.overriding_health(body):
            return early
        try:
            if parsed_version.spec.health[rule].failed and await ask("failed") is True:
                return Health(HealthState.FAILED, "its health rule's `failed` is true")
            answer = await ask("healthy")
        except RenderError as error:
            return Health(HealthState.FAILED, str(error))
        if answer is True:
            return HEALTHY
        reason = f" ({answer})" if answer else ""
        return Health(HealthState.WAITING, f"its health rule is not met{reason}")
