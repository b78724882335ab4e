"""Everything that outlives one reconcile."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import partial

from kudo_py.api.base import Json
from kudo_py.controller.autoscalers import Autoscalers
from kudo_py.controller.clock import Alarms
from kudo_py.controller.commands import AllCommands
from kudo_py.controller.error_reports import ErrorReports
from kudo_py.controller.events import Recorder
from kudo_py.controller.health.failed_creates import FailedCreates
from kudo_py.controller.judging import Judge
from kudo_py.controller.lookouts import Lookouts
from kudo_py.controller.metrics import Metrics
from kudo_py.controller.missing_kinds import MissingKinds
from kudo_py.controller.objects import ManagedObjects
from kudo_py.controller.plan_run_store import PlanRuns
from kudo_py.controller.queue import Interests, Key, WorkQueue
from kudo_py.controller.shards import Shards
from kudo_py.controller.snapshots import Snapshots
from kudo_py.controller.stores import Blueprints, Instances
from kudo_py.controller.vitals import Vitals
from kudo_py.controller.watches import Flags
from kudo_py.engine.drift import DriftMemory
from kudo_py.engine.tenancy import Tenancy
from kudo_py.kube import Client
from kudo_py.kube.capabilities import capabilities
from kudo_py.kube.discovery import Discovery
from kudo_py.kube.kinds import NAMESPACE, STORAGE_CLASS
from kudo_py.render import Manifest, Renderer
from kudo_py.render.cache import SizedCache
from kudo_py.render.limits import MIB


@dataclass(repr=False)
class SecretMemory:
    """Of the Secrets that the controller keeps for one Instance."""

    uid: str
    seen: Json = field(default_factory=dict)
    vault: dict[str, bytes] = field(default_factory=dict)
    """Stays when its Secret is deleted, so that it can be put back."""


class World:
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
        self.vitals = Vitals()
        self.client = client
        self.renderer = renderer
        renderer.capabilities = partial(capabilities, client)
        self.charts: SizedCache[list[Manifest]] = SizedCache(16 * MIB)
        self.queue = queue
        self.discovery = Discovery(client)
        self.interests = Interests(queue)
        self.instances = Instances(queue, shard)
        self.shards = Shards(client, self.vitals, self.interests, home)
        self.stranded: dict[Key, str] = {}
        """The shard that each has been said to wait for."""
        self.offered: dict[Key, str] = {}
        """The version at which each was handed over, while it is not known whether that worked."""
        self.blueprints = Blueprints(client, self.interests, tenancy)
        self.objects = ManagedObjects(client, self.vitals, self.discovery, queue, tenancy.namespace)
        self.missing_kinds = MissingKinds(self.discovery, self.objects, self.interests)
        self.snapshots = Snapshots(client, self.vitals, self.instances, self.blueprints, tenancy)
        self.plan_runs = PlanRuns(client, self.vitals, queue, tenancy.namespace)
        self.lookouts = Lookouts(client, self.vitals, self.interests)
        self.failed_creates = FailedCreates(client, self.vitals, self.interests)
        self.judge = Judge(renderer)
        self.deeds: dict[Key, tuple[str, set[Hashable]]] = {}
        self.commands = AllCommands(queue, self.instances)
        self.alarms = Alarms(queue)
        self.autoscalers = Autoscalers(
            client, self.vitals, self.discovery, self.interests, tenancy.namespace
        )
        self.secrets: dict[Key, SecretMemory] = {}
        self.drift: dict[Key, DriftMemory] = {}
        self.events = Recorder(
            client.guarded(lambda: None)
        )  # The last of them may follow the Lease.
        self.errors = ErrorReports(client, self.events)
        # Confined to a namespace, it may not see these. Neither assumption can deadlock a plan.
        confined = bool(tenancy.namespace)
        self.late_binding_classes = Flags(
            client,
            self.vitals,
            self.interests,
            STORAGE_CLASS,
            lambda body: body.get("volumeBindingMode") == "WaitForFirstConsumer",
            assumed=True if confined else None,
        )
        self.terminating_namespaces = Flags(
            client,
            self.vitals,
            self.interests,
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
        self.lookouts.stop()
        self.failed_creates.stop()
        self.plan_runs.stop()
        self.late_binding_classes.stop()
        self.terminating_namespaces.stop()
        self.autoscalers.stop()
