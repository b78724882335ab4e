"""Correcting the times in a status that no longer hold, before anything is decided by them."""

from kudo_py.controller.journal import Journal
from kudo_py.engine import future_times, recovery


async def correct(journal: Journal) -> None:
    run, blueprint = journal.status.active_run, journal.blueprint
    if run and run.revision:
        pinned = await journal.target_of(run.revision)
        blueprint = pinned.blueprint if pinned else None
    elif run and blueprint and blueprint.name != run.operator_version:
        blueprint = None
    status = future_times.corrected(journal.status, blueprint, journal.now())
    journal.status = recovery.without_ended_spell(status, journal.now())
