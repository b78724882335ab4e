"""Renders one iteration of a step: its `when` and `forEach`, its fields and its objects."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, Protocol, TypeVar

from kudo_py.api import well_known
from kudo_py.api.base import Json
from kudo_py.api.inventory import Origin
from kudo_py.api.tasks import Task
from kudo_py.engine.base.plan_steps import Position
from kudo_py.engine.objects.metadata import StandardMetadata, ref_of, with_metadata
from kudo_py.engine.runs import quorum, steps
from kudo_py.engine.runs.progress import declared_at
from kudo_py.engine.runs.unfinished import (
    UnfinishedSpec,
    made_by_unfinished_specs,
)
from kudo_py.engine.secrets.sealing import is_sealed
from kudo_py.engine.spec import inline
from kudo_py.engine.spec.task_declaration import FieldType, Path, texts_in
from kudo_py.render import Context, Manifest, Renderer, RenderError
from kudo_py.render.helm import CHART
from kudo_py.tasks.rendering import kudo_compat, namespaces
from kudo_py.tasks.rendering.charts import (
    ChartRendering,
)
from kudo_py.tasks.rendering.patches import Patcher
from kudo_py.tasks.rendering.previous import (
    SpecChange,
    check_unfinished_specs,
    runs_for,
)
from kudo_py.tasks.rendering.template_context import TemplateContexts, template_set

T = TypeVar("T")


class _Plan(Protocol):
    """What the steps of a `PlanRendering` share."""

    contexts: TemplateContexts
    renderer: Renderer
    adapt: Callable[[Manifest], Awaitable[Manifest]]
    is_at_home: namespaces.IsAtHome

    @property
    def chart(self) -> ChartRendering:
        """Return one part of the package's chart, ready to apply."""


