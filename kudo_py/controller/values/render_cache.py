"""Keeps a chart's rendering the same for a run and its repairs.

A chart that renders the same each time is just rendered again. The rendering of one that generates
random values or calls `lookup` is stored. Only an install or an upgrade looks anything up: as in
Helm, tests and delete hooks are those of the release as it was made.
"""

from dataclasses import dataclass
from functools import cached_property
from http import HTTPStatus
from typing import Protocol

from kudo_py.api.base import Json
from kudo_py.api.progress import ObjectRef
from kudo_py.api.runs import Run
from kudo_py.controller.values.own_secrets import SecretStore
from kudo_py.controller.values.random_values import RandomValueStore, SecretCheck
from kudo_py.controller.values.render_store import RenderStore
from kudo_py.engine.base.canonical import canonical, digest_of
from kudo_py.engine.charts import helm_hooks
from kudo_py.engine.charts.lookups import Query, for_lookup, secret_values
from kudo_py.engine.objects.ownership import ownership_of
from kudo_py.engine.runs import origins, records
from kudo_py.engine.secrets.redaction import Redactor
from kudo_py.kube import ApiError, Kind
from kudo_py.render import Manifest, RenderError
from kudo_py.render.cache import SizedCache
from kudo_py.render.helm import CHART
from kudo_py.render.model import RenderedChart, is_from_crds
from kudo_py.tasks.rendering.chart_lookups import ChartLookups, hiding
from kudo_py.tasks.rendering.charts import ChartRequest
from kudo_py.tasks.state import InstanceState


class ChartCluster(SecretStore, Protocol):
    async def look_up(self, kind: Kind, namespace: str, name: str) -> Json: ...


