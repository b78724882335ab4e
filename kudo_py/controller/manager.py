"""Everything that outlives one reconcile."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import partial

from kudo_py.api.base import Json
from kudo_py.controller.cache.autoscalers import Autoscalers
from kudo_py.controller.cache.commands import AllCommands
from kudo_py.controller.cache.failed_creates import FailedCreates
from kudo_py.controller.cache.missing_kinds import MissingKinds
from kudo_py.controller.cache.objects import ManagedObjects
from kudo_py.controller.cache.plan_runs import PlanRuns
from kudo_py.controller.cache.predicates import PredicateCache
from kudo_py.controller.cache.reference_watches import ReferenceWatches
from kudo_py.controller.cache.shards import Shards
from kudo_py.controller.cache.snapshots import Snapshots
from kudo_py.controller.cache.stores import Instances, OperatorVersions
from kudo_py.controller.cache.watches import WatchPool
from kudo_py.controller.metrics import Metrics
from kudo_py.controller.runtime.cel import CelEvaluator
from kudo_py.controller.runtime.clock import RequeueTimers
from kudo_py.controller.runtime.error_reports import ErrorReports
from kudo_py.controller.runtime.events import Recorder
from kudo_py.controller.runtime.liveness import Liveness
from kudo_py.controller.runtime.queue import DependencyIndex, Key, WorkQueue
from kudo_py.engine.spec.tenancy import Tenancy
from kudo_py.engine.status.drift import DriftState
from kudo_py.kube import Client
from kudo_py.kube.discovery import Discovery, capabilities
from kudo_py.kube.kinds import NAMESPACE, STORAGE_CLASS
from kudo_py.render import Manifest, Renderer
from kudo_py.render.cache import SizedCache
from kudo_py.render.limits import MIB


@dataclass(repr=False)
class SecretMemory:
    """Of the Secrets that the controller keeps for one Instance."""

    uid: str
    seen: Json = field(default_factory=dict)
    value_store: dict[str, bytes] = field(default_factory=dict)
    """Stays when its Secret is deleted, so that it can be put back."""


class Manager:
    def __init__(
        self,
        client: Client,
        renderer: Renderer,
        queue: WorkQueue,
        tenancy: Tenancy,
        metrics: Metrics,
        *,
        shard: str,
        home: str,
    ) -> None:
        self.shard = shard
        self.tenancy = tenancy
        self.metrics = metrics
        self.liveness = Liveness()
        self.client = client
        self.renderer = renderer
        renderer.capabilities = partial(capabilities, client)
        self.charts: SizedCache[list[Manifest]] = SizedCache(16 * MIB)
        self.queue = queue
        self.discovery = Discovery(client)
        self.dependents = DependencyIndex(queue)
        self.instances = Instances(queue, shard)
        self.watches = WatchPool(client, self.liveness)
        self.shards = Shards(self.watches, self.dependents, home)
        self.stranded: dict[Key, str] = {}
        """The shard that each has been said to wait for."""
        self.offered: dict[Key, str] = {}
        """The version at which each was handed over, while it is not known whether that worked."""
        self.operator_versions = OperatorVersions(client, self.dependents, tenancy)
        self.objects = ManagedObjects(
            client, self.watches, self.discovery, queue, tenancy.namespace
        )
        self.missing_kinds = MissingKinds(self.discovery, self.objects, self.dependents)
        self.snapshots = Snapshots(
            client, self.watches, self.instances, self.operator_versions, tenancy
        )
        self.plan_runs = PlanRuns(self.watches, queue, tenancy.namespace)
        self.reference_watches = ReferenceWatches(self.watches, self.dependents)
        self.failed_creates = FailedCreates(self.watches, self.dependents)
        self.judge = CelEvaluator(renderer)
        self.deeds: dict[Key, tuple[str, set[Hashable]]] = {}
        self.commands = AllCommands(queue, self.instances)
        self.timers = RequeueTimers(queue)
        self.autoscalers = Autoscalers(
            self.watches, self.discovery, self.dependents, tenancy.namespace
        )
        self.secrets: dict[Key, SecretMemory] = {}
        self.drift: dict[Key, DriftState] = {}
        self.events = Recorder(
            client.guarded(lambda: None)
        )  # The last of them may follow the Lease.
        self.errors = ErrorReports(client, self.events)
        # Confined to a namespace, it may not see these. Neither assumption can deadlock a plan.
        confined = bool(tenancy.namespace)
        self.late_binding_classes = PredicateCache(
            self.watches,
            self.dependents,
            STORAGE_CLASS,
            lambda body: body.get("volumeBindingMode") == "WaitForFirstConsumer",
            assumed=True if confined else None,
        )
        self.terminating_namespaces = PredicateCache(
            self.watches,
            self.dependents,
            NAMESPACE,
            lambda body: "deletionTimestamp" in body["metadata"],
            assumed=False if confined else None,
        )

    def forget(self, key: Key) -> None:
        """For an Instance that is gone, or is another shard's now."""
        for memory in (self.drift, self.deeds, self.secrets, self.stranded, self.offered):
            memory.pop(key, None)

    def stop_leaders_watches(self) -> None:
        """Each starts anew when it is next asked. Left running, one might be behind what another
        leader has recorded by then, and a new Job or PlanRun would seem to have been deleted."""
        self.objects.stop()
        self.snapshots.stop()
        self.reference_watches.stop()
        self.failed_creates.stop()
        self.plan_runs.stop()
        self.late_binding_classes.stop()
        self.terminating_namespaces.stop()
        self.autoscalers.stop()
