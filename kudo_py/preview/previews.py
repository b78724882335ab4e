"""The entry points: previews of a changed spec, of a requested plan, and of drift."""

from collections.abc import Sequence
from dataclasses import replace

from kudo_py.api.base import Json
from kudo_py.api.inventory import InventoryEntry
from kudo_py.api.runs import Cause, Run
from kudo_py.api.status import InstanceStatus
from kudo_py.controller.context.replay import Replay, ReplayError, reapply
from kudo_py.controller.instance import first_install
from kudo_py.engine.base.outcome import Outcome, Retry
from kudo_py.engine.runs import transitions
from kudo_py.engine.runs.starting import RunRequest
from kudo_py.engine.scheduling.plan_selection import attempt_for, reopened
from kudo_py.engine.secrets.sealing import is_sealed
from kudo_py.engine.spec.desired_state import Blocker, DesiredState
from kudo_py.engine.status import drift
from kudo_py.errors import KudoError
from kudo_py.preview import declaration_changes, schedule_changes
from kudo_py.preview.describing import Describer
from kudo_py.preview.dry_run_context import DryRunContext
from kudo_py.preview.result import DiffResult, Section
from kudo_py.preview.run_preview import RunPreview
from kudo_py.preview.secret_values import with_real_values
from kudo_py.render import RenderError
from kudo_py.tasks.effects import Action, Effect
from kudo_py.tasks.leftovers import PlanError, find_leftovers, is_spared
from kudo_py.tasks.rendering.parameter_rules import require_valid


async def preview_spec(dry_run: DryRunContext, target: DesiredState) -> DiffResult:
    """Preview what a spec does to the objects, and then to what runs by itself."""
    target = await with_real_values(dry_run, target)
    await require_valid(dry_run.renderings.renderer, dry_run.state.instance, target)
    instance, completed = dry_run.state.instance, dry_run.state.status.completed
    installed = await dry_run.renderings.target_of(completed) if completed else None
    changes = {
        **declaration_changes.effects_by_title(installed, target),
        "Schedules:": list(schedule_changes.effects(instance, target, dry_run.clock.now())),
    }
    sections = [Section(title, effects) for title, effects in changes.items() if effects]
    result = await _preview_objects(dry_run, target)
    return DiffResult([*result.sections, *sections], has_changes=True) if sections else result


async def _preview_objects(dry_run: DryRunContext, target: DesiredState) -> DiffResult:
    """Preview the plans that a spec needs or, if it needs none, the drift from it."""
    describer = await _new_describer(dry_run)
    attempt = attempt_for(dry_run.state.status, target)
    if attempt is None:
        return await _preview_drift(dry_run, describer, target)
    sections = []
    note = await first_install.decide(dry_run, dry_run.renderings.renderer, target)
    if isinstance(note, Blocker):
        raise KudoError(note.message)
    if note:
        sections.append(Section(note))
    if attempt.failure:
        sections.append(
            Section(
                f'Plan "{attempt.remaining[0]}" has failed for this very spec. What follows '
                "happens only if it is run again, as with `kudo plan retry`."
            )
        )
        attempt = reopened(attempt)
    dry_run.state.update(InstanceStatus.replace, attempted=attempt)
    for plan in attempt.remaining:
        run_preview = RunPreview(dry_run, describer, target, RunRequest(plan, attempt.cause))
        sections += await run_preview.sections()
        if run_preview.run.status.terminal:
            break
        if plan == attempt.remaining[-1] and (
            pruned := await _pruning_effects(dry_run, target, run_preview.run)
        ):
            sections.append(Section("No plan renders these any longer:", pruned))
        dry_run.state.update(transitions.complete, run_preview.run.uid, target, dry_run.clock.now())
    return _redacted_result(describer, sections, has_changes=True)


async def preview_request(
    dry_run: DryRunContext, target: DesiredState, plan: str, inputs: Json
) -> DiffResult:
    """Preview a requested run of a plan."""
    target = await with_real_values(dry_run, target)
    describer = await _new_describer(dry_run)
    run_preview = RunPreview(
        dry_run, describer, target, RunRequest(plan, Cause.REQUEST, inputs=inputs)
    )
    return _redacted_result(describer, await run_preview.sections(), has_changes=True)


async def _new_describer(dry_run: DryRunContext) -> Describer:
    """Return a describer that knows where the installed revision put secret values."""
    describer, completed = Describer(dry_run), dry_run.state.status.completed
    if completed and any(map(is_sealed, completed.parameters.values())):
        describer.hides_diffs = True
    elif completed and (installed := await dry_run.renderings.target_of(completed)):
        for plan in installed.parsed_version.plans:
            await describer.record_secret_fields(installed, plan)
    elif completed:
        describer.hides_diffs = bool(completed.secret)
    return describer


async def _pruning_effects(dry_run: DryRunContext, target: DesiredState, run: Run) -> list[Effect]:
    if not target.parsed_version.prunes:
        return []
    try:
        entries = await find_leftovers(
            dry_run.renderings.of_plan, dry_run.state.instance, target, run, dry_run.cluster
        )
    except (RenderError, PlanError) as error:
        return [Effect(Action.NOTE, f"Nothing would be pruned, since a plan has a fault. {error}")]
    effects = []
    for entry in entries:
        kind = await dry_run.cluster.kind_in_any_version(entry)
        cluster = dry_run.cluster.within(entry.namespace)
        seen = await cluster.get_uncached(kind, entry.name) if kind else None
        if seen and seen.uid == entry.uid:
            stays = Effect(Action.NOTE, f"{entry} stays, since it is kept or still running.")
            effects.append(stays if is_spared(entry, seen) else Effect(Action.PRUNE, str(entry)))
    return effects


async def _preview_drift(
    dry_run: DryRunContext, describer: Describer, target: DesiredState
) -> DiffResult:
    replay, effects = Replay(dry_run), []

    async def apply_again(entry: InventoryEntry) -> Outcome:
        try:
            return await reapply(*await replay.prepare(entry))
        except ReplayError as error:
            return Retry(f"{entry}: {error}")

    for entry in drift.checked_entries(dry_run.state.status):
        effects += await describer.describe(str(entry), apply_again(entry))
    effects = [each for each in effects if each.action is not Action.LEAVE]
    has_drifted = any(each.action not in (Action.NOTE, Action.UNKNOWN) for each in effects)
    title = "No plan would run, and no object differs from what was applied."
    if has_drifted:
        repairs = drift.mode_of(dry_run.state.instance, target.parsed_version) == "repair"
        lead = "Drift repair does" if repairs else "Drift is only reported. Undoing it would do"
        title = f"No plan would run, but objects have drifted. {lead} this:"
    return _redacted_result(describer, [Section(title, effects)], has_changes=has_drifted)


def _redacted_result(
    describer: Describer, sections: Sequence[Section], *, has_changes: bool
) -> DiffResult:
    clean = [
        replace(each, effects=list(map(describer.redacted, each.effects))) for each in sections
    ]
    return DiffResult(clean, has_changes)