@dataclass(frozen=True)
class RenderCache:
    """Renders a chart for one Instance, and stores what could not be rendered again."""

    cluster: ChartCluster
    state: InstanceState
    redactor: Redactor
    recent: SizedCache[list[Manifest]]
    is_preview: bool = False
    check_secret: SecretCheck | None = None

    async def objects(self, request: ChartRequest) -> list[Manifest]:
        """Return the chart's objects for a run, from memory, from the store or newly rendered."""
        if not request.run_uid:
            return await self._for_simulated_run(request)
        uid = self.state.metadata.uid
        key = f"{request.run_number}.{digest_of([uid, request.run_uid, request.release.identity])}"
        address, marked = f"{uid}/{key}", f"{uid}/{key}/lookups"
        if (objects := self.recent.get(marked)) is not None:
            self._record_lookups(request)  # The status that said so may not have been written.
        elif (objects := self.recent.get(address)) is None:
            objects = await self._for_run(request, key)
            size = sum(len(canonical(each.body)) for each in objects)
            self.recent.add(marked if self._made_lookups(request) else address, objects, size)
        self.redactor.add_for_messages(text for each in objects for text in each.secrets)
        return objects

    async def stored(self) -> list[Manifest]:
        """Return the objects of all the stored renderings that made lookups."""
        if not (marked := self._runs_with_lookups()):
            return []
        store = await self._store()
        return [each for run in marked for each in store.of_run(run.number) or ()]

    async def _for_run(self, request: ChartRequest, key: str) -> list[Manifest]:
        first = await request.render([])
        if not first.question:
            return await self._without_lookups(request, key, first)
        store, is_replay = await self._store(), self._is_replay(request)
        if (objects := store.get(key)) is not None:
            self._record_lookups(request)
            return objects + await self._crds(request)
        if is_replay and self._made_lookups(request):
            problem = "what it looked up for that run is no longer kept."
            raise RenderError(CHART, None, f'{problem} Restore Secret "{store.name}" if you can.')
        released = None if request.is_change else self._release()
        if is_replay or not (request.is_change or released):  # In that run it found nothing.
            return await self._without_lookups(request, key, await request.render())
        if released and (objects := store.of_run(released.number)) is not None:
            objects += await self._crds(request)
            if helm_hooks.RESOURCES not in request.parts:  # It leaves nothing to repair.
                return objects
        else:
            objects = await self._with_lookups(request, first.question)
        if not self.is_preview:
            await store.add(key, _without_crds(objects), self.state.status)
        self._record_lookups(request)
        return objects

    async def _without_lookups(
        self, request: ChartRequest, key: str, first: RenderedChart
    ) -> list[Manifest]:
        second = await request.render()
        mine, others = (list(filter(request.needs, each.objects)) for each in (first, second))
        is_steady = mine == others and not first.is_nondeterministic
        if is_steady and not (
            self.state.status.completed and await self._random_values.has_values_for(mine)
        ):
            return first.objects
        store, is_replay = await self._store(), self._is_replay(request)
        if (stored := store.get(key)) is not None:
            return [each for each in first.objects if is_from_crds(each.template)] + stored
        objects = await self._random_values.with_stored_values(
            request, first.objects, second.objects, is_replay=is_replay
        )
        if not (is_replay or self.is_preview):
            await store.add(key, _without_crds(objects), self.state.status)
        return objects

    async def _with_lookups(
        self, request: ChartRequest, question: tuple[str, ...]
    ) -> list[Manifest]:
        lookups = ChartLookups(request.render, self._read)
        await lookups.answer(question)
        objects = await self._random_values.with_lookups(request, lookups)
        self.redactor.add_for_messages(secret_values(lookups.found))
        return await lookups.with_secrets_marked(objects)

    async def _for_simulated_run(self, request: ChartRequest) -> list[Manifest]:
        """Render the chart with the Instance's own objects hidden from `lookup`.

        Otherwise one that the chart makes only while it is missing would be taken for a leftover.
        """
        if not request.is_change:
            released = self._release()
            stored = released and (await self._store()).of_run(released.number)
            return stored or (await request.render()).objects
        metadata, lookups = self.state.metadata, ChartLookups(request.render, self._read)
        own = metadata.namespace, metadata.name
        try:
            try:
                return await lookups.objects(
                    hiding(lambda body: ownership_of(body).instance == own)
                )
            except RenderError:
                if not lookups.found:
                    raise
                return await lookups.objects()
        except ApiError as error:
            if not error.forbidden:
                raise
            raise RenderError(CHART, None, str(error)) from None

    async def _read(self, query: Query) -> Json:
        """Answer a `lookup`. A kind that is not served has no objects, as its CRD may yet come."""
        cluster = self.cluster
        kind = await cluster.kind_of(
            ObjectRef(api_version=query.api_version, kind=query.kind, name="")
        )
        if kind is None or (kind.namespaced and query.lacks_namespace):
            return {}
        if kind.namespaced and (refusal := cluster.why_out_of_reach(query.namespace)):
            raise ApiError(HTTPStatus.FORBIDDEN, for_lookup(refusal))
        return await cluster.look_up(kind, query.namespace, query.name)

    async def _crds(self, request: ChartRequest) -> list[Manifest]:
        return await request.crds() if helm_hooks.CRDS in request.parts else []

    def _release(self) -> Run | None:
        """Return the run that made the release, if it looked anything up."""
        completed, marked = self.state.status.completed, self._runs_with_lookups()
        return next(
            (run for run in marked if not completed or run.digest == completed.digest), None
        )

    def _runs_with_lookups(self) -> list[Run]:
        status = self.state.status
        return [run for run in (*status.runs, *status.sources) if run.lookups]

    def _is_replay(self, request: ChartRequest) -> bool:
        return all(run.number != request.run_number for run in self.state.status.active_runs)

    def _made_lookups(self, request: ChartRequest) -> bool:
        run = origins.run_numbered(self.state.status, request.run_number)
        return run is not None and run.lookups

    def _record_lookups(self, request: ChartRequest) -> None:
        for run in self.state.status.active_runs:
            if run.number == request.run_number and not run.lookups:
                self.state.update(records.with_run, run.replace(lookups=True))

    async def _store(self) -> RenderStore:
        store = RenderStore(self.cluster, self.state.metadata)
        await store.fetch()
        return store

    @cached_property
    def _random_values(self) -> RandomValueStore:
        return RandomValueStore(
            self.cluster, self.state.metadata, self.check_secret, self.is_preview
        )


def _without_crds(objects: list[Manifest]) -> list[Manifest]:
    return [each for each in objects if not is_from_crds(each.template)]
