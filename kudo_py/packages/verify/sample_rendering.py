"""Renders every plan with one set of sample values, and collects what fails."""

from collections.abc import Awaitable, Collection
from itertools import starmap
from typing import Any

from kudo_py.api.base import Json, Metadata
from kudo_py.api.instance import Instance
from kudo_py.api.plans import Phase, Plan, Step
from kudo_py.api.revisions import Revision
from kudo_py.api.status import InstanceStatus
from kudo_py.api.tasks import Task, TaskSpec
from kudo_py.engine.base.plan_steps import Position, steps_of
from kudo_py.engine.charts import helm_hooks
from kudo_py.engine.objects import namespaces
from kudo_py.engine.objects.duplicate_keys import why_rejected
from kudo_py.engine.objects.kinds import is_crd
from kudo_py.engine.objects.metadata import ref_of, why_misannotated
from kudo_py.engine.spec import inline
from kudo_py.engine.spec.desired_state import DesiredState
from kudo_py.engine.spec.parsed_version import CLEANUP, DEPLOY, ParsedVersion
from kudo_py.engine.spec.task_declaration import FieldType
from kudo_py.packages.verify import (
    kudo_compat,
    quorums,
    sample_values,
)
from kudo_py.packages.verify.analysis import TemplateAnalysis, TemplateProblem
from kudo_py.packages.verify.references import is_namespace
from kudo_py.render import Manifest, Renderer, RenderError
from kudo_py.render.helm import CHART
from kudo_py.render.uses import ANY
from kudo_py.tasks.kinds import apply
from kudo_py.tasks.registry import KINDS, check_task, task_templates
from kudo_py.tasks.rendering import step_settings
from kudo_py.tasks.rendering.plans import PlanRendering
from kudo_py.tasks.rendering.steps import StepRendering
from kudo_py.tasks.rendering.template_context import RunInfo
from kudo_py.tasks.simulation.simulated_outputs import SimulatedRun

_EXTRA_PLAN = "(in no plan)"
GIVEN = ("parameter", "optional", "input")
_VALUES = (*GIVEN, "previous", "output", "item", "argument", "fail")
_IN_NO_STEP = ("input", "item", "argument")
_MAX_ITEMS = 10


