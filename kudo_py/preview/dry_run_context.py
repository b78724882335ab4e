"""The journal of a run that is only imagined."""

from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from functools import partial
from typing import Any

from kudo_py.api.base import Json, Metadata
from kudo_py.api.instance import Instance
from kudo_py.api.inventory import InventoryEntry
from kudo_py.api.progress import ObjectRef
from kudo_py.api.status import InstanceStatus, Revision, Run
from kudo_py.controller.context.replay import Replay
from kudo_py.controller.values.render_cache import RenderCache
from kudo_py.engine.base.outcome import Failed
from kudo_py.engine.runs.outputs import with_output
from kudo_py.engine.secrets.redaction import Redactor
from kudo_py.engine.secrets.sealing import keyed_digest
from kudo_py.engine.spec.desired_state import DesiredState
from kudo_py.preview.dry_run_cluster import DryRunCluster
from kudo_py.render import Manifest, Renderer, RenderError
from kudo_py.render.cache import SizedCache
from kudo_py.render.limits import OUTPUT_BYTES
from kudo_py.tasks.applier import other_namespaces
from kudo_py.tasks.commands import Commands
from kudo_py.tasks.leftovers import PlanError, leftovers
from kudo_py.tasks.rendering.api_versions import in_served_version
from kudo_py.tasks.rendering.plans import Rendering
from kudo_py.tasks.rendering.run_info import RunInfo

Archive = Callable[[Revision], Awaitable[DesiredState | None]]
"""Gives an earlier revision with its OperatorVersion as it was."""

# An owner reference needs one, and an Instance that does not exist yet has none.
_NO_UID = "00000000-0000-0000-0000-000000000000"


class DryRunContext:
    def __init__(
        self, cluster: DryRunCluster, renderer: Renderer, instance: Instance, archive: Archive
    ) -> None:
        self.cluster = cluster
        self.metadata: Metadata = instance.metadata.replace(uid=instance.metadata.uid or _NO_UID)
        self.inventory = {entry.key: entry for entry in instance.status.inventory}
        self.redactor = Redactor()
        self.commands = Commands(lambda: None)
        self.key = b""
        self.remarks: list[str] = []
        self._archive = archive
        self._renderer = renderer
        self._instance = instance
        self.charts = RenderCache(self, SizedCache(OUTPUT_BYTES), is_preview=True)

    @property
    def status(self) -> InstanceStatus:
        return self._instance.status.replace(inventory=tuple(self.inventory.values()))

    @status.setter
    def status(self, status: InstanceStatus) -> None:
        self._instance = self._instance.replace(status=status)

    @property
    def instance(self) -> Instance:
        return self._instance.replace(metadata=self.metadata, status=self.status)

    async def target_of(self, revision: Revision) -> DesiredState | None:
        return await self._archive(revision)

    def rendering(
        self, target: DesiredState, plan: str, run_info: RunInfo | None = None
    ) -> Rendering:
        return Rendering(
            self._renderer,
            self.instance,
            target,
            plan,
            run_info,
            outputs=lambda: self._instance.status.outputs,
            adapt=self._adapted,
            keeper=self.charts.objects,
            is_at_home=partial(other_namespaces.is_at_home, self.cluster, self.metadata),
        )

    def record_output(self, name: str, value: Any, *, derived: bool = False) -> Failed | None:
        result = with_output(self.status, name, value, derived=derived)
        if isinstance(result, Failed):
            return result
        self.status = result
        return None

    def note(self, entry: InventoryEntry) -> None:
        self.inventory[entry.key] = entry

    async def last_applied(self, entry: InventoryEntry) -> Json | None:
        return await Replay(self).body(entry)

    def drop(self, ref: ObjectRef) -> None:
        self.inventory.pop(ref.key, None)

    async def leftovers(self, target: DesiredState, run: Run) -> list[InventoryEntry]:
        try:
            return await leftovers(self.rendering, self.instance, target, run, self.cluster)
        except (RenderError, PlanError):
            return []

    def inform(self, reason: str, message: str) -> None:
        """What it would tell shows in the writes."""

    def warn(self, reason: str, message: str) -> None:
        self.remarks.append(message)

    def keyed(self, digest: str) -> str:
        return keyed_digest(self.key, digest)

    def redact(self, text: str) -> str:
        return self.redactor.redact(text)

    def holds_secret(self, value: object) -> bool:
        return self.redactor.holds_secret(value)

    def now(self) -> datetime:
        return datetime.now(UTC)

    def wake_at(self, moment: datetime) -> None:
        pass

    async def engage(self, target: DesiredState) -> None:
        pass

    async def secure(self) -> None:
        pass

    async def _adapted(self, manifest: Manifest) -> Manifest:
        served, remark = await in_served_version(manifest, self.cluster.kind_of)
        if remark:
            self.remarks.append(remark)
        return served
