"""Finds KUDO's own installation, and stops it.

The order is `stop_manager`, our CRDs, `release_instances`, our controller. With its manager down,
KUDO's webhook refuses every edit of an Instance, so nothing changes between the first step and the
third. What is left to do can always be read from the cluster, so a run that is cut short can be
repeated.
"""

from collections.abc import AsyncIterator
from contextlib import aclosing
from dataclasses import dataclass

from kudo_py.api.base import Json
from kudo_py.api.instance import Instance
from kudo_py.api.operator_version import OperatorVersion
from kudo_py.engine.kudo_compat.migration import KUDO_WEBHOOK, baseline_status, needs_migration
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.errors import KudoError, listing
from kudo_py.kube import ApiError, Client, Kind, Listed, follow
from kudo_py.kube.kinds import (
    CLUSTER_ROLE_BINDING,
    POD,
    SECRET,
    SERVICE,
    SERVICE_ACCOUNT,
    STATEFUL_SET,
)
from kudo_py.tasks.registry import KINDS

_ADMISSION = "admissionregistration.k8s.io/v1"
_MANAGER = ((STATEFUL_SET, "kudo-controller-manager"), (POD, "kudo-controller-manager-0"))
_WEBHOOKS = tuple(
    (Kind(_ADMISSION, name, f"{name.lower()}s", namespaced=False), KUDO_WEBHOOK)
    for name in ("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration")
)
_LEFTOVERS = (
    (CLUSTER_ROLE_BINDING, "kudo-manager-rolebinding"),
    (SERVICE_ACCOUNT, "kudo-manager"),
    (SERVICE, "kudo-controller-manager-service"),
    (SECRET, "kudo-webhook-server-secret"),
)


@dataclass(frozen=True)
class KudoComponent:
    """One object of KUDO's installation."""

    kind: Kind
    namespace: str
    name: str

    def __str__(self) -> str:
        return f"{self.kind.name.lower()} {self.namespace}{'/' * bool(self.namespace)}{self.name}"

    @property
    def path(self) -> str:
        return self.kind.path(self.namespace, self.name)


@dataclass(frozen=True)
class KudoInstallation:
    client: Client
    manager: list[KudoComponent]
    webhooks: list[KudoComponent]

    @classmethod
    async def find(cls, client: Client) -> "KudoInstallation":
        return cls(
            client,
            await _find_components(client, _MANAGER),
            await _find_components(client, _WEBHOOKS),
        )

    @property
    def is_active(self) -> bool:
        return bool(self.manager or self.webhooks)

    def refusal(self) -> KudoError:
        """Return the error for a `kudo init` that finds KUDO and lacks --upgrade."""
        names = listing(map(str, [*self.manager, *self.webhooks]))
        return KudoError(
            f"KUDO is installed in this cluster: {names}. Two controllers would fight over the "
            "same Instances, so nothing was changed. See what taking over would do with `kudo init "
            "--upgrade --dry-run`, then run `kudo init --upgrade`. Never delete KUDO's CRDs: that "
            "deletes every application."
        )

    async def leftovers(self) -> list[KudoComponent]:
        """Return the objects that do nothing without the manager. The user deletes them."""
        return await _find_components(self.client, _LEFTOVERS)

    async def stop_manager(self) -> AsyncIterator[KudoComponent]:
        """Delete the manager's objects, and yield each once it is gone.

        With foreground deletion, the StatefulSet outlasts its pods.
        """
        for component in self.manager:
            if await self.client.delete(component.path, cascade="Foreground"):
                await self._until_gone(component)
            yield component

    async def release_instances(self) -> AsyncIterator[KudoComponent]:
        """Delete KUDO's webhooks, and yield each once it is removed."""
        if self.webhooks:
            await self._record_applied_specs()
        for component in self.webhooks:
            await self.client.delete(component.path)
            yield component

    async def _record_applied_specs(self) -> None:
        """Record what KUDO has applied, so that an edit before our controller starts gets its plan.

        The webhook does not cover the status.
        """
        versions = (await self.client.get(Kind.of(OperatorVersion).path()))["items"]
        parsed = (ParsedVersion(body, KINDS) for body in versions)
        operator_versions = {each.key: each for each in parsed}
        for body in (await self.client.get(Kind.of(Instance).path()))["items"]:
            instance = Instance.model_validate(body)
            if needs_migration(instance.status) and instance.status.observed_generation == -1:
                note = baseline_status(
                    instance, operator_versions.get(instance.operator_version_key)
                )
                await self._set_status(instance, body["status"] | note)

    async def _set_status(self, instance: Instance, status: Json) -> None:
        metadata = instance.metadata
        path = Kind.of(Instance).path(metadata.namespace, metadata.name)
        try:
            await self.client.set_status(path, status, metadata.resource_version)
        except ApiError as error:  # One odd Instance must not keep all the others frozen.
            if not (error.not_found or error.invalid):
                raise

    async def _until_gone(self, component: KudoComponent) -> None:
        events = follow(self.client, component.kind, component.namespace, name=component.name)
        async with aclosing(events):
            async for event in events:
                if not event.uids if isinstance(event, Listed) else event.deleted:
                    return


async def _find_components(
    client: Client, wanted: tuple[tuple[Kind, str], ...]
) -> list[KudoComponent]:
    """Find these objects in any namespace, since KUDO could be installed in any."""
    components = []
    for kind, name in wanted:
        named = await client.get(kind.path(), {"fieldSelector": f"metadata.name={name}"})
        components += [
            KudoComponent(kind, each["metadata"].get("namespace", ""), name)
            for each in named["items"]
        ]
    return components
