"""The objects of one run of a plan, with the context and the metadata of each step."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, TypeVar

from kudo_py.api import well_known
from kudo_py.api.base import Json
from kudo_py.api.instance import Instance
from kudo_py.api.inventory import Origin
from kudo_py.engine.base.canonical import canonical
from kudo_py.engine.objects.metadata import StandardMetadata, ref_of, with_metadata
from kudo_py.engine.runs import steps
from kudo_py.engine.runs.progress import Position, declared_at
from kudo_py.engine.runs.run_ids import run_id
from kudo_py.engine.runs.unfinished import (
    Item,
    UnfinishedSpec,
    made_by_unfinished_specs,
    merged_items,
)
from kudo_py.engine.secrets.sealing import is_sealed
from kudo_py.engine.spec import inline
from kudo_py.engine.spec.desired_state import DesiredState
from kudo_py.engine.spec.parsed_version import DEPLOY, ParsedVersion
from kudo_py.engine.task_rules import pipes
from kudo_py.render import Context, Manifest, Renderer, RenderError, TemplateSet
from kudo_py.render.helm import CHART
from kudo_py.tasks.rendering import kudo_compat, namespaces
from kudo_py.tasks.rendering.charts import Chart, Keeper, afresh, order_for
from kudo_py.tasks.rendering.patches import Patcher
from kudo_py.tasks.rendering.previous import (
    Change,
    best_previous,
    previous_values,
    raise_refusal,
    runs_for,
)
from kudo_py.tasks.rendering.run_info import RunInfo

T = TypeVar("T")


def template_set(parsed_version: ParsedVersion) -> TemplateSet:
    # The digest is short, so the name keeps one tenant from colliding with another's.
    key = f"{parsed_version.namespace}/{parsed_version.name}/{parsed_version.content}"
    engine = parsed_version.conventions.engine
    jinja = parsed_version.spec.jinja_templates
    return TemplateSet(
        key, engine, parsed_version.templates, parsed_version.engine_is_guessed, jinja
    )


async def as_written(manifest: Manifest) -> Manifest:
    return manifest


class Rendering:
    def __init__(
        self,
        renderer: Renderer,
        instance: Instance,
        target: DesiredState,
        plan: str,
        run_info: RunInfo | None = None,
        *,
        outputs: Callable[[], Json] | None = None,
        adapt: Callable[[Manifest], Awaitable[Manifest]] = as_written,
        keeper: Keeper = afresh,
        is_at_home: namespaces.IsAtHome = namespaces.unknown,
    ) -> None:
        """`outputs` may change as the run goes on. `adapt` fits an object to the cluster."""
        self.renderer = renderer
        self.instance = instance
        self.target = target
        self.plan = plan
        self.run_info = run_info or RunInfo.imagined(instance, target, plan)
        self.adapt = adapt
        self.is_at_home = is_at_home
        self._keeper = keeper
        self.pipes = pipes.artifact_names(target.parsed_version, instance.metadata.name, plan)
        self._outputs = outputs or (lambda: instance.status.outputs)
        self.change = Change(self.run_info.previous, target.revision)
        self.unfinished = {each.label: each for each in self.run_info.unfinished}
        self._steps: dict[tuple[Position, str, str], StepRendering] = {}

    def at(self, position: Position, item: Any = None, previous: str = "") -> "StepRendering":
        """`previous` is the label of an unfinished spec. By default it is the completed one."""
        outputs, spec = self._outputs(), self.unfinished.get(previous)
        key = position, previous, canonical([item, outputs]) if outputs or item is not None else ""
        if key not in self._steps:
            self._steps[key] = StepRendering(self, position, item, outputs, spec)
        return self._steps[key]

    async def items(self, position: Position) -> list[Item] | None:
        """What the step's `forEach` gives, with the completed spec and each unfinished one."""
        step, others = self.at(position), {}
        if (own := await step.items()) is None:
            return None
        for label, spec in self.unfinished.items():
            with suppress(RenderError):  # `items` has raised it, if it counts.
                others[label] = await step.items_for(Change(spec.revision, self.change.after)) or []
        return merged_items(own, others)

    async def wanted(self, position: Position, item: Item) -> "StepRendering | None":
        """Return the turn with the `previous` that it runs with, or None if it is skipped."""
        step, specs = self.at(position, item.value), self.run_info.unfinished
        is_wanted = not item.source and await step.is_wanted()
        if specs and (spec := await best_previous(step, self.change, specs, is_wanted=is_wanted)):
            return self.at(position, item.value, spec.label)
        if item.source:
            await raise_refusal(step.holds_for, self.change.after, specs)
        return step if is_wanted else None

    async def turns(self, position: Position) -> list["StepRendering"]:
        """One for each item of the step's `forEach`, or just one. Its `when` may be false."""
        items, turns = await self.items(position), []
        for item in [Item(None)] if items is None else items:
            if self.unfinished and (turn := await self.wanted(position, item)):
                turns.append(turn)
            elif not item.source:
                turns.append(self.at(position, item.value))
        return turns

    async def filled_in(self, path: inline.Path, written: Any) -> Any:
        """A value of the spec that belongs to no step, with the Jinja in it worked out."""
        parsed_version, metadata = self.target.parsed_version, self.instance.metadata
        installed = (
            pipes.artifact_names(parsed_version, metadata.name, DEPLOY)
            if DEPLOY in parsed_version.plans
            else {}
        )
        context = replace(self.context(self._outputs()), pipes=installed | self.pipes)
        paths = [each.path for each in inline.texts_in(written, path)]
        values = await self.renderer.evaluate(
            template_set(parsed_version),
            list(map(inline.name_of, paths)),
            context,
            tenant=metadata.namespace,
        )
        by_path = dict(zip(paths, values, strict=True))
        return inline.with_texts(written, lambda at, _: by_path[at], path)

    def context(self, outputs: Json, phase: str = "", step: str = "", item: Any = None) -> Context:
        parsed_version, metadata, run_info = (
            self.target.parsed_version,
            self.instance.metadata,
            self.run_info,
        )
        return Context(
            name=metadata.name,
            namespace=metadata.namespace,
            params=self.target.revision.parameters,
            previous=previous_values(run_info.previous, self.target.revision),
            operator_name=parsed_version.spec.operator.name,
            base_name=parsed_version.spec.base_name,
            operator_version=parsed_version.spec.version,
            app_version=parsed_version.spec.app_version,
            plan=self.plan,
            phase=phase,
            step=step,
            run=run_info.number,
            run_id=run_id(run_info.started_at, run_info.number, run_info.uid),
            pipes=self.pipes,
            maps=parsed_version.map_parameters,
            inputs=run_info.inputs,
            outputs=outputs,
            item=item,
            typed=self._typed,
        )

    @cached_property
    def chart(self) -> Chart:
        run_info, metadata = self.run_info, self.instance.metadata
        run = run_info.number, run_info.uid
        order = order_for(self.renderer, metadata, self.target, self.plan, run, run_info.previous)
        return Chart(order, self._keeper)

    def with_change(self, context: Context, change: Change) -> Context:
        """Return the context with other specs as `previous` and `params`."""
        previous = previous_values(*change)
        params = previous_values(change.after, self.target.revision)
        return replace(
            context, params=params or {}, previous=previous, typed=self._typed_for(change)
        )

    @cached_property
    def _typed(self) -> Json:
        return self._typed_for(self.change)

    def _typed_for(self, change: Change) -> Json:
        parsed_version = self.target.parsed_version
        if not parsed_version.conventions.values_are_text:
            return {}
        return kudo_compat.typed_variables(parsed_version, self.plan, change, self.run_info.inputs)


