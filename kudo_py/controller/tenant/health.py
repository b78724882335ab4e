"""Assesses an object's health by a rule, or by its pods, events, storage class and age."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import partial

from kudo_py.api.base import Json
from kudo_py.api.instance import Instance
from kudo_py.controller.cache.objects import Place
from kudo_py.controller.manager import Manager
from kudo_py.controller.runtime.clock import now
from kudo_py.controller.runtime.queue import Key
from kudo_py.engine.base import times
from kudo_py.engine.objects.health import HEALTHY, NO_PODS_HINT, UNREPORTED, Health, HealthState
from kudo_py.engine.objects.metadata import POD_TEMPLATE_PATHS
from kudo_py.engine.objects.observed import Observed, grace_ends, troubled_pod
from kudo_py.engine.objects.pods import with_redacted_message, without_termination_message
from kudo_py.engine.secrets.contents import decoded_data
from kudo_py.engine.spec.declarations import health_rules
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.kube import ApiError, Kind
from kudo_py.kube.kinds import POD, SECRET
from kudo_py.tasks.cluster import Cluster

# Every new workload lacks pods for a moment, which is not worth a watch of events.
_TIME_TO_CREATE_A_POD = timedelta(seconds=3)
_SCALED_AWAY = Health(HealthState.WAITING, "it was scaled to zero, though not by its template")


async def check_health(
    manager: Manager,
    instance: Instance,
    cluster: Cluster,
    kind: Kind,
    name: str,
    seen: Observed,
    rules: ParsedVersion | None,
    *,
    for_plan: bool = True,
) -> Health:
    """Return the health of one of the Instance's objects, in the namespace of `cluster`."""
    checks = _HealthChecks(manager, cluster, instance, cluster.namespace)
    return await checks.health(kind, name, seen, rules, for_plan=for_plan)


