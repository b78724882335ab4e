"""Keeping the inventory true between runs."""

from kudo_py.controller.journal import Journal
from kudo_py.engine import runs
from kudo_py.engine.checks import plan_faults
from kudo_py.engine.outcome import Done, Outcome, Waiting, worst
from kudo_py.engine.progress import steps_of
from kudo_py.engine.target import Target
from kudo_py.kube import ApiError
from kudo_py.render import RenderError
from kudo_py.tasks import check_task, faults
from kudo_py.tasks.preview import applied_at
from kudo_py.tasks.rendering import ref_of


async def tidy(journal: Journal) -> None:
    """Honours `kudo.dev/keep` on live objects, and forgets those that went as expected."""
    found = await journal.survey(journal.inventory.values())
    for entry, kind, seen in found.present:
        if seen.claim.keep and not entry.keep:
            journal.note(entry.but(keep=True))
        if seen.claim.keep and seen.claim.owner_uid and seen.held_by is None:
            await journal.cluster.disown(kind, entry.name, seen.claim.owner_uid)
    if journal.status.active_run is None:
        for entry in found.missing:
            if entry.optional or not entry.uid:
                journal.drop(entry)


async def stop_abandoned(journal: Journal) -> Outcome:
    """Deletes the unfinished Jobs of runs that were cut short, so that none works beside its
    successor. Done when they are gone."""
    if not (journal.blueprint and journal.blueprint.conventions.runs_own_jobs):
        return Done()
    cut_short = {run.number: run.uid for run in journal.status.runs if run.reason in runs.CUT_SHORT}
    entries = (
        each for each in journal.inventory.values() if each.one_off and each.run in cut_short
    )
    outcomes: list[Outcome] = []
    for entry, kind, seen in (await journal.survey(entries)).present:
        is_spared = seen.held_by is None and (seen.finished or entry.keep or seen.claim.keep)
        if is_spared or seen.run != cut_short[entry.run]:
            continue
        if seen.held_by is None:
            await journal.secure()
            try:
                await journal.cluster.delete(kind, entry.name, seen, "Foreground")
            except ApiError as error:
                outcomes.append(faults.setback(error, str(entry)))
                continue
        outcomes.append(Waiting(f"{entry}, of an earlier run, is being stopped"))
    return worst(outcomes)


async def excuse_leftovers(journal: Journal, target: Target, run_number: int) -> None:
    """After a new spec, `Ready` no longer needs the objects that no plan would apply again."""
    leftovers = {
        key
        for key, entry in journal.inventory.items()
        if not entry.optional and entry.run != run_number
    }
    blueprint = target.blueprint
    for plan in blueprint.lifecycle_plans:
        if not leftovers or any(plan_faults(blueprint, plan, check_task)):
            return
        rendering = journal.rendering(target, plan, run_number)
        positions = (position for position, _, _ in steps_of(blueprint.plans[plan]))
        try:
            leftovers -= {ref_of(each.body).key for each in await applied_at(rendering, positions)}
        except RenderError:  # What that plan needs is unknown, so everything still counts.
            return
    for key in leftovers:
        journal.note(journal.inventory[key].but(optional=True))
