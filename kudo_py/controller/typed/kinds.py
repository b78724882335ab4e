"""Reconciles all the typed kinds at once: their CRDs, and each OperatorVersion's condition."""

import logging
from collections import defaultdict

from kudo_py.api.base import Json, Metadata
from kudo_py.api.operator_version import OperatorVersion
from kudo_py.controller.cache.stores import OPERATOR_VERSIONS
from kudo_py.controller.runtime.clock import now
from kudo_py.controller.runtime.queue import Key
from kudo_py.controller.typed.controller import KINDS, TypedController
from kudo_py.engine.spec.declarations.custom_resource import custom_resource_of
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.engine.spec.validation import INVALID_OPERATOR_VERSION
from kudo_py.engine.status.conditions import FORBIDDEN
from kudo_py.engine.status.events import Event
from kudo_py.engine.typed import serving
from kudo_py.engine.typed.definition import Definition
from kudo_py.engine.typed.manifest import awaits_versions, crd_name, manifest
from kudo_py.engine.typed.serving import ServingDecision
from kudo_py.engine.typed.spec_schema import Specs
from kudo_py.errors import KudoError
from kudo_py.kube import ApiError
from kudo_py.kube.kinds import CRD
from kudo_py.kube.watch import key_of
from kudo_py.packages.typed_kind import newest_first

log = logging.getLogger(__name__)

Decisions = dict[Key, ServingDecision]


async def reconcile(controller: TypedController) -> bool:
    """Reconcile every typed kind; return False if something is to be tried again."""
    if not await _sync_informers(controller):
        return True
    for crd in controller.objects.keys() - controller.definitions.by_name().keys():
        controller.drop(crd)
    requesting = _requesting_versions(controller)
    claimants, decisions = _sort_claims(controller, requesting)
    is_done = True
    for name, versions in claimants.items():
        try:
            decisions |= await _serve(controller, name, versions)
        except KudoError as error:  # One kind's error must not stop the others.
            is_done = False
            if not (isinstance(error, ApiError) and error.conflict):
                log.warning("Cannot serve %s: %s", name, error)
            if isinstance(error, ApiError) and error.forbidden:
                new = (each for each in versions if not serving.is_served(each))
                decisions |= {each.key: ServingDecision(FORBIDDEN, str(error)) for each in new}
                if present := controller.definitions.get(name):
                    controller.trust(present)  # Its objects must not wait for a permission.
        else:
            is_done &= await _publish_manual(controller, name, versions, decisions)
    for version in requesting:
        if version.key in decisions:
            await _report_decision(controller, version, decisions[version.key])
    for version in list(controller.manager.caches.operator_versions.store.values()):
        if version.status.conditions and not version.spec.custom_resource:
            await _write_conditions(controller, version, [])
    return is_done


async def _sync_informers(controller: TypedController) -> bool:
    """Sync the informers; return False if CRDs may not be listed and no version needs one."""
    try:
        await controller.definitions.synced()
    except ApiError as error:
        if error.forbidden and not _requesting_versions(controller):
            return False
        raise
    # A CRD made from the first few versions to arrive would lose the fields of the rest.
    if not controller.knows_every_version and (
        controller.definitions.store or _requesting_versions(controller)
    ):
        await controller.manager.caches.operator_versions.relist()
        controller.knows_every_version = True
    if controller.definitions.store:
        await controller.other_shards.synced()
    return True


def _requesting_versions(controller: TypedController) -> list[ParsedVersion]:
    """Return the versions that ask for a typed kind."""
    known = controller.manager.caches.operator_versions.store.values()
    return [each for each in known if each.spec.custom_resource]


def _sort_claims(
    controller: TypedController, requesting: list[ParsedVersion]
) -> tuple[dict[str, list[ParsedVersion]], Decisions]:
    """Return the versions of each CRD, and decisions on the rest. The oldest gets a free kind."""
    shared, taken = controller.manager.tenancy.shared, controller.definitions.by_name()
    claimants: dict[str, list[ParsedVersion]] = defaultdict(list, {name: [] for name in taken})
    decisions = {}
    for version in sorted(requesting, key=lambda each: (each.created, each.key)):
        decision = serving.rejection_of(version, shared, taken.values())
        if decision := decision or controller.rejected.get((version.key, version.content)):
            decisions[version.key] = decision
            continue
        claimants[name := crd_name(custom_resource_of(version))].append(version)
        if name not in taken and (body := manifest([version], None, {}, shared)):
            taken[name] = Definition(body)
    return {name: newest_first(each) for name, each in claimants.items()}, decisions