class StepRendering:
    """One step of a run, with one item of its `forEach`."""

    def __init__(
        self,
        rendering: _Plan,
        position: Position,
        item: Any,
        outputs: Json,
        previous: UnfinishedSpec | None = None,
    ) -> None:
        contexts = rendering.contexts
        self.item = item
        self.previous = previous
        """The unfinished spec that is its `previous`, if the completed one is not."""
        self.target = contexts.target
        self.instance = contexts.instance
        parsed_version, metadata = self.target.parsed_version, self.instance.metadata
        run_info = contexts.run_info
        phase, self.declared = declared_at(parsed_version.plans[contexts.plan], position)
        self.origin = Origin(
            run=run_info.number,
            phase=position.phase,
            step=position.step,
            item=item,
            previous=previous.label if previous else "",
        )
        self.standard_metadata = StandardMetadata(
            instance=metadata.name,
            operator=parsed_version.spec.operator.name,
            operator_version=parsed_version.spec.version,
            plan=contexts.plan,
            phase=phase.name,
            step=self.declared.name,
            run=run_info.uid,
            keeps_heritage=well_known.HELM_RELEASE in metadata.annotations,
        )
        self._full_context = contexts.build(outputs, phase.name, self.declared.name, item)
        self._change = contexts.change
        if previous:
            self._change = SpecChange(previous.revision, self.target.revision)
            self._full_context = contexts.with_change(self._full_context, self._change)
        self._other_specs = [each for each in run_info.unfinished if each is not previous]
        self.path = inline.step_path(contexts.plan, *position)
        self._plan = rendering
        self._renderer = rendering.renderer
        self._adapt = rendering.adapt
        self._templates = template_set(parsed_version)
        self._args: Json | None = None
        self._rendered: dict[tuple[str, ...], list[Manifest]] = {}
        self.patcher = Patcher(parsed_version.spec.patches)

    @property
    def _context(self) -> Context:
        self._require_secrets()
        return self._full_context

    def _require_secrets(self) -> None:
        context = self._full_context
        for name, value in (*context.params.items(), *context.inputs.items()):
            if is_sealed(value):
                problem = f'the secret value that "{name}" had for this run is no longer kept.'
                raise RenderError(inline.name_of(self.path), None, f"{problem} Run a plan anew.")

    def _context_for(self, change: SpecChange) -> Context:
        context = self._context
        return (
            context if change is self._change else self._plan.contexts.with_change(context, change)
        )

    async def _task_context(self, change: SpecChange) -> Context:
        """Return the context with `args`. Only tasks have those, so `when` can guard `with`."""
        context, args = self._context_for(change), self._args if change is self._change else None
        if args is None:
            path = (*self.path, "with")
            paths = [at for at, _ in texts_in(self.declared.args, path)]
            values = dict(zip(paths, await self._evaluate_in(context, paths), strict=True))
            args = inline.with_texts(self.declared.args, lambda at, _: values[at], path)
        if change is self._change:
            self._args = args
        return replace(context, args=args) if args else context

    async def _render_checked(
        self, render: Callable[[SpecChange], Awaitable[T]], *, of_task: bool
    ) -> T:
        """Render it, and also raise a `fail()` that the change from an unfinished spec meets."""
        result = await render(self._change)
        step = self if of_task else None
        await check_unfinished_specs(render, self.target.revision, self._other_specs, step)
        return result

    async def is_wanted(self) -> bool:
        """Return whether the step's `when` is true."""
        return await self._render_checked(self.condition_for, of_task=False)

    async def items(self) -> list[Any] | None:
        """Return the items of the step's `forEach`, or None if it has none."""
        return await self._render_checked(self.items_for, of_task=False)

    async def condition_for(self, change: SpecChange) -> bool:
        condition = await self._field("when", self.declared.when, change)
        return self.declared.when is None or steps.is_true(condition)

    async def refuses(self, change: SpecChange) -> bool:
        for task in (self.target.parsed_version.tasks[name] for name in self.declared.tasks):
            kind = self.target.parsed_version.kind_of(task)
            if kind.never_completes(task):
                return True
            try:
                await self._render(kind.names(task, FieldType.MANIFESTS), change)
            except RenderError:
                return True
        return False

    async def items_for(self, change: SpecChange) -> list[Any] | None:
        if self.declared.for_each is None:
            return None
        items: list[Any] | None = await self._field("forEach", self.declared.for_each, change)
        items = [] if items is None else items  # A list parameter that is not set.
        problem = steps.why_not_items(items)
        if problem := problem or (self.declared.need and quorum.why_not_distinct(items)):
            raise RenderError(inline.name_of((*self.path, "forEach")), None, problem)
        return items

    async def setting(self, name: str, written: Any) -> Any:
        """Evaluate another of the step's own fields."""
        return await self._field(name, written, self._change)

    async def evaluate_on(self, path: Path, result: str) -> Any:
        """Evaluate an expression of a task, with this `result`."""
        context = replace(await self._task_context(self._change), result=result)
        return (await self._evaluate_in(context, [path]))[0]

    async def evaluate(self, paths: Sequence[Path], *, as_text: bool = False) -> list[Any]:
        """Evaluate the Jinja in these fields of the spec."""
        return await self._render_checked(
            partial(self._evaluate, paths, as_text=as_text), of_task=True
        )

    async def render_spec(self, task: Task) -> Json:
        """Return the fields that a task's `spec` sets, with the Jinja in them rendered as text."""
        parsed_version = self.target.parsed_version
        paths = [each.path for each in parsed_version.jinja_fields(task)]
        values = await self.evaluate(paths, as_text=True) if paths else []
        texts, path = (
            dict(zip(paths, values, strict=True)),
            inline.task_path(parsed_version.spec, task),
        )
        spec: Json = inline.with_texts(task.spec.to_json(), texts.get, path)
        return spec

    async def field_value(self, task: Task, field: str) -> Any:
        """Return a field of a task's `spec`, in which a lone `{{ … }}` keeps its type."""
        written = task.spec.to_json().get(field)
        path = (*inline.task_path(self.target.parsed_version.spec, task), field)
        paths = [at for at, _ in texts_in(written, path)]
        values = dict(zip(paths, await self.evaluate(paths), strict=True))
        return inline.with_texts(written, lambda at, _: values[at], path)

    async def _evaluate(
        self, paths: Sequence[Path], change: SpecChange, *, as_text: bool = False
    ) -> list[Any]:
        return await self._evaluate_in(await self._task_context(change), paths, as_text=as_text)

    async def _evaluate_in(
        self, context: Context, paths: Sequence[Path], *, as_text: bool = False
    ) -> list[Any]:
        names = list(map(inline.name_of, paths))
        return await self._renderer.evaluate(
            self._templates, names, context, as_text=as_text, tenant=context.namespace
        )

    async def _render(self, templates: Sequence[str], change: SpecChange) -> list[Manifest]:
        context = await self._task_context(change)
        return await self._renderer.render(
            self._templates, templates, context, tenant=context.namespace
        )

    @property
    def variables(self) -> Json:
        """The variables that a CEL condition has besides its object and `args`."""
        names = ("params", "inputs", "outputs", "item")
        return {name: getattr(self._context, name) for name in names}

    async def evaluate_condition(self, path: Path, body: Json) -> bool | str:
        """Return whether the CEL in this field is true of an object, or why that is unknown."""
        name, tenant = inline.name_of(path), self._context.namespace
        return await self._renderer.evaluate_condition(
            self._templates, name, await self._cel_variables(name, body), tenant=tenant
        )

    async def evaluate_value(self, path: Path, body: Any) -> tuple[Any, str]:
        """Return what the CEL in this field makes of an object, or None and what that lacks."""
        name, tenant = inline.name_of(path), self._context.namespace
        return await self._renderer.evaluate_value(
            self._templates, name, await self._cel_variables(name, body), tenant=tenant
        )

    async def _cel_variables(self, name: str, body: Any) -> Json:
        args = (await self._task_context(self._change)).args
        variables = {"self": body, **self.variables, "args": args}
        typed = self._context.typed if name in self._templates.jinja else {}
        return variables | {key: each for key, each in typed.items() if key in variables}

    async def objects(self, templates: Sequence[str]) -> list[Manifest]:
        """Render the templates, and return their objects ready to apply."""
        key = tuple(templates)
        if key not in self._rendered:
            rendered = await self._render_checked(partial(self._render, key), of_task=True)
            self._rendered[key] = await self.post_process(rendered)
        return self._rendered[key]

    async def objects_to_delete(self, templates: Sequence[str]) -> list[Manifest]:
        """Render objects to delete, without patches: they may be little more than names."""
        rendered = await self._render_checked(partial(self._render, templates), of_task=True)
        manifests = await self.post_process(rendered, patch=False)
        if self.previous is None:
            return manifests
        # A step that deletes what would block a new member must not mistake a live one for new.
        removable = made_by_unfinished_specs(self.instance.status)
        if await runs_for(self, self._plan.contexts.change):
            own = await self._render(templates, self._plan.contexts.change)
            removable |= {
                ref_of(each.body).key for each in await self.post_process(own, patch=False)
            }
        return [each for each in manifests if ref_of(each.body).key in removable]

    async def chart(self, part: str) -> list[Manifest]:
        if (key := (CHART, part)) not in self._rendered:
            self._require_secrets()
            self._rendered[key] = await self.post_process(await self._plan.chart.part(part))
        return self._rendered[key]

    async def post_process(self, rendered: list[Manifest], *, patch: bool = True) -> list[Manifest]:
        """Patch and adapt the objects, and add their namespaces and standard metadata."""
        if self.target.parsed_version.conventions.lenient:
            rendered = await kudo_compat.without_duplicates(rendered, self._others_with_ports)
        if patch:
            rendered = await self.patcher.applied(rendered, self)
        manifests = [await self._adapt(each) for each in rendered]
        manifests = await namespaces.assign_namespaces(
            manifests, self.instance, self.target.parsed_version, self._plan.is_at_home
        )
        if not self.target.parsed_version.conventions.lenient:
            _reject_namesakes(manifests)
        return [self.with_standard_metadata(each.template, each.body) for each in manifests]

    async def document(self, template: str) -> Any:
        """Render a template that holds something other than whole objects."""

        async def render(change: SpecChange) -> Any:
            context = await self._task_context(change)
            return await self._renderer.document(
                self._templates, template, context, tenant=context.namespace
            )

        return await self._render_checked(render, of_task=True)

    def with_standard_metadata(self, template: str, body: Json) -> Manifest:
        return Manifest(template, with_metadata(body, self.standard_metadata))

    async def _others_with_ports(self, templates: set[str]) -> list[Manifest]:
        """Render the other templates with ports. A Service and its pods are often in two tasks."""
        others: list[Manifest] = []
        for name, text in self.target.parsed_version.spec.templates.items():
            if name not in templates and "containerPort" in text:
                with suppress(RenderError):  # Its own task will report that.
                    others += await self._render([name], self._change)
        return others

    async def _field(self, name: str, written: Any, change: SpecChange) -> Any:
        if not isinstance(written, str):
            return written
        (value,) = await self._evaluate_in(self._context_for(change), [(*self.path, name)])
        return value


def _reject_namesakes(manifests: list[Manifest]) -> None:
    """Reject two objects of one name, since the second would silently undo the first."""
    keys = set()
    for manifest in manifests:
        if (ref := ref_of(manifest.body)).key in keys:
            raise RenderError(manifest.template, None, f"the task has {ref} twice. Rename one.")
        keys.add(ref.key)
