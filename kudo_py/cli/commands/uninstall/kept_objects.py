"""Lists the objects that an uninstall leaves in the cluster."""

from contextlib import suppress

from kudo_py.api import well_known
from kudo_py.api.base import GROUP, Json
from kudo_py.api.instance import Instance
from kudo_py.cli.cluster.resources import ClusterClient
from kudo_py.engine.adoption import records
from kudo_py.engine.adoption.origin import values_secret
from kudo_py.engine.objects.artifacts import kept_with_claims
from kudo_py.engine.objects.helm_release import AdoptedRelease
from kudo_py.engine.objects.ownership import instance_namespace
from kudo_py.engine.spec.external_values import retained_secret_name
from kudo_py.kube import ApiError, Kind
from kudo_py.kube.kinds import CLAIM, CONFIG_MAP, SECRET
from kudo_py.kube.watch import list_all


async def find_descendants(cluster: ClusterClient, instance: Instance) -> list[Instance]:
    """Return the Instances that are deleted with this one. Call it before the deletion."""
    family = [instance]
    for parent in family:
        for entry in parent.status.inventory:
            if entry.key[:2] != (GROUP, Instance.KIND) or entry.keep:
                continue
            path = Kind.of(Instance).path(entry.namespace or parent.metadata.namespace, entry.name)
            with suppress(ApiError):  # What is only reported must not fail the deletion.
                child = Instance.model_validate(await cluster.client.get(path))
                if all(child.metadata.uid != each.metadata.uid for each in family):
                    family.append(child)
    return family[1:]


async def list_kept_objects(cluster: ClusterClient, instance: Instance) -> set[str]:
    """Return the kind and name of each object that outlives the Instance."""
    status, home = instance.status, instance.metadata.namespace
    entries = [each for each in status.inventory if each.keep and each.uid and not each.deleted]
    kept = {
        (each.kind, "" if each.cluster_scoped else each.namespace or home, each.name)
        for each in (*entries, *kept_with_claims(status))
    }
    kept |= {(CLAIM.name, *place) for place in await _kept_claims(cluster, instance)}
    if await _has_retained_values(cluster, instance):
        kept.add((SECRET.name, home, retained_secret_name(instance.metadata.name)))
    sources = {
        each.secret_key_ref.name for each in instance.spec.parameters_from if each.secret_key_ref
    }
    kept |= {
        (SECRET.name, home, name) for name in sources & {values_secret(instance.metadata.name)}
    }
    kept |= {(kind, home, name) for kind, name in await _retired_records(cluster, instance)}
    return {
        f"{kind} {name}" if namespace in ("", cluster.namespace) else f"{kind} {namespace}/{name}"
        for kind, namespace, name in kept
    }


async def _kept_claims(cluster: ClusterClient, instance: Instance) -> set[tuple[str, str]]:
    """Return the claims that its StatefulSets made and keep, which are not in the inventory."""
    home, name, status = instance.metadata.namespace, instance.metadata.name, instance.status
    recorded = {
        (each.ref.namespace or home, each.ref.name) for each in status.claims if each.is_wanted
    }
    applied = {(e.namespace or home, e.name) for e in status.inventory if e.kind == CLAIM.name}
    sets = (each for each in status.inventory if each.kind == "StatefulSet")
    claims, found = list[Json](), set[tuple[str, str]]()
    for namespace in {home, *(each.namespace or home for each in sets)}:
        try:
            claims += await list_all(cluster.client, CLAIM, namespace, metadata_only=True)
        except ApiError:  # The right to delete an Instance is not one to list claims.
            found |= {each for each in recorded if each[0] == namespace}
    if instance.spec.service_account_name:  # A StatefulSet that was pruned may have been anywhere.
        with suppress(ApiError):
            labels = f"{well_known.INSTANCE}={name}"
            claims += await list_all(cluster.client, CLAIM, labels=labels, metadata_only=True)
    for metadata in (each["metadata"] for each in claims):
        place = metadata["namespace"], metadata["name"]
        # `ownership_of` would miss the claims of a chart that keeps `heritage: Helm`.
        owner = instance_namespace(metadata), metadata.get("labels", {}).get(well_known.INSTANCE)
        is_going = metadata.get("ownerReferences") or "deletionTimestamp" in metadata
        if (owner == (home, name) or place in recorded) and not is_going:
            found.add(place)
    return found - applied


async def _retired_records(cluster: ClusterClient, instance: Instance) -> set[tuple[str, str]]:
    """Return the kind and name of each record of an adopted release. They hold its passwords."""
    metadata, found = instance.metadata, set[tuple[str, str]]()
    selector = records.selector(metadata.name, records.RETIRED)
    for kind in (SECRET, CONFIG_MAP) if AdoptedRelease.from_instance(metadata) else ():
        with suppress(ApiError):
            listed = await list_all(
                cluster.client, kind, metadata.namespace, labels=selector, metadata_only=True
            )
            found |= {(kind.name, each["metadata"]["name"]) for each in listed}
    return found


async def _has_retained_values(cluster: ClusterClient, instance: Instance) -> bool:
    metadata = instance.metadata
    selector = f"{well_known.SECRETS_OF}={metadata.name}"
    try:
        secrets = await list_all(
            cluster.client, SECRET, metadata.namespace, labels=selector, metadata_only=True
        )
    except ApiError:
        return bool(instance.status.retained)
    return any(each["metadata"]["name"] == retained_secret_name(metadata.name) for each in secrets)
