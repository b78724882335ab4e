"""Everything that outlives one reconcile."""

from functools import partial

from kudo_py.controller.cache.caches import Caches
from kudo_py.controller.cache.commands import AllCommands
from kudo_py.controller.cache.memory import Memories
from kudo_py.controller.metrics import Metrics
from kudo_py.controller.probes.instance_probes import AllProbes
from kudo_py.controller.probes.metrics import ProbeCollector, ResultCounter
from kudo_py.controller.runtime.cel import CelEvaluator
from kudo_py.controller.runtime.clock import RequeueTimers
from kudo_py.controller.runtime.error_reports import ErrorReports
from kudo_py.controller.runtime.events import Recorder
from kudo_py.controller.runtime.liveness import Liveness
from kudo_py.controller.runtime.queue import DependencyIndex, WorkQueue
from kudo_py.engine.spec.tenancy import Tenancy
from kudo_py.kube import Client
from kudo_py.kube.discovery import Discovery, capabilities
from kudo_py.render import Manifest, Renderer
from kudo_py.render.cache import SizedCache
from kudo_py.render.limits import MIB


class Manager:
    """What each reconcile is given: the settings, the services, the queue and the caches."""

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

        self.client = client
        self.discovery = Discovery(client)
        self.renderer = renderer
        renderer.capabilities = partial(capabilities, client)
        self.cel = CelEvaluator(renderer)

        # Not guarded by leader election: the last events may be posted after the Lease is released.
        self.events = Recorder(client.guarded(lambda: None))
        self.errors = ErrorReports(client, self.events)
        self.metrics = metrics
        self.liveness = Liveness()

        self.queue = queue
        self.dependents = DependencyIndex(queue)
        self.timers = RequeueTimers(queue)

        self.caches = Caches(
            client,
            self.discovery,
            self.liveness,
            queue,
            self.dependents,
            tenancy,
            shard=shard,
            home=home,
        )
        self.charts: SizedCache[list[Manifest]] = SizedCache(16 * MIB)
        self.memory = Memories()
        self.commands = AllCommands(queue, self.caches.instances)
        self.probes = AllProbes(queue, self.caches.instances, ResultCounter(metrics.registry))
        metrics.registry.register(ProbeCollector(self.probes))
