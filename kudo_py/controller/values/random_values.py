"""Keeps the random values that a chart generates in the Secret that outlives the Instance."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from kudo_py.api.base import Json, Metadata
from kudo_py.api.progress import ObjectRef
from kudo_py.controller.values.own_secrets import OwnSecret, SecretStore
from kudo_py.decoding import decode
from kudo_py.engine.base.canonical import canonical
from kudo_py.engine.charts import random_values
from kudo_py.engine.charts.random_values import RandomValues, StoredRandomValues
from kudo_py.engine.spec import external_values
from kudo_py.kube.kinds import SECRET
from kudo_py.render import Manifest, RenderError
from kudo_py.render.helm import CHART
from kudo_py.tasks.rendering.chart_lookups import ChartLookups, hiding
from kudo_py.tasks.rendering.charts import ChartRequest

SecretCheck = Callable[[OwnSecret, bool], Awaitable[None]]
"""Checks the Secret before it is written, given whether new values are to be generated."""


@dataclass(frozen=True)
class RandomValueStore:
    """Gives each rendering of a chart the random values that earlier runs generated."""

    cluster: SecretStore
    instance: Metadata
    check_secret: SecretCheck | None
    is_preview: bool

    async def has_values_for(self, objects: list[Manifest]) -> bool:
        """Return whether values are stored for any of these Secrets.

        Many charts generate them only at the install, and rely on `lookup` from then on.
        """
        if not (secrets := _secrets_in(objects)):
            return False
        return bool(secrets.keys() & (await self._kept()).data.keys())

    async def with_stored_values(
        self,
        request: ChartRequest,
        objects: list[Manifest],
        rerendered: list[Manifest],
        *,
        is_replay: bool,
    ) -> list[Manifest]:
        """Return the objects with the values that earlier runs generated, and store new ones."""
        return await self._with_stored_values(
            request, objects, rerendered, await self._kept(), is_replay, {}
        )

    async def with_lookups(self, request: ChartRequest, lookups: ChartLookups) -> list[Manifest]:
        """Do as `with_stored_values`, for a chart that may find its passwords in its own Secrets.

        They then do not look random, but must still be remembered for a reinstall.
        """
        objects, kept = await lookups.objects(), await self._kept()
        found = {
            _key(body)
            for body in filter(random_values.is_secret, lookups.found)
            if body["metadata"]["namespace"] == self.instance.namespace
        }
        own = found & (_secrets_in(objects).keys() | kept.data.keys())
        remembered, renewed = await self._generated_without(own, lookups, kept.data)
        view = self._hiding(renewed)
        if renewed:
            objects = await lookups.objects(view)
        secrets, looked_up = _secrets_in(objects), StoredRandomValues()
        for key in own & secrets.keys() - renewed:
            present = random_values.secret_data(secrets[key])
            looked_up[key] = {at: present[at] for at in present if at in remembered.get(key, ())}
        rerendered = await lookups.objects(view)
        objects = await self._with_stored_values(
            request, objects, rerendered, kept, False, looked_up
        )
        return await self._with_live_checksums(objects) if own else objects

    async def _generated_without(
        self, own: set[str], lookups: ChartLookups, kept: dict[str, bytes]
    ) -> tuple[StoredRandomValues, set[str]]:
        """Return what is random if those Secrets are not found, and which of them to renew."""
        emptied = {key for key in own if kept.get(key) == b""}
        if not own:
            return {}, emptied
        try:
            view = self._hiding(own)
            found = await _find_random_values(
                await lookups.objects(view), await lookups.objects(view)
            )
        except RenderError:  # It insists on finding them.
            return _stored_in(kept), emptied
        earlier = await self._earlier(found, kept)
        _, generated = await asyncio.to_thread(found.with_earlier, earlier)
        _, renewed = await asyncio.to_thread(found.with_earlier, earlier, renews=True)
        return generated, emptied | {key for key in own if generated.get(key) != renewed.get(key)}

    def _hiding(self, keys: set[str]) -> Callable[[Json], Json]:
        return hiding(
            lambda body: (
                random_values.is_secret(body)
                and body["metadata"]["namespace"] == self.instance.namespace
                and _key(body) in keys
            )
        )

    async def _with_live_checksums(self, objects: list[Manifest]) -> list[Manifest]:
        """Keep the live checksums, or that of a password now found would restart the pods."""
        checksum, result = random_values.settings_checksum([each.body for each in objects]), []
        for manifest in objects:
            body = manifest.body
            if random_values.pod_checksums(body) and (live := await self._live(body)):
                body = random_values.with_live_checksums(body, live, checksum)
            result.append(replace(manifest, body=body))
        return result

    async def _live(self, body: Json) -> Json | None:
        metadata = body["metadata"]
        namespace = str(metadata.get("namespace") or self.instance.namespace)
        ref = ObjectRef(api_version=body["apiVersion"], kind=body["kind"], name=metadata["name"])
        if self.cluster.why_out_of_reach(namespace) or not (
            kind := await self.cluster.kind_in_any_version(ref)
        ):
            return None
        return await self.cluster.within(namespace).read(kind, ref.name)

    async def _with_stored_values(
        self,
        request: ChartRequest,
        objects: list[Manifest],
        rerendered: list[Manifest],
        kept: OwnSecret,
        is_replay: bool,
        looked_up: StoredRandomValues,
    ) -> list[Manifest]:
        found = await _find_random_values(objects, rerendered)
        earlier = await self._earlier(found, kept.data)
        if is_replay and (lost := found.new(earlier)):  # Better missing than with a new password.
            problem = f"what it made at random for {lost[0]} is no longer kept."
            raise RenderError(CHART, None, f'{problem} Restore Secret "{kept.name}" if you can.')
        renews = request.is_change and not is_replay
        bodies, generated = await asyncio.to_thread(found.with_earlier, earlier, renews=renews)
        generated |= {key: each | generated.get(key, {}) for key, each in looked_up.items() if each}
        if renews and not self.is_preview:
            if generated and self.check_secret:
                await self.check_secret(kept, bool(found.new(earlier)))
            others = {key: text for key, text in kept.data.items() if not _is_random_value(key)}
            await kept.write(
                others | {key: canonical(each).encode() for key, each in generated.items()}
            )
        return [replace(each, body=body) for each, body in zip(objects, bodies, strict=True)]

    async def _earlier(self, found: RandomValues, kept: dict[str, bytes]) -> StoredRandomValues:
        """Return the stored values. A live Secret fills gaps, unless its record was emptied."""
        earlier = _stored_in(kept)
        for key, name in found.secrets().items():
            if kept.get(key) != b"" and (live := await self.cluster.read(SECRET, name)):
                present = random_values.secret_data(live)
                wanted = {place: present[place] for place in found.places(key) & present.keys()}
                earlier[key] = wanted | earlier.get(key, {})
        return earlier

    async def _kept(self) -> OwnSecret:
        name = self.instance.name
        kept = OwnSecret(self.cluster, name, external_values.retained_secret_name(name), {})
        await kept.fetch()
        return kept


async def _find_random_values(objects: list[Manifest], rerendered: list[Manifest]) -> RandomValues:
    named = [(each.template, each.body) for each in objects]
    return await asyncio.to_thread(RandomValues, named, [each.body for each in rerendered])


def _stored_in(kept: dict[str, bytes]) -> StoredRandomValues:
    generated: StoredRandomValues = {}
    for key in filter(_is_random_value, kept):
        with suppress(ValueError, TypeError):
            generated[key] = dict(decode(kept[key]))
    return generated


def _secrets_in(objects: list[Manifest]) -> dict[str, Json]:
    return {_key(each.body): each.body for each in objects if random_values.is_secret(each.body)}


def _key(secret: Json) -> str:
    return random_values.storage_key("Secret", secret["metadata"]["name"])


def _is_random_value(key: str) -> bool:
    return key.startswith(random_values.PREFIX)
