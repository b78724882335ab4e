"""Renders every template with the defaults, in each step that uses it, and reports what fails.

A required parameter or input has no default, so it gets a sample value. A failure that a sample may
have caused is only a warning.
"""

from kudo_py.api.base import Json
from kudo_py.errors import listing
from kudo_py.packages.verify import (
    certificates,
    rule_check,
    sample_values,
    shared_plans,
)
from kudo_py.packages.verify.analysis import TemplateAnalysis, TemplateProblem
from kudo_py.packages.verify.sample_rendering import GIVEN, SampleRendering, with_extra_plan
from kudo_py.render import Renderer
from kudo_py.render.uses import ANY


async def find_problems(analysis: TemplateAnalysis, renderer: Renderer) -> list[TemplateProblem]:
    parsed_version = with_extra_plan(analysis)

    async def check_with(samples: Json) -> SampleRendering:
        values = await rule_check.valid_samples(analysis, renderer, samples)
        return SampleRendering(analysis, renderer, parsed_version, samples, values)

    first = await check_with(sample_values.FIRST_SAMPLES)
    failures = again = await first.failures()
    suspects = {
        # The problem may be in a patch.
        template: _read_by(
            analysis,
            [template, failures[template].template],
            sample_values.sampled_names(analysis, plan),
        )
        for template, plan in first.failed_in.items()
    }
    rejections = first.rejections
    if any(suspects.values()) or rejections:  # Two sample values may happen to be equal.
        second = await check_with(sample_values.SECOND_SAMPLES)
        again = await second.failures()
        rejections &= second.rejections
    rejections |= set(shared_plans.problems(parsed_version, first.objects))
    rejections |= {*certificates.clashes(first.applied), *first.shortfalls}
    return [*first.merges, *first.outside.values(), *sorted(rejections)] + [
        _as_warning(fault, suspects[template])
        if _may_come_from(suspects[template], fault, again[template], analysis)
        else fault
        for template, fault in failures.items()
        if template in again
    ]


def _read_by(analysis: TemplateAnalysis, templates: list[str], parameters: set[str]) -> set[str]:
    names = analysis.reached_from(templates)
    if any(use.kind == "argument" for name in names for use in analysis.uses.get(name, ())):
        fields = analysis.contents.parsed_version.inline_fields
        names |= analysis.reached_from(each.name for each in fields if each.argument is not None)
    if any(use.kind == "item" for name in names for use in analysis.uses.get(name, ())):
        names |= {name for name in analysis.contents.fields if name.endswith(".forEach)")}
    uses = (use for name in names for use in analysis.uses.get(name, ()))
    read = {use.name for use in uses if use.kind in GIVEN}
    return parameters if ANY in read else parameters & read


def _may_come_from(
    sampled: set[str],
    fault: TemplateProblem,
    second_fault: TemplateProblem,
    analysis: TemplateAnalysis,
) -> bool:
    """Return whether a sample value may have caused the problem.

    That is so if other samples gave another problem, or if the line reads a sample or is a guard.
    """
    on_its_line = analysis.uses_at(fault.template, fault.line) if fault.line else []
    return bool(sampled) and (
        fault != second_fault
        or any(use.kind in GIVEN and use.name in sampled for use in on_its_line)
        or any(use.kind == "fail" for use in on_its_line)
    )


def _as_warning(fault: TemplateProblem, sampled: set[str]) -> TemplateProblem:
    names = listing(f'"{name}"' for name in sorted(sampled))
    note = f"(With a made-up value for {names}. Try a real one with `kudo package render -p`.)"
    return fault._replace(problem=f"{fault.problem} {note}", certain=False)
