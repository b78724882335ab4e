"""Compares what the Instance would render with the release's manifest and its live objects."""

from dataclasses import dataclass, field, replace

from kudo_py.api import well_known
from kudo_py.api.base import Json
from kudo_py.api.progress import ObjectRef
from kudo_py.cli.cluster.resources import ClusterClient
from kudo_py.cli.commands.adopt.drafting import AdoptionDraft
from kudo_py.cli.commands.adopt.release import StoredRelease
from kudo_py.cli.commands.adopt.rendering import render_twice
from kudo_py.engine.adoption import comparing, records
from kudo_py.engine.adoption.origin import holds_installed_data, is_lasting_hook
from kudo_py.engine.adoption.values import random_values_in
from kudo_py.engine.base.trees import dig
from kudo_py.engine.charts import helm_hooks, random_values
from kudo_py.engine.charts.random_values import RandomValues, StoredRandomValues
from kudo_py.engine.fields import config_hash
from kudo_py.engine.kudo_compat import dependencies_hash
from kudo_py.engine.objects.metadata import SERVER_SET, without_string_data
from kudo_py.errors import listing
from kudo_py.kube import ApiError, Kind

_AUTOSCALER = Kind("autoscaling/v2", "HorizontalPodAutoscaler", "horizontalpodautoscalers")
_DRY_RUN = {"dryRun": "All", "fieldManager": well_known.FIELD_MANAGER, "force": "true"}


@dataclass
class ReleaseObject:
    """One object as Helm stored it, as the Instance would render it, and as it is live."""

    ref: ObjectRef
    kind: Kind | None
    namespace: str
    stored: Json | None = None
    rendered: Json | None = None
    rendered_again: Json | None = None
    """The object from a second rendering, which reveals its random values."""
    live: Json | None = None
    differences: list[str] = field(default_factory=list)
    changes_pods: bool = False
    is_taken_hook: bool = False
    """Whether an install hook left it, and the Instance can take it over as it is."""

    @property
    def path(self) -> str:
        return self.kind.path(self.namespace, self.ref.name) if self.kind else ""

    @property
    def is_hook(self) -> bool:
        return bool(helm_hooks.events_of(self.rendered or self.stored or {}))


@dataclass(frozen=True)
class Comparison:
    objects: list[ReleaseObject]
    generated: StoredRandomValues
    """The random values that the chart generated for the release."""


async def compare_release(
    cluster: ClusterClient, release: StoredRelease, draft: AdoptionDraft
) -> Comparison:
    """Return each object of the release with its differences. Write nothing."""
    first, second, reads_clock = await render_twice(cluster, draft)
    objects: dict[tuple[str, str, str], ReleaseObject] = {}

    async def object_for(body: Json) -> ReleaseObject:
        new = await _locate(cluster, body)
        if new.ref.key not in objects:
            new.live = await cluster.client.find(new.path) if new.kind else None
        return objects.setdefault(new.ref.key, new)

    manifest = records.objects_in(release.stored.get("manifest") or "")
    for body in (*records.hooks_in(release.stored), *manifest):
        if dig(body, ("metadata", "name")):
            (await object_for(body)).stored = body
    ours = [await object_for(body) for _, body in first]
    found = RandomValues(first, second)
    generated = random_values_in(
        found,
        (
            (body, helms)
            for obj, (_, body) in zip(ours, first, strict=True)
            if (helms := (obj.live if random_values.is_secret(body) else None) or obj.stored)
        ),
    )
    for obj, body, rendered_again in zip(
        ours, found.with_earlier(generated, renews=True)[0], second, strict=False
    ):
        obj.rendered, obj.rendered_again = body, rendered_again
    for obj in objects.values():
        if not obj.is_hook or (obj.rendered and is_lasting_hook(obj.rendered)):
            await _compare(cluster, obj, reads_clock=reads_clock)
        elif obj.rendered and holds_installed_data(obj.rendered) and not obj.ref.namespace:
            # It may date from other values, and Helm would never write it again.
            candidate = replace(obj, differences=[])
            await _compare(cluster, candidate, reads_clock=reads_clock)
            obj.is_taken_hook = not candidate.differences
    _find_restarts(list(objects.values()))
    return Comparison(list(objects.values()), generated)


