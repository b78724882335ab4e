"""The context that one reconcile of one Instance is given."""

from dataclasses import dataclass
from functools import partial

from kudo_py.api.instance import Instance
from kudo_py.api.plan_run import PlanRun
from kudo_py.api.revisions import Revision
from kudo_py.api.runs import Run
from kudo_py.api.status import DRIFTED
from kudo_py.controller.context import plan_run_sync
from kudo_py.controller.context.findings import ReconcileFindings
from kudo_py.controller.context.inventory import InventoryObserver
from kudo_py.controller.context.renderings import InstanceRenderings
from kudo_py.controller.context.services import InstanceClock, InstanceEvents, InstanceRunMemory
from kudo_py.controller.context.status_store import InstanceStatusStore
from kudo_py.controller.context.writer import InstanceWriter
from kudo_py.controller.manager import Manager
from kudo_py.controller.runtime.queue import Key
from kudo_py.controller.tenant.access import TenantAccess
from kudo_py.controller.tenant.client import TenantClient
from kudo_py.controller.tenant.health import check_health
from kudo_py.controller.values import retained_values
from kudo_py.controller.values.own_secrets import OwnSecret
from kudo_py.controller.values.render_cache import RenderCache
from kudo_py.controller.values.resolver import ValueResolver
from kudo_py.engine.scheduling import run_controls
from kudo_py.engine.spec.desired_state import DesiredState
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.engine.status.conditions import DriftReport
from kudo_py.tasks.context import InstanceContext
from kudo_py.tasks.state import InstanceState


@dataclass
class ReconcileContext(InstanceContext):
    """The parts that tasks see, and those that only the controller's stages use."""

    cluster: TenantClient
    store: InstanceStatusStore
    manager: Manager
    key: Key
    parsed_version: ParsedVersion | None
    """The OperatorVersion that the spec names, if it exists."""
    values: ValueResolver
    observer: InventoryObserver
    findings: ReconcileFindings

    @property
    def plan_runs(self) -> list[PlanRun]:
        return plan_run_sync.plan_runs_of(self.manager, self.state.metadata)

    def is_overtaken(self, run: Run) -> bool:
        """Return whether there is a newer spec or a cancellation, so that no step should start."""
        metadata = self.state.metadata
        latest = self.manager.caches.instances.run_controls(self.key)
        is_cancelled = run_controls.cancellation(self.state.as_read, run, self.plan_runs)
        if is_cancelled or latest is None or latest[0] != metadata.generation:
            return True
        annotations = metadata.annotations
        return any(
            latest[1].get(name) != annotations.get(name) for name in run_controls.ANNOTATIONS
        )


def tenant_client(manager: Manager, instance: Instance) -> TenantClient:
    """Return the client that makes requests with the Instance's rights."""
    access = TenantAccess(manager.client, manager.tenancy, instance)
    return TenantClient(access, manager.caches, manager.discovery, instance.metadata)


def new_context(
    manager: Manager, instance: Instance, parsed_version: ParsedVersion | None
) -> ReconcileContext:
    """Connect the parts of a reconcile. It makes no request."""
    key = instance.metadata.namespace, instance.metadata.name
    cluster = tenant_client(manager, instance)
    values = ValueResolver(manager, cluster, instance, parsed_version)
    redactor = values.redactor
    state = InstanceState(instance, redactor)
    drifted = instance.status.condition(DRIFTED)
    findings = ReconcileFindings(DriftReport(drifted.reason, drifted.message) if drifted else None)
    events = InstanceEvents(manager.events, instance.metadata, redactor)
    observer = InventoryObserver(manager, cluster, instance, findings)
    writer = InstanceWriter(manager, instance)

    def render_cache(target: DesiredState) -> RenderCache:
        claim = partial(_check_retained_secret, manager, state, findings, target.parsed_version)
        return RenderCache(cluster, state, redactor, manager.charts, check_secret=claim)

    async def read_snapshot(revision: Revision) -> DesiredState | None:
        return await manager.caches.snapshots.target_of(revision, key)

    return ReconcileContext(
        cluster=cluster,
        check_health=partial(check_health, manager, instance),
        state=state,
        store=InstanceStatusStore(
            manager, key, cluster, state, parsed_version, values, observer, findings, events, writer
        ),
        renderings=InstanceRenderings(
            manager.renderer, cluster, state, redactor, events, render_cache, read_snapshot
        ),
        redactor=redactor,
        events=events,
        clock=InstanceClock(manager.timers, key),
        memory=InstanceRunMemory(manager, key),
        manager=manager,
        key=key,
        parsed_version=parsed_version,
        values=values,
        observer=observer,
        findings=findings,
    )


async def _check_retained_secret(
    manager: Manager,
    state: InstanceState,
    findings: ReconcileFindings,
    parsed_version: ParsedVersion,
    kept: OwnSecret,
    is_new: bool,
) -> None:
    """Check that a chart's random values may be kept in this Secret, and record its identity."""
    is_first = kept.body is None and state.status.runs[0].number == 1
    operator = parsed_version.spec.operator.name
    try:
        identity = await retained_values.check_secret(
            manager, state.instance, operator, kept, is_lacking=is_new and is_first
        )
    except retained_values.RetainedValuesError as error:
        findings.blocker = error.blocker
        raise
    state.update(lambda status: status.replace(retained=identity))
