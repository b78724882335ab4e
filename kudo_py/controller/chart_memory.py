"""Keeping a chart's rendering the same for a run and its repairs, and its passwords for good.

A chart that renders the same each time needs no Secret. Another has two: one that the Instance
owns, with whole renderings; and the one that outlives it, with what was drawn at random.
"""

import asyncio
import gzip
import json
import zlib
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from kudo_py.api.base import Metadata
from kudo_py.api.status import InstanceStatus
from kudo_py.controller.own_secrets import OwnSecret, SecretStore
from kudo_py.engine import draws, supply
from kudo_py.engine.canonical import canonical, digest_of
from kudo_py.engine.draws import Drawn, Draws
from kudo_py.engine.ownership import owner_reference
from kudo_py.kube.kinds import SECRET
from kudo_py.render import Manifest, RenderError
from kudo_py.render.cache import SizedCache
from kudo_py.render.helm import CHART
from kudo_py.render.limits import OUTPUT_BYTES
from kudo_py.render.model import is_from_crds
from kudo_py.tasks.charting import ChartOrder, afresh

_MOST_BYTES = 1000 * 1024
_TOO_LARGE = (
    "it makes random values, so its objects are kept in a Secret, and they do not fit into "
    f"{_MOST_BYTES // 1024} KiB, compressed. Give those values as parameters."
)


@dataclass(frozen=True)
class ChartMemory:
    cluster: SecretStore
    instance: Metadata
    status: Callable[[], InstanceStatus]
    recent: SizedCache[list[Manifest]]
    is_preview: bool = False
    take_up: Callable[[OwnSecret, bool], Awaitable[None]] | None = None
    """Checks the Secret before it is written, given whether new values are to be drawn."""

    async def objects(self, order: ChartOrder) -> list[Manifest]:
        if not order.run_uid:
            return await afresh(order)
        identity = [self.instance.uid, order.run_uid, vars(order.release)]
        key = f"{order.run_number}.{digest_of(identity)}"
        address = f"{self.instance.uid}/{key}"
        if (objects := self.recent.get(address)) is None:
            objects = await self._for_run(order, key)
            self.recent.add(address, objects, sum(len(canonical(each.body)) for each in objects))
        return objects

    async def _for_run(self, order: ChartOrder, key: str) -> list[Manifest]:
        first, second = await order.render(), await order.render()
        mine, others = (list(filter(order.needs, each.objects)) for each in (first, second))
        if mine == others and not first.is_unsteady and not await self._has_drawn_for(mine):
            return first.objects
        owner = owner_reference(self.instance, controller=False)
        renderings = self._secret(supply.chart_secret(self.instance.name), owner)
        await renderings.fetch()
        crds = [each for each in first.objects if is_from_crds(each.template)]
        with suppress(KeyError, ValueError, TypeError, zlib.error):  # Spoilt is lost.
            return crds + _unpacked(renderings.data[key])
        run = self.status().active_run
        is_replay = run is None or run.number != order.run_number
        objects = await self._with_earlier_draws(order, first.objects, second.objects, is_replay)
        if not (is_replay or self.is_preview):
            rest = [each for each in objects if not is_from_crds(each.template)]
            packed = await asyncio.to_thread(_packed, rest)
            await renderings.write(self._with_room(renderings.data, key, packed))
        return objects

    async def _has_drawn_for(self, objects: list[Manifest]) -> bool:
        """Many a chart draws only at its install, and counts on `lookup` from then on."""
        names = {each.body["metadata"]["name"] for each in objects if draws.is_secret(each.body)}
        if not (names and self.status().completed):
            return False
        kept = self._secret(supply.kept_secret(self.instance.name))
        await kept.fetch()
        return any(draws.key_of("Secret", name) in kept.data for name in names)

    async def _with_earlier_draws(
        self, order: ChartOrder, objects: list[Manifest], twins: list[Manifest], is_replay: bool
    ) -> list[Manifest]:
        named = [(each.template, each.body) for each in objects]
        found = await asyncio.to_thread(Draws, named, [each.body for each in twins])
        kept = self._secret(supply.kept_secret(self.instance.name))
        await kept.fetch()
        earlier = await self._earlier(found, kept.data)
        if is_replay and (lost := found.new(earlier)):  # Better missing than with a new password.
            problem = f"what it made at random for {lost[0]} is no longer kept."
            raise RenderError(CHART, None, f'{problem} Restore Secret "{kept.name}" if you can.')
        renews = order.is_change and not is_replay
        bodies, drawn = await asyncio.to_thread(found.settled, earlier, renews=renews)
        if order.is_change and not (is_replay or self.is_preview):
            if drawn and self.take_up:
                await self.take_up(kept, bool(found.new(earlier)))
            others = {key: text for key, text in kept.data.items() if not _is_drawn(key)}
            await kept.write(
                others | {key: canonical(each).encode() for key, each in drawn.items()}
            )
        return [replace(each, body=body) for each, body in zip(objects, bodies, strict=True)]

    async def _earlier(self, found: Draws, kept: dict[str, bytes]) -> Drawn:
        """A live Secret fills the gaps in its record, unless that was emptied to renew it."""
        earlier: Drawn = {}
        for key in filter(_is_drawn, kept):
            with suppress(ValueError, TypeError):
                earlier[key] = dict(json.loads(kept[key]))
        for key, name in found.secrets().items():
            if kept.get(key) != b"" and (live := await self.cluster.read(SECRET, name)):
                present = draws.in_secret(live)
                wanted = {place: present[place] for place in found.places(key) & present.keys()}
                earlier[key] = wanted | earlier.get(key, {})
        return earlier

    def _with_room(self, stored: dict[str, bytes], key: str, packed: bytes) -> dict[str, bytes]:
        """With the older ones that an object is still as it was applied from, newest first."""
        if len(packed) > _MOST_BYTES:
            raise RenderError(CHART, None, _TOO_LARGE)
        origins = (
            each for entry in self.status().inventory for each in (entry.origin, entry.pending)
        )
        data = {key: packed}
        for run in sorted({each.run for each in origins if each}, reverse=True):
            older = {name: each for name, each in stored.items() if name.startswith(f"{run}.")}
            if sum(map(len, (older | data).values())) <= _MOST_BYTES:
                data = older | data
        return data

    def _secret(self, name: str, owner: dict[str, object] | None = None) -> OwnSecret:
        return OwnSecret(self.cluster, self.instance.name, name, {}, owner)


def _is_drawn(key: str) -> bool:
    return key.startswith(draws.PREFIX)


def _packed(objects: list[Manifest]) -> bytes:
    return gzip.compress(canonical([(each.template, each.body) for each in objects]).encode())


def _unpacked(packed: bytes) -> list[Manifest]:
    """Whoever can write the Secret can put a bomb in it."""
    text = zlib.decompressobj(wbits=31).decompress(packed, 2 * OUTPUT_BYTES)
    return [Manifest(template, body) for template, body in json.loads(text)]
