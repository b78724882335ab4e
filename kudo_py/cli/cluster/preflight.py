"""Renders the plans that a change will run, so that a template error is found before any write."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial

from kudo_py.api.base import Json
from kudo_py.api.instance import Instance
from kudo_py.cli.cluster.resources import ClusterClient
from kudo_py.cli.output.text import warn
from kudo_py.engine.base.trees import dig
from kudo_py.engine.charts.lookups import OFFLINE, Query, for_lookup
from kudo_py.engine.objects import namespaces
from kudo_py.engine.objects.metadata import ref_of
from kudo_py.engine.scheduling.plan_selection import attempt_for
from kudo_py.engine.spec.desired_state import Blocker, DesiredState, resolve
from kudo_py.engine.spec.tenancy import Tenancy
from kudo_py.errors import KudoError
from kudo_py.kube import ApiError
from kudo_py.kube.discovery import capabilities
from kudo_py.kube.lookups import look_up
from kudo_py.packages.sources.dependencies import ResolvedPackages
from kudo_py.render import Renderer, RenderError
from kudo_py.render.helm.program import NoHelmError
from kudo_py.tasks.kinds.kudo_operator import children
from kudo_py.tasks.rendering.parameter_rules import require_valid, validated
from kudo_py.tasks.simulation.planned_objects import render_plan

MAX_INSTANCES = 100


async def run_preflight(
    family: ResolvedPackages,
    renderer: Renderer,
    instance: Instance,
    desired: DesiredState,
    cluster: ClusterClient | None,
) -> None:
    """Render the plans that the Instance will run, and those of the children that it creates.

    A child that already exists is skipped, since it has values that only it knows.
    """
    await require_valid(renderer, instance, desired)
    present = await cluster.list_all(Instance) if cluster and family.members[1:] else []
    preflight = _Preflight(family, renderer, {each["metadata"]["name"] for each in present})
    name, values = instance.metadata.name, desired.revision.parameters
    with _chart_support(renderer, cluster, instance):
        await preflight.run(instance, desired)
        for warning in await family.package.find_unmatched_patches(renderer, name, values):
            warn(str(warning))


async def run_stored_preflight(
    instance: Instance, desired: DesiredState, cluster: ClusterClient
) -> None:
    """Render the plans that a change will run from the cluster's OperatorVersion."""
    attempt = attempt_for(instance.status, desired)
    async with Renderer() as renderer:
        await require_valid(renderer, instance, desired)
        for plan in attempt.remaining if attempt else ():
            try:
                with _chart_support(renderer, cluster, instance):
                    _require_allowed_namespaces(
                        await render_plan(renderer, instance, desired, plan), instance
                    )
            except RenderError as error:
                raise KudoError(
                    f'Plan "{plan}" of {desired.parsed_version} cannot be rendered with these '
                    f"values, so nothing was changed.\n{error}"
                ) from None


@contextmanager
def _chart_support(
    renderer: Renderer, cluster: ClusterClient | None, instance: Instance
) -> Iterator[None]:
    """Let a chart read the cluster, and only warn if it cannot be rendered on this machine."""
    renderer.capabilities = partial(capabilities, cluster.client) if cluster else None
    renderer.look_up = partial(_look_up, cluster, instance) if cluster else None
    try:
        yield
    except NoHelmError:  # The controller has its own.
        warn("There is no `helm` on PATH, so the chart's values are not checked in advance.")
    except _DeniedError as error:  # The Instance has rights of its own.
        warn(f"The chart's values are not checked in advance, since you may not do its {error}.")
    except KudoError as error:
        if OFFLINE not in str(error):
            raise
        warn(f"The chart may need something that it looks up. {error}")


class _DeniedError(Exception):
    """The user may not read what a chart looks up."""


async def _look_up(cluster: ClusterClient, instance: Instance, query: Query) -> Json:
    try:
        kind = await cluster.discovery.find(query.api_version, query.kind)
        if kind is None or (kind.namespaced and query.lacks_namespace):
            return {}
        if kind.namespaced and (refusal := Tenancy().why_out_of_reach(instance, query.namespace)):
            raise KudoError(f"The chart calls `{query}`. {for_lookup(refusal)}")
        return await look_up(cluster.client, kind, query.namespace, query.name)
    except ApiError as error:
        raise _DeniedError(f"`{query}`") if error.forbidden else error from None


def _require_allowed_namespaces(bodies: list[Json], instance: Instance) -> None:
    for ref in map(ref_of, bodies):
        if ref.namespace and (refusal := Tenancy().why_out_of_reach(instance, ref.namespace)):
            raise KudoError(namespaces.why_out_of_reach(ref, refusal))


@dataclass
class _Preflight:
    """Renders the plans of an Instance and, recursively, of its new children."""

    family: ResolvedPackages
    renderer: Renderer
    present: Collection[str]
    seen: set[str] = field(default_factory=set)

    async def run(self, instance: Instance, desired: DesiredState) -> None:
        name, parsed_version = instance.metadata.name, desired.parsed_version
        self.seen.add(name)
        if len(self.seen) > MAX_INSTANCES:
            raise KudoError(f"The dependencies make more than {MAX_INSTANCES} Instances.")
        attempt = attempt_for(instance.status, desired)
        for plan in attempt.remaining if attempt else ():
            needed = set(map(children.version_name, children.child_tasks(parsed_version, [plan])))
            package = self.family.member(parsed_version.name)
            bodies = await package.render(self.renderer, instance, desired, plan)
            _require_allowed_namespaces(bodies, instance)
            for body in bodies:
                version = dig(body, ("spec", "operatorVersion", "name"))
                if body["kind"] == Instance.KIND and version in needed:
                    await self._child(Instance.model_validate(body))

    async def _child(self, child: Instance) -> None:
        name = child.metadata.name
        if name in self.seen or name in self.present:
            return
        namespace, version = child.operator_version_key
        desired = resolve(child, self.family.member(version).parsed_version(namespace))
        desired = await validated(self.renderer, child, desired)
        if isinstance(desired, Blocker):
            raise KudoError(
                f'The dependency {version} cannot be installed as "{name}". {desired.message} '
                "Its values come from the `parameterFile` of the task that installs it."
            )
        await self.run(child, desired)
