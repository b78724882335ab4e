"""Changes and waits for an Instance through the typed object that owns it."""

import json
from contextlib import aclosing
from dataclasses import dataclass

from kudo_py.api import well_known
from kudo_py.api.base import Json
from kudo_py.api.custom_resource import TYPED_API_VERSION
from kudo_py.api.instance import Instance
from kudo_py.api.operator_version import OperatorVersion
from kudo_py.api.status import STALLED, InstanceStatus
from kudo_py.cli.cluster.resources import ClusterClient
from kudo_py.cli.cluster.wait_conditions import NO_CONTROLLER
from kudo_py.cli.cluster.waiting import Wait, until_ready, waiting
from kudo_py.cli.output.text import warn
from kudo_py.engine.base.canonical import same
from kudo_py.engine.parameters.chart_values import EXTRA_VALUES, INTEGERS
from kudo_py.engine.parameters.values import BadValueError
from kudo_py.engine.spec.declarations.custom_resource import OWN_FIELD
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.engine.typed.fields import field_value
from kudo_py.engine.typed.mapping import TypedObject
from kudo_py.engine.typed.serving import is_shared
from kudo_py.errors import KudoError, listing
from kudo_py.kube import ApiError, Kind
from kudo_py.packages.typed_kind import list_definitions, predict_rejection
from kudo_py.tasks.registry import KINDS


@dataclass(frozen=True)
class TypedOwner:
    """The typed object that owns an Instance."""

    cluster: ClusterClient
    kind: Kind
    body: Json

    @property
    def typed(self) -> TypedObject:
        return TypedObject.parse(self.body)

    @property
    def path(self) -> str:
        return self.kind.path(self.cluster.namespace, self.body["metadata"]["name"])

    def with_requested_parameters(self, instance: Instance) -> Instance:
        """Return the Instance with this object's parameters, which it may not have yet."""
        return instance.replace(spec=instance.spec.replace(parameters=self.typed.spec.parameters))

    async def change(self, wanted: Instance, parsed_version: ParsedVersion) -> "TypedOwner":
        """Write the OperatorVersion and the parameters of `wanted` to the typed object."""
        if self.typed.defaults.ignored:
            return await (await self._without_ignored()).change(wanted, parsed_version)
        spec, typed, values = dict(self.body["spec"]), self.typed, wanted.spec.parameters
        for name in typed.spec.parameters.keys() - values.keys():
            del spec[name]
        if EXTRA_VALUES in values:
            keys = listing(values[EXTRA_VALUES])
            raise KudoError(f"{typed} has no field for {keys}. Leave that out of the file.")
        if INTEGERS in values:
            warn(f"{typed} gives its chart a number as a values file does, and not as --set does.")
            values = {name: value for name, value in values.items() if name != INTEGERS}
        for name, value in values.items():
            if not same(value, spec.get(name)):
                try:
                    spec[name] = field_value(parsed_version.parameters[name], value)
                except BadValueError as error:
                    raise KudoError(f'Parameter "{name}" {error}') from None
        if (asked := typed.spec.operator_version).name != parsed_version.name:
            place = {"namespace": parsed_version.namespace} if asked.namespace else {}
            version = {"name": parsed_version.name} | place
            spec[OWN_FIELD] = spec[OWN_FIELD] | {"operatorVersion": version}
        body = await self.cluster.set_fields_of(self.kind, typed.metadata, {"/spec": spec})
        return TypedOwner(self.cluster, self.kind, body)

    async def _without_ignored(self) -> "TypedOwner":
        """Remove the stored defaults, since setting a field to its own value would not count."""
        typed = self.typed
        spec = {k: v for k, v in self.body["spec"].items() if k not in typed.defaults.ignored}
        pointer = f"/metadata/annotations/{well_known.IGNORED_DEFAULTS.replace('/', '~1')}"
        fields = {"/spec": spec, pointer: "{}"}  # The controller removes an empty one.
        body = await self.cluster.set_fields_of(self.kind, typed.metadata, fields)
        return TypedOwner(self.cluster, self.kind, body)

    async def until_ready(self, instance: Instance, seconds: float | None) -> None:
        """Wait until this object's spec has reached the Instance, and the Instance is ready."""
        async with waiting(self.cluster, instance, seconds, transient=True) as wait:
            with wait.expecting_controller(NO_CONTROLLER):  # Typed objects are the default shard's.
                await self._until_propagated(wait)
        await until_ready(
            self.cluster, await self.cluster.instance(instance.metadata.name), seconds
        )

    async def _until_propagated(self, wait: Wait) -> None:
        metadata = self.typed.metadata
        async with aclosing(wait.states(self.kind, metadata.name, metadata.uid)) as states:
            async for body in states:
                if body is None:
                    raise KudoError(f"{self.typed} was deleted before it became ready.")
                status = InstanceStatus.model_validate(body.get("status", {}))
                if status.observed_generation < metadata.generation:
                    continue
                if stalled := status.condition(STALLED):
                    raise KudoError(stalled.message)
                instance = await self.cluster.instance(metadata.name)
                if instance.spec.operator_version.name == self.typed.spec.operator_version.name:
                    return
                wait.waiting_for = status.conditions[0].message

    async def until_gone(self, wait: Wait) -> None:
        metadata, wait.waiting_for = self.typed.metadata, f"Waiting for {self.typed} to go"
        async with aclosing(wait.states(self.kind, metadata.name, metadata.uid)) as states:
            async for body in states:
                if body is None:
                    return


