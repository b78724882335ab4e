"""Finds the steps that need more items to succeed than they have."""

from kudo_py.engine.spec import inline
from kudo_py.packages.verify import sample_values
from kudo_py.packages.verify.analysis import TemplateAnalysis, TemplateProblem
from kudo_py.tasks.rendering import step_settings
from kudo_py.tasks.rendering.steps import StepRendering

_KNOWN_ONLY_IN_A_RUN = ("output", "input", "previous")


async def shortfall(
    analysis: TemplateAnalysis, step: StepRendering, items: int
) -> TemplateProblem | None:
    """Return the problem of a step that has this many items with the defaults, if it has one."""
    if step.declared.need is None or (need := await step_settings.need(step)) <= items:
        return None
    names = (inline.name_of((*step.path, key)) for key in ("need", "forEach"))
    fields = [name for name in names if name in analysis.uses]  # Validation counts literals.
    uses = [use for name in fields for use in analysis.uses_at(name, 0)]
    parsed_version, plan = step.target.parsed_version, step.standard_metadata.plan
    parameters = {use.name for use in uses if use.kind == "parameter"}
    guessed = sample_values.sampled_names(analysis, parsed_version.plans[plan])
    if not fields or parameters & guessed or any(use.kind in _KNOWN_ONLY_IN_A_RUN for use in uses):
        return None
    problem = f"the step needs {need} items to succeed, but its `forEach` has {items}"
    advice = "Lower its `need`, or skip it with `when`."
    # A plan on request may be meant for Instances that are larger than the default.
    is_certain = not parameters or plan in parsed_version.lifecycle_plans
    where = " with the default parameters" if parameters else ""
    return TemplateProblem(fields[0], 1, f"{problem}{where}. {advice}", is_certain)