class SampleRendering:
    """One rendering of all plans, with one set of sample values."""

    def __init__(
        self,
        analysis: TemplateAnalysis,
        renderer: Renderer,
        parsed_version: ParsedVersion,
        samples: Json,
        values: Json,
    ) -> None:
        self._analysis = analysis
        self._renderer = renderer
        self._parsed_version = parsed_version
        self._guess = samples
        self._revision = Revision(
            digest="", namespace="", operator_version="", content="", parameters=values
        )
        self._failures: dict[str, TemplateProblem] = {}
        self.failed_in: dict[str, Plan] = {}
        self.objects: dict[str, list[Manifest]] = {}
        """What each plan applies or deletes."""
        self.applied: list[Manifest] = []
        """What the plans are sure to apply with these values."""
        self.shortfalls: list[TemplateProblem] = []
        self.merges: list[TemplateProblem] = []
        self.outside: dict[str, TemplateProblem] = {}
        self.rejections: set[TemplateProblem] = set()
        self._crds: list[Json] = []
        self._guessed_outputs: set[str] = set()
        self._unknown: Collection[str] = ()
        """The kinds of value that may differ in every real run of the current step."""

    async def failures(self) -> dict[str, TemplateProblem]:
        """Return each template's first failure, which may be in a file that it includes."""
        parsed_version = self._parsed_version
        manifest = self._analysis.contents.operator.content.namespace_manifest
        for plan in sorted(parsed_version.plans, key=lambda name: name != DEPLOY):
            run = self._run(plan)
            self._guessed_outputs = run.guessed
            self._record_outputs(plan, await run.begin())
            if error := await _catch_error(step_settings.plan_timeout(run.rendering)):
                self._record(error.template, plan, error)
            for position, _, step in steps_of(parsed_version.plans[plan]):
                run.begin_step(step)
                await self._step(run.rendering, position)
                run.simulate_step(step)
                if plan == _EXTRA_PLAN and manifest in self._analysis.uses:
                    failure = await _catch_error(
                        _render_namespace(manifest, run.rendering.at(position))
                    )
                    self._record(manifest, plan, failure)
            self._record_outputs(plan, [] if plan in (_EXTRA_PLAN, CLEANUP) else await run.end())
            self._record_outputs(plan, await run.probe_errors() if plan == DEPLOY else [])
        return self._failures

    def _run(self, plan: str) -> SimulatedRun:
        name = f"{self._parsed_version.spec.operator.name}-instance"
        status = InstanceStatus(completed=None if plan == DEPLOY else self._revision)
        instance = Instance(metadata=Metadata(name=name, namespace="example"), status=status)
        inputs = sample_values.input_values(self._parsed_version, plan, self._guess)
        run_info = RunInfo(1, "", inputs, status.completed)
        target = DesiredState(self._parsed_version, self._revision)
        return SimulatedRun(self._renderer, instance, target, plan, run_info, self._record_merges)

    async def _step(self, rendering: PlanRendering, position: Position) -> None:
        """Render a step. One with no items or a false `when` is checked only where it needs no
        value."""
        plan = rendering.plan
        self._unknown, turns = (), []
        try:
            turns = await rendering.iterations(position)
        except RenderError as error:
            self._record(error.template, plan, error)
        source = inline.name_of((*inline.step_path(plan, *position), "forEach"))
        items_are_real = bool(turns) and not self._reads_simulated_output(source, 0)
        unknown = _IN_NO_STEP if plan == _EXTRA_PLAN else () if items_are_real else ("item",)
        whole = rendering.at(position)
        for iteration in turns[:_MAX_ITEMS] or [whole]:
            self._unknown = unknown
            if not (await self._is_wanted(iteration) and turns):
                self._unknown = _VALUES
            elif fault := await _catch_error(step_settings.check(whole, iteration)):
                self._record(fault.template, plan, fault)
            elif shortfall := await quorums.shortfall(self._analysis, whole, len(turns)):
                self.shortfalls.append(shortfall)
            for task in filter(None, map(self._parsed_version.tasks.get, iteration.declared.tasks)):
                await self._fields(task, iteration)
                await self._task(task, iteration)

    async def _is_wanted(self, iteration: StepRendering) -> bool:
        try:
            return await iteration.is_wanted()
        except RenderError as error:
            self._record(error.template, iteration.standard_metadata.plan, error)
            return False

    async def _fields(self, task: Task, step: StepRendering) -> None:
        for each in self._parsed_version.jinja_fields(task):
            failure = await _catch_error(step.evaluate([each.path], as_text=True))
            if not failure and each.path[-1] in ("duration", "every"):
                failure = await _catch_error(KINDS[task.kind].check_rendered(task, step))
            self._record(each.name, step.standard_metadata.plan, failure)

    async def _record_merges(self, manifest: Manifest) -> Manifest:
        for merge in manifest.merges:
            problem = f"In {ref_of(manifest.body)}, {merge}"
            self.merges.append(TemplateProblem(manifest.template, 0, problem, certain=False))
        return manifest

    async def _task(self, task: Task, step: StepRendering) -> None:
        """Render a task, even a Toggle that is off, since its objects are rendered to be
        deleted."""
        names = [name for name in task_templates(task) if name in self._analysis.uses]
        names = [name for name in names if name not in self._failures]
        plan, kind = step.standard_metadata.plan, self._parsed_version.kind_of(task)
        if kind.has_field(FieldType.CHART_PART):
            if CHART not in self._failures and not any(check_task(task, self._parsed_version)):
                self._record(
                    CHART, plan, await self._try(KINDS[task.kind].applies(task, step), task, plan)
                )
        elif kind.has_field(FieldType.DOCUMENT) and task_templates(task):
            if names and not any(check_task(task, self._parsed_version)):
                self._record(
                    names[0], plan, await _catch_error(KINDS[task.kind].applies(task, step))
                )
        elif not kind.has_field(FieldType.MANIFESTS):  # Its own fields may make an object.
            if not any(check_task(task, self._parsed_version)):
                error = await self._try(_objects_from_fields(task, step), task, plan)
                self._record(error.template if error else "", plan, error)
        elif together := await self._try(_render_objects(task, names, step), task, plan):
            for name in names if len(names) > 1 else ():
                self._record(name, plan, await _catch_error(_render_objects(task, [name], step)))
            if names and not self._failures.keys() & names:
                self._record(names[0], plan, together)
        elif task.spec.outputs and names and names == task_templates(task):
            self._record(names[0], plan, await _catch_error(apply.applies(task, step)))

    async def _try(
        self, rendering: Awaitable[list[Manifest]], task: Task, plan: str
    ) -> RenderError | None:
        """Return the failure, or else record the first object that goes to each other namespace."""
        try:
            manifests = await rendering
        except RenderError as error:
            return error
        self.objects.setdefault(plan, []).extend(manifests)
        kind = self._parsed_version.kind_of(task)
        if not (kind.deletes or kind.has_field(FieldType.PARAMETER) or self._unknown):
            self.applied += manifests
        self._crds += (each.body for each in manifests if is_crd(each.body))
        for each in () if kind.deletes else manifests:
            if problem := why_rejected(each.body, self._crds):
                self._record_rejection(each.template, problem)
            if problem := why_misannotated(each.body):
                self._record_rejection(each.template, f"In {ref_of(each.body)}, {problem}")
        for each in manifests:
            if (ref := ref_of(each.body)).namespace and ref.namespace not in self.outside:
                advice = namespaces.needs_account(ref)
                self.outside[ref.namespace] = TemplateProblem(
                    each.template, 0, advice, certain=False
                )
        return None

    def _record_rejection(self, template: str, problem: str) -> None:
        if helm_hooks.is_chart_template(self._parsed_version, template):
            template, problem = CHART, f"{problem} (In {template}.)"
        self.rejections.add(TemplateProblem(template, 0, problem))

    def _record(self, template: str, plan: str, error: RenderError | None) -> None:
        if error and plan != DEPLOY and self._insists_on_a_value(error):
            return
        if error and template not in self._failures and not self._is_excused(error, template):
            problem = error.problem.replace(f" (Reached from {template}.)", "")
            if error.template in self._parsed_version.spec.imports.values():
                problem = problem.partition(" (Reached from ")[0]  # Report it once for all.
            problem += "" if plan in (DEPLOY, _EXTRA_PLAN) else f' (In plan "{plan}".)'
            is_certain = not (error.template == CHART and helm_hooks.may_want_values(problem))
            self._failures[template] = TemplateProblem(
                error.template, error.line or 0, problem, is_certain
            )
            self.failed_in[template] = self._parsed_version.plans[plan]

    def _record_outputs(self, plan: str, errors: list[RenderError]) -> None:
        self._unknown = ()
        for error in errors:
            self._record(error.template, plan, error)

    def _is_excused(self, error: RenderError, template: str) -> bool:
        """Return whether the error may come from a value that no real run would have there."""
        places = [(error.template, error.line or 0)]
        if error.template in self._parsed_version.spec.imports.values():
            # A macro may have got the value as an argument.
            calls = (use for use in self._analysis.uses.get(template, ()) if use.kind == "import")
            places += [(template, use.line) for use in calls]
        kinds = {use.kind for place in places for use in self._analysis.uses_at(*place)}
        return bool(kinds & {*self._unknown}) or any(starmap(self._reads_simulated_output, places))

    def _insists_on_a_value(self, error: RenderError) -> bool:
        """Return whether the error is a guard on an unset parameter.

        A later plan may need a parameter that an install can do without.
        """
        uses = self._analysis.uses_at(error.template, error.line) if error.line else []
        values = self._revision.parameters
        return any(use.kind == "fail" for use in uses) and any(
            use.kind == "parameter" and values.get(use.name, "") is None for use in uses
        )

    def _reads_simulated_output(self, template: str, line: int) -> bool:
        guessed = self._guessed_outputs
        read = {use.name for use in self._analysis.uses_at(template, line) if use.kind == "output"}
        return bool(read and guessed and (read & guessed or ANY in read | guessed))


