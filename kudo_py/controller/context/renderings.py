"""Renders one Instance's plans. The controller and `kudo diff` share it, so that they agree."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial

from kudo_py.api.base import Json
from kudo_py.api.inventory import InventoryEntry
from kudo_py.api.progress import ObjectRef
from kudo_py.api.revisions import Revision
from kudo_py.api.runs import Run
from kudo_py.controller.context.replay import Replay
from kudo_py.controller.values.render_cache import RenderCache
from kudo_py.engine.objects import namespaces
from kudo_py.engine.objects.conversion import converted
from kudo_py.engine.objects.metadata import ref_of
from kudo_py.engine.secrets.redaction import Redactor
from kudo_py.engine.spec.desired_state import DesiredState
from kudo_py.kube import Kind
from kudo_py.render import Manifest, Renderer, RenderError
from kudo_py.tasks.applier import other_namespaces
from kudo_py.tasks.cluster import Cluster
from kudo_py.tasks.context import Events, InstanceContext
from kudo_py.tasks.leftovers import PlanError, find_leftovers
from kudo_py.tasks.rendering.plans import PlanRendering
from kudo_py.tasks.rendering.template_context import RunInfo
from kudo_py.tasks.state import InstanceState

SnapshotReader = Callable[[Revision], Awaitable[DesiredState | None]]
"""Returns an earlier revision with its OperatorVersion as it was."""


@dataclass(frozen=True)
class InstanceRenderings:
    """The `Renderings` that tasks are given."""

    renderer: Renderer
    cluster: Cluster
    state: InstanceState
    redactor: Redactor
    events: Events
    render_cache: Callable[[DesiredState], RenderCache]
    read_snapshot: SnapshotReader

    def of_plan(
        self,
        target: DesiredState,
        plan: str,
        run_info: RunInfo | None = None,
        *,
        announce: bool = False,
    ) -> PlanRendering:
        revision = target.revision
        self.redactor.add(map(revision.parameters.get, revision.secret))
        for run in self.state.status.active_runs:
            self.redactor.add(map(run.inputs.get, run.secret_inputs))
        return self._rendering(target, plan, run_info, announce=announce)

    def of_decoy(self, decoy: DesiredState, plan: str, run_info: RunInfo) -> PlanRendering:
        """Prepare a rendering with made-up secret values, which the redactor must not learn."""
        return self._rendering(decoy, plan, run_info, announce=False)

    async def target_of(self, revision: Revision) -> DesiredState | None:
        return await self.read_snapshot(revision)

    async def last_applied(self, ctx: InstanceContext, entry: InventoryEntry) -> Json | None:
        return await Replay(ctx).body(entry)

    async def leftovers(self, target: DesiredState, run: Run) -> list[InventoryEntry]:
        try:
            return await find_leftovers(
                self.of_plan, self.state.instance, target, run, self.cluster
            )
        except (RenderError, PlanError):
            return []

    def _rendering(
        self, target: DesiredState, plan: str, run_info: RunInfo | None, *, announce: bool
    ) -> PlanRendering:
        return PlanRendering(
            self.renderer,
            self.state.instance,
            target,
            plan,
            run_info,
            outputs=lambda: self.state.outputs,
            adapt=partial(self._adapt, announce=announce),
            render_chart=self.render_cache(target).objects,
            is_at_home=partial(other_namespaces.is_at_home, self.cluster, self.state.metadata),
        )

    async def _adapt(self, manifest: Manifest, *, announce: bool) -> Manifest:
        """Check a rendered object's name, and convert it to an API version that is served."""
        name, holds_secret = manifest.body["metadata"]["name"], self.redactor.holds_secret
        asked = namespaces.requested(manifest.body, self.state.metadata.namespace)
        if holds_secret(name) or (asked and holds_secret(asked)):
            problem = "an object's name holds a secret value, and names are shown in status."
            raise RenderError(manifest.template, None, f"{problem} Name it after something else.")
        if announce and manifest.warning:
            self.events.warn("DuplicateKey", manifest.warning)
        for merge in manifest.merges if announce else ():
            subject = f'{ref_of(manifest.body)} (template "{manifest.template}")'
            self.events.warn("DuplicateEntry", f"{subject}: {merge}")
        served, remark = await _in_served_version(manifest, self.cluster.kind_of)
        if announce and remark:
            self.events.warn("ApiVersionConverted", remark)
        return served


async def _in_served_version(
    manifest: Manifest, kind_of: Callable[[ObjectRef], Awaitable[Kind | None]]
) -> tuple[Manifest, str]:
    """Convert the object if its API version is not served. Return it, and any warning."""
    body, ref = converted(manifest.body), ref_of(manifest.body)
    if body is None or await kind_of(ref):
        return manifest, ""
    return Manifest(manifest.template, body), (
        f'{ref} (template "{manifest.template}"): the cluster no longer serves '
        f"{ref.api_version}, so it is converted to {body['apiVersion']}."
    )
