"""Evaluates the Jinja of checks and triggers, again only when what it has read has changed."""

from typing import Any, NamedTuple

from kudo_py.controller.cache.automation import AutomationMemory
from kudo_py.controller.context.reconcile_context import ReconcileContext
from kudo_py.engine.automation.observations import Observations
from kudo_py.engine.automation.verdicts import Unusable, Verdict
from kudo_py.engine.runs.step_progress.steps import is_true
from kudo_py.engine.spec import inline
from kudo_py.engine.spec.desired_state import DesiredState
from kudo_py.engine.spec.task_declaration import Path, texts_in
from kudo_py.render.observed import Evaluation
from kudo_py.tasks.rendering.observed import evaluate_observed


class Value(NamedTuple):
    """A value that an expression has given. It may itself be None."""

    value: Any


class Expressions:
    """The expressions of an Instance's last completed revision."""

    def __init__(
        self, ctx: ReconcileContext, installed: DesiredState, memory: AutomationMemory
    ) -> None:
        self.parsed_version = installed.parsed_version
        self._ctx = ctx
        self._installed = installed
        self._memory = memory
        revision = installed.revision
        ctx.redactor.add(map(revision.parameters.get, revision.secret))

    async def verdict(self, path: Path, written: Any, observations: Observations) -> Verdict:
        """Return whether the condition in this field is true."""
        if not isinstance(written, str):
            return bool(written)
        result = await self._value(path, observations)
        return is_true(result.value) if isinstance(result, Value) else result

    async def values(
        self, path: Path, written: Any, observations: Observations
    ) -> Value | Unusable | None:
        """Return what is written in this field, with each text in it evaluated."""
        by_path = {}
        for at, _ in texts_in(written, path):
            if not isinstance(result := await self._value(at, observations), Value):
                return result
            by_path[at] = result.value
        return Value(inline.with_texts(written, lambda at, _: by_path[at], path))

    def is_known(self, path: Path, observations: Observations) -> bool:
        """Return whether the field, as last evaluated, read no pod that has yet to be asked."""
        _, evaluation = self._memory.evaluations.get(inline.name_of(path), ("", None))
        return evaluation is None or not observations.lacks(evaluation.reads)

    async def message(self, path: Path, observations: Observations) -> str | Unusable:
        """Return a field's text, without secret values, from whatever is known."""
        evaluation = await self._current(path, observations, as_text=True)
        text = self._ctx.redactor.redact(evaluation.error or evaluation.value)
        return Unusable(text) if evaluation.error else text.strip()

    async def _value(self, path: Path, observations: Observations) -> Value | Unusable | None:
        evaluation = await self._current(path, observations)
        if observations.lacks(evaluation.reads):
            return None
        if error := observations.error_in(evaluation.reads):
            return error
        if evaluation.error:
            return Unusable(self._ctx.redactor.redact(evaluation.error))
        return Value(evaluation.value)

    async def _current(
        self, path: Path, observations: Observations, *, as_text: bool = False
    ) -> Evaluation:
        """Return the field's last evaluation, or a new one if what it read has changed."""
        name, ctx = inline.name_of(path), self._ctx
        digest, evaluation = self._memory.evaluations.get(name, ("", None))
        if evaluation is None or digest != observations.digest_at(evaluation.reads):
            evaluation = await evaluate_observed(
                ctx.manager.renderer,
                ctx.state.instance,
                self._installed,
                name,
                observations.variables,
                as_text=as_text,
            )
            self._memory.evaluations[name] = observations.digest_at(evaluation.reads), evaluation
        for moment in observations.turning_points(evaluation.reads):
            ctx.clock.requeue_at(moment)
        return evaluation
