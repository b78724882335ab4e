"""Renders the objects of one iteration of a step, ready to apply."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, Protocol

from kudo_py.api import well_known
from kudo_py.api.base import Json
from kudo_py.api.inventory import Origin
from kudo_py.engine.base.plan_steps import Position
from kudo_py.engine.objects.metadata import StandardMetadata, ref_of, with_metadata
from kudo_py.engine.runs.unfinished import (
    UnfinishedSpec,
    made_by_unfinished_specs,
)
from kudo_py.render import Manifest, Renderer, RenderError
from kudo_py.render.helm import CHART
from kudo_py.tasks.rendering import kudo_compat, namespaces
from kudo_py.tasks.rendering.charts import ChartRendering
from kudo_py.tasks.rendering.patches import Patcher
from kudo_py.tasks.rendering.previous import (
    SpecChange,
    runs_for,
)
from kudo_py.tasks.rendering.step_fields import StepFields
from kudo_py.tasks.rendering.template_context import TemplateContexts


class _Plan(Protocol):
    """What the steps of a `PlanRendering` share."""

    contexts: TemplateContexts
    renderer: Renderer
    adapt: Callable[[Manifest], Awaitable[Manifest]]
    is_at_home: namespaces.IsAtHome

    @property
    def chart(self) -> ChartRendering:
        """Return one part of the package's chart, ready to apply."""


class StepRendering(StepFields):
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
        super().__init__(contexts, rendering.renderer, position, item, outputs, previous)
        parsed_version, metadata = self.target.parsed_version, self.instance.metadata
        run_info = contexts.run_info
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
            phase=self._full_context.phase,
            step=self.declared.name,
            run=run_info.uid,
            keeps_heritage=well_known.HELM_RELEASE in metadata.annotations,
        )
        self._plan = rendering
        self._adapt = rendering.adapt
        self._rendered: dict[tuple[str, ...], list[Manifest]] = {}
        self.patcher = Patcher(parsed_version.spec.patches)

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


def _reject_namesakes(manifests: list[Manifest]) -> None:
    """Reject two objects of one name, since the second would silently undo the first."""
    keys = set()
    for manifest in manifests:
        if (ref := ref_of(manifest.body)).key in keys:
            raise RenderError(manifest.template, None, f"the task has {ref} twice. Rename one.")
        keys.add(ref.key)
