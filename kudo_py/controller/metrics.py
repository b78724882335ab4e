"""Prometheus metrics. Only an Instance in trouble or with a schedule has series of its own."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from http import HTTPStatus

import prometheus_client as prometheus
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from kudo_py.api.progress import State
from kudo_py.api.runs import Run
from kudo_py.controller.cache.shards import Shards
from kudo_py.controller.cache.stores import Instances
from kudo_py.controller.runtime.clock import now
from kudo_py.controller.runtime.queue import WorkQueue
from kudo_py.engine.runs import starting, transitions
from kudo_py.engine.runs.step_progress.steps import TIMED_OUT
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.engine.status.conditions import SECONDARY_CONDITIONS, STATES
from kudo_py.engine.status.instance_metrics import GAUGES

# Prometheus gives each series a `namespace` and an `instance` of its own.
_BY_INSTANCE = ("instance_namespace", "instance_name")
_BY_RUN = ("operator", "plan", "result")
_SECONDS = (1, 5, 15, 30, 60, 120, 300, 600, 1800, 3600, 4 * 3600)
# Tenants choose these names, and a series stays until the process ends.
_MAX_NAMED_PLANS, _OTHER = 1000, "(other)"
# A reconcile asks for these answers, to learn that something is absent or present.
_EXPECTED = (HTTPStatus.NOT_FOUND, HTTPStatus.CONFLICT)


class Metrics:
    """The controller's registry, with its counters of runs and API requests."""

    def __init__(self) -> None:
        self.registry = registry = prometheus.CollectorRegistry()
        prometheus.disable_created_metrics()  # type: ignore[no-untyped-call]
        prometheus.ProcessCollector(registry=registry)
        self._named: set[tuple[str, str]] = set()
        self._runs = prometheus.Counter(
            "kudo_plan_runs", "Runs that have ended.", _BY_RUN, registry=registry
        )
        self._durations = prometheus.Histogram(
            "kudo_plan_duration_seconds",
            "How long runs took, from start to end.",
            _BY_RUN,
            buckets=_SECONDS,
            registry=registry,
        )
        self._requests = prometheus.Counter(
            "kudo_api_requests",
            "Requests to the API server. Code 0 is no answer.",
            ("method", "code"),
            registry=registry,
        )
        self._errors = prometheus.Counter(
            "kudo_api_errors",
            "Requests that failed, other than with 404 or 409.",
            ("code",),
            registry=registry,
        )

    def count_request(self, method: str, code: int) -> None:
        self._requests.labels(method, code).inc()
        if not (0 < code < HTTPStatus.MULTIPLE_CHOICES or code in _EXPECTED):
            self._errors.labels(code).inc()

    def count_run(self, run: Run, parsed_version: ParsedVersion | None) -> None:
        operator = parsed_version.spec.operator.name if parsed_version else ""
        # Any text can be asked for as a plan, and each would be a series for ever.
        plan = "" if run.reason == starting.INVALID_PLAN else run.plan
        if len(self._named) < _MAX_NAMED_PLANS:
            self._named.add((operator, plan))
        elif (operator, plan) not in self._named:
            operator = plan = _OTHER
        took = datetime.fromisoformat(run.finished_at) - datetime.fromisoformat(run.started_at)
        self._runs.labels(operator, plan, _result(run)).inc()
        self._durations.labels(operator, plan, _result(run)).observe(max(took.total_seconds(), 0))

    def observe(
        self, instances: Instances, shards: Shards, queue: WorkQueue, is_leader: Callable[[], bool]
    ) -> None:
        """Add the gauges that are computed from these at each scrape."""
        self.registry.register(_StateCollector(instances, shards, queue, is_leader))


@dataclass(eq=False)
class _StateCollector(Collector):
    """The gauges that are computed from the controller's state at each scrape."""

    instances: Instances
    shards: Shards
    queue: WorkQueue
    is_leader: Callable[[], bool]

    def collect(self) -> Iterator[GaugeMetricFamily]:
        is_leader = self.is_leader()
        yield GaugeMetricFamily("kudo_leader", "1 if this replica runs the plans.", int(is_leader))
        yield GaugeMetricFamily(
            "kudo_queue_depth", "Instances waiting to be reconciled.", len(self.queue)
        )
        running = self.shards.states() if is_leader else {}
        yield _gauge(
            "kudo_shard_up",
            "For each shard that has a Lease, 1 if this leader sees it renewed.",
            ("shard",),
            (((shard or "(default)",), int(runs)) for shard, runs in running.items()),
        )
        # Only the leader reports on Instances, so that sums over replicas are right.
        states = (
            [(key, each.state) for key, each in self.instances.store.items()] if is_leader else []
        )
        counts = Counter(state for _, (state, _) in states)
        yield _gauge(
            "kudo_instances",
            "Instances by state.",
            ("state",),
            (((state,), counts[state]) for state in STATES if is_leader),
        )
        conditions = Counter(
            name for each in self.instances.store.values() for name in each.conditions
        )
        yield _gauge(
            "kudo_instance_conditions",
            "Instances that have each condition, whether they are ready or not.",
            ("condition",),
            (
                ((condition,), conditions[condition])
                for condition in SECONDARY_CONDITIONS
                if is_leader
            ),
        )
        yield _gauge(
            "kudo_instance_not_ready",
            "1 for each Instance that is not ready.",
            (*_BY_INSTANCE, "state", "reason"),
            (((*key, *state), 1) for key, state in states if state[0] != "ready"),
        )
        yield from self._named_series() if is_leader else ()

    def _named_series(self) -> Iterable[GaugeMetricFamily]:
        """Return the gauges of the runs, schedules, checks and triggers of single Instances."""
        families = {
            each.name: _gauge(each.name, each.meaning, _BY_INSTANCE + each.labels, ())
            for each in GAUGES
        }
        moment = now().timestamp()
        for key, cached in self.instances.store.items():
            for each in cached.samples:
                if each.start <= moment < each.end:
                    families[each.gauge.name].add_metric(key + each.labels, each.value)
        return families.values()


def _gauge(
    name: str, meaning: str, labels: tuple[str, ...], samples: Iterable[tuple[tuple[str, ...], int]]
) -> GaugeMetricFamily:
    family = GaugeMetricFamily(name, meaning, labels=labels)
    for values, number in samples:
        family.add_metric(values, number)
    return family


def _result(run: Run) -> str:
    if run.status is State.COMPLETE:
        return "complete"
    if run.reason == TIMED_OUT:
        return "timed_out"
    if run.reason == transitions.ABANDONED:
        return "cancelled"
    return run.reason.lower() if run.reason in transitions.INTERRUPTED_REASONS else "failed"