async def _locate(cluster: ClusterClient, body: Json) -> ReleaseObject:
    api_version, name = str(body.get("apiVersion")), str(body.get("kind"))
    kind = await cluster.discovery.find(api_version, name)
    kind = kind or await cluster.discovery.other_version(api_version, name)
    namespace = body["metadata"].get("namespace") or cluster.namespace
    is_elsewhere = kind and kind.namespaced and namespace != cluster.namespace
    ref = ObjectRef(
        api_version=api_version,
        kind=name,
        name=str(body["metadata"]["name"]),
        namespace=namespace if is_elsewhere else "",
    )
    return ReleaseObject(ref, kind, namespace)


async def _compare(cluster: ClusterClient, obj: ReleaseObject, *, reads_clock: bool) -> None:
    stored, rendered, live = obj.stored, obj.rendered, obj.live
    if rendered is None:
        # Many charts render a Secret only while it cannot look one up.
        if live and not random_values.is_secret(live):
            obj.differences.append("the chart does not give it, so it would be left unmanaged")
        return
    if live is None:
        obj.differences.append("it does not exist, and would be created")
        return
    if stored is None:
        obj.differences.append("it exists, but is not in the release's manifest")
        stored = rendered
    paths = comparing.from_manifest(
        rendered, obj.rendered_again or {}, stored, live, reads_clock=reads_clock
    )
    if paths:
        obj.differences.append(
            f"the chart gives other values than Helm stored: {_format_paths(paths)}"
        )
    try:
        applied = await _dry_run_apply(cluster, obj, rendered)
    except ApiError as error:
        if not error.invalid:
            raise
        reason = "" if random_values.is_secret(live) else f": {error}"
        obj.differences.append(f"the API server may refuse it{reason}")
        obj.changes_pods = True
        return
    is_autoscaled = "replicas" in live.get("spec", ()) and await _is_autoscaled(cluster, obj)
    edits = comparing.from_live(applied, live, stored, is_autoscaled=is_autoscaled)
    if edits := [path for path in edits if not any(path[: len(each)] == each for each in paths)]:
        obj.differences.append(f"it was edited, and would be put back: {_format_paths(edits)}")
    obj.changes_pods = any(map(comparing.reaches_pods, paths + edits))


async def _dry_run_apply(cluster: ClusterClient, obj: ReleaseObject, rendered: Json) -> Json:
    """Return the object as the server would store it, with defaults and normalized numbers."""
    left_out = (*SERVER_SET, "namespace")
    metadata = {key: each for key, each in rendered["metadata"].items() if key not in left_out}
    body = without_string_data(rendered) | {"metadata": metadata}
    body |= {"apiVersion": obj.kind.api_version} if obj.kind else {}
    applied: Json = await cluster.client.request(
        "PATCH", obj.path, body, query=_DRY_RUN, content_type="application/apply-patch+yaml"
    )
    return applied


async def _is_autoscaled(cluster: ClusterClient, obj: ReleaseObject) -> bool:
    scalers = (await cluster.client.get(_AUTOSCALER.path(obj.namespace)))["items"]
    targets = (each["spec"]["scaleTargetRef"] for each in scalers)
    return any((each["kind"], each["name"]) == (obj.ref.kind, obj.ref.name) for each in targets)


def _find_restarts(objects: list[ReleaseObject]) -> None:
    """Set `changes_pods` on the workloads that read a ConfigMap or Secret that would change."""
    changed = {
        (each.namespace, each.ref.kind, each.ref.name) for each in objects if each.changes_pods
    }
    for obj in objects:
        if (body := obj.rendered) is None:
            continue
        refs = dependencies_hash.dependencies_of(body) + [
            each.ref for each in config_hash.sources_of(body)
        ]
        obj.changes_pods |= any((obj.namespace, ref.kind, ref.name) in changed for ref in refs)


def _format_paths(paths: list[comparing.Path]) -> str:
    return listing(map(comparing.dotted, paths), 5)
