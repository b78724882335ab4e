"""Hashes the ConfigMaps and Secrets that a workload uses, so that a change restarts its pods."""

from kudo_py.api.base import Json
from kudo_py.api.progress import ObjectRef
from kudo_py.api.status import EnvironmentBaseline, InstanceStatus
from kudo_py.engine.data import certificates
from kudo_py.engine.fields import config_hash
from kudo_py.engine.kudo_compat import dependencies_hash
from kudo_py.engine.objects.kinds import group_kind
from kudo_py.engine.objects.metadata import ref_of
from kudo_py.engine.objects.references import Source
from kudo_py.kube import ApiError
from kudo_py.render import Manifest
from kudo_py.tasks.context import ApplyContext, TaskContext


async def with_hash(ctx: TaskContext, body: Json, siblings: list[Manifest]) -> Json:
    """Return the workload with the hash of the configuration that it mounts or reads."""
    mounted = [_in_namespace_of(body, ref) for ref in dependencies_hash.dependencies_of(body)]
    if group_kind(body) in config_hash.LONG_RUNNING:
        read = (_in_namespace_of(body, each.ref) for each in config_hash.sources_of(body))
        ctx.state.update(certificates.with_mounted, ctx.run.plan, [*mounted, *read])
    hashes = [await _hash_of(ctx, ref, siblings) for ref in mounted]
    if ctx.target.parsed_version.conventions.hashes_environment and config_hash.sources_of(body):
        digest = await _environment_hash(ctx, body, [*siblings, *await ctx.render_nearby()])
        if digest and not config_hash.is_baseline(ctx.state.status, ref_of(body), digest):
            hashes.append(digest)
    return dependencies_hash.with_dependencies_hash(body, hashes)


async def record_baselines(ctx: ApplyContext) -> None:
    """Record what the workloads of an earlier kudo-py read, before a run can change any of it."""
    baselines = []
    if ctx.state.status.environment_baselines is not None:
        return
    if not ctx.target.parsed_version.conventions.hashes_environment:
        return
    for entry in list(ctx.state.inventory.values()):
        if entry.key[:2] in config_hash.LONG_RUNNING and entry.uid and not entry.namespace:
            live = await _read(ctx, entry)
            if live and (digest := await _environment_hash(ctx, live, [])):
                baselines.append(EnvironmentBaseline(kind=entry.kind, name=entry.name, hash=digest))
    ctx.state.update(InstanceStatus.replace, environment_baselines=tuple(baselines))
    if baselines:
        await ctx.store.flush()


async def _environment_hash(ctx: ApplyContext, workload: Json, nearby: list[Manifest]) -> str:
    sources = [
        each._replace(ref=_in_namespace_of(workload, each.ref))
        for each in config_hash.sources_of(workload)
    ]
    refs = dict.fromkeys(source.ref for source in sources)
    bodies = {ref: _find(ref, nearby) or await _read(ctx, ref) for ref in refs}
    hashes = [
        certificates.dependency_hash(ctx.state.status, source.ref, _find(source.ref, nearby))
        or _source_hash(ctx, source, bodies[source.ref])
        for source in sources
    ]
    return config_hash.combined(hashes)


def _source_hash(ctx: ApplyContext, source: Source, body: Json | None) -> str:
    parsed_version = ctx.target.parsed_version
    if body is None or config_hash.is_exempt(body, parsed_version):
        return ""
    entry = ctx.state.inventory.get(source.ref.key)
    origin = entry and (entry.pending or entry.origin)
    is_live = "uid" in body["metadata"]
    if is_live and entry and entry.hash and origin and origin.unrepeatable:
        return entry.hash  # A Pipe's file, of which a preview knows only that it changes.
    has_key = bool(ctx.target.revision.secret)
    if not has_key and config_hash.takes_secret_inputs(parsed_version) and (entry or not is_live):
        # The key is at hand only in a run that has such an input, so that run's hash stands.
        return entry.hash if is_live and entry else recorded_hash(ctx, body)
    # Without a key, the uid keeps those who cannot read another's Secret from trying passwords.
    is_foreign_secret = source.ref.kind == "Secret" and is_live and entry is None
    salt = body["metadata"]["uid"] if is_foreign_secret and not has_key else ""
    digest = config_hash.data_hash(body, source.keys, salt)
    return ctx.store.keyed_digest(digest) if has_key else digest


async def _read(ctx: ApplyContext, ref: ObjectRef) -> Json | None:
    """Return the live object, or None if only the pod may read it, and not the Instance."""
    try:
        kind = await ctx.cluster.kind_in_any_version(ref)
        return await ctx.cluster.within(ref.namespace).read(kind, ref.name) if kind else None
    except ApiError as error:
        if not error.forbidden:
            raise
        return None


async def _hash_of(ctx: TaskContext, ref: ObjectRef, siblings: list[Manifest]) -> str:
    # What is being applied at the same time counts, or the hash would depend on who is quicker.
    body = _find(ref, siblings) or _find(ref, await ctx.render_nearby())
    if ref.kind == "Secret" and (
        digest := certificates.dependency_hash(ctx.state.status, ref, body)
    ):
        return digest
    if body:
        return recorded_hash(ctx, body)
    if (
        (entry := ctx.state.inventory.get(ref.key))
        and entry.hash
        and entry.uid
        and not entry.deleted
    ):
        return entry.hash
    kind = await ctx.cluster.kind_of(ref)
    live = await ctx.cluster.within(ref.namespace).read(kind, ref.name) if kind else None
    return _keyed(ctx, dependencies_hash.live_content_hash(live))


def recorded_hash(ctx: ApplyContext, body: Json) -> str:
    """Return the hash that the inventory keeps for a ConfigMap or Secret, or "" for others."""
    return (
        _keyed(ctx, dependencies_hash.content_hash(body))
        if dependencies_hash.is_hashed(body)
        else ""
    )


def _keyed(ctx: ApplyContext, digest: str) -> str:
    """Key the digest if the run has secret values.

    Hashes are shown in status and on pods, where a plain one would let passwords be guessed.
    """
    has_secrets = ctx.target.revision.secret or ctx.run.secret_inputs
    return (
        ctx.store.keyed_digest(digest)
        if has_secrets and digest != dependencies_hash.NO_HASH
        else digest
    )


def _in_namespace_of(workload: Json, ref: ObjectRef) -> ObjectRef:
    namespace = ref_of(workload).namespace
    return ref.replace(namespace=namespace) if namespace else ref


def _find(ref: ObjectRef, manifests: list[Manifest]) -> Json | None:
    named = (each.body for each in manifests if each.body["metadata"]["name"] == ref.name)
    return next((body for body in named if ref_of(body) == ref), None)
