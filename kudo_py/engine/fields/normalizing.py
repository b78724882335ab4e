"""Changes to a rendered object that make an apply do what its template means."""

from kudo_py.api import well_known
from kudo_py.api.base import Json
from kudo_py.engine.base.trees import dig, maps_in, merged
from kudo_py.engine.objects import metadata
from kudo_py.engine.objects.kinds import group_kind

_CLUSTER_ROLE = ("rbac.authorization.k8s.io", "ClusterRole")


def normalized(body: Json) -> Json:
    """Return the object without the values that an apply would misread."""
    if group_kind(body) == _CLUSTER_ROLE and body.get("aggregationRule"):
        # Kubernetes overwrites these, whatever they are.
        body = {name: value for name, value in body.items() if name != "rules"}
    if group_kind(body) == ("", "Secret") and isinstance(texts := body.get("stringData"), dict):
        empty = {key: "" for key, text in texts.items() if text is None}
        body = merged(body, ("stringData",), empty)
    for name in ("labels", "annotations"):  # The server would store null as an empty string.
        if isinstance(entries := body["metadata"].get(name), dict):
            entries = {key: value for key, value in entries.items() if value is not None}
            body = merged(body, ("metadata",), {name: entries})
    return metadata.without_string_data(body)


def with_live_claim_labels(body: Json, live: Json) -> Json:
    """Leave our labels off the claim templates of a StatefulSet that was made without them.

    They cannot change, so a `heritage` that a chart has given them stays.
    """
    if not metadata.lacks_claim_labels(live):
        return body
    body, path = metadata.without_claim_labels(body), ("spec", "volumeClaimTemplates")
    name, labels = ("metadata", "name"), ("metadata", "labels")
    theirs = {
        dig(each, name): dig(each, (*labels, well_known.HERITAGE))
        for each in maps_in(dig(live, path))
    }
    claims = [
        merged(each, labels, {well_known.HERITAGE: heritage})
        if (heritage := theirs.get(dig(each, name)))
        else each
        for each in maps_in(dig(body, path))
    ]
    return merged(body, path[:1], {path[1]: claims}) if claims else body
