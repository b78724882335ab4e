"""Correcting the times in a status that no longer hold, before anything is decided by them."""

from kudo_py.controller.context.reconcile_context import ReconcileContext
from kudo_py.engine.runs import clock_skew
from kudo_py.engine.triggers import recovery


async def correct(journal: ReconcileContext) -> None:
    run, parsed_version = journal.status.active_run, journal.parsed_version
    if run and run.revision:
        pinned = await journal.target_of(run.revision)
        parsed_version = pinned.parsed_version if pinned else None
    elif run and parsed_version and parsed_version.name != run.operator_version:
        parsed_version = None
    status = clock_skew.corrected(journal.status, parsed_version, journal.now())
    journal.status = recovery.without_ended_spell(status, journal.now())
