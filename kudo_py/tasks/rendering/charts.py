"""Renders a package's Helm chart once, for all the tasks of a run to share."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from kudo_py.api.base import Metadata
from kudo_py.api.revisions import Revision
from kudo_py.engine.adoption.origin import is_applied_at_adoption, selects_pods
from kudo_py.engine.charts import helm_hooks
from kudo_py.engine.charts.lookups import OFFLINE
from kudo_py.engine.objects.helm_release import AdoptedRelease
from kudo_py.engine.objects.kinds import apply_order
from kudo_py.engine.parameters import chart_values
from kudo_py.engine.secrets.sealing import is_sealed
from kudo_py.engine.spec.desired_state import DesiredState
from kudo_py.engine.spec.parsed_version import DEPLOY
from kudo_py.render import Manifest, Renderer, RenderError
from kudo_py.render.model import Answers, Release, RenderedChart, is_from_crds
from kudo_py.tasks.rendering.chart_lookups import ChartLookups


@dataclass(frozen=True)
class ChartRequest:
    """A chart to render, with what is known of the run that needs it."""

    renderer: Renderer
    release: Release
    parts: set[str]
    """The parts of the chart that the plan works on."""
    is_change: bool
    """Whether it is what Helm calls an install or an upgrade."""
    run_number: int
    run_uid: str
    """Empty for a run that is only simulated."""
    is_adopted: bool = False
    """Whether the Instance was made from a running release."""
    adopts: AdoptedRelease | None = None
    """The adopted release, if this is the run that takes it over."""

    async def render(self, answers: Answers | None = None) -> RenderedChart:
        return await self.renderer.chart(self.release, answers)

    async def crds(self) -> list[Manifest]:
        """Return the objects of crds/, which are not templates."""
        rendered = await self.renderer.chart(self.release, only_crds=True)
        return rendered.objects

    def needs(self, manifest: Manifest) -> bool:
        """Return whether the plan works on this object."""
        if helm_hooks.DELETE in self.parts and not helm_hooks.events_of(manifest.body):
            return not is_from_crds(manifest.template)
        return bool(self.parts & _parts_of(manifest))


RenderChart = Callable[[ChartRequest], Awaitable[list[Manifest]]]
"""Returns the chart's objects, the same each time for one run."""


async def render_uncached(request: ChartRequest) -> list[Manifest]:
    """Render the chart with no regard to earlier runs."""
    renderer = request.renderer
    if renderer.look_up:
        return await ChartLookups(request.render, renderer.look_up).objects()
    try:
        return (await request.render()).objects
    except RenderError as error:
        if not (await request.render([])).question:
            raise
        raise RenderError(error.template, None, f"{error.problem} {OFFLINE}") from None


def chart_request(
    renderer: Renderer,
    instance: Metadata,
    target: DesiredState,
    plan: str,
    run: tuple[int, str],
    previous: Revision | None,
) -> ChartRequest:
    """Return the request for a plan, with the revision and the values that Helm would use."""
    parsed_version, revision = target.parsed_version, target.revision
    number = previous.number if previous else 0
    if is_change := plan in parsed_version.lifecycle_plans:
        number, is_upgrade = number + 1, previous is not None or plan != DEPLOY
    else:  # Tests and delete hooks are those of the release as it was made.
        number, is_upgrade = max(number, 1), number > 1
        is_whole = previous and not any(map(is_sealed, previous.parameters.values()))
        if previous and is_whole and previous.content == revision.content:
            revision = previous
    origin = AdoptedRelease.from_instance(instance)
    adopted = origin if origin and not origin.is_copied_to(instance) else None
    if adopted:
        number = adopted.helm_revision(number)
        is_upgrade = is_upgrade or number > 1
    values = chart_values.values_of(parsed_version.spec.parameters, revision)
    chart = parsed_version.spec.chart
    release = Release(
        chart,
        instance.name,
        instance.namespace,
        values,
        is_upgrade,
        number,
        chart_values.integers_of(revision),
    )
    request = ChartRequest(
        renderer, release, helm_hooks.parts_in(parsed_version, plan), is_change, *run
    )
    return replace(request, is_adopted=origin is not None, adopts=None if previous else adopted)


class ChartRendering:
    """A chart's objects for one run, rendered when they are first needed."""

    def __init__(self, request: ChartRequest, render_chart: RenderChart) -> None:
        self._request = request
        self._render_chart = render_chart
        self._objects: list[Manifest] | None = None
        self._rendering = asyncio.Lock()

    async def part(self, name: str) -> list[Manifest]:
        """Return the objects of one part in the order of applying. Helm has sorted them by kind."""
        found = [each for each in await self.whole() if name in _parts_of(each)]
        if release := self._request.adopts:
            found = [each for each in found if is_applied_at_adoption(release, name, each.body)]
        if name not in helm_hooks.HOOKS:
            return sorted(found, key=lambda each: apply_order(each.body))
        kinds = list(dict.fromkeys(each.body["kind"] for each in found))
        return sorted(found, key=lambda each: helm_hooks.hook_order(each.body, kinds))

    async def whole(self) -> list[Manifest]:
        """Return all the objects, with Helm's annotations translated."""
        async with self._rendering:
            if self._objects is None:
                manifests = await self._render_chart(self._request)
                spared = selects_pods if self._request.is_adopted else lambda body: False
                bodies = helm_hooks.translated([each.body for each in manifests], spared)
                pairs = zip(manifests, bodies, strict=True)
                self._objects = [replace(manifest, body=body) for manifest, body in pairs]
            return self._objects


def _parts_of(manifest: Manifest) -> set[str]:
    if is_from_crds(manifest.template):
        return {helm_hooks.CRDS}
    return helm_hooks.events_of(manifest.body) or {helm_hooks.RESOURCES}
