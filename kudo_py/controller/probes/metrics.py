"""The metrics of probes. Only a probe that lacks a result has a series of its own."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import prometheus_client as prometheus
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from kudo_py.controller.probes.instance_probes import AllProbes
from kudo_py.engine.probes.results import Reason, Result

_VALUE = "Value"


class ResultCounter:
    """Counts each poll and each line of a stream by what it gave."""

    def __init__(self, registry: prometheus.CollectorRegistry) -> None:
        self._results = prometheus.Counter(
            "kudo_probe_results",
            "Polls and lines of streams, by `Value` or by the reason why they gave none.",
            ("result",),
            registry=registry,
        )
        for result in (_VALUE, *Reason):  # Or `increase()` would miss the first of each.
            self._results.labels(result)

    def __call__(self, result: Result) -> None:
        self._results.labels(result.reason or _VALUE).inc()


@dataclass(eq=False)
class ProbeCollector(Collector):
    """The gauges that are computed from the running probes at each scrape."""

    probes: AllProbes

    def collect(self) -> Iterator[GaugeMetricFamily]:
        instances = self.probes.by_instance
        probers = [each for own in instances.values() for each in own.probers.values()]
        streams = sum(each.query.stream for each in probers)
        pods = GaugeMetricFamily(
            "kudo_probe_pods", "Pods that are being asked, once for each probe.", labels=("mode",)
        )
        pods.add_metric(("poll",), len(probers) - streams)
        pods.add_metric(("stream",), streams)
        yield pods
        yield GaugeMetricFamily(
            "kudo_probe_hanging_commands",
            "Commands of probes that have timed out and have not ended.",
            sum(each.hanging for each in probers),
        )
        missing = GaugeMetricFamily(
            "kudo_probe_missing_results",
            "For each probe that lacks a result, in how many pods.",
            labels=("instance_namespace", "instance_name", "probe", "reason"),
        )
        for key, own in instances.items():
            for name, probe in own.results.by_probe.items():
                for reason, count in Counter(each.reason for _, each in probe.missing()).items():
                    missing.add_metric((*key, name, str(reason)), count)
        yield missing
