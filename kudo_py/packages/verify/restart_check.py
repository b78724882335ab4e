"""Finds pods that would restart only because `first_install` has become false."""

from kudo_py.packages.verify import rule_check, sample_values
from kudo_py.packages.verify.analysis import TemplateAnalysis, TemplateProblem
from kudo_py.render import Renderer
from kudo_py.tasks.simulation.first_install import restart_error


async def find_problems(analysis: TemplateAnalysis, renderer: Renderer) -> list[TemplateProblem]:
    if not analysis.contents.parsed_version.reads_first_install:
        return []
    values = await rule_check.valid_samples(analysis, renderer, sample_values.FIRST_SAMPLES)
    error = await restart_error(renderer, *sample_values.sample_install(analysis, values))
    return [TemplateProblem(error.template, 0, error.problem)] if error else []
