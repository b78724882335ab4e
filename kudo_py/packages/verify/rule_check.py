"""Checks `validations` against the defaults, and chooses sample values that satisfy them."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, product

from kudo_py.api.base import Json
from kudo_py.api.plans import Plan
from kudo_py.api.status import InstanceStatus
from kudo_py.engine.spec import inline
from kudo_py.engine.spec.declarations import parameter_rules
from kudo_py.packages.verify import sample_values
from kudo_py.packages.verify.analysis import TemplateAnalysis, TemplateProblem
from kudo_py.render import Renderer, RenderError
from kudo_py.render.uses import ANY
from kudo_py.tasks.rendering.parameter_rules import Rules

_MAX_TRIES = 300
_OF_A_RUN = {"input": "inputs", "output": "outputs", "item": "item", "pipe": "pipes"}


async def find_problems(analysis: TemplateAnalysis, renderer: Renderer) -> list[TemplateProblem]:
    """Return the rules that the defaults break, and those that cannot be evaluated."""
    values = await valid_samples(analysis, renderer, sample_values.FIRST_SAMPLES)
    problems = []
    for index, name in _sound_rules(analysis):
        message = inline.name_of(parameter_rules.message_path(index))
        if early := list(_reads_of_a_run(analysis, name, message)):
            problems += early
            continue
        is_certain = not _sampled_by(analysis, name)
        try:
            rules = _rules(analysis, renderer, values)
            said = await rules.rendered_message(index) if message in analysis.uses else ""
            if not await rules.holds(index) and is_certain:
                problems.append(TemplateProblem(name, 0, f"the defaults break this rule: {said}"))
            # A rule may forbid what is unchanged, so this only looks for errors.
            await _rules(analysis, renderer, values, is_update=True).holds(index)
        except RenderError as error:
            is_certain = is_certain or error.template == message
            problems.append(
                TemplateProblem(error.template, error.line or 0, error.problem, is_certain)
            )
    return problems


async def valid_samples(analysis: TemplateAnalysis, renderer: Renderer, samples: Json) -> Json:
    """Return a value for every parameter, with samples that break no rule if any are found."""
    values = sample_values.parameter_values(analysis, samples)
    satisfied: list[int] = []
    for index, rule in _sound_rules(analysis):
        names = sorted(_sampled_by(analysis, rule))
        choices = [
            [values[name], *sample_values.candidates(analysis, name, rule, values)]
            for name in names
        ]
        for chosen in islice(product(*choices), _MAX_TRIES) if names else ():
            tried = values | dict(zip(names, chosen, strict=True))
            if await _all_hold(_rules(analysis, renderer, tried), [index, *satisfied]):
                values = tried
                satisfied.append(index)
                break
    return values


async def _all_hold(rules: Rules, indexes: list[int]) -> bool:
    with suppress(RenderError):
        for index in indexes:
            if not await rules.holds(index):
                return False
        return True
    return False


def _sound_rules(analysis: TemplateAnalysis) -> Iterator[tuple[int, str]]:
    """Yield the index and the template name of each `ok` that has no syntax error."""
    for index in range(len(analysis.contents.parsed_version.spec.validations)):
        if (name := inline.name_of(parameter_rules.ok_path(index))) in analysis.uses:
            yield index, name


def _reads_of_a_run(analysis: TemplateAnalysis, *templates: str) -> Iterator[TemplateProblem]:
    for template in templates:
        for kind in sorted(_OF_A_RUN.keys() & {use.kind for use in analysis.uses_at(template, 0)}):
            problem = f"a validation is checked before any run, so it has no `{_OF_A_RUN[kind]}`."
            yield TemplateProblem(template, 0, f"{problem} Call fail() in a step instead.")


def _sampled_by(analysis: TemplateAnalysis, rule: str) -> set[str]:
    """Return the parameters with no default that a rule reads."""
    sampled = sample_values.sampled_names(analysis, Plan())
    read = {use.name for use in analysis.uses_at(rule, 0) if use.kind == "parameter"}
    return sampled if ANY in read else sampled & read


def _rules(
    analysis: TemplateAnalysis, renderer: Renderer, values: Json, *, is_update: bool = False
) -> Rules:
    instance, target = sample_values.sample_install(analysis, values)
    status = InstanceStatus(completed=target.revision if is_update else None)
    return Rules(renderer, instance.replace(status=status), target)
