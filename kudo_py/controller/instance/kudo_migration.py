"""Migrates an Instance from KUDO. No plan runs for it, and no workload is written to."""

from contextlib import suppress

from kudo_py.api import well_known
from kudo_py.api.inventory import Origin
from kudo_py.api.progress import ObjectRef
from kudo_py.controller.context import orphan_marker
from kudo_py.controller.context.reconcile_context import ReconcileContext
from kudo_py.controller.runtime.clock import now
from kudo_py.engine.base.plan_steps import steps_of
from kudo_py.engine.kudo_compat import migration
from kudo_py.engine.objects.metadata import ref_of
from kudo_py.engine.spec.desired_state import Blocker, DesiredState, resolve
from kudo_py.engine.spec.validation import plan_faults
from kudo_py.engine.status.conditions import PLAN_IN_PROGRESS
from kudo_py.engine.status.drift import ObjectKey
from kudo_py.kube import ApiError
from kudo_py.render import RenderError
from kudo_py.tasks.registry import check_task
from kudo_py.tasks.simulation.planned_objects import applied_at

_Origins = dict[str, Origin]
"""Where each plan renders an object."""
_EDITED = Blocker(PLAN_IN_PROGRESS, "The spec has changed since KUDO applied it.", stalled=False)


async def migrate(ctx: ReconcileContext) -> None:
    """Build the status and the inventory of an Instance that KUDO has managed until now.

    It is put off while the spec does not fit its OperatorVersion.
    """
    if not migration.needs_migration(ctx.state.status):
        return
    earlier = await _before_the_edit(ctx)
    target = earlier or resolve(ctx.state.instance, ctx.parsed_version, ctx.values.external_values)
    if not isinstance(target, DesiredState):
        return
    ctx.state.update_from_instance(migration.migrated_status, target, now())
    for ref, origins in (await _rendered(ctx, target)).values():
        try:
            await _adopt(ctx, target, ref, origins)
        except ApiError as error:  # The next plan that needs the object will report these.
            if not (error.forbidden or error.invalid):
                raise
    if well_known.FINALIZER in ctx.state.metadata.finalizers and not ctx.state.as_read.deleting:
        await orphan_marker.create(ctx.manager.client, ctx.state.metadata)
    blocker = ctx.findings.blocker
    if earlier:  # It is not ready: the plans for the edit have yet to be chosen.
        ctx.findings.blocker = blocker or _EDITED
    await ctx.store.save()
    ctx.findings.blocker = blocker


async def _before_the_edit(ctx: ReconcileContext) -> DesiredState | None:
    """Return the spec that `kudo init` recorded, if there has been an edit since."""
    recorded = ctx.state.status.completed
    is_edited = migration.is_edited(ctx.state.instance)
    return await ctx.renderings.target_of(recorded) if recorded and is_edited else None


async def _rendered(
    ctx: ReconcileContext, target: DesiredState
) -> dict[ObjectKey, tuple[ObjectRef, _Origins]]:
    parsed_version = target.parsed_version
    found: dict[ObjectKey, tuple[ObjectRef, _Origins]] = {}
    for plan in parsed_version.lifecycle_plans:
        if any(plan_faults(parsed_version, plan, check_task)):
            continue
        rendering = ctx.renderings.of_plan(target, plan)
        for position, _, _ in steps_of(parsed_version.plans[plan]):
            with suppress(RenderError):
                for manifest in await applied_at(rendering, [position]):
                    ref = ref_of(manifest.body)
                    is_random = manifest.template in parsed_version.unrepeatable_templates
                    origin = rendering.at(position).origin.replace(unrepeatable=is_random)
                    found.setdefault(ref.key, (ref, {}))[1][plan] = origin
    return found


async def _adopt(
    ctx: ReconcileContext, target: DesiredState, ref: ObjectRef, origins: _Origins
) -> None:
    kind = await ctx.cluster.kind_in_any_version(ref)
    body = await ctx.cluster.read(kind, ref.name) if kind else None
    entry = migration.entry_for(body, ctx.state.instance) if body else None
    if kind and body and entry:
        # KUDO gave a child Instance none of the labels, and a cluster-scoped object no namespace.
        seen = await ctx.cluster.get_cached(kind, ref.name)
        if seen is None or seen.ownership.instance != ctx.key:
            await ctx.cluster.label_for_watch(kind, ref.name, entry.uid)
        ctx.state.record_object(migration.with_origin(entry, body, ctx.state.status, origins))
