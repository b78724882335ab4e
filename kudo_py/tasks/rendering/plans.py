"""Renders one run of a plan: the iterations of each step, and the fields outside any step."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

from kudo_py.api.base import Json
from kudo_py.api.instance import Instance
from kudo_py.engine.base.canonical import canonical
from kudo_py.engine.base.plan_steps import Position
from kudo_py.engine.runs.unfinished import (
    Item,
    merged_items,
)
from kudo_py.engine.spec import inline
from kudo_py.engine.spec.desired_state import DesiredState
from kudo_py.engine.spec.parsed_version import DEPLOY
from kudo_py.engine.spec.task_declaration import Path, texts_in
from kudo_py.render import Manifest, Renderer, RenderError
from kudo_py.tasks.rendering import namespaces
from kudo_py.tasks.rendering.charts import (
    ChartRendering,
    RenderChart,
    chart_request,
    render_uncached,
)
from kudo_py.tasks.rendering.previous import (
    SpecChange,
    best_previous,
    check_unfinished_specs,
)
from kudo_py.tasks.rendering.steps import StepRendering
from kudo_py.tasks.rendering.template_context import RunInfo, TemplateContexts, template_set


async def _unadapted(manifest: Manifest) -> Manifest:
    return manifest


class PlanRendering:
    """Creates and caches the `StepRendering`s of one run.

    `outputs` may change as the run goes on. `adapt` fits an object to the cluster.
    """

    def __init__(
        self,
        renderer: Renderer,
        instance: Instance,
        target: DesiredState,
        plan: str,
        run_info: RunInfo | None = None,
        *,
        outputs: Callable[[], Json] | None = None,
        adapt: Callable[[Manifest], Awaitable[Manifest]] = _unadapted,
        render_chart: RenderChart = render_uncached,
        is_at_home: namespaces.IsAtHome = namespaces.never_at_home,
    ) -> None:
        self.renderer = renderer
        self.instance = instance
        self.target = target
        self.plan = plan
        self.run_info = run_info or RunInfo.for_next_run(instance, target, plan)
        self.adapt = adapt
        self.is_at_home = is_at_home
        self._render_chart = render_chart
        self.contexts = TemplateContexts(instance, target, plan, self.run_info)
        self._outputs = outputs or (lambda: instance.status.outputs)
        self.unfinished = {each.label: each for each in self.run_info.unfinished}
        self._steps: dict[tuple[Position, str, str], StepRendering] = {}

    def at(
        self,
        position: Position,
        item: Any = None,
        previous: str = "",
        own_outputs: Json | None = None,
    ) -> StepRendering:
        """Return the rendering of a step for one item.

        `previous` is the label of an unfinished spec. By default it is the completed one.
        `own_outputs` are those that only this item sees so far.
        """
        outputs, spec = self._outputs() | (own_outputs or {}), self.unfinished.get(previous)
        key = position, previous, canonical([item, outputs]) if outputs or item is not None else ""
        if key not in self._steps:
            self._steps[key] = StepRendering(self, position, item, outputs, spec)
        return self._steps[key]

    async def items(self, position: Position) -> list[Item] | None:
        """Return the items of `forEach`, for the completed spec and each unfinished one."""
        step, others = self.at(position), {}
        if (own := await step.items()) is None:
            return None
        for label, spec in self.unfinished.items():
            with suppress(RenderError):  # `items` has raised it, if it counts.
                others[label] = (
                    await step.items_for(SpecChange(spec.revision, self.contexts.change.after))
                    or []
                )
        return merged_items(own, others)

    async def wanted_iteration(self, position: Position, item: Item) -> StepRendering | None:
        """Return the iteration with the `previous` that it runs with, or None if it is skipped."""
        step, specs = self.at(position, item.value), self.run_info.unfinished
        is_wanted = not item.source and await step.is_wanted()
        if specs and (
            spec := await best_previous(step, self.contexts.change, specs, is_wanted=is_wanted)
        ):
            return self.at(position, item.value, spec.label)
        if item.source:
            await check_unfinished_specs(step.condition_for, self.contexts.change.after, specs)
        return step if is_wanted else None

    async def iterations(self, position: Position) -> list[StepRendering]:
        """Return one rendering for each item of `forEach`, or just one. Its `when` may be false."""
        items, iterations = await self.items(position), []
        for item in [Item(None)] if items is None else items:
            if self.unfinished and (iteration := await self.wanted_iteration(position, item)):
                iterations.append(iteration)
            elif not item.source:
                iterations.append(self.at(position, item.value))
        return iterations

    async def evaluate_field(self, path: Path, written: Any) -> Any:
        """Evaluate the Jinja in a value of the spec that belongs to no step."""
        parsed_version, metadata = self.target.parsed_version, self.instance.metadata
        installed = (
            dict(parsed_version.pipes(DEPLOY, metadata.name))
            if DEPLOY in parsed_version.plans
            else {}
        )
        context = replace(
            self.contexts.build(self._outputs()), pipes=installed | self.contexts.pipes
        )
        paths = [at for at, _ in texts_in(written, path)]
        values = await self.renderer.evaluate(
            template_set(parsed_version),
            list(map(inline.name_of, paths)),
            context,
            tenant=metadata.namespace,
        )
        by_path = dict(zip(paths, values, strict=True))
        return inline.with_texts(written, lambda at, _: by_path[at], path)

    @cached_property
    def chart(self) -> ChartRendering:
        run_info, metadata = self.run_info, self.instance.metadata
        run = run_info.number, run_info.uid
        order = chart_request(
            self.renderer, metadata, self.target, self.plan, run, run_info.previous
        )
        return ChartRendering(order, self._render_chart)
