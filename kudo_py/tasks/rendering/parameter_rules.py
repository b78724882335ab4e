"""Evaluates a package's `validations`, alike for the CLI, the webhook and the controller."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace

from kudo_py.api.base import Json
from kudo_py.api.instance import Instance
from kudo_py.api.revisions import Revision
from kudo_py.engine.parameters.text_values import as_declared
from kudo_py.engine.runs.step_progress.steps import is_true
from kudo_py.engine.secrets.sealing import is_sealed
from kudo_py.engine.spec import inline
from kudo_py.engine.spec.declarations import parameter_rules
from kudo_py.engine.spec.desired_state import INVALID_SPEC, Blocker, DesiredState
from kudo_py.errors import KudoError, listing
from kudo_py.render import Context, Renderer, RenderError
from kudo_py.tasks.rendering.template_context import template_set

_HIDDEN = "(hidden)"
_MAX_MESSAGE_LENGTH = 1000


async def validated(
    renderer: Renderer, instance: Instance, desired: DesiredState | Blocker
) -> DesiredState | Blocker:
    """Return the desired state, or the blocker of an invalid spec if it breaks a rule.

    The completed spec is not checked again, so an Instance can always stay at it or return to it.
    """
    if isinstance(desired, Blocker) or not desired.parsed_version.spec.validations:
        return desired
    completed = instance.status.completed
    if completed and completed.digest == desired.revision.digest:
        return desired
    rules = Rules(renderer, instance, desired)
    count = len(desired.parsed_version.spec.validations)
    problems = [each for index in range(count) if (each := await rules.problem(index))]
    return Blocker(INVALID_SPEC, listing(problems, 5, " ")) if problems else desired


async def require_valid(renderer: Renderer, instance: Instance, desired: DesiredState) -> None:
    """Raise the author's messages if the spec breaks a rule."""
    if isinstance(result := await validated(renderer, instance, desired), Blocker):
        raise KudoError(result.message)


class Rules:
    """The rules of an OperatorVersion, with the values of one spec."""

    def __init__(self, renderer: Renderer, instance: Instance, desired: DesiredState) -> None:
        self._renderer = renderer
        self._parsed_version = parsed_version = desired.parsed_version
        revision, previous = desired.revision, instance.status.completed
        self._unknown = {
            "params": {*desired.unread, *_sealed(revision)},
            "previous": _sealed(previous),
        }
        self._hidden = {*revision.secret, *desired.unread, *(previous.secret if previous else ())}
        self._context = Context(
            name=instance.metadata.name,
            namespace=instance.metadata.namespace,
            params=self._typed(revision),
            previous=self._typed(previous) if previous else None,
            operator_name=parsed_version.spec.operator.name,
            operator_version=parsed_version.spec.version,
            app_version=parsed_version.spec.app_version,
            plan="",
            phase="",
            step="",
            run=0,
        )

    async def problem(self, index: int) -> str:
        """Return why the values break a rule. One that reads an unknown value is passed over."""
        if any(self._reads(index, owner, names) for owner, names in self._unknown.items()):
            return ""
        try:
            return "" if await self.holds(index) else await self.message(index)
        except RenderError as error:
            subject = f"Validation {index + 1} of {self._parsed_version} cannot be evaluated"
            if any(self._reads(index, owner, self._hidden) for owner in self._unknown):
                # The error may quote the value, in a form that no redactor would know.
                return f"{subject}. It reads a secret value, and says: {await self.message(index)}"
            return f"{subject} with these values. {error}"

    async def holds(self, index: int) -> bool:
        """Return whether a rule's `ok` is true. Raise `RenderError` if it cannot be evaluated."""
        ok = self._parsed_version.spec.validations[index].ok
        if isinstance(ok, str):
            name = inline.name_of(parameter_rules.ok_path(index))
            ok = await self._evaluate(name, self._context, as_text=False)
        return is_true(ok)

    async def message(self, index: int) -> str:
        """Return a rule's message, or its text as written if that cannot be rendered."""
        message = self._parsed_version.spec.validations[index].message
        with suppress(RenderError):
            message = await self.rendered_message(index) or message
        line = " ".join(message[:_MAX_MESSAGE_LENGTH].split())
        return line if line.endswith((".", "!", "?")) else f"{line}."

    async def rendered_message(self, index: int) -> str:
        """Render a rule's message. It is not given the secret values, so it cannot show them."""
        params, previous = self._context.params, self._context.previous
        hidden = dict.fromkeys(self._hidden, _HIDDEN)
        context = replace(
            self._context,
            params={**params, **hidden},
            previous=None if previous is None else {**previous, **hidden},
        )
        name = inline.name_of(parameter_rules.message_path(index))
        return str(await self._evaluate(name, context, as_text=True)).strip()

    async def _evaluate(self, name: str, context: Context, *, as_text: bool) -> object:
        templates = template_set(self._parsed_version)
        (value,) = await self._renderer.evaluate(
            templates, [name], context, as_text=as_text, tenant=context.namespace
        )
        return value

    def _reads(self, index: int, owner: str, names: Collection[str]) -> bool:
        ok = str(self._parsed_version.spec.validations[index].ok)
        source = self._parsed_version.imports.expanded(ok) if names else ""
        # Files that the rule loads by itself are not followed, and so may read anything.
        return bool(names and "{%" in ok) or parameter_rules.may_read(source, owner, names)

    def _typed(self, revision: Revision) -> Json:
        if not self._parsed_version.conventions.values_are_text:
            return revision.parameters
        return as_declared(self._parsed_version.spec.parameters, revision.parameters)


def _sealed(revision: Revision | None) -> set[str]:
    values = revision.parameters if revision else {}
    return {name for name, value in values.items() if is_sealed(value)}
