"""Transfers a release's values and objects to its Instance. Each write is safe to repeat."""

import base64

from kudo_py.api import well_known
from kudo_py.api.base import Json, Metadata
from kudo_py.api.instance import Instance
from kudo_py.cli.cluster.resources import ClusterClient
from kudo_py.cli.commands.adopt.comparison import Comparison, ReleaseObject
from kudo_py.cli.commands.adopt.drafting import AdoptionDraft
from kudo_py.engine.adoption import pods
from kudo_py.engine.adoption.origin import hook_name, values_secret
from kudo_py.engine.adoption.records import label
from kudo_py.engine.base.canonical import canonical
from kudo_py.engine.objects.helm_release import AdoptedRelease
from kudo_py.engine.spec import external_values
from kudo_py.errors import KudoError
from kudo_py.kube import ApiError, Kind
from kudo_py.kube.kinds import SECRET


async def build_secrets(
    cluster: ClusterClient, draft: AdoptionDraft, comparison: Comparison
) -> list[Json]:
    """Return the Secrets with the given passwords and the generated ones, ready to be written."""
    instance = draft.instance.metadata.name
    given = {external_values.retained_key(name): text for name, text in draft.secret_values.items()}
    generated = {key: canonical(values) for key, values in comparison.generated.items()}
    secrets = []
    for name, texts in (
        (values_secret(instance), given),
        (external_values.retained_secret_name(instance), generated),
    ):
        if not texts:
            continue
        metadata = {"name": name, "labels": {well_known.SECRETS_OF: instance}}
        blank: Json = {"apiVersion": SECRET.api_version, "kind": SECRET.name, "metadata": metadata}
        body = await cluster.client.find(SECRET.path(cluster.namespace, name)) or blank
        if label(body, well_known.SECRETS_OF) != instance:
            raise KudoError(
                f'The Instance needs the name "{name}", and a Secret has it. Rename that.'
            )
        data = {key: base64.b64encode(text.encode()).decode() for key, text in texts.items()}
        secrets.append(body | {"data": body.get("data", {}) | data})
    return secrets


async def write_secret(cluster: ClusterClient, secret: Json) -> None:
    path = SECRET.path(cluster.namespace, secret["metadata"]["name"])
    if "resourceVersion" in secret["metadata"]:
        await cluster.client.replace(path, secret)
    else:
        await cluster.client.create(SECRET.path(cluster.namespace), secret)


async def create_instance(
    cluster: ClusterClient, draft: AdoptionDraft, comparison: Comparison
) -> Instance:
    hooks = (hook_name(each.rendered or {}) for each in comparison.objects if each.is_taken_hook)
    metadata = draft.instance.metadata
    annotations = _annotations_with(metadata, hooks=tuple(hooks))
    body = await cluster.create(
        draft.instance.replace(metadata=metadata.replace(annotations=annotations))
    )
    return await record_uid(cluster, Instance.model_validate(body))


async def record_uid(cluster: ClusterClient, instance: Instance) -> Instance:
    """Tie the annotation to this Instance, so that a copy of it is installed like any other."""
    metadata, origin = instance.metadata, AdoptedRelease.from_instance(instance.metadata)
    if origin is None or origin.instance_uid:
        return instance
    annotations = _annotations_with(metadata, instance_uid=metadata.uid)
    path = Kind.of(Instance).path(cluster.namespace, metadata.name)
    await cluster.client.merge(
        path, {"metadata": {"uid": metadata.uid, "annotations": annotations}}
    )
    return instance


def _annotations_with(instance: Metadata, **changes: object) -> dict[str, str]:
    origin = AdoptedRelease.model_validate_json(instance.annotations[well_known.HELM_RELEASE])
    return {well_known.HELM_RELEASE: canonical(origin.replace(**changes).to_json())}


async def mark_adoptable(cluster: ClusterClient, obj: ReleaseObject) -> None:
    """Annotate a live object as free to be adopted, and remove Helm's annotations."""
    if not (obj.live and obj.rendered):
        return
    annotations = {
        well_known.ADOPT: "true",
        well_known.HELM_NAME: None,
        well_known.HELM_NAMESPACE: None,
    }
    if pods.is_workload(obj.live) and not obj.is_hook:
        mark = pods.initial_annotation(obj.rendered, obj.rendered_again or {})
        annotations[well_known.ADOPTED_PODS] = None if obj.changes_pods else mark
    try:
        await cluster.client.merge(obj.path, {"metadata": {"annotations": annotations}})
    except ApiError as error:
        if not error.not_found:
            raise
