"""A typed object, and the Instance that stands for it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Self

from kudo_py.api import well_known
from kudo_py.api.base import Json, Metadata, Reference
from kudo_py.api.custom_resource import TYPED_API_VERSION
from kudo_py.api.instance import Instance, InstanceSpec, PlanExecution
from kudo_py.engine.base import sharding
from kudo_py.engine.base.canonical import digest_of, same
from kudo_py.engine.objects.authorship import Editor, editor_of
from kudo_py.engine.spec.declarations.custom_resource import OWN_FIELD, custom_resource_of
from kudo_py.engine.spec.desired_state import Blocker
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.engine.spec.validation import INVALID_OPERATOR_VERSION
from kudo_py.engine.typed import stored_defaults
from kudo_py.engine.typed.serving import is_shared, present_condition
from kudo_py.engine.typed.stored_defaults import StoredDefaults
from kudo_py.errors import listing


@dataclass(frozen=True)
class TypedObject:
    """An object of a typed kind."""

    kind: str
    metadata: Metadata
    spec: InstanceSpec
    """The spec that its Instance would have, except for the namespace of the OperatorVersion."""
    defaults: StoredDefaults

    @classmethod
    def parse(cls, body: Json, defaults: StoredDefaults | None = None) -> Self:
        """Parse a typed object. `defaults` are for a body that has lost its `managedFields`."""
        defaults = defaults or stored_defaults.find_defaults(body)
        values = dict(body.get("spec", {}))
        spec = InstanceSpec.model_validate(values.pop(OWN_FIELD, {}))
        # The server may have put in the default of a parameter that is read from elsewhere.
        unset = {*defaults.ignored, *(each.name for each in spec.parameters_from)}
        values = {name: value for name, value in values.items() if name not in unset}
        metadata = Metadata.model_validate(body["metadata"])
        return cls(body["kind"], metadata, spec.replace(parameters=values), defaults)

    def ignoring(self, names: Sequence[str]) -> Self:
        """Return a copy in which these stored defaults count as unset."""
        values = dict(self.spec.parameters)
        ignored = {**self.defaults.ignored, **{name: digest_of(values.pop(name)) for name in names}}
        defaults = self.defaults._replace(ignored=ignored)
        return replace(self, spec=self.spec.replace(parameters=values), defaults=defaults)

    def __str__(self) -> str:
        return f'{self.kind} "{self.metadata.name}"'

    @property
    def deleting(self) -> bool:
        return self.metadata.deletion_timestamp is not None

    def owns(self, instance: Instance | None) -> bool:
        owners = instance.metadata.owner_references if instance else ()
        return any(each["uid"] == self.metadata.uid for each in owners)

    def is_named_by(self, owner: Json) -> bool:
        """Return whether an owner reference has its kind and name, whatever the UID."""
        named = owner["apiVersion"], owner["kind"], owner["name"]
        return named == (TYPED_API_VERSION, self.kind, self.metadata.name)


def has_status(instance: Instance) -> bool:
    return instance.status.observed_generation >= 0


@dataclass(frozen=True)
class Catalogue:
    """Every OperatorVersion, and the namespaces whose versions may serve a kind."""

    versions: Mapping[tuple[str, str], ParsedVersion | None]
    shared: frozenset[str] | None

    def of_kind(self, kind: str) -> list[ParsedVersion]:
        known = filter(None, self.versions.values())
        asking = (each for each in known if each.spec.custom_resource)
        shared = (each for each in asking if is_shared(each.namespace, self.shared))
        return [each for each in shared if custom_resource_of(each).kind == kind]

    def choose(self, typed: TypedObject, in_use: Instance | None) -> Reference | Blocker:
        """Return the OperatorVersion for a typed object.

        An object stays with the version that it runs, whatever has become of that.
        """
        asked = typed.spec.operator_version
        if in_use:
            namespace, name = in_use.operator_version_key
            if name == asked.name and asked.namespace in ("", namespace):
                return Reference(name=name, namespace=namespace)
        found = [
            each
            for (namespace, name), each in self.versions.items()
            if each and name == asked.name and asked.namespace in ("", namespace)
            if is_shared(namespace, self.shared)
        ]
        blockers = {each.namespace: _why_not_for(typed, each) for each in found}
        usable = [each for each in found if blockers[each.namespace] is None]
        if not usable:
            return next(filter(None, blockers.values()), None) or self._awaited(asked)
        usable = [each for each in usable if each.namespace == typed.metadata.namespace] or usable
        if len({each.content for each in usable}) > 1:
            places = listing(sorted(each.namespace for each in usable))
            return Blocker(
                INVALID_OPERATOR_VERSION,
                f"{usable[0]} differs between the namespaces {places}. Choose one in "
                f"spec.{OWN_FIELD}.operatorVersion.namespace.",
            )
        return Reference(name=asked.name, namespace=min(each.namespace for each in usable))

    def _awaited(self, asked: Reference) -> Blocker:
        """Return the blocker for a missing version.

        It is the same whether or not one exists where it is not shared.
        """
        places = "" if self.shared is None else f" ({listing(sorted(self.shared))})"
        if asked.namespace and not is_shared(asked.namespace, self.shared):
            message = f'Namespace "{asked.namespace}" is not shared. Use one that is{places}.'
            return Blocker(INVALID_OPERATOR_VERSION, message)
        place = f'namespace "{asked.namespace}"' if asked.namespace else "a shared namespace"
        message = f'Waiting for OperatorVersion "{asked.name}" to be created in {place}'
        return Blocker(INVALID_OPERATOR_VERSION, f"{message}{places}.", stalled=False)


def _why_not_for(typed: TypedObject, version: ParsedVersion) -> Blocker | None:
    if custom_resource_of(version).kind != typed.kind:
        message = f"{version} is not for the kind {typed.kind}. Name one that is."
        return Blocker(INVALID_OPERATOR_VERSION, message)
    condition = present_condition(version)
    if condition is None:
        message = f"Waiting for {version} to be accepted for the kind {typed.kind}."
        return Blocker(INVALID_OPERATOR_VERSION, message, stalled=False)
    if condition.status != "True":
        return Blocker(INVALID_OPERATOR_VERSION, f"{version} is refused. {condition.message}")
    return None


def instance_for(typed: TypedObject, version: Reference, present: Instance | None) -> Instance:
    """Return the Instance that the typed object asks for.

    A request made on the Instance itself stays, until the typed object's own changes.
    """
    name, namespace = typed.metadata.name, typed.metadata.namespace
    instance = present or Instance(metadata=Metadata(name=name, namespace=namespace))
    notes, request = dict(instance.metadata.annotations), typed.spec.plan_execution
    passed_on = "" if request == PlanExecution() else digest_of(request.to_json())
    if notes.pop(well_known.REQUEST_PASSED_ON, "") == passed_on:
        request = instance.spec.plan_execution
    if passed_on:
        notes[well_known.REQUEST_PASSED_ON] = passed_on
    owners = instance.metadata.owner_references
    if not typed.owns(instance):
        notes.pop(well_known.ADOPT, None)  # Or whoever came next would have it unasked.
        owners = (
            *(each for each in owners if not typed.is_named_by(each)),
            _owner_reference(typed),
        )
    checkpoint = typed.metadata.annotations.get(well_known.CHECKPOINT)
    if checkpoint and not has_status(instance):
        notes.setdefault(well_known.CHECKPOINT, checkpoint)
    labels = {
        key: text for key, text in instance.metadata.labels.items() if key != well_known.SHARD_KEY
    }
    labels |= sharding.inherited_labels(typed.metadata.labels)
    return instance.replace(
        metadata=instance.metadata.replace(
            labels=labels, annotations=notes, owner_references=owners
        ),
        spec=typed.spec.replace(operator_version=version, plan_execution=request),
    )


def with_editor(
    wanted: Instance, present: Instance | None, managed: Sequence[Json], now: datetime
) -> Instance:
    """Record on the Instance who edited the typed object, from its `managedFields`."""
    before, after = _as_typed(present.spec) if present else {}, _as_typed(wanted.spec)
    if same(before, after):
        return wanted
    notes = wanted.metadata.annotations
    last = Editor.parse(notes.get(well_known.EDITOR, ""))
    editor = editor_of(managed, before, after, last.time if last else "", now)
    return wanted.replace(
        metadata=wanted.metadata.replace(annotations=notes | {well_known.EDITOR: str(editor)})
    )


def _as_typed(spec: InstanceSpec) -> Json:
    own = InstanceSpec(operator_version=spec.operator_version, parameters_from=spec.parameters_from)
    return {"spec": spec.parameters | {OWN_FIELD: own.to_json()}}


def disowned(typed: TypedObject, instance: Instance) -> Instance:
    """Remove the typed object from the Instance's owners."""
    owners = instance.metadata.owner_references
    others = tuple(each for each in owners if each["uid"] != typed.metadata.uid)
    return instance.replace(metadata=instance.metadata.replace(owner_references=others))


def with_owner_kind(typed: TypedObject, instance: Instance) -> Instance:
    """Add the annotation that the Instance is known by when a restore has dropped its owner."""
    notes = instance.metadata.annotations | {well_known.OWNER_KIND: typed.kind}
    return instance.replace(metadata=instance.metadata.replace(annotations=notes))


def without_owner_kind(instance: Instance) -> Instance:
    """Make it a plain Instance, which no typed object adopts unasked."""
    notes = dict(instance.metadata.annotations)
    for key in (well_known.OWNER_KIND, well_known.EDITOR):
        notes.pop(key, None)
    return instance.replace(metadata=instance.metadata.replace(annotations=notes))


def _owner_reference(typed: TypedObject) -> Json:
    return {
        "apiVersion": TYPED_API_VERSION,
        "kind": typed.kind,
        "name": typed.metadata.name,
        "uid": typed.metadata.uid,
        "controller": True,
        "blockOwnerDeletion": True,
    }