class StepRendering:
    def __init__(
        self,
        rendering: Rendering,
        position: Position,
        item: Any,
        outputs: Json,
        previous: UnfinishedSpec | None = None,
    ) -> None:
        self.item = item
        self.previous = previous
        """The unfinished spec that is its `previous`, if the completed one is not."""
        self.target = rendering.target
        self.instance = rendering.instance
        parsed_version, metadata = self.target.parsed_version, self.instance.metadata
        run_info = rendering.run_info
        phase, self.declared = declared_at(parsed_version.plans[rendering.plan], position)
        self.origin = Origin(
            run=run_info.number,
            phase=position.phase,
            step=position.step,
            item=item,
            previous=previous.label if previous else "",
        )
        self.stamp = StandardMetadata(
            instance=metadata.name,
            operator=parsed_version.spec.operator.name,
            operator_version=parsed_version.spec.version,
            plan=rendering.plan,
            phase=phase.name,
            step=self.declared.name,
            run=run_info.uid,
            keeps_heritage=well_known.HELM_RELEASE in metadata.annotations,
        )
        self._full_context = rendering.context(outputs, phase.name, self.declared.name, item)
        self._change = rendering.change
        if previous:
            self._change = Change(previous.revision, self.target.revision)
            self._full_context = rendering.with_change(self._full_context, self._change)
        self._other_specs = [each for each in run_info.unfinished if each is not previous]
        self._path = inline.step_path(rendering.plan, *position)
        self._whole = rendering
        self._renderer = rendering.renderer
        self._adapt = rendering.adapt
        self._templates = template_set(parsed_version)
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
                raise RenderError(inline.name_of(self._path), None, f"{problem} Run a plan anew.")

    def _context_for(self, change: Change) -> Context:
        context = self._context
        return context if change is self._change else self._whole.with_change(context, change)

    async def _guarded(self, render: Callable[[Change], Awaitable[T]], *, of_task: bool) -> T:
        """Render it, and let a `fail()` in it also judge the change from each unfinished spec."""
        result = await render(self._change)
        step = self if of_task else None
        await raise_refusal(render, self.target.revision, self._other_specs, step)
        return result

    async def is_wanted(self) -> bool:
        return await self._guarded(self.holds_for, of_task=False)

    async def items(self) -> list[Any] | None:
        return await self._guarded(self.items_for, of_task=False)

    async def holds_for(self, change: Change) -> bool:
        condition = await self._field("when", self.declared.when, change)
        return self.declared.when is None or steps.holds(condition)

    async def refuses(self, change: Change) -> bool:
        for task in (self.target.parsed_version.tasks[name] for name in self.declared.tasks):
            if task.kind == "Dummy" and (task.spec.want_err or not task.spec.done):
                return True
            try:
                await self._render(task.spec.resources or (), change)
            except RenderError:
                return True
        return False

    async def items_for(self, change: Change) -> list[Any] | None:
        if self.declared.for_each is None:
            return None
        items: list[Any] | None = await self._field("forEach", self.declared.for_each, change)
        items = [] if items is None else items  # A list parameter that is not set.
        if problem := steps.why_not_items(items):
            raise RenderError(inline.name_of((*self._path, "forEach")), None, problem)
        return items

    async def evaluate(self, paths: Sequence[inline.Path], *, as_text: bool = False) -> list[Any]:
        """The Jinja in these fields of the spec."""
        return await self._guarded(partial(self._evaluate, paths, as_text=as_text), of_task=True)

    async def _evaluate(
        self, paths: Sequence[inline.Path], change: Change, *, as_text: bool = False
    ) -> list[Any]:
        names, context = list(map(inline.name_of, paths)), self._context_for(change)
        return await self._renderer.evaluate(
            self._templates, names, context, as_text=as_text, tenant=context.namespace
        )

    async def _render(self, templates: Sequence[str], change: Change) -> list[Manifest]:
        context = self._context_for(change)
        return await self._renderer.render(
            self._templates, templates, context, tenant=context.namespace
        )

    @property
    def variables(self) -> Json:
        """What a condition knows besides its object."""
        names = ("params", "inputs", "outputs", "item")
        return {name: getattr(self._context, name) for name in names}

    async def ask(self, path: inline.Path, body: Json) -> bool | str:
        """Whether the CEL in this field holds of an object, or why that cannot be told yet."""
        variables, tenant = {"self": body, **self.variables}, self._context.namespace
        if (name := inline.name_of(path)) in self._templates.jinja:
            variables |= {
                key: each for key, each in self._context.typed.items() if key in variables
            }
        return await self._renderer.evaluate_condition(
            self._templates, name, variables, tenant=tenant
        )

    async def objects(self, templates: Sequence[str]) -> list[Manifest]:
        key = tuple(templates)
        if key not in self._rendered:
            rendered = await self._guarded(partial(self._render, key), of_task=True)
            self._rendered[key] = await self.finished(rendered)
        return self._rendered[key]

    async def unwanted(self, templates: Sequence[str]) -> list[Manifest]:
        """Objects to delete. They may be little more than names, which no patch would fit."""
        rendered = await self._guarded(partial(self._render, templates), of_task=True)
        manifests = await self.finished(rendered, patch=False)
        if self.previous is None:
            return manifests
        # A step that clears the way for a new member must not take a live one for new.
        removable = made_by_unfinished_specs(self.instance.status)
        if await runs_for(self, self._whole.change):
            own = await self._render(templates, self._whole.change)
            removable |= {ref_of(each.body).key for each in await self.finished(own, patch=False)}
        return [each for each in manifests if ref_of(each.body).key in removable]

    async def chart(self, part: str) -> list[Manifest]:
        if (key := (CHART, part)) not in self._rendered:
            self._require_secrets()
            self._rendered[key] = await self.finished(await self._whole.chart.part(part))
        return self._rendered[key]

    async def finished(self, rendered: list[Manifest], *, patch: bool = True) -> list[Manifest]:
        """Patched, fit to be applied, and stamped."""
        if self.target.parsed_version.conventions.lenient:
            rendered = await kudo_compat.without_duplicates(rendered, self._others_with_ports)
        if patch:
            rendered = await self.patcher.applied(rendered, self)
        manifests = [await self._adapt(each) for each in rendered]
        manifests = await namespaces.located(
            manifests, self.instance, self.target.parsed_version, self._whole.is_at_home
        )
        if not self.target.parsed_version.conventions.lenient:
            _reject_namesakes(manifests)
        return [self.stamped(each.template, each.body) for each in manifests]

    async def document(self, template: str) -> Any:
        """For a template that holds something other than whole objects."""

        async def render(change: Change) -> Any:
            context = self._context_for(change)
            return await self._renderer.document(
                self._templates, template, context, tenant=context.namespace
            )

        return await self._guarded(render, of_task=True)

    def stamped(self, template: str, body: Json) -> Manifest:
        return Manifest(template, with_metadata(body, self.stamp))

    async def _others_with_ports(self, templates: set[str]) -> list[Manifest]:
        """A Service and its pods are often in different tasks."""
        others: list[Manifest] = []
        for name, text in self.target.parsed_version.spec.templates.items():
            if name not in templates and "containerPort" in text:
                with suppress(RenderError):  # Its own task will report that.
                    others += await self._render([name], self._change)
        return others

    async def _field(self, name: str, written: Any, change: Change) -> Any:
        if not isinstance(written, str):
            return written
        (value,) = await self._evaluate([(*self._path, name)], change)
        return value


def _reject_namesakes(manifests: list[Manifest]) -> None:
    """Reject two objects of one name, since the second would silently undo the first."""
    keys = set()
    for manifest in manifests:
        if (ref := ref_of(manifest.body)).key in keys:
            raise RenderError(manifest.template, None, f"the task has {ref} twice. Rename one.")
        keys.add(ref.key)
