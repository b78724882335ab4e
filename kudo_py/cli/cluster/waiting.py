"""Watches an Instance, and shows its progress, until a wait condition is met."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterator
from contextlib import aclosing, asynccontextmanager, contextmanager
from dataclasses import dataclass, field
from functools import partial
from http import HTTPStatus

from kudo_py.api.base import Json
from kudo_py.api.instance import Instance
from kudo_py.api.progress import PlanStatus
from kudo_py.api.runs import Attempt
from kudo_py.cli.cluster import wait_conditions
from kudo_py.cli.cluster.resources import ClusterClient
from kudo_py.cli.output.progress import ShowProgress, progress_display
from kudo_py.cli.output.text import say, warn
from kudo_py.engine.spec.desired_state import is_observed
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.errors import KudoError
from kudo_py.kube import ApiError, Kind, Listed, follow
from kudo_py.views import readiness
from kudo_py.views.plans import plan_view

WaitCondition = Callable[[Instance, Instance | None], bool]
"""Says whether a wait is over, given the Instance at its start and now (None if it is gone)."""

_SECONDS_BEFORE_HINT = 10


@dataclass
class Wait:
    """A wait in progress: what it shows, and what it reports if it times out."""

    cluster: ClusterClient
    show: ShowProgress
    parsed_version: ParsedVersion | None
    waiting_for: str = ""
    outage: str = ""
    plans: dict[str, PlanStatus] = field(default_factory=dict)

    def note(self, text: str = "") -> None:
        """Show the plans as they are now, with `text` below them."""
        self.show([plan_view(plan, self.parsed_version) for plan in self.plans.values()], text)

    @contextmanager
    def expecting_controller(self, advice: str) -> Iterator[asyncio.TimerHandle]:
        """Print `advice` after a while, unless the block ends or cancels the timer first."""
        self.waiting_for = advice
        hint = asyncio.get_running_loop().call_later(_SECONDS_BEFORE_HINT, warn, advice)
        try:
            yield hint
        finally:
            hint.cancel()

    async def for_instance(
        self,
        first: Instance,
        is_over: WaitCondition,
        is_current: Callable[[Instance], bool] = is_observed,
    ) -> Instance:
        """Watch the Instance until `is_over`, and return the last state that was seen.

        Only a state that `is_current` is used to explain the wait.
        """
        latest = first
        states = self.states(Kind.of(Instance), first.metadata.name, first.metadata.uid)
        with self.expecting_controller(wait_conditions.no_controller_advice(first)) as hint:
            if is_current(first):
                self.waiting_for = readiness.why_not_ready(first)
            async with aclosing(states):
                async for body in states:
                    instance = Instance.model_validate(body) if body else None
                    latest = instance or latest
                    if is_current(latest):
                        hint.cancel()
                        self.waiting_for = readiness.why_not_ready(latest)
                    self.plans |= _plans_to_show(first, latest, self.plans)
                    self.note(wait_conditions.progress_note(latest) if is_current(latest) else "")
                    if is_over(first, instance):
                        self.note()
                        break
        return latest

    async def states(self, kind: Kind, name: str, uid: str) -> AsyncGenerator[Json | None, None]:
        """Yield each state of one object, and None once it is gone."""
        cluster = self.cluster
        events = follow(
            cluster.client, kind, cluster.namespace, name=name, on_error=self._on_watch_error
        )
        async with aclosing(events):
            async for event in events:
                self.outage = ""
                if isinstance(event, Listed):
                    if uid not in event.uids:
                        yield None
                elif event.body["metadata"]["uid"] == uid:
                    yield event.body
                    if event.deleted:
                        yield None

    def _on_watch_error(self, error: KudoError) -> None:
        """Keep waiting if the API server is restarting, but fail if it denies access."""
        refusals = (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN)
        if not isinstance(error, ApiError) or error.code in refusals:
            raise error
        if not self.outage:
            warn(f"{error} Trying again.")
        self.outage = str(error)


@asynccontextmanager
async def waiting(
    cluster: ClusterClient, instance: Instance, seconds: float | None, *, transient: bool = False
) -> AsyncIterator[Wait]:
    """Show progress while the block runs, and fail if it takes longer than `seconds`."""
    parsed_version = await cluster.version_to_show(instance)
    with progress_display(transient=transient) as show:
        wait = Wait(cluster, show, parsed_version)
        try:
            async with asyncio.timeout(seconds):
                yield wait
        except TimeoutError:
            raise KudoError(
                f'Gave up waiting for Instance "{instance.metadata.name}" after {seconds} s. '
                "Nothing was cancelled; --wait-time sets the limit.\n"
                f"{wait.outage or wait.waiting_for}"
            ) from None


async def until_ready(
    cluster: ClusterClient,
    written: Instance,
    seconds: float | None,
    replaced: Attempt | None = None,
) -> None:
    async with waiting(cluster, written, seconds) as wait:
        await wait.for_instance(written, partial(wait_conditions.is_ready, replaced=replaced))
    say(f"instance {cluster.namespace}/{written.metadata.name} ready")


def _plans_to_show(
    first: Instance, instance: Instance, shown: dict[str, PlanStatus]
) -> dict[str, PlanStatus]:
    """Return the plans to show, by run UID. A run that has been shown is followed to its end."""
    uids = [*shown, *(run.uid for run in wait_conditions.runs_since(first, instance))]
    recorded = {plan.uid: plan for plan in instance.status.plan_status.values()}
    return {uid: recorded[uid] for uid in uids if uid in recorded}
