"""Taking an Instance over from KUDO. No plan runs for it, and no workload is written to."""

from contextlib import suppress

from kudo_py.api import marks
from kudo_py.api.inventory import Origin
from kudo_py.api.progress import ObjectRef
from kudo_py.controller import anchor
from kudo_py.controller.clock import now
from kudo_py.controller.journal import Journal
from kudo_py.engine import succession
from kudo_py.engine.checks import plan_faults
from kudo_py.engine.conditions import PLAN_IN_PROGRESS
from kudo_py.engine.drift import ObjectKey
from kudo_py.engine.progress import steps_of
from kudo_py.engine.stamping import ref_of
from kudo_py.engine.target import Obstacle, Target, resolve
from kudo_py.kube import ApiError
from kudo_py.render import RenderError
from kudo_py.tasks import check_task
from kudo_py.tasks.preview import applied_at

_Places = dict[str, Origin]
"""Where each plan renders an object."""
_EDITED = Obstacle(PLAN_IN_PROGRESS, "The spec has changed since KUDO applied it.", stalled=False)


async def from_kudo(journal: Journal) -> None:
    """It is put off while the spec does not fit its OperatorVersion."""
    if not succession.is_inherited(journal.status):
        return
    earlier = await _before_the_edit(journal)
    target = earlier or resolve(journal.instance, journal.blueprint, journal.secrecy.supply)
    if not isinstance(target, Target):
        return
    journal.status = succession.taken_over(journal.instance, target, now())
    for ref, places in (await _rendered(journal, target)).values():
        try:
            await _claim(journal, target, ref, places)
        except ApiError as error:  # The next plan that needs the object will report these.
            if not (error.forbidden or error.invalid):
                raise
    if marks.FINALIZER in journal.metadata.finalizers and not journal.instance.deleting:
        await anchor.create(journal.world.client, journal.metadata)
    obstacle = journal.obstacle
    if earlier:  # It is not ready: the plans for the edit have yet to be chosen.
        journal.obstacle = obstacle or _EDITED
    await journal.save()
    journal.obstacle = obstacle


async def _before_the_edit(journal: Journal) -> Target | None:
    """Return the spec that `kudo init` recorded, if there has been an edit since."""
    recorded = journal.status.completed
    is_edited = succession.is_edited(journal.instance)
    return await journal.target_of(recorded) if recorded and is_edited else None


async def _rendered(journal: Journal, target: Target) -> dict[ObjectKey, tuple[ObjectRef, _Places]]:
    blueprint = target.blueprint
    found: dict[ObjectKey, tuple[ObjectRef, _Places]] = {}
    for plan in blueprint.lifecycle_plans:
        if any(plan_faults(blueprint, plan, check_task)):
            continue
        rendering = journal.rendering(target, plan)
        for position, _, _ in steps_of(blueprint.plans[plan]):
            with suppress(RenderError):
                for manifest in await applied_at(rendering, [position]):
                    ref = ref_of(manifest.body)
                    by_chance = manifest.template in blueprint.unrepeatable_templates
                    origin = rendering.at(position).origin.but(unrepeatable=by_chance)
                    found.setdefault(ref.key, (ref, {}))[1][plan] = origin
    return found


async def _claim(journal: Journal, target: Target, ref: ObjectRef, places: _Places) -> None:
    kind = await journal.cluster.locate(ref)
    body = await journal.cluster.read(kind, ref.name) if kind else None
    entry = succession.entry_for(body, journal.instance) if body else None
    if kind and body and entry:
        # KUDO gave a child Instance none of the labels, and a cluster-scoped object no namespace.
        seen = await journal.cluster.seen(kind, ref.name)
        if seen is None or seen.claim.instance != journal.key:
            await journal.cluster.bring_into_view(kind, ref.name, entry.uid)
        journal.note(succession.with_origin(entry, body, journal.status, places))
