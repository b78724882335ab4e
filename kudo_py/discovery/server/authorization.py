"""The caller's identity, and the SubjectAccessReviews that decide what the caller may read."""

import asyncio
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from kudo_py.kube import Client, Kind
from kudo_py.kube.kinds import NAMESPACE

_REVIEWS = Kind(
    "authorization.k8s.io/v1", "SubjectAccessReview", "subjectaccessreviews", namespaced=False
)

_Access = tuple[str, Kind, str, str]


@dataclass(frozen=True)
class Caller:
    user: str
    uid: str
    groups: list[str]
    extra: Mapping[str, list[str]]


class AccessReviews:
    """Authorizes a Reader. It caches for one request only, so a revoked right ends at once."""

    def __init__(self, client: Client, caller: Caller) -> None:
        self._client = client
        self._caller = caller
        self._allowed: dict[_Access, bool] = {}
        self._locks: dict[_Access, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def allow(self, verb: str, kind: Kind, namespace: str, name: str) -> bool:
        access = verb, kind, namespace, name
        async with self._locks[access]:
            if access not in self._allowed:
                self._allowed[access] = await self._review(*access)
        return self._allowed[access]

    async def _review(self, verb: str, kind: Kind, namespace: str, name: str) -> bool:
        caller = self._caller
        spec = {
            "user": caller.user,
            "uid": caller.uid,
            "groups": caller.groups,
            "extra": caller.extra,
            "resourceAttributes": {
                "verb": verb,
                "group": kind.group,
                "version": kind.api_version.rpartition("/")[2],
                "resource": kind.plural,
                # The API server takes a Namespace to be inside itself.
                "namespace": name if kind == NAMESPACE else namespace,
                "name": name,
            },
        }
        review = await self._client.create(_REVIEWS.path(), {"spec": spec})
        return bool(review["status"]["allowed"])
