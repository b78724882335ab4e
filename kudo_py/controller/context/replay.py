"""Renders an object again, exactly as the run that last applied it did."""

from dataclasses import replace

from kudo_py.api.base import Json
from kudo_py.api.inventory import InventoryEntry, Origin
from kudo_py.api.runs import Run
from kudo_py.engine.base.outcome import Failed, Outcome
from kudo_py.engine.base.plan_steps import Position
from kudo_py.engine.data.certificates import CertificateRequest
from kudo_py.engine.kudo_compat.dependencies_hash import with_mounts_hash
from kudo_py.engine.objects.artifacts import is_artifact
from kudo_py.engine.objects.metadata import ref_of
from kudo_py.engine.runs import origins
from kudo_py.engine.runs.unfinished import spec_labelled
from kudo_py.errors import KudoError
from kudo_py.kube import ApiError
from kudo_py.render import RenderError
from kudo_py.tasks import api_errors
from kudo_py.tasks.applier.applying import apply_object
from kudo_py.tasks.applier.config_hashes import recorded_hash
from kudo_py.tasks.applier.prepared_object import PreparedObject, owner_for
from kudo_py.tasks.context import ApplyContext, InstanceContext
from kudo_py.tasks.kinds.certificate import issuing
from kudo_py.tasks.registry import KINDS
from kudo_py.tasks.rendering.plans import PlanRendering
from kudo_py.tasks.rendering.template_context import RunInfo

CANNOT_REPLAY = "CannotRenderAgain"
_PARAMETERS_LOST = "the parameters that it was rendered with are no longer kept."


class ReplayError(KudoError):
    """An object cannot be rendered again. The message says why."""


class Replay:
    """Renders and applies the objects of the inventory, for drift repair and rollback."""

    def __init__(self, ctx: InstanceContext) -> None:
        self._ctx = ctx
        self._renderings: dict[tuple[int, str], tuple[Run, PlanRendering]] = {}

    async def apply(self, entry: InventoryEntry) -> Outcome:
        """Render the object again and apply it. `Done` means written, not healthy."""
        try:
            ctx, prepared = await self.prepare(entry)
        except ReplayError as error:
            advice = "Run a plan that applies it."
            if is_artifact(entry):
                advice = "Restore it from a backup, since a new one would hold other keys."
            return Failed(CANNOT_REPLAY, f"{entry} cannot be put back: {error} {advice}")
        try:
            return await reapply(ctx, prepared)
        except ApiError as error:
            return api_errors.outcome_for(error, str(prepared))

    async def body(self, entry: InventoryEntry) -> Json | None:
        """Return the object as it was last applied, or None if it cannot be rendered again."""
        try:
            return (await self.prepare(entry))[1].body
        except ReplayError:
            return None

    async def prepare(self, entry: InventoryEntry) -> tuple[ApplyContext, PreparedObject]:
        """Return the object ready to apply, and its run's context; or raise `ReplayError`."""
        ctx, origin = self._ctx, entry.origin
        if origin is None:
            raise ReplayError("there is no record of how it was rendered.")
        if origin.unrepeatable:
            raise ReplayError("it holds values that were made once, and would now differ.")
        run, rendering = await self._rendering_of(origin)
        step = rendering.at(Position(origin.phase, origin.step), origin.item, origin.previous)
        for task in (
            step.target.parsed_version.tasks[name] for name in reversed(step.declared.tasks)
        ):
            try:
                manifests = await KINDS[task.kind].applies(task, step)
            except RenderError as error:
                raise ReplayError(str(error)) from None
            for manifest in reversed(manifests):
                ref = ref_of(manifest.body)
                if ref.key == entry.key and (kind := await ctx.cluster.kind_of(ref)):
                    body = with_mounts_hash(manifest.body, origin.mounts)
                    applying = ctx.for_run(rendering.target, run)
                    restored = _as_first_applied(entry, run).replace(
                        api_version=ref.api_version,
                        hash=recorded_hash(applying, body),
                    )
                    controlled = not KINDS[task.kind].installs_child
                    owner = owner_for(ctx.state.metadata, restored, controlled=controlled)
                    return applying, PreparedObject(
                        manifest.template, kind, ref, body, restored, owner
                    )
        raise ReplayError("its step no longer gives it, or its kind is no longer served.")

    async def _rendering_of(self, origin: Origin) -> tuple[Run, PlanRendering]:
        if (key := (origin.run, origin.previous)) not in self._renderings:
            ctx, status = self._ctx, self._ctx.state.status
            run = origins.run_numbered(status, origin.run)
            revision = origins.revision_of(status, run.digest) if run else None
            previous = origins.revision_of(status, run.previous) if run else None
            if run is None or revision is None or (run.previous and previous is None):
                raise ReplayError(_PARAMETERS_LOST)
            target = await ctx.renderings.target_of(revision)
            if target is None:
                raise ReplayError("its OperatorVersion has changed, and no snapshot is left.")
            run_info = RunInfo.from_run(run, previous)
            if origin.previous:
                if (spec := spec_labelled(status, origin.previous, previous, revision)) is None:
                    raise ReplayError(_PARAMETERS_LOST)
                run_info = replace(run_info, unfinished=(spec,))
            self._renderings[key] = run, ctx.renderings.of_plan(target, run.plan, run_info)
        return self._renderings[key]


async def reapply(ctx: ApplyContext, prepared: PreparedObject) -> Outcome:
    """Apply what `Replay.prepare` has returned. A certificate's Secret first gets its data."""
    if request := CertificateRequest.in_manifest(prepared.body):
        return await issuing.reapply(ctx, request, prepared)
    return await apply_object(ctx, prepared)


def _as_first_applied(entry: InventoryEntry, run: Run) -> InventoryEntry:
    return entry.replace(
        run=run.number, pending=None, deleted=False, optional=False, obsolete=False
    )
