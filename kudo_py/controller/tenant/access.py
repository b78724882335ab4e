"""The wall between tenants: as whom, and in which namespaces, an Instance's requests are made.

The default identity is an administrator of every namespace, so only this check keeps an Instance
in its own. `TenantClient` has no other way to read or write an object on the API server.
"""

from http import HTTPStatus

from kudo_py.api.instance import Instance
from kudo_py.api.progress import ObjectRef
from kudo_py.engine.spec.tenancy import Tenancy
from kudo_py.kube import ApiError, Client, Kind
from kudo_py.kube.discovery import Discovery


class TenantAccess:
    """Holds the controller's client, and hands out only what one Instance may use of it."""

    def __init__(self, client: Client, tenancy: Tenancy, instance: Instance) -> None:
        self._client = client
        self._tenancy = tenancy
        self._instance = instance

    def authorize(self, kind: Kind, namespace: str, name: str) -> tuple[Client, str]:
        """Return a client that impersonates the tenant, and the path that it may be used for.

        Raises `ApiError` if the Instance may not reach the namespace, or if the name is not one.
        """
        if kind.namespaced and (refusal := self.why_out_of_reach(namespace)):
            raise ApiError(HTTPStatus.FORBIDDEN, refusal)
        user, group = self.identity(kind)
        path = kind.path(namespace, name)
        return self._client.acting_as(user, group) if user else self._client, path

    def authorize_reading(self, kind: Kind, namespace: str, name: str) -> tuple[Client, str]:
        """Authorize a GET. Like any `admin`, the Instance may read the Namespace that it is in."""
        own = self._instance.metadata.namespace
        user, group = self._tenancy.identity(self._instance, namespaced=True)
        if user and (kind.group, kind.name, name) == ("", "Namespace", own):
            return self._client.acting_as(user, group), kind.path(name=own)
        return self.authorize(kind, namespace, name)

    def identity(self, kind: Kind) -> tuple[str, str]:
        """Return the user and the group that are impersonated for this kind."""
        return self._tenancy.identity(self._instance, namespaced=kind.namespaced)

    def why_out_of_reach(self, namespace: str) -> str:
        return self._tenancy.why_out_of_reach(self._instance, namespace)

    # These two ask with the controller's own rights, and so give no more than yes or no.

    async def is_served(self, ref: ObjectRef) -> bool:
        return await Discovery(self._client).serves(ref.api_version, ref.kind)

    async def has_instance(self, namespace: str, name: str) -> bool:
        return await self._client.find(Kind.of(Instance).path(namespace, name)) is not None
