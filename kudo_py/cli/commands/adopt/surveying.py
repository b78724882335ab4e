"""Sets what the Instance would render beside the release's manifest and its live objects."""

from dataclasses import dataclass, field, replace

from kudo_py.api import well_known
from kudo_py.api.base import Json
from kudo_py.api.progress import ObjectRef
from kudo_py.cli.cluster.resources import Cluster
from kudo_py.cli.commands.adopt.drafting import Draft
from kudo_py.cli.commands.adopt.release import Release
from kudo_py.cli.commands.adopt.rendering import renderings
from kudo_py.engine.adoption import comparing, records
from kudo_py.engine.adoption.origin import holds_installed_data, is_lasting_hook
from kudo_py.engine.adoption.random_values import drawn_in
from kudo_py.engine.base.trees import dig
from kudo_py.engine.charts import helm_hooks, random_values
from kudo_py.engine.charts.random_values import Drawn, RandomValues
from kudo_py.engine.fields import config_hash
from kudo_py.engine.kudo_compat import dependencies_hash
from kudo_py.engine.objects.metadata import SERVER_SET, without_string_data
from kudo_py.errors import listing
from kudo_py.kube import ApiError, Kind

_AUTOSCALER = Kind("autoscaling/v2", "HorizontalPodAutoscaler", "horizontalpodautoscalers")
_DRY_RUN = {"dryRun": "All", "fieldManager": well_known.FIELD_MANAGER, "force": "true"}


@dataclass
class Part:
    """One object, in each of the places that have it."""

    ref: ObjectRef
    kind: Kind | None
    namespace: str
    stored: Json | None = None
    rendered: Json | None = None
    twin: Json | None = None
    """From a second rendering."""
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
class Survey:
    parts: list[Part]
    drawn: Drawn
    """What the chart drew at random for the release."""


async def survey(cluster: Cluster, release: Release, draft: Draft) -> Survey:
    """It writes nothing."""
    first, second, reads_clock = await renderings(cluster, draft)
    parts: dict[tuple[str, str, str], Part] = {}

    async def part_of(body: Json) -> Part:
        new = await _located(cluster, body)
        if new.ref.key not in parts:
            new.live = await cluster.client.find(new.path) if new.kind else None
        return parts.setdefault(new.ref.key, new)

    manifest = records.objects_in(release.stored.get("manifest") or "")
    for body in (*records.hooks_in(release.stored), *manifest):
        if dig(body, ("metadata", "name")):
            (await part_of(body)).stored = body
    ours = [await part_of(body) for _, body in first]
    found = RandomValues(first, second)
    drawn = drawn_in(
        found,
        (
            (body, helms)
            for part, (_, body) in zip(ours, first, strict=True)
            if (helms := (part.live if random_values.is_secret(body) else None) or part.stored)
        ),
    )
    for part, body, twin in zip(ours, found.settled(drawn, renews=True)[0], second, strict=False):
        part.rendered, part.twin = body, twin
    for part in parts.values():
        if not part.is_hook or (part.rendered and is_lasting_hook(part.rendered)):
            await _compare(cluster, part, reads_clock=reads_clock)
        elif part.rendered and holds_installed_data(part.rendered) and not part.ref.namespace:
            # It may date from other values, and Helm would never write it again.
            trial = replace(part, differences=[])
            await _compare(cluster, trial, reads_clock=reads_clock)
            part.is_taken_hook = not trial.differences
    _find_restarts(list(parts.values()))
    return Survey(list(parts.values()), drawn)


async def _located(cluster: Cluster, body: Json) -> Part:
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
    return Part(ref, kind, namespace)


async def _compare(cluster: Cluster, part: Part, *, reads_clock: bool) -> None:
    stored, rendered, live = part.stored, part.rendered, part.live
    if rendered is None:
        # Many a chart makes a Secret only while it cannot look one up.
        if live and not random_values.is_secret(live):
            part.differences.append("the chart does not give it, so it would be left unmanaged")
        return
    if live is None:
        part.differences.append("it does not exist, and would be created")
        return
    if stored is None:
        part.differences.append("it exists, but is not in the release's manifest")
        stored = rendered
    paths = comparing.from_manifest(
        rendered, part.twin or {}, stored, live, reads_clock=reads_clock
    )
    if paths:
        part.differences.append(f"the chart gives other values than Helm stored: {_listed(paths)}")
    try:
        applied = await _applied(cluster, part, rendered)
    except ApiError as error:
        if not error.invalid:
            raise
        reason = "" if random_values.is_secret(live) else f": {error}"
        part.differences.append(f"the API server may refuse it{reason}")
        part.changes_pods = True
        return
    is_autoscaled = "replicas" in live.get("spec", ()) and await _is_autoscaled(cluster, part)
    edits = comparing.from_live(applied, live, stored, is_autoscaled=is_autoscaled)
    if edits := [path for path in edits if not any(path[: len(each)] == each for each in paths)]:
        part.differences.append(f"it was edited, and would be put back: {_listed(edits)}")
    part.changes_pods = any(map(comparing.reaches_pods, paths + edits))


async def _applied(cluster: Cluster, part: Part, rendered: Json) -> Json:
    """Return what the server would make of it, with its defaults and its spelling of numbers."""
    left_out = (*SERVER_SET, "namespace")
    metadata = {key: each for key, each in rendered["metadata"].items() if key not in left_out}
    body = without_string_data(rendered) | {"metadata": metadata}
    body |= {"apiVersion": part.kind.api_version} if part.kind else {}
    applied: Json = await cluster.client.request(
        "PATCH", part.path, body, query=_DRY_RUN, content_type="application/apply-patch+yaml"
    )
    return applied


async def _is_autoscaled(cluster: Cluster, part: Part) -> bool:
    scalers = (await cluster.client.get(_AUTOSCALER.path(part.namespace)))["items"]
    targets = (each["spec"]["scaleTargetRef"] for each in scalers)
    return any((each["kind"], each["name"]) == (part.ref.kind, part.ref.name) for each in targets)


def _find_restarts(parts: list[Part]) -> None:
    """Pods also restart for a change in a ConfigMap or Secret that they read."""
    changed = {
        (each.namespace, each.ref.kind, each.ref.name) for each in parts if each.changes_pods
    }
    for part in parts:
        if (body := part.rendered) is None:
            continue
        refs = dependencies_hash.dependencies_of(body) + [
            each.ref for each in config_hash.sources_of(body)
        ]
        part.changes_pods |= any((part.namespace, ref.kind, ref.name) in changed for ref in refs)


def _listed(paths: list[comparing.Path]) -> str:
    return listing(map(comparing.dotted, paths), 5)
