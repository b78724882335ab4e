"""Returning the cluster to the last completed revision. It runs none of the package's plans, and
so no Job or command: it puts back each object as it was, and removes those that are new."""

from dataclasses import replace

from kudo_py.api.progress import State
from kudo_py.api.status import Run
from kudo_py.controller import logs, outputs, upkeep
from kudo_py.controller.clock import now
from kudo_py.controller.journal import Journal
from kudo_py.controller.replay import CANNOT_REPLAY, Replay
from kudo_py.engine import progress, recourse, runs, storage
from kudo_py.engine.blueprint import DEPLOY
from kudo_py.engine.outcome import Done, Failed, Outcome, Retry, Waiting, worst
from kudo_py.engine.target import Target
from kudo_py.errors import listing
from kudo_py.kube import ApiError
from kudo_py.tasks import faults, finalizers
from kudo_py.tasks.apply import state_of
from kudo_py.tasks.scope import Site


async def advance(journal: Journal, installed: Target, run: Run) -> Outcome:
    logs.turn_to_run(run)
    await journal.secure()
    site = Site(journal.cluster, journal, installed, run)
    for position, work in ((recourse.RESTORE, _restore), (recourse.REMOVE, _remove)):
        if (
            progress.step_at(journal.status.plan_status[run.plan], position).status
            is State.COMPLETE
        ):
            continue
        outcome = await upkeep.clear_the_way(journal)
        if isinstance(outcome, Done):
            outcome = await work(journal, site)
        outcome = replace(outcome, message=journal.redact(outcome.message))
        plan = progress.with_outcome(journal.status.plan_status[run.plan], position, outcome)
        journal.status = runs.with_plan(journal.status, plan)
        if isinstance(outcome, Failed):
            journal.status = runs.fail(journal.status, outcome, now())
        if not isinstance(outcome, Done):
            return outcome
    # A version that is only upgraded to needs no deploy plan.
    plans = installed.blueprint.plans
    name = next(
        each for each in (DEPLOY, installed.blueprint.upgrade_plan, *plans) if each in plans
    )
    if failure := await outputs.publish(journal, journal.rendering(installed, name), settles=True):
        journal.warn(failure.reason, failure.message)
    journal.status = recourse.rolled_back(journal.status, installed, now())
    return Done()


async def _restore(journal: Journal, site: Site) -> Outcome:
    if not recourse.has_reapplied(journal.status):
        if not isinstance(outcome := await _reapply(journal), Done):
            return outcome
        journal.status = recourse.with_reapplied(journal.status, True)
    outcome = worst([await state_of(site, entry) for entry in recourse.to_restore(journal.status)])
    if isinstance(outcome, Retry):  # One has been deleted since.
        journal.status = recourse.with_reapplied(journal.status, False)
    elif isinstance(outcome, Done) and (left := recourse.beyond_restoring(journal.status)):
        outcome = Done(f"Left as changed, for want of an earlier state: {listing(map(str, left))}.")
        journal.warn("NotRolledBack", outcome.message)
    return outcome


async def _reapply(journal: Journal) -> Outcome:
    """One object that cannot be put back does not keep the others from it."""
    replay, outcomes = Replay(journal), []
    for entry in recourse.to_restore(journal.status):
        is_touched = entry.pending is not None or entry.deleted
        if recourse.is_spared(entry):
            continue
        outcome = await replay.apply(entry)
        if entry.deleted and entry.key[:2] == storage.CLAIM and isinstance(outcome, Done):
            message = f"The failed plan deleted {entry}. It is made again, without its data."
            journal.warn("NotRolledBack", message)
        if is_touched or not (isinstance(outcome, Failed) and outcome.reason == CANNOT_REPLAY):
            outcomes.append(outcome)
    return worst(outcomes)


async def _remove(journal: Journal, site: Site) -> Outcome:
    entries = list(filter(recourse.to_remove, journal.inventory.values()))
    if not isinstance(outcome := await finalizers.delete_first(site.cluster, entries), Done):
        return outcome
    found = await journal.survey(entries)
    outcomes: list[Outcome] = [*found.unknown]
    for entry, kind, seen in reversed(found.present):
        if seen.claim.keep:
            continue
        cluster = site.cluster.within(entry.namespace)
        try:
            if seen.held_by is None:
                await cluster.delete(kind, entry.name, seen, "Background")
        except ApiError as error:
            outcomes.append(faults.setback(error, str(entry)))
            continue
        if (after := await cluster.seen(kind, entry.name)) and not after.gone:
            outcomes.append(Waiting(f"{entry}: {after.lingering}"))
    return worst(outcomes)
