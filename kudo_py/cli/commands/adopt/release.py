"""Finds a Helm release in the cluster, and retires it."""

import re
from dataclasses import dataclass

from kudo_py.api.base import Json
from kudo_py.cli.cluster.resources import ClusterClient
from kudo_py.engine.adoption import records
from kudo_py.engine.adoption.records import HELM, RETIRED, label
from kudo_py.engine.base.trees import dig
from kudo_py.engine.objects.helm_release import AdoptedRelease
from kudo_py.errors import KudoError, suggest
from kudo_py.kube import ApiError, Kind
from kudo_py.kube.kinds import CONFIG_MAP, SECRET

_METADATA = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"
_ADVICE = {
    "failed": "Its objects may be of two revisions. Run `helm upgrade` or `helm rollback` first.",
    "uninstalled": "Nothing of it is left to adopt.",
    "uninstalling": "Let `helm uninstall` finish.",
}
_ADVICE_IF_PENDING = "Wait for Helm to finish, or if it was interrupted, run `helm rollback`."


@dataclass(frozen=True)
class StoredRelease:
    """A Helm release, as its records in the cluster describe it."""

    name: str
    kind: Kind
    """The kind of its records: Secret or ConfigMap."""
    history: list[Json]
    """The records that Helm can find, or else the retired ones. Oldest first."""
    stored: Json
    """The decoded record of the last revision."""

    @property
    def is_retired(self) -> bool:
        return label(self.history[-1], "owner") == RETIRED

    @property
    def origin(self) -> AdoptedRelease:
        """The last revision, and the revision number that its manifest was rendered with."""
        by_number = {int(label(each, "version")): each for each in self.history}
        last = number = max(by_number)
        while number in by_number:
            description = str(dig(records.release_in(by_number[number]), ("info", "description")))
            if (
                description == "Install complete"
            ):  # Also of `helm install --replace`, at any revision.
                number = 1
            if (
                not (back := re.fullmatch(r"Rollback to (\d+)", description))
                or int(back[1]) >= number
            ):
                break
            number = int(back[1])
        return AdoptedRelease(revision=last, rendered_as=number)


async def find_release(cluster: ClusterClient, name: str) -> StoredRelease:
    """Return the release, provided that it is deployed."""
    for owner in (HELM, RETIRED):
        for kind in (SECRET, CONFIG_MAP):
            if history := await _history(cluster, kind, name, owner):
                _require_deployed(name, history[-1])
                return StoredRelease(name, kind, history, records.release_in(history[-1]))
    await cluster.require_namespace()
    path, query = SECRET.path(cluster.namespace), {"labelSelector": f"owner={HELM}"}
    listed = (await cluster.client.get(path, query, accept=_METADATA))["items"]
    names = sorted({label(each, "name") for each in listed or ()})
    hint = suggest(name, names) if names else "It has none. Choose another with --namespace."
    raise KudoError(f'There is no Helm release "{name}" in namespace "{cluster.namespace}". {hint}')


async def retire(cluster: ClusterClient, release: StoredRelease) -> None:
    """Hide the release's records from Helm.

    The newest is hidden last, so that Helm never takes an older one for the current one.
    """
    changed = f'Helm changed release "{release.name}" just now. Run the command again.'
    for record in () if release.is_retired else release.history:
        metadata = record["metadata"]
        change = {"labels": {"owner": RETIRED}, "resourceVersion": metadata["resourceVersion"]}
        path = release.kind.path(cluster.namespace, metadata["name"])
        try:
            await cluster.client.merge(path, {"metadata": change})
        except ApiError as error:
            if not (error.conflict or error.not_found):
                raise
            raise KudoError(changed) from None
    if await _history(cluster, release.kind, release.name, HELM):
        raise KudoError(changed)


async def _history(cluster: ClusterClient, kind: Kind, name: str, owner: str) -> list[Json]:
    query = {"labelSelector": records.selector(name, owner)}
    items = (await cluster.client.get(kind.path(cluster.namespace), query))["items"]
    return records.in_order(each | {"kind": kind.name} for each in items)


def _require_deployed(name: str, last: Json) -> None:
    if (status := label(last, "status")) != "deployed":
        raise KudoError(
            f'Revision {label(last, "version")} of release "{name}" is {status}, and only a '
            f"deployed release can be adopted. {_ADVICE.get(status, _ADVICE_IF_PENDING)}"
        )
