"""The questions that a preview answers: of a spec, of a requested plan, and of drift."""

from collections.abc import Sequence
from dataclasses import replace

from kudo_py.api.base import Json
from kudo_py.api.inventory import InventoryEntry
from kudo_py.api.status import Cause, Run
from kudo_py.controller.replay import Replay, ReplayError
from kudo_py.engine import drift, runs
from kudo_py.engine.choice import attempt_for
from kudo_py.engine.outcome import Outcome, Retry
from kudo_py.engine.recourse import reopened
from kudo_py.engine.runs import Order
from kudo_py.engine.sealing import is_sealed
from kudo_py.engine.target import Target
from kudo_py.preview.describing import Describer
from kudo_py.preview.forecast import Deed, Effect, Forecast, Section
from kudo_py.preview.notebook import Notebook
from kudo_py.preview.unsealing import with_real_values
from kudo_py.preview.walk import Walk
from kudo_py.render import RenderError
from kudo_py.tasks.leftovers import PlanError, is_spared, leftovers
from kudo_py.tasks.placing import place


async def of_spec(notebook: Notebook, target: Target) -> Forecast:
    """The plans that it needs. If there are none, how the cluster has drifted from it."""
    target = await with_real_values(notebook, target)
    describer = await _describer(notebook)
    attempt = attempt_for(notebook.status, target)
    if attempt is None:
        return await _of_drift(notebook, describer, target)
    sections = []
    if attempt.failure:
        sections.append(
            Section(
                f'Plan "{attempt.remaining[0]}" has failed for this very spec. What follows '
                "happens only if it is run again, as with `kudo plan retry`."
            )
        )
        attempt = reopened(attempt)
    notebook.status = notebook.status.but(attempted=attempt)
    for plan in attempt.remaining:
        walk = Walk(notebook, describer, target, Order(plan, attempt.cause))
        sections += await walk.sections()
        if walk.run.status.terminal:
            break
        if plan == attempt.remaining[-1] and (pruned := await _pruned(notebook, target, walk.run)):
            sections.append(Section("No plan renders these any longer:", pruned))
        notebook.status = runs.complete(notebook.status, target, notebook.now())
    return _forecast(describer, sections, has_changes=True)


async def of_request(notebook: Notebook, target: Target, plan: str, inputs: Json) -> Forecast:
    target = await with_real_values(notebook, target)
    describer = await _describer(notebook)
    walk = Walk(notebook, describer, target, Order(plan, Cause.REQUEST, inputs=inputs))
    return _forecast(describer, await walk.sections(), has_changes=True)


async def _describer(notebook: Notebook) -> Describer:
    """Live objects hold secrets where the installed revision put them."""
    describer, completed = Describer(notebook), notebook.status.completed
    if completed and any(map(is_sealed, completed.parameters.values())):
        describer.is_blind = True
    elif completed and (installed := await notebook.target_of(completed)):
        for plan in installed.blueprint.plans:
            await describer.learn(installed, plan)
    elif completed:
        describer.is_blind = bool(completed.secret)
    return describer


async def _pruned(notebook: Notebook, target: Target, run: Run) -> list[Effect]:
    if not target.blueprint.prunes:
        return []
    try:
        entries = await leftovers(
            notebook.rendering, notebook.instance, target, run, notebook.cluster
        )
    except (RenderError, PlanError) as error:
        return [Effect(Deed.NOTE, f"Nothing would be pruned, since a plan has a fault. {error}")]
    effects = []
    for entry in entries:
        kind = await notebook.cluster.locate(entry)
        cluster = notebook.cluster.within(entry.namespace)
        seen = await cluster.inspect(kind, entry.name) if kind else None
        if seen and seen.uid == entry.uid:
            stays = Effect(Deed.NOTE, f"{entry} stays, since it is kept or still at work.")
            effects.append(stays if is_spared(entry, seen) else Effect(Deed.PRUNE, str(entry)))
    return effects


async def _of_drift(notebook: Notebook, describer: Describer, target: Target) -> Forecast:
    replay, effects = Replay(notebook), []

    async def put_back(entry: InventoryEntry) -> Outcome:
        try:
            return await place(*await replay.placement(entry))
        except ReplayError as error:
            return Retry(f"{entry}: {error}")

    for entry in drift.guarded(notebook.status):
        effects += await describer.of(str(entry), put_back(entry))
    effects = [each for each in effects if each.deed is not Deed.LEAVE]
    has_drifted = any(each.deed not in (Deed.NOTE, Deed.UNKNOWN) for each in effects)
    title = "No plan would run, and no object differs from what was applied."
    if has_drifted:
        repairs = drift.mode_of(notebook.instance, target.blueprint) == "repair"
        fate = "Drift repair does" if repairs else "Drift is only reported. Undoing it would do"
        title = f"No plan would run, but objects have drifted. {fate} this:"
    return _forecast(describer, [Section(title, effects)], has_changes=has_drifted)


def _forecast(describer: Describer, sections: Sequence[Section], *, has_changes: bool) -> Forecast:
    clean = [
        replace(each, effects=list(map(describer.redacted, each.effects))) for each in sections
    ]
    return Forecast(clean, has_changes)
