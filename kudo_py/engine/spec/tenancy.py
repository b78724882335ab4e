"""Decides whose rights an Instance has, and whose OperatorVersions it may use."""

from dataclasses import dataclass

from kudo_py.api.instance import Instance
from kudo_py.engine.spec.desired_state import Blocker
from kudo_py.engine.spec.validation import INVALID_OPERATOR_VERSION
from kudo_py.errors import listing


def account_user(namespace: str, name: str) -> str:
    return f"system:serviceaccount:{namespace}:{name}"


@dataclass(frozen=True)
class Tenancy:
    """The controller's settings that keep tenants apart."""

    namespace: str = ""
    """The only namespace that the controller serves, if it is confined."""
    default_user: str = ""
    group: str = ""
    """The group that the default user has inside a namespace, and nowhere else. Its rights cannot
    reach cluster-scoped kinds, not even those that some product has aggregated to `admin`."""
    shared: frozenset[str] | None = None
    """The namespaces whose OperatorVersions any Instance may use. None means all."""

    def identity(self, instance: Instance, *, namespaced: bool) -> tuple[str, str]:
        """Return the user and group to impersonate. No user means the controller's own rights."""
        if account := instance.spec.service_account_name:
            return account_user(instance.metadata.namespace, account), ""
        return self.default_user, self.group if namespaced else ""

    def why_out_of_reach(self, instance: Instance, namespace: str) -> str:
        """Say why the Instance may make no request in that namespace, and what to do."""
        own = instance.metadata.namespace
        if namespace == own:
            return ""
        if self.namespace:
            return f'The controller is confined to namespace "{own}".'
        if instance.spec.service_account_name:
            return ""
        return (
            f'An Instance leaves its own namespace, "{own}", only with a service account: set '
            "spec.serviceAccountName (`kudo install --service-account`) to one that has rights in "
            f'"{namespace}".'
        )

    def shares(self, source: str, namespace: str) -> bool:
        """Return whether Instances in `namespace` may use the OperatorVersions of `source`."""
        return source == namespace or self.shared is None or source in self.shared

    def blocker_for(self, instance: Instance) -> Blocker | None:
        """Return a blocker if the Instance may not use its OperatorVersion.

        It is the same whether or not the OperatorVersion exists.
        """
        source, _ = instance.operator_version_key
        own = instance.metadata.namespace
        if self.shares(source, own):
            return None
        allowed = listing(dict.fromkeys((own, *sorted(self.shared or ()))))
        return Blocker(
            INVALID_OPERATOR_VERSION,
            f'Namespace "{source}" does not share its OperatorVersions (the controller\'s '
            f"--shared-namespaces). Use one from: {allowed}.",
        )
