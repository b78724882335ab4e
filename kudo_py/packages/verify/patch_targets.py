"""Finds patches that match nothing, or that cannot be merged into what they match.

Every step of every plan is rendered, whatever its `when`: with the defaults, and then with other
values while a patch has matched nothing.
"""

import difflib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice

from kudo_py.api.base import Json, Metadata
from kudo_py.api.instance import Instance
from kudo_py.api.operator_version import Patch
from kudo_py.api.revisions import Revision
from kudo_py.api.status import InstanceStatus
from kudo_py.api.tasks import Task
from kudo_py.engine.base.plan_steps import steps_of
from kudo_py.engine.spec import inline
from kudo_py.engine.spec.desired_state import DesiredState
from kudo_py.engine.spec.parsed_version import DEPLOY, ParsedVersion
from kudo_py.engine.spec.task_declaration import FieldType
from kudo_py.errors import listing
from kudo_py.packages.files.findings import Finding
from kudo_py.packages.verify import sample_values
from kudo_py.packages.verify.alternative_values import changes_to_try, may_render
from kudo_py.packages.verify.analysis import TemplateAnalysis, TemplateProblem
from kudo_py.render import Renderer, RenderError
from kudo_py.render.helm import CHART
from kudo_py.tasks.registry import KINDS, check_task, task_templates
from kudo_py.tasks.rendering.steps import StepRendering
from kudo_py.tasks.rendering.template_context import RunInfo
from kudo_py.tasks.simulation.simulated_outputs import SimulatedRun

_INSTANCE = "any-instance"
_MAX_TRIES = 60
_MAX_ITEMS = 100


async def find_unmatched(
    analysis: TemplateAnalysis, renderer: Renderer
) -> tuple[list[Finding], list[Finding]]:
    """Return errors, and warnings where the target may be in a template that cannot render here."""
    parsed_version, source = analysis.contents.parsed_version, analysis.contents.operator.source
    if not parsed_version.spec.patches:
        return [], []
    usual, search = (
        sample_values.parameter_values(analysis, sample_values.FIRST_SAMPLES),
        _TargetSearch(parsed_version),
    )
    await search.render_all(renderer, _INSTANCE, usual)
    errors = [
        analysis.finding(TemplateProblem(name, 0, _with_name_placeholder(why)))
        for name, why in search.misfits.items()
    ]
    warnings: list[Finding] = []
    kinds = {patch.target.kind for patch in search.missing.values()}
    for changes in islice(changes_to_try(analysis, kinds, usual), _MAX_TRIES if kinds else 0):
        if search.missing:
            await search.render_all(renderer, _INSTANCE, usual | changes)
    for index, patch in search.missing.items():
        kind = patch.target.kind
        unknown = search.failed - search.rendered if search.names_of(kind) else search.failed
        message = (
            f'The patch "{patch.template}" matches nothing: no plan makes '
            f"{search.describe_miss(index)} "
            "Correct the target, or, if only unusual values make it, add `optional: true`."
        )
        findings = (
            warnings if any(may_render(analysis, each, [kind]) for each in unknown) else errors
        )
        findings.append(
            source.finding(("patches", index, "target"), _with_name_placeholder(message))
        )
    return errors, warnings


async def find_unmatched_in_instance(
    analysis: TemplateAnalysis, renderer: Renderer, name: str, values: Json
) -> list[Finding]:
    """Return the patches whose target seems to have another name in this Instance."""
    parsed_version, source = analysis.contents.parsed_version, analysis.contents.operator.source
    usual, actual = _TargetSearch(parsed_version), _TargetSearch(parsed_version)
    await actual.render_all(renderer, name, values)
    if actual.missing:
        await usual.render_all(
            renderer,
            _INSTANCE,
            sample_values.parameter_values(analysis, sample_values.FIRST_SAMPLES),
        )
    return [
        source.finding(
            ("patches", index, "target"),
            f'The patch "{patch.template}" has no effect on Instance "{name}", '
            f"which does not have {actual.describe_miss(index)}",
        )
        for index, patch in actual.missing.items()
        if index not in usual.missing
        if len(actual.names_of(patch.target.kind)) >= len(usual.names_of(patch.target.kind))
    ]


