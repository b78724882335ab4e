"""The context of a dry run: the controller's own, with each part that has effects replaced."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from datetime import UTC, datetime

from kudo_py.api.instance import Instance
from kudo_py.api.runs import Run
from kudo_py.controller.context.renderings import InstanceRenderings, SnapshotReader
from kudo_py.controller.values.render_cache import RenderCache
from kudo_py.engine.objects.health import HEALTHY, Health
from kudo_py.engine.secrets.redaction import Redactor
from kudo_py.engine.secrets.sealing import keyed_digest
from kudo_py.engine.spec.desired_state import DesiredState
from kudo_py.preview.dry_run_cluster import DryRunCluster
from kudo_py.render import Renderer
from kudo_py.render.cache import SizedCache
from kudo_py.render.limits import OUTPUT_BYTES
from kudo_py.tasks.commands import Commands
from kudo_py.tasks.context import InstanceContext
from kudo_py.tasks.state import InstanceState

# An owner reference needs one, and an Instance that does not exist yet has none.
_NO_UID = "00000000-0000-0000-0000-000000000000"


@dataclass
class UnwrittenStatus:
    """A `StatusStore` that writes nothing."""

    key: bytes = b""

    def keyed_digest(self, digest: str) -> str:
        return keyed_digest(self.key, digest)

    async def begin_changes(
        self, run: Run, target: DesiredState, *, is_preflight: bool = False
    ) -> None:
        pass

    async def flush(self) -> None:
        pass


@dataclass
class CollectedWarnings:
    """`Events` that keep warnings for the diff. The writes show what other events would say."""

    warnings: list[str] = field(default_factory=list)

    def inform(self, reason: str, message: str) -> None:
        pass

    def warn(self, reason: str, message: str) -> None:
        self.warnings.append(message)


class _ClockWithoutTimers:
    def now(self) -> datetime:
        return datetime.now(UTC)

    def requeue_at(self, moment: datetime) -> None:
        pass


class _NoMemory:
    def __init__(self) -> None:
        self.commands = Commands(lambda: None)

    def actions(self, run_uid: str) -> set[Hashable]:
        return set()


@dataclass
class DryRunContext(InstanceContext):
    """An `InstanceContext` that changes nothing in the cluster."""

    cluster: DryRunCluster
    store: UnwrittenStatus
    renderings: InstanceRenderings
    events: CollectedWarnings
    charts: RenderCache


def new_dry_run(
    cluster: DryRunCluster, renderer: Renderer, instance: Instance, read_snapshot: SnapshotReader
) -> DryRunContext:
    metadata = instance.metadata.replace(uid=instance.metadata.uid or _NO_UID)
    redactor, events = Redactor(), CollectedWarnings()
    state = InstanceState(instance.replace(metadata=metadata), redactor)
    charts = RenderCache(cluster, state, redactor, SizedCache(OUTPUT_BYTES), is_preview=True)
    return DryRunContext(
        cluster=cluster,
        check_health=_always_healthy,
        state=state,
        store=UnwrittenStatus(),
        renderings=InstanceRenderings(
            renderer, cluster, state, redactor, events, lambda _: charts, read_snapshot
        ),
        redactor=redactor,
        events=events,
        clock=_ClockWithoutTimers(),
        memory=_NoMemory(),
        charts=charts,
    )


async def _always_healthy(*_: object) -> Health:
    return HEALTHY
