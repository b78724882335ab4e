"""The Secret that holds the renderings of a chart which could not be made again."""

import asyncio
import gzip
import zlib
from contextlib import suppress

from kudo_py.api.base import Json, Metadata
from kudo_py.api.status import InstanceStatus
from kudo_py.controller.values.own_secrets import OwnSecret, SecretStore
from kudo_py.decoding import decode
from kudo_py.engine.base.canonical import canonical
from kudo_py.engine.objects.ownership import owner_reference
from kudo_py.engine.secrets.contents import decoded_data
from kudo_py.engine.spec import external_values
from kudo_py.kube.kinds import SECRET
from kudo_py.render import Manifest, RenderError
from kudo_py.render.helm import CHART
from kudo_py.render.limits import OUTPUT_BYTES

_MAX_BYTES = 1000 * 1024
_TOO_LARGE = (
    "it makes random values or calls `lookup`, so its objects are kept in a Secret, and they do "
    f"not fit into {_MAX_BYTES // 1024} KiB, compressed. Give those values as parameters, or "
    "switch off a part of the chart."
)


class RenderStore:
    """Stored renderings, keyed by a run's number, a dot, and a digest of the chart's input."""

    def __init__(self, cluster: SecretStore, instance: Metadata) -> None:
        self.name = external_values.chart_secret_name(instance.name)
        owner = owner_reference(instance, controller=False)
        self._secret = OwnSecret(cluster, instance.name, self.name, {}, owner)

    async def fetch(self) -> None:
        await self._secret.fetch()

    def get(self, key: str) -> list[Manifest] | None:
        return _unpacked(self._secret.data.get(key, b""))

    def of_run(self, number: int) -> list[Manifest] | None:
        keys = (key for key in self._secret.data if key.startswith(f"{number}."))
        return self.get(next(keys, ""))

    async def add(self, key: str, objects: list[Manifest], status: InstanceStatus) -> None:
        """Store a rendering, and as many as fit of the older ones that objects still come from."""
        packed = await asyncio.to_thread(_packed, objects)
        if len(packed) > _MAX_BYTES:
            raise RenderError(CHART, None, _TOO_LARGE)
        origins = (each for entry in status.inventory for each in (entry.origin, entry.pending))
        stored, data = self._secret.data, {key: packed}
        for run in sorted({each.run for each in origins if each}, reverse=True):
            older = {name: each for name, each in stored.items() if name.startswith(f"{run}.")}
            if sum(map(len, (older | data).values())) <= _MAX_BYTES:
                data = older | data
        await self._secret.write(data)


async def looked_up_secrets(cluster: SecretStore, instance: str) -> list[str]:
    """Return the values of Secrets that the renderings hold. It is read only when it changes."""

    def extract(secret: Json | None) -> list[str]:
        renderings = filter(None, map(_unpacked, decoded_data(secret).values()))
        return [text for objects in renderings for each in objects for text in each.secrets]

    return await cluster.read_watched(
        SECRET, external_values.chart_secret_name(instance), "looked up", extract
    )


def _packed(objects: list[Manifest]) -> bytes:
    rows = [
        (
            each.template,
            each.body,
            *((each.secret_paths, each.secrets) if each.secret_paths else ()),
        )
        for each in objects
    ]
    return gzip.compress(canonical(rows).encode())


def _unpacked(packed: bytes) -> list[Manifest] | None:
    """Return the objects, or None if the data is corrupt.

    The size is limited, since whoever can write the Secret can put a decompression bomb in it.
    """
    with suppress(ValueError, TypeError, zlib.error):
        rows = decode(zlib.decompressobj(wbits=31).decompress(packed, 2 * OUTPUT_BYTES))
        return [Manifest(template, body, "", (), *rest) for template, body, *rest in rows]
    return None
