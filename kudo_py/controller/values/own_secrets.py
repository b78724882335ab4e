"""The Secrets that the controller keeps for an Instance, read and written as that Instance."""

import base64
from dataclasses import dataclass, field
from typing import Protocol

from kudo_py.api import well_known
from kudo_py.api.base import Json
from kudo_py.engine.secrets.contents import decoded_data
from kudo_py.errors import KudoError
from kudo_py.kube import Kind
from kudo_py.kube.kinds import SECRET
from kudo_py.tasks.cluster import Cluster


class SecretStore(Cluster, Protocol):
    async def put(self, kind: Kind, body: Json) -> Json: ...


class NotOursError(KudoError):
    """Someone else's Secret has the name."""


@dataclass
class OwnSecret:
    """One such Secret. `seen` outlives the reconcile, and has each one's latest copy by name."""

    cluster: SecretStore
    instance: str
    name: str
    seen: Json = field(repr=False)
    owner: Json | None = None
    annotations: dict[str, str] = field(default_factory=dict)
    """The annotations to set at the next write."""

    @property
    def body(self) -> Json | None:
        return self.seen.get(self.name)

    @property
    def data(self) -> dict[str, bytes]:
        return decoded_data(self.seen.get(self.name))

    async def read(self) -> None:
        """Read the Secret and watch it. Raise `NotOursError` if it is someone else's."""
        body = await self.cluster.read_watched(SECRET, self.name, "whole", lambda body: body)
        if self.name in self.seen and body != self.seen[self.name]:
            body = await self.cluster.read(SECRET, self.name)  # The watch may be behind our write.
        self._accept(body)

    async def fetch(self) -> None:
        """Read a Secret that is seldom needed, and so not worth a watch."""
        self._accept(await self.cluster.read(SECRET, self.name))

    def _accept(self, body: Json | None) -> None:
        if body and body["metadata"].get("labels", {}).get(well_known.SECRETS_OF) != self.instance:
            raise NotOursError(
                f'This Instance needs the name "{self.name}" for a Secret, and another Secret has '
                f"it. Rename that one, or if it is meant for this Instance, label it "
                f"{well_known.SECRETS_OF}={self.instance}."
            )
        self.seen[self.name] = body

    async def write(self, data: dict[str, bytes]) -> None:
        """Store the data if anything would change. It fails if the Secret changed since `read`."""
        owners = [self.owner] if self.owner else []
        blank: Json = {
            "metadata": {"name": self.name, "labels": {well_known.SECRETS_OF: self.instance}}
        }
        body = self.seen[self.name] or blank
        notes = body["metadata"].get("annotations", {})
        is_owned = body["metadata"].get("ownerReferences", []) == owners
        is_marked = is_owned and self.annotations.items() <= notes.items()
        if data != self.data or (data and not is_marked):
            encoded = {key: base64.b64encode(value).decode() for key, value in data.items()}
            metadata = body["metadata"] | {"ownerReferences": owners}
            metadata |= {"annotations": notes | self.annotations} if self.annotations else {}
            changed = body | {"metadata": metadata, "data": encoded}
            self.seen[self.name] = await self.cluster.put(SECRET, changed)
