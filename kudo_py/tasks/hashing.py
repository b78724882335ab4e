"""Finding the content of the ConfigMaps and Secrets that a workload mounts."""

from kudo_py.api.base import Json
from kudo_py.api.progress import ObjectRef
from kudo_py.engine import dependencies
from kudo_py.render import Manifest
from kudo_py.tasks.rendering import ref_of
from kudo_py.tasks.scope import Scope, Site


async def with_hash(scope: Scope, body: Json, siblings: list[Manifest]) -> Json:
    hashes = [await _hash_of(scope, ref, siblings) for ref in dependencies.dependencies_of(body)]
    return dependencies.with_dependencies_hash(body, hashes)


async def _hash_of(scope: Scope, ref: ObjectRef, siblings: list[Manifest]) -> str:
    # What is being applied at the same time counts, or the hash would depend on who is quicker.
    if body := _find(ref, siblings) or _find(ref, await scope.render_nearby()):
        return recorded_hash(scope, body)
    if (
        (entry := scope.journal.inventory.get(ref.key))
        and entry.hash
        and entry.uid
        and not entry.deleted
    ):
        return entry.hash
    kind = await scope.cluster.kind_of(ref)
    live = await scope.cluster.read(kind, ref.name) if kind else None
    return _keyed(scope, dependencies.live_content_hash(live))


def recorded_hash(site: Site, body: Json) -> str:
    return _keyed(site, dependencies.content_hash(body)) if dependencies.is_hashed(body) else ""


def _keyed(site: Site, digest: str) -> str:
    """Hashes are shown in status and on pods, where a plain one would let passwords be tried."""
    has_secrets = site.target.revision.secret or site.run.secret_inputs
    return site.journal.keyed(digest) if has_secrets and digest != dependencies.NO_HASH else digest


def _find(ref: ObjectRef, manifests: list[Manifest]) -> Json | None:
    named = (each.body for each in manifests if each.body["metadata"]["name"] == ref.name)
    return next((body for body in named if ref_of(body) == ref), None)