async def _catch_error(rendering: Awaitable[Any]) -> RenderError | None:
    try:
        await rendering
    except RenderError as error:
        return error
    return None


async def _render_objects(task: Task, templates: list[str], step: StepRendering) -> list[Manifest]:
    """Render templates, and reject Namespaces that the text search misses, as in a List."""
    parsed_version = step.target.parsed_version
    render = step.objects_to_delete if parsed_version.kind_of(task).deletes else step.objects
    manifests = await render(templates)
    if parsed_version.conventions.rejects_namespace_objects:
        kudo_compat.reject_namespaces(manifests, parsed_version.spec.templates)
    return manifests


async def _objects_from_fields(task: Task, step: StepRendering) -> list[Manifest]:
    """Return the objects of a task with no template. Its first field stands in for one."""
    manifests = await KINDS[task.kind].applies(task, step)
    fields = step.target.parsed_version.jinja_fields(task)
    return [Manifest(fields[0].name, each.body) for each in manifests if fields]


async def _render_namespace(template: str, step: StepRendering) -> None:
    if not is_namespace(await step.document(template)):
        problem = "a `namespaceManifest` must be exactly one Namespace, with apiVersion v1."
        raise RenderError(template, None, problem)


def with_extra_plan(analysis: TemplateAnalysis) -> ParsedVersion:
    """Add a plan that runs the tasks and templates that no other does, and sees every pipe."""
    version, parsed_version = analysis.contents.version, analysis.contents.parsed_version
    steps = (step for plan in parsed_version.plans.values() for _, _, step in steps_of(plan))
    in_steps = {name for step in steps for name in step.tasks}
    # An unused Jinja or Starlark file may be a partial, which cannot be rendered alone.
    unused = (
        sorted(analysis.uses.keys() - analysis.used) if parsed_version.conventions.lenient else []
    )
    strays = [name for name in unused if not analysis.may_include(name)]
    spare = Task(name=_EXTRA_PLAN, kind="Apply", spec=TaskSpec(resources=tuple(strays)))
    tasks = (*version.spec.tasks, spare)
    names = tuple(task.name for task in tasks if task.name not in in_steps or task.spec.pipe)
    plan = Plan(phases=(Phase(name="main", steps=(Step(name="main", tasks=names),)),))
    spec = version.spec.replace(tasks=tasks, plans=parsed_version.plans | {_EXTRA_PLAN: plan})
    return ParsedVersion(
        version.replace(spec=spec).manifest(),
        KINDS,
        engine_is_guessed=parsed_version.engine_is_guessed,
    )
