"""Previews a step's own settings: its timeouts and its `need`."""

from kudo_py.engine.runs.step_progress import quorum
from kudo_py.tasks.effects import Action, Effect
from kudo_py.tasks.rendering import step_settings
from kudo_py.tasks.rendering.steps import StepRendering


async def preview(step: StepRendering, iterations: list[StepRendering]) -> list[Effect]:
    """Return what a step needs of its items. Raise the `RenderError` of any of its settings."""
    declared, parsed_version = step.declared, step.target.parsed_version
    wanted = [each for each in iterations if await each.is_wanted()]
    for iteration in wanted:
        await step_settings.check(step, iteration)
    is_about_items = quorum.condition_reads_item(declared, parsed_version)
    if declared.need is None or not (wanted or is_about_items or await step.is_wanted()):
        return []
    if (need := await step_settings.need(step)) <= len(wanted):
        return [Effect(Action.NOTE, f"{need} of its {len(wanted)} items must succeed")]
    sources = parsed_version.imports.expanded(
        f"{declared.when} {declared.for_each} {declared.need}"
    )
    action = Action.UNKNOWN if "outputs" in sources else Action.FAIL  # The run may change them.
    return [Effect(action, f"It needs {need} items to succeed, but only {len(wanted)} would run.")]
