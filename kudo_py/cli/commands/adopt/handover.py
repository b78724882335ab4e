"""The writes that hand a release's values and objects to its Instance. Each may be repeated."""

import base64

from kudo_py.api import well_known
from kudo_py.api.base import Json, Metadata
from kudo_py.api.instance import Instance
from kudo_py.cli.cluster.resources import Cluster
from kudo_py.cli.commands.adopt.drafting import Draft
from kudo_py.cli.commands.adopt.surveying import Part, Survey
from kudo_py.engine.adoption import pods
from kudo_py.engine.adoption.origin import AdoptedRelease, hook_name, values_secret
from kudo_py.engine.adoption.records import label
from kudo_py.engine.base.canonical import canonical
from kudo_py.engine.spec import external_values
from kudo_py.errors import KudoError
from kudo_py.kube import ApiError, Kind
from kudo_py.kube.kinds import SECRET


async def secrets_for(cluster: Cluster, draft: Draft, survey: Survey) -> list[Json]:
    """Return the Secrets with the given passwords and the generated ones, ready to be written."""
    instance = draft.instance.metadata.name
    given = {external_values.kept_key(name): text for name, text in draft.secret_values.items()}
    drawn = {key: canonical(values) for key, values in survey.drawn.items()}
    secrets = []
    for name, texts in (
        (values_secret(instance), given),
        (external_values.kept_secret(instance), drawn),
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


async def write_secret(cluster: Cluster, secret: Json) -> None:
    path = SECRET.path(cluster.namespace, secret["metadata"]["name"])
    if "resourceVersion" in secret["metadata"]:
        await cluster.client.replace(path, secret)
    else:
        await cluster.client.create(SECRET.path(cluster.namespace), secret)


async def create_instance(cluster: Cluster, draft: Draft, survey: Survey) -> Instance:
    hooks = (hook_name(each.rendered or {}) for each in survey.parts if each.is_taken_hook)
    metadata = draft.instance.metadata
    notes = _annotations_with(metadata, hooks=tuple(hooks))
    body = await cluster.create(
        draft.instance.replace(metadata=metadata.replace(annotations=notes))
    )
    return await record_uid(cluster, Instance.model_validate(body))


async def record_uid(cluster: Cluster, instance: Instance) -> Instance:
    """Tie the annotation to this Instance, so that a copy of it is installed like any other."""
    metadata, origin = instance.metadata, AdoptedRelease.of(instance.metadata)
    if origin is None or origin.instance_uid:
        return instance
    notes = _annotations_with(metadata, instance_uid=metadata.uid)
    path = Kind.of(Instance).path(cluster.namespace, metadata.name)
    await cluster.client.merge(path, {"metadata": {"uid": metadata.uid, "annotations": notes}})
    return instance


def _annotations_with(instance: Metadata, **changes: object) -> dict[str, str]:
    origin = AdoptedRelease.model_validate_json(instance.annotations[well_known.HELM_RELEASE])
    return {well_known.HELM_RELEASE: canonical(origin.replace(**changes).to_json())}


async def offer(cluster: Cluster, part: Part) -> None:
    """Mark a live object as free to be adopted, and no longer Helm's."""
    if not (part.live and part.rendered):
        return
    notes = {well_known.ADOPT: "true", well_known.HELM_NAME: None, well_known.HELM_NAMESPACE: None}
    if pods.is_workload(part.live) and not part.is_hook:
        mark = pods.first_mark(part.rendered, part.twin or {})
        notes[well_known.ADOPTED_PODS] = None if part.changes_pods else mark
    try:
        await cluster.client.merge(part.path, {"metadata": {"annotations": notes}})
    except ApiError as error:
        if not error.not_found:
            raise
