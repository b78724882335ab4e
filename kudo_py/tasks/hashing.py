"""Finding the content of the ConfigMaps and Secrets that a workload mounts or reads."""

from kudo_py.api.base import Json
from kudo_py.api.progress import ObjectRef
from kudo_py.api.status import EnvironmentBaseline
from kudo_py.engine import dependencies, environment
from kudo_py.engine.references import Source
from kudo_py.engine.stamping import ref_of
from kudo_py.kube import ApiError
from kudo_py.render import Manifest
from kudo_py.tasks.scope import Scope, Site


async def with_hash(scope: Scope, body: Json, siblings: list[Manifest]) -> Json:
    mounted = (_beside(body, ref) for ref in dependencies.dependencies_of(body))
    hashes = [await _hash_of(scope, ref, siblings) for ref in mounted]
    if scope.target.blueprint.conventions.hashes_environment and environment.sources_of(body):
        digest = await _environment_hash(scope, body, [*siblings, *await scope.render_nearby()])
        if digest and not environment.is_baseline(scope.journal.status, ref_of(body), digest):
            hashes.append(digest)
    return dependencies.with_dependencies_hash(body, hashes)


async def record_baselines(site: Site) -> None:
    """Record what the workloads of an earlier release read, before a run can change any of it."""
    journal, baselines = site.journal, []
    if journal.status.environment_baselines is not None:
        return
    if not site.target.blueprint.conventions.hashes_environment:
        return
    for entry in list(journal.inventory.values()):
        if entry.key[:2] in environment.LONG_RUNNING and entry.uid and not entry.namespace:
            live = await _read(site, entry)
            if live and (digest := await _environment_hash(site, live, [])):
                baselines.append(EnvironmentBaseline(kind=entry.kind, name=entry.name, hash=digest))
    journal.status = journal.status.but(environment_baselines=tuple(baselines))
    if baselines:
        await journal.secure()


async def _environment_hash(site: Site, workload: Json, nearby: list[Manifest]) -> str:
    sources = [
        each._replace(ref=_beside(workload, each.ref)) for each in environment.sources_of(workload)
    ]
    refs = dict.fromkeys(source.ref for source in sources)
    bodies = {ref: _find(ref, nearby) or await _read(site, ref) for ref in refs}
    hashes = [_source_hash(site, source, bodies[source.ref]) for source in sources]
    return environment.combined(hashes)


def _source_hash(site: Site, source: Source, body: Json | None) -> str:
    blueprint = site.target.blueprint
    if body is None or environment.is_exempt(body, blueprint):
        return ""
    entry = site.journal.inventory.get(source.ref.key)
    origin = entry and (entry.pending or entry.origin)
    is_live = "uid" in body["metadata"]
    if is_live and entry and entry.hash and origin and origin.unrepeatable:
        return entry.hash  # A Pipe's file, of which a preview knows only that it changes.
    has_key = bool(site.target.revision.secret)
    if not has_key and environment.takes_secret_inputs(blueprint) and (entry or not is_live):
        # The key is at hand only in a run that has such an input, so that run's hash stands.
        return entry.hash if is_live and entry else recorded_hash(site, body)
    # Without a key, the uid keeps those who cannot read another's Secret from trying passwords.
    is_foreign_secret = source.ref.kind == "Secret" and is_live and entry is None
    salt = body["metadata"]["uid"] if is_foreign_secret and not has_key else ""
    digest = environment.data_hash(body, source.keys, salt)
    return site.journal.keyed(digest) if has_key else digest


async def _read(site: Site, ref: ObjectRef) -> Json | None:
    """A pod may read an object that its Instance may not. Such an object does not count."""
    try:
        kind = await site.cluster.locate(ref)
        return await site.cluster.within(ref.namespace).read(kind, ref.name) if kind else None
    except ApiError as error:
        if not error.forbidden:
            raise
        return None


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
    live = await scope.cluster.within(ref.namespace).read(kind, ref.name) if kind else None
    return _keyed(scope, dependencies.live_content_hash(live))


def recorded_hash(site: Site, body: Json) -> str:
    return _keyed(site, dependencies.content_hash(body)) if dependencies.is_hashed(body) else ""


def _keyed(site: Site, digest: str) -> str:
    """Hashes are shown in status and on pods, where a plain one would let passwords be tried."""
    has_secrets = site.target.revision.secret or site.run.secret_inputs
    return site.journal.keyed(digest) if has_secrets and digest != dependencies.NO_HASH else digest


def _beside(workload: Json, ref: ObjectRef) -> ObjectRef:
    namespace = ref_of(workload).namespace
    return ref.but(namespace=namespace) if namespace else ref


def _find(ref: ObjectRef, manifests: list[Manifest]) -> Json | None:
    named = (each.body for each in manifests if each.body["metadata"]["name"] == ref.name)
    return next((body for body in named if ref_of(body) == ref), None)
