"""Turns what tasks wrote to the dry-run cluster into effects that are safe to show."""

from collections import defaultdict
from collections.abc import Awaitable
from dataclasses import replace

from kudo_py.api import well_known
from kudo_py.api.base import Json
from kudo_py.api.tasks import Task
from kudo_py.engine.base.outcome import Blocked, Failed, Outcome, Retry, Waiting
from kudo_py.engine.base.trees import Path
from kudo_py.engine.objects.health import runs_once
from kudo_py.engine.objects.metadata import ref_of
from kudo_py.engine.spec import outputs
from kudo_py.engine.spec.desired_state import DesiredState
from kudo_py.engine.status.drift import ObjectKey
from kudo_py.kube import ApiError
from kudo_py.kube.kinds import POD
from kudo_py.preview import restarts, secret_fields
from kudo_py.preview.comparing import masked, unified, without_noise
from kudo_py.preview.dry_run_cluster import Write
from kudo_py.preview.dry_run_context import DryRunContext
from kudo_py.render import Manifest, RenderError
from kudo_py.tasks import api_errors
from kudo_py.tasks.applier.applying import apply_object
from kudo_py.tasks.applier.prepared_object import PreparedObject, prepare_object
from kudo_py.tasks.context import TaskContext
from kudo_py.tasks.effects import Action, Effect
from kudo_py.tasks.registry import KINDS
from kudo_py.tasks.rendering.steps import StepRendering
from kudo_py.tasks.rendering.template_context import RunInfo


class Describer:
    """The `Previewer` that task kinds are given. It knows which fields hold secret values."""

    def __init__(self, dry_run: DryRunContext) -> None:
        self._dry_run = dry_run
        self._secret: dict[ObjectKey, set[Path]] = defaultdict(set)
        self._shown_warnings: set[str] = set()
        self.hides_diffs = False
        """Whether to show no diffs, because it is unknown where live objects hold secrets."""

    async def record_secret_fields(
        self, target: DesiredState, plan: str, run_info: RunInfo | None = None
    ) -> None:
        """Record the fields in which a plan puts secret values."""
        async for key, path in secret_fields.find_secret_fields(
            self._dry_run, target, plan, run_info
        ):
            self._secret[key].add(path)

    async def describe(
        self, subject: str, work: Awaitable[Outcome], *, show_wait: bool = False
    ) -> list[Effect]:
        """Await a dry run, and return its writes, its new warnings and its failure."""
        dry_run = self._dry_run
        try:
            outcome = await work
        except ApiError as error:
            outcome = (
                Retry(f"{subject}: {error}")
                if error.forbidden
                else api_errors.outcome_for(error, subject)
            )
        writes = dry_run.cluster.take_writes()
        if len(writes) > 1 and writes[-1].after and runs_once(writes[-1].after):
            writes = writes[-1:]  # Deleting the last run's Job is part of running it.
        by_object: dict[ObjectKey, list[Write]] = defaultdict(list)
        for write in writes:
            by_object[ref_of(write.after or write.before or {}).key].append(write)
        lasting = (each for each in by_object.values() if each[0].before or each[-1].after)
        effects = [await self._describe_writes(each) for each in lasting]
        for warning in dry_run.events.warnings:
            if warning not in self._shown_warnings:
                self._shown_warnings.add(warning)
                effects.append(Effect(Action.NOTE, warning))
        if isinstance(outcome, Failed | Blocked | Retry):
            action = Action.UNKNOWN if isinstance(outcome, Retry) else Action.FAIL
            effects.append(Effect(action, outcome.message))
        elif show_wait and isinstance(outcome, Waiting) and not effects:
            effects.append(Effect(Action.WAIT, outcome.message))
        return effects

    async def preview_objects(self, ctx: TaskContext, manifests: list[Manifest]) -> list[Effect]:
        effects = []
        for manifest in manifests:
            subject = str(ref_of(manifest.body))
            effects += await self.describe(subject, _apply(ctx, manifest, manifests))
        return effects

    async def preview_run(self, task: Task, ctx: TaskContext) -> list[Effect]:
        work = KINDS[task.kind].run(task, ctx)
        effects = await self.describe(f'Task "{task.name}"', work, show_wait=True)
        has_jinja = ctx.target.parsed_version.jinja_fields(task)
        if not (has_jinja and self._secret[secret_fields.task_key(task)]):
            return effects
        # Only the kind knows where in an object it has put those fields.
        hidden = ("(not shown: the task's fields depend on a secret value)",)
        return [replace(each, diff=hidden) if each.diff else each for each in effects]

    async def masked_fields(self, task: Task, step: StepRendering) -> Json | str:
        fields = await KINDS[task.kind].preview_fields(task, step)
        return masked(fields, self._secret[secret_fields.task_key(task)])

    def describe_render_error(self, error: RenderError, target: DesiredState) -> Effect:
        is_unknowable = outputs.may_be_awaited_by(error.template, target.parsed_version)
        return Effect(Action.UNKNOWN if is_unknowable else Action.FAIL, str(error))

    def redacted(self, effect: Effect) -> Effect:
        """Remove secret values from a message, and from fields to which someone copied them."""
        redact, holds_secret = self._dry_run.redactor.redact, self._dry_run.redactor.holds_secret
        diff = tuple(redact(line) if holds_secret(line) else line for line in effect.diff)
        # A message may quote part of a value, but a name that shares some letters is no leak.
        may_quote = effect.action in (Action.FAIL, Action.UNKNOWN) or holds_secret(effect.subject)
        return replace(
            effect, subject=redact(effect.subject) if may_quote else effect.subject, diff=diff
        )

    async def _describe_writes(self, writes: list[Write]) -> Effect:
        """Return the net effect of the writes to one object."""
        before, after = writes[0].before, writes[-1].after
        is_replaced = any(each.after is None for each in writes)
        ref = ref_of(after or before or {})
        if after is None:
            return Effect(Action.DELETE, str(ref))
        if before and not is_replaced and without_noise(before) == without_noise(after):
            return Effect(Action.LEAVE, str(ref))
        diff = tuple(unified(before, after, self._secret[ref.key]))
        if before is None:
            return Effect(Action.RUN if runs_once(after) else Action.CREATE, str(ref), diff)
        pods: tuple[str, ...] = ()
        stops_pods = is_replaced and restarts.stops_pods(before, after)
        if stops_pods or restarts.changes_pods(before, after):
            labels = f"{well_known.INSTANCE}={self._dry_run.state.metadata.name}"
            found = await self._dry_run.cluster.within(ref.namespace).select(POD, labels)
            pods = (restarts.pods_of if stops_pods else restarts.restarted)(after, found)
        if self.hides_diffs:
            diff = ("(not shown: the installed revision cannot be read, to tell what is secret)",)
        return Effect(Action.REPLACE if is_replaced else Action.CHANGE, str(ref), diff, pods)


async def _apply(ctx: TaskContext, manifest: Manifest, siblings: list[Manifest]) -> Outcome:
    prepared = await prepare_object(ctx, manifest, siblings, controlled=True, repeatable=True)
    return await apply_object(ctx, prepared) if isinstance(prepared, PreparedObject) else prepared