@dataclass(frozen=True)
class _HealthChecks:
    manager: Manager
    cluster: Cluster
    instance: Instance
    namespace: str

    async def health(
        self, kind: Kind, name: str, seen: Observed, rules: ParsedVersion | None, *, for_plan: bool
    ) -> Health:
        ruled = await self._by_rule(kind, name, seen, rules)
        health = ruled or await self._built_in(kind, name, seen, for_plan=for_plan)
        if health.state is HealthState.HEALTHY:
            return health
        if (kind.group, kind.name) in POD_TEMPLATE_PATHS:
            return await self._with_reasons(kind, name, seen, health)
        return replace(health, detail=await self._redacted(health.detail, seen))

    @property
    def _key(self) -> Key:
        return self.instance.metadata.namespace, self.instance.metadata.name

    async def _built_in(self, kind: Kind, name: str, seen: Observed, *, for_plan: bool) -> Health:
        if seen.health == UNREPORTED:
            return await self._without_status(kind, seen, for_plan=for_plan)
        # A plan may go on, since it may be what starts the pods again, or want them stopped.
        if seen.is_scaled_away and not (for_plan or await self._scales_from_zero(kind, name)):
            return _SCALED_AWAY
        if seen.health == HEALTHY and seen.canaries:
            return await self._of_canaries(name, seen)
        # Such a claim binds only once a pod uses it, and that pod may be in a later step.
        if seen.storage_class and await self.manager.caches.late_binding_classes.matches(
            seen.storage_class, self._key
        ):
            return HEALTHY
        return seen.health

    async def _scales_from_zero(self, kind: Kind, name: str) -> bool:
        workload = self.namespace, kind.group, kind.name, name
        autoscalers = self.manager.caches.autoscalers
        found = await autoscalers.for_workload(workload, self._key, rediscover=False)
        return any(each.scales_from_zero for each in found)

    async def _without_status(self, kind: Kind, seen: Observed, *, for_plan: bool) -> Health:
        objects = self.manager.caches.objects
        same_kind = list((await objects.informer(kind)).of_instance(self._key).values())
        workloads = [
            each
            for managed in objects.watched()
            if managed.kind.group == "apps"
            for each in managed.of_instance(self._key).values()
        ]
        ends = grace_ends(seen, same_kind, workloads, self._run_started() if for_plan else None)
        # A wrong clock must not stretch the grace.
        if ends <= now() or times.is_ahead(times.format_time(seen.created), now()):
            return HEALTHY
        self.manager.timers.set(self._key, ends)
        return UNREPORTED

    def _run_started(self) -> datetime | None:
        """Return when the run began. All the tries at an install count as one."""
        status, started = self.instance.status, self.instance.metadata.creation_timestamp
        if status.completed:
            started = max((run.started_at for run in status.active_runs), default="")
        return times.parse_time(started) if started else None

    async def _of_canaries(self, name: str, stateful_set: Observed) -> Health:
        pods = await self.manager.caches.objects.informer(POD)
        for pod_name in (f"{name}-{ordinal}" for ordinal in stateful_set.canaries):
            pod = pods.get((self.namespace, pod_name))
            if (
                not pod
                or pod.gone
                or (pod.revision, pod.health) != (stateful_set.revision, HEALTHY)
            ):
                return Health(HealthState.WAITING, f"Pod {pod_name} is not updated and ready yet")
        return HEALTHY

    async def _with_reasons(self, kind: Kind, name: str, seen: Observed, health: Health) -> Health:
        """Add why a workload cannot create a pod, and why one of its pods cannot run."""
        detail = health.detail
        if seen.lacks_pods and (refusal := await self._pod_creation_error(seen)):
            detail = f"{detail.removesuffix(NO_PODS_HINT)}; {refusal}"
        pods = (await self.manager.caches.objects.informer(POD)).of_workload(
            self.namespace, kind.name, name
        )
        if pod := troubled_pod(pods, has_failed=health.state is HealthState.FAILED):
            detail += f"; Pod {pod}: {await self._redacted(pods[pod].trouble, pods[pod])}"
        return replace(health, detail=detail, stuck=detail != health.detail)

    async def _pod_creation_error(self, workload: Observed) -> str:
        events, due = self.manager.caches.failed_creates, workload.changed + _TIME_TO_CREATE_A_POD
        if self.namespace not in events and due > now():
            self.manager.timers.set(self._key, due)
            return ""
        return await events.reason(self.namespace, workload.uid, self._key)

    async def _redacted(self, trouble: str, pod: Observed) -> str:
        """Remove the values of the pod's Secrets from its termination message."""

        def redact(text: str, secret: Json | None) -> str:
            return with_redacted_message(text, decoded_data(secret).values())

        for name in pod.secrets:
            try:
                trouble = await self.cluster.read_watched(
                    SECRET, name, ("redacted", trouble), partial(redact, trouble)
                )
            except ApiError as error:
                if not (error.forbidden or error.invalid):
                    raise
                return without_termination_message(trouble)
        return trouble

    async def _by_rule(
        self, kind: Kind, name: str, seen: Observed, rules: ParsedVersion | None
    ) -> Health | None:
        managed = await self.manager.caches.objects.informer(kind)
        place: Place = (self.namespace if kind.namespaced else "", name)
        index = health_rules.index_for(rules.spec, kind.group, kind.name) if rules else None
        if rules is None or index is None:
            managed.bodies.release(place)
            return None

        async def evaluate(body: Json | None) -> Health:
            if not body:
                return seen.health if seen.gone else Health(HealthState.WAITING, "it is missing")
            return await self.manager.cel.health(rules, index, body, self._key[0])

        api_version, question = rules.spec.health[index].api_version, (rules.key, rules.content)
        if not managed.shows_all_of(api_version):
            if ruled := await self.manager.discovery.find(api_version, kind.name):
                return await self.cluster.read_watched(ruled, name, question, evaluate)
            return Health(
                HealthState.FAILED, f"its health rule is for {api_version}, which is not served"
            )
        is_behind = managed.bodies.hold(place).version < seen.version and not seen.gone
        if is_behind and (body := await self.cluster.read(managed.kind, name)):
            managed.bodies.offer(place, body)
        held = managed.bodies.hold(place)
        if question not in held.health:
            held.health[question] = await evaluate(held.body)
        return held.health[question]
