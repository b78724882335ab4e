"""Finds the mistakes in what checks and triggers read, and the probes that nothing reads."""

from collections.abc import Iterator

from kudo_py.api.base import Json, Metadata
from kudo_py.api.instance import Instance
from kudo_py.api.plans import Plan
from kudo_py.api.revisions import Revision
from kudo_py.engine.spec.desired_state import DesiredState
from kudo_py.engine.spec.inline import Inline, automation_fields
from kudo_py.errors import suggest
from kudo_py.packages.files.findings import Finding
from kudo_py.packages.verify import sample_values
from kudo_py.packages.verify.analysis import TemplateAnalysis, TemplateProblem
from kudo_py.render import Renderer
from kudo_py.render.observed import NOT_A_POD
from kudo_py.render.uses import ANY, Use
from kudo_py.tasks.rendering.observed import evaluate_observed

_SAMPLE_POD = "example-0"
_SIGNS_OF_NONE = (" is none, so it has no ", "NoneType")


def find_problems(analysis: TemplateAnalysis) -> Iterator[TemplateProblem]:
    """Yield the misreadings of probes, checks and `result`, and uses of them out of place."""
    spec = analysis.contents.parsed_version.spec
    fields = {each.name: each for each in automation_fields(spec)}
    reached = analysis.reached_from(fields)
    declared = {
        "probe": [each.name for each in spec.probes],
        "check": [each.name for each in spec.checks],
    }
    for template in reached:
        for kind, name, line in analysis.uses.get(template, ()):
            if kind in declared and name not in (ANY, *declared[kind]):
                problem = f'the package declares no {kind} "{name}".'
                yield TemplateProblem(template, line, f"{problem} {suggest(name, declared[kind])}")
    for template in reached | _conditions_on_text(analysis):
        for kind, problem, line in analysis.uses.get(template, ()):
            if kind == "misread":
                yield TemplateProblem(template, line, problem)
    for field in fields.values():
        for use in analysis.uses_at(field.name, 0):
            if problem := _misuse(analysis, field, use):
                yield TemplateProblem(field.name, 1, problem)
    for template in analysis.uses.keys() - reached - set(spec.imports.values()):
        for use in (use for use in analysis.uses_at(template, 0) if use.kind == "observed"):
            problem = f"only checks and triggers have `{use.name}`."
            advice = "To give a plan a value from it, use a trigger's `inputs`."
            line = use.line if use in analysis.uses[template] else 0
            yield TemplateProblem(template, line, f"{problem} {advice}")


def unused_probes(analysis: TemplateAnalysis) -> Iterator[Finding]:
    spec = analysis.contents.parsed_version.spec
    reached = analysis.reached_from(each.name for each in automation_fields(spec))
    uses = (use for name in reached for use in analysis.uses.get(name, ()))
    read = {use.name for use in uses if use.kind == "probe"}
    if ANY in read or reached & analysis.syntax_errors.keys():
        return
    for index, probe in enumerate(spec.probes):
        if probe.name not in read:
            message = f'Probe "{probe.name}" is not used. Read it in a check, or remove it.'
            yield analysis.contents.operator.source.finding(("probes", index), message)


async def try_without_answers(
    analysis: TemplateAnalysis, renderer: Renderer
) -> list[TemplateProblem]:
    """Find each condition that raises when no pod answers, which is when it matters most."""
    parsed_version = analysis.contents.parsed_version
    conditions = [
        each.name
        for each in automation_fields(parsed_version.spec)
        if each.path[2] in ("ok", "when") and each.name in analysis.uses and parsed_version.plans
    ]
    if not conditions:
        return []
    values = sample_values.parameter_values(analysis, sample_values.FIRST_SAMPLES)
    revision = Revision(digest="", namespace="", operator_version="", content="", parameters=values)
    instance = Instance(metadata=Metadata(name="example", namespace="example"))
    target, observed = DesiredState(parsed_version, revision), _without_answers(analysis)
    problems = []
    for name in conditions:
        _, error, reads = await evaluate_observed(renderer, instance, target, name, observed)
        reads_a_probe = any(read[0] == "probes" for read in reads)
        if NOT_A_POD in error:
            guessed = sample_values.sampled_names(analysis, Plan())
            is_certain = not any(use.name in guessed for use in analysis.uses_at(name, 0))
            if not any(use.kind == "misread" for use in analysis.uses_at(name, 0)):
                problems.append(TemplateProblem(name, 1, NOT_A_POD, is_certain))
        elif reads_a_probe and any(sign in error for sign in _SIGNS_OF_NONE):
            problem = (
                "this cannot be evaluated when a pod gives no result, so no trigger fires on it "
                "then. Test the result with `is not none` before you use it."
            )
            problems.append(TemplateProblem(name, 1, problem, certain=False))
    return problems


def _conditions_on_text(analysis: TemplateAnalysis) -> set[str]:
    """Return the fields whose `result` is text, since their task has no other `type`."""
    parsed_version = analysis.contents.parsed_version
    tasks = parsed_version.spec.tasks
    return {
        each.name
        for each in parsed_version.inline_fields
        if each.has_result and tasks[int(each.path[1])].spec.type in ("", "string")
    }


def _without_answers(analysis: TemplateAnalysis) -> Json:
    spec = analysis.contents.parsed_version.spec
    uses = (use for each in analysis.uses.values() for use in each)
    return {
        "probes": {each.name: {_SAMPLE_POD: None} for each in spec.probes},
        "checks": {each.name: False for each in spec.checks},
        "outputs": {use.name: _SAMPLE_POD for use in uses if use.kind == "output"},
        "unhealthy": [],
        "now": "2000-01-01T00:00:00Z",
    }


def _misuse(analysis: TemplateAnalysis, field: Inline, use: Use) -> str:
    parsed_version = analysis.contents.parsed_version
    section, index, key = field.path[:3]
    if section == "checks" and use.kind == "check" and isinstance(index, int):
        if use.name in (each.name for each in parsed_version.spec.checks[index:]):
            return f'a check sees only the checks above it, and "{use.name}" is not one of them.'
    elif key == "inputs" and use.kind in ("parameter", "optional"):
        parameter = parsed_version.parameters.get(use.name)
        if parameter and parameter.is_secret:
            advice = "Have the plan read it from `params`."
            return f'"{use.name}" is secret, and anyone may read a PlanRun\'s inputs. {advice}'
    return ""