@dataclass
class _TargetSearch:
    """Renders the plans, and records which patches have matched."""

    parsed_version: ParsedVersion
    matched: set[int] = field(default_factory=set)
    misfits: dict[str, str] = field(default_factory=dict)
    """Why a patch cannot be merged, by the patch's template."""
    rendered: set[str] = field(default_factory=set)
    failed: set[str] = field(default_factory=set)
    _seen: set[tuple[str, str]] = field(default_factory=set)
    _sought: dict[int, str] = field(default_factory=dict)

    @property
    def missing(self) -> dict[int, Patch]:
        return {
            index: patch
            for index, patch in enumerate(self.parsed_version.spec.patches)
            if patch.target.kind and not (patch.optional or index in self.matched)
        }

    def names_of(self, kind: str) -> list[str]:
        return [name for each, name in self._seen if each == kind]

    def describe_miss(self, index: int) -> str:
        """Describe the patch's target and the nearest objects that were rendered."""
        target = self.parsed_version.spec.patches[index].target
        kind, name = target.kind, self._sought.get(index, target.name)

        def unlikeness(seen: tuple[str, str]) -> tuple[float, float]:
            return -_similarity(seen[0], kind), -_similarity(seen[1], name)

        nearest = sorted(sorted(self._seen), key=unlikeness)[:3]
        others = listing(f'{each} "{called}"' for each, called in nearest) or "none"
        return f'{kind} "{name}". Nearest: {others}.' if name else f"a {kind}. Nearest: {others}."

    async def render_all(self, renderer: Renderer, name: str, values: Json) -> None:
        for run in _runs(self.parsed_version, renderer, name, values):
            await run.begin()
            for position, _, step in steps_of(self.parsed_version.plans[run.rendering.plan]):
                named = filter(None, map(self.parsed_version.tasks.get, step.tasks))
                tasks = [task for task in named if not self.parsed_version.kind_of(task).deletes]
                turns = []
                with suppress(RenderError):
                    turns = await run.rendering.iterations(position)
                if not turns:
                    self.failed |= {each for task in tasks for each in task_templates(task)}
                for iteration in turns[:_MAX_ITEMS]:
                    for task in tasks:
                        is_sound = await self._renders(task, iteration)
                        is_chart = self.parsed_version.kind_of(task).has_field(FieldType.CHART_PART)
                        names = [CHART] if is_chart else task_templates(task)
                        (self.rendered if is_sound else self.failed).update(names)
                    await self._record(iteration)
                run.simulate_step(step)

    async def _renders(self, task: Task, step: StepRendering) -> bool:
        if any(check_task(task, self.parsed_version)):
            return False
        kind = KINDS[task.kind]
        try:
            if kind.has_field(FieldType.MANIFESTS):  # Even those of a Toggle that is off.
                await step.objects(kind.names(task, FieldType.MANIFESTS))
            elif not kind.installs_child:
                await kind.applies(task, step)
        except RenderError as error:
            return error in step.patcher.failures
        return True

    async def _record(self, step: StepRendering) -> None:
        self._seen |= step.patcher.offered
        self.matched |= step.patcher.matched
        for index, patch in self.missing.items():
            if patch.target.name and index not in self._sought:
                with suppress(RenderError):
                    path = inline.patch_target_path(index)
                    (self._sought[index],) = await step.evaluate([path], as_text=True)
        with suppress(RenderError):
            if step.patcher.misfits and await step.is_wanted():
                self.misfits = step.patcher.misfits | self.misfits


def _runs(
    parsed_version: ParsedVersion, renderer: Renderer, name: str, values: Json
) -> Iterator[SimulatedRun]:
    revision = Revision(digest="", namespace="", operator_version="", content="", parameters=values)
    for plan in parsed_version.plans:
        status = InstanceStatus(completed=None if plan == DEPLOY else revision)
        instance = Instance(metadata=Metadata(name=name, namespace="default"), status=status)
        inputs = sample_values.input_values(parsed_version, plan, sample_values.FIRST_SAMPLES)
        run_info = RunInfo(1, "", inputs, status.completed)
        yield SimulatedRun(
            renderer, instance, DesiredState(parsed_version, revision), plan, run_info
        )


def _similarity(one: str, other: str) -> float:
    return difflib.SequenceMatcher(None, one.casefold()[:100], other.casefold()[:100]).ratio()


def _with_name_placeholder(message: str) -> str:
    return message.replace(_INSTANCE, "{{ name }}")