async def find_owner(cluster: ClusterClient, instance: Instance) -> TypedOwner | None:
    for reference in instance.metadata.owner_references:
        if reference["apiVersion"] == TYPED_API_VERSION:
            kind = await cluster.discovery.find(TYPED_API_VERSION, reference["kind"])
            body = kind and await cluster.client.find(
                kind.path(cluster.namespace, reference["name"])
            )
            if kind and body and body["metadata"]["uid"] == reference["uid"]:
                return TypedOwner(cluster, kind, body)
    return None


def upgrade_error(owner: TypedOwner, instance: Instance, version: str, package: str) -> KudoError:
    """Return the error that says how to upgrade an Instance that a typed object owns."""
    patch = json.dumps({"spec": {OWN_FIELD: {"operatorVersion": {"name": version}}}})
    return KudoError(
        f"This Instance belongs to {owner.typed}, which runs only shared versions. Nothing was "
        "changed. Have the version installed, and then name it:\n"
        f"  kudo install {package} --skip-instance -n {instance.operator_version_key[0]}\n"
        f"  kubectl patch {owner.kind.name.lower()} {instance.metadata.name} "
        f"-n {instance.metadata.namespace} --type merge -p '{patch}'"
    )


async def require_kind(cluster: ClusterClient, version: ParsedVersion) -> None:
    """Fail if the controller would refuse to serve the version's typed kind.

    Only the controller knows which namespaces are shared, and it records that on its CRDs.
    """
    client = cluster.client
    try:
        definitions = await list_definitions(client)
        namespaces = next(
            filter(None, (each.annotation(well_known.SHARED_NAMESPACES) for each in definitions)),
            "",
        )
        shared = None if namespaces == "*" else frozenset(namespaces.split(","))
        if not is_shared(version.namespace, shared):
            return
        listed = await client.get(Kind.of(OperatorVersion).path())
        others = (ParsedVersion(each, KINDS) for each in listed["items"])
        refusal = await predict_rejection(client, version, others, definitions, shared)
    except ApiError as error:
        if not error.forbidden:  # A tenant may not list these, and has no kind to lose.
            raise
        return
    if refusal:
        raise KudoError(f"{version} cannot have its kind, so nothing was changed. {refusal}")