async def _serve(
    controller: TypedController, name: str, versions: list[ParsedVersion]
) -> Decisions:
    """Create or update a CRD. Nothing is decided until its watch shows it established."""
    present = controller.definitions.get(name)
    if present is None:
        return await _create(controller, name, versions)
    if present.name_clash:
        return {each.key: serving.foreign_crd(name, present.name_clash) for each in versions}
    if not present.established:
        return {}
    await controller.objects_of(present).synced()
    if present.deleting:
        controller.trust(present)
        return {}
    return await _update(controller, present, versions)


async def _publish_manual(
    controller: TypedController, name: str, versions: list[ParsedVersion], decisions: Decisions
) -> bool:
    """Publish the manual once every version is decided; return False to be tried again."""
    from kudo_py.controller.typed import manuals

    if any(each.key not in decisions for each in versions):
        return True
    served = [each for each in versions if decisions[each.key].reason == serving.SERVED]
    return await manuals.publish(controller, name, served)


async def _create(
    controller: TypedController, name: str, versions: list[ParsedVersion]
) -> Decisions:
    client, body = (
        controller.manager.client,
        manifest(versions, None, {}, controller.manager.tenancy.shared),
    )
    found = await controller.reference_watches.cached_read(
        (CRD, "", name), KINDS, "body", lambda: client.find(CRD.path(name=name))
    )
    if found and not Definition(found).operator:
        return {each.key: serving.foreign_crd(name) for each in versions}
    if body and not found:
        await _write(controller, body, versions)
    return {}


async def _update(
    controller: TypedController, present: Definition, versions: list[ParsedVersion]
) -> Decisions:
    def compute_crd(stored: Specs) -> tuple[Json | None, Decisions]:
        if awaits_versions(present, versions, now()):
            return manifest([], present, stored, controller.manager.tenancy.shared), {}
        incompatible = serving.incompatible(versions, present, stored)
        accepted = [each for each in versions if each.key not in incompatible]
        return manifest(accepted, present, stored, controller.manager.tenancy.shared), incompatible

    objects = controller.objects[present.name]
    body, incompatible = compute_crd(objects.specs())
    # The watch may be behind, and a schema must fit every object that is stored. But read through
    # a schema that someone has edited, they would seem to have lost values.
    if body != present.body and objects.generation in (0, present.generation):
        items = (await controller.manager.client.get(objects.kind.path()))["items"]
        stored = {"/".join(key_of(each)): objects.update(each).spec() for each in items}
        body, incompatible = compute_crd(stored)
    accepted = [each for each in versions if each.key not in incompatible]
    latest = await _write(controller, body, accepted) if body and body != present.body else present
    if latest is None:
        return incompatible
    controller.trust(latest)
    return incompatible | {each.key: serving.served(each) for each in accepted}


async def _write(
    controller: TypedController, body: Json, versions: list[ParsedVersion]
) -> Definition | None:
    """Write a CRD. If its schema is rejected, the next try leaves out the newest new version."""
    client, name = controller.manager.client, body["metadata"]["name"]
    try:
        if "resourceVersion" in body["metadata"]:
            written = await client.replace(CRD.path(name=name), body)
        else:
            written = await client.create(CRD.path(), body)
            log.info("Created the CRD %s", name)
    except ApiError as error:
        suspect = next((each for each in versions if not serving.is_served(each)), None)
        if not (error.invalid and suspect):
            raise
        decision = ServingDecision(
            INVALID_OPERATOR_VERSION, f"The API server rejects its schema: {error}"
        )
        controller.rejected[suspect.key, suspect.content] = decision
        controller.requeue_kinds()
        return None
    controller.definitions.store.put(written)
    return Definition(written)


async def _report_decision(
    controller: TypedController, version: ParsedVersion, decision: ServingDecision
) -> None:
    [latest] = serving.conditions_for(version, decision, now())
    if (latest,) == version.status.conditions:
        return
    await _write_conditions(controller, version, [latest.to_json()])
    if decision.reason != serving.NOT_SHARED:
        subject = Metadata(name=version.name, namespace=version.namespace, uid=version.uid)
        is_rejected = latest.status == "False"
        event = Event(decision.reason, f"{version}: {decision}", warning=is_rejected)
        controller.manager.events.record(subject, event, OperatorVersion.KIND)


async def _write_conditions(
    controller: TypedController, version: ParsedVersion, conditions: list[Json]
) -> None:
    path, status = OPERATOR_VERSIONS.path(*version.key), {"conditions": conditions}
    try:
        written = await controller.manager.client.set_status(path, status, version.resource_version)
    except ApiError as error:
        if not (error.not_found or error.conflict):  # Its watch is about to say so.
            raise
    else:
        controller.manager.caches.operator_versions.put(written)
