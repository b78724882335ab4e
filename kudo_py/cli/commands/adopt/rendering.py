"""Renders a release's chart as its Instance's first run will."""

from functools import partial
from typing import NamedTuple

from kudo_py.api.base import Json
from kudo_py.api.instance import Instance
from kudo_py.cli.cluster.resources import ClusterClient
from kudo_py.cli.commands.adopt.drafting import AdoptionDraft
from kudo_py.engine.charts.lookups import Query
from kudo_py.engine.spec.parsed_version import DEPLOY
from kudo_py.errors import KudoError
from kudo_py.kube.discovery import capabilities
from kudo_py.kube.lookups import look_up
from kudo_py.render import Renderer, RenderError
from kudo_py.render.model import Answers, RenderedChart, is_from_crds
from kudo_py.tasks.rendering.chart_lookups import ChartLookups
from kudo_py.tasks.rendering.charts import chart_request


class RenderingPair(NamedTuple):
    """Two renderings of a chart, which differ only in their random values.

    They leave out the CRDs of crds/, which are not part of a release.
    """

    first: list[tuple[str, Json]]
    """The name of each object's template, and the object."""
    second: list[Json]
    reads_clock: bool


async def render_twice(cluster: ClusterClient, draft: AdoptionDraft) -> RenderingPair:
    reads_clock = False

    async def render(answers: Answers) -> RenderedChart:
        nonlocal reads_clock
        rendered = await order.render(answers)
        reads_clock |= rendered.is_nondeterministic
        return rendered

    async with Renderer() as renderer:
        renderer.capabilities = partial(capabilities, cluster.client)
        order = chart_request(
            renderer, draft.instance.metadata, draft.desired, DEPLOY, (1, ""), None
        )
        lookups = ChartLookups(render, partial(_look_up, cluster, draft.instance))
        try:
            first, second = await lookups.objects(), await lookups.objects()
        except RenderError as error:
            raise KudoError(
                f"The release's chart cannot be rendered: {draft.redactor.redact(error.problem)}\n"
                "If it has a charts/ folder, which Helm does not store, give it with --chart."
            ) from None
    return RenderingPair(
        [(each.template, each.body) for each in first if not is_from_crds(each.template)],
        [each.body for each in second if not is_from_crds(each.template)],
        reads_clock,
    )


async def _look_up(cluster: ClusterClient, instance: Instance, query: Query) -> Json:
    kind = await cluster.discovery.find(query.api_version, query.kind)
    if kind is None or (kind.namespaced and query.lacks_namespace):
        return {}
    is_inside = kind.namespaced and query.namespace == cluster.namespace
    if not (is_inside or instance.spec.service_account_name):
        raise KudoError(
            f"The chart calls `{query}`, beyond its namespace, which an Instance may do only with "
            "a service account. Create one that may read that, and give it with --service-account."
        )
    return await look_up(cluster.client, kind, query.namespace, query.name)
