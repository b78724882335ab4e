"""All the caches of cluster objects that a reconcile reads."""

from kudo_py.controller.cache.autoscalers import Autoscalers
from kudo_py.controller.cache.failed_creates import FailedCreates
from kudo_py.controller.cache.missing_kinds import MissingKinds
from kudo_py.controller.cache.nodes import UnreachableNodes
from kudo_py.controller.cache.objects import ManagedObjects
from kudo_py.controller.cache.plan_runs import PlanRuns
from kudo_py.controller.cache.pod_changes import PodChanges
from kudo_py.controller.cache.predicates import PredicateCache
from kudo_py.controller.cache.reference_watches import ReferenceWatches
from kudo_py.controller.cache.shards import Shards
from kudo_py.controller.cache.snapshots import Snapshots
from kudo_py.controller.cache.stores import Instances, OperatorVersions
from kudo_py.controller.cache.watches import WatchPool
from kudo_py.controller.runtime.liveness import Liveness
from kudo_py.controller.runtime.queue import DependencyIndex, WorkQueue
from kudo_py.engine.spec.tenancy import Tenancy
from kudo_py.kube import Client
from kudo_py.kube.discovery import Discovery
from kudo_py.kube.kinds import NAMESPACE, STORAGE_CLASS


class Caches:
    """kopf feeds the first two on every replica. The others start a watch when first read."""

    def __init__(
        self,
        client: Client,
        discovery: Discovery,
        liveness: Liveness,
        queue: WorkQueue,
        dependents: DependencyIndex,
        tenancy: Tenancy,
        *,
        shard: str,
        home: str,
    ) -> None:
        namespace = tenancy.namespace
        self.instances = Instances(queue, shard)
        self.operator_versions = OperatorVersions(client, dependents, tenancy)
        self.watches = pool = WatchPool(client, liveness)
        self.plan_runs = PlanRuns(pool, queue, namespace)
        self.objects = ManagedObjects(client, pool, discovery, queue, namespace)
        self.missing_kinds = MissingKinds(discovery, self.objects, dependents)
        self.snapshots = Snapshots(client, pool, self.instances, self.operator_versions, tenancy)
        self.reference_watches = ReferenceWatches(pool, dependents)
        self.pod_changes = PodChanges(pool, dependents, namespace)
        self.failed_creates = FailedCreates(pool, dependents)
        self.autoscalers = Autoscalers(pool, discovery, dependents, namespace)
        self.shards = Shards(pool, dependents, home)
        # Confined to a namespace, it may not see these. Neither assumption can deadlock a plan.
        self.late_binding_classes = PredicateCache(
            pool,
            dependents,
            STORAGE_CLASS,
            lambda body: body.get("volumeBindingMode") == "WaitForFirstConsumer",
            assumed=True if namespace else None,
        )
        self.terminating_namespaces = PredicateCache(
            pool,
            dependents,
            NAMESPACE,
            lambda body: "deletionTimestamp" in body["metadata"],
            assumed=False if namespace else None,
        )
        self.unreachable_nodes = UnreachableNodes(pool, dependents, confined=bool(namespace))

    def stop(self, *, keep_leases: bool = False) -> None:
        """Stop the watches, each of which lists again when it is next read.

        A replica that has lost the Lease must do this. A watch left running might be behind what
        another leader has recorded, and a new Job or PlanRun would then seem to have been deleted.
        It passes `keep_leases`, since a Lease is timed from when its renewal is seen.
        """
        self.plan_runs.stop()
        self.objects.stop()
        self.snapshots.stop()
        self.reference_watches.stop()
        self.pod_changes.stop()
        self.failed_creates.stop()
        self.autoscalers.stop()
        self.late_binding_classes.stop()
        self.terminating_namespaces.stop()
        self.unreachable_nodes.stop()
        if not keep_leases:
            self.shards.stop()
