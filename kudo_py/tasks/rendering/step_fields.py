"""Evaluates the Jinja and CEL in the fields of a step and of its tasks, for one iteration."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from kudo_py.api.base import Json
from kudo_py.api.tasks import Task
from kudo_py.engine.base.plan_steps import Position
from kudo_py.engine.runs.progress import declared_at
from kudo_py.engine.runs.step_progress import steps
from kudo_py.engine.runs.unfinished import (
    UnfinishedSpec,
)
from kudo_py.engine.secrets.sealing import is_sealed
from kudo_py.engine.spec import inline
from kudo_py.engine.spec.declarations.step_validation import repeated_item
from kudo_py.engine.spec.task_declaration import FieldType, Path, texts_in
from kudo_py.render import Context, Manifest, Renderer, RenderError
from kudo_py.tasks.rendering.previous import (
    SpecChange,
    check_unfinished_specs,
)
from kudo_py.tasks.rendering.template_context import TemplateContexts, template_set

T = TypeVar("T")


class StepFields:
    """The variables of one step with one item, and the fields that are evaluated with them."""

    def __init__(
        self,
        contexts: TemplateContexts,
        renderer: Renderer,
        position: Position,
        item: Any,
        outputs: Json,
        previous: UnfinishedSpec | None,
    ) -> None:
        self.item = item
        self.previous = previous
        """The unfinished spec that is its `previous`, if the completed one is not."""
        self.target = contexts.target
        self.instance = contexts.instance
        self.path = inline.step_path(contexts.plan, *position)
        parsed_version = self.target.parsed_version
        phase, self.declared = declared_at(parsed_version.plans[contexts.plan], position)
        self._full_context = contexts.build(outputs, phase.name, self.declared.name, item)
        self._change = contexts.change
        if previous:
            self._change = SpecChange(previous.revision, self.target.revision)
            self._full_context = contexts.with_change(self._full_context, self._change)
        self._other_specs = [each for each in contexts.run_info.unfinished if each is not previous]
        self._contexts = contexts
        self._renderer = renderer
        self._templates = template_set(parsed_version)
        self._args: Json | None = None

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
        return context if change is self._change else self._contexts.with_change(context, change)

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
        if self.declared.need and not problem and (repeat := repeated_item(items)):
            problem = f"this gives {repeat} twice, and `need` counts each item once. Use `unique`."
        if problem:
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

    async def _field(self, name: str, written: Any, change: SpecChange) -> Any:
        if not isinstance(written, str):
            return written
        (value,) = await self._evaluate_in(self._context_for(change), [(*self.path, name)])
        return value
