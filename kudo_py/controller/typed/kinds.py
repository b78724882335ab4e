"""One look at all the typed kinds: their CRDs, and what each OperatorVersion is told."""

import logging
from collections import defaultdict

from kudo_py.api.base import Json, Metadata
from kudo_py.api.operator_version import OperatorVersion
from kudo_py.api.status import KIND_SERVED, Truth
from kudo_py.controller.cache.stores import OPERATOR_VERSIONS, key_of, refresh
from kudo_py.controller.runtime.clock import now
from kudo_py.controller.runtime.queue import Key
from kudo_py.controller.typed.controller import KINDS, TypedController
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.engine.spec.validation import INVALID_OPERATOR_VERSION
from kudo_py.engine.status.conditions import FORBIDDEN
from kudo_py.engine.status.events import Event
from kudo_py.engine.typed import claims
from kudo_py.engine.typed.claims import ClaimDecision
from kudo_py.engine.typed.declaration import request_of
from kudo_py.engine.typed.definition import Definition
from kudo_py.engine.typed.manifest import awaits_versions, crd_name, manifest
from kudo_py.engine.typed.spec_schema import Specs
from kudo_py.engine.typed.status import condition
from kudo_py.errors import KudoError
from kudo_py.kube import ApiError, Change
from kudo_py.kube.kinds import CRD
from kudo_py.packages.typed_kind import newest_first

log = logging.getLogger(__name__)

Verdicts = dict[Key, ClaimDecision]


async def reconcile(controller: TypedController) -> bool:
    """False if something is to be tried again."""
    if not await _catch_up(controller):
        return True
    for crd in controller.objects.keys() - controller.definitions.known.keys():
        controller.drop(crd)
    asking = _asking(controller)
    claimants, verdicts = _sort_claims(controller, asking)
    is_done = True
    for name, versions in claimants.items():
        try:
            verdicts |= await _serve(controller, name, versions)
        except KudoError as error:  # One kind's fault is never another's.
            is_done = False
            if not (isinstance(error, ApiError) and error.conflict):
                log.warning("Cannot serve %s: %s", name, error)
            if isinstance(error, ApiError) and error.forbidden:
                new = (each for each in versions if not claims.is_served(each))
                verdicts |= {each.key: ClaimDecision(FORBIDDEN, str(error)) for each in new}
                if present := controller.definitions.known.get(name):
                    controller.trust(present)  # Its objects must not wait for a right to come back.
        else:
            is_done &= await _document(controller, name, versions, verdicts)
    for version in asking:
        if version.key in verdicts:
            await _announce(controller, version, verdicts[version.key])
    for version in list(filter(None, controller.manager.operator_versions.known.values())):
        if version.status.conditions and not version.spec.custom_resource:
            await _write_conditions(controller, version, [])
    return is_done


async def _catch_up(controller: TypedController) -> bool:
    """False if there is nothing to do with typed kinds, which then need no rights."""
    try:
        await controller.definitions.synced()
    except ApiError as error:
        if error.forbidden and not _asking(controller):
            return False
        raise
    # A CRD made from the first few versions to arrive would lose the fields of the rest.
    if not controller.knows_every_version and (controller.definitions.known or _asking(controller)):
        await refresh(
            controller.manager.operator_versions, controller.manager.client, OPERATOR_VERSIONS, ""
        )
        controller.knows_every_version = True
    if controller.definitions.known:
        await controller.elsewhere.synced()
    return True


def _asking(controller: TypedController) -> list[ParsedVersion]:
    known = controller.manager.operator_versions.known.values()
    return [each for each in known if each and each.spec.custom_resource]


def _sort_claims(
    controller: TypedController, asking: list[ParsedVersion]
) -> tuple[dict[str, list[ParsedVersion]], Verdicts]:
    """The versions of each CRD, and the verdicts on the rest. The oldest gets a free kind."""
    shared, taken = controller.manager.tenancy.shared, dict(controller.definitions.known)
    claimants: dict[str, list[ParsedVersion]] = defaultdict(list, {name: [] for name in taken})
    verdicts = {}
    for version in sorted(asking, key=lambda each: (each.created, each.key)):
        verdict = claims.objection(version, shared, taken.values())
        if verdict := verdict or controller.rejected.get((version.key, version.content)):
            verdicts[version.key] = verdict
            continue
        claimants[name := crd_name(request_of(version))].append(version)
        if name not in taken and (body := manifest([version], None, {}, shared)):
            taken[name] = Definition(body)
    return {name: newest_first(each) for name, each in claimants.items()}, verdicts


async def _serve(controller: TypedController, name: str, versions: list[ParsedVersion]) -> Verdicts:
    """No verdict while the API server is at work on the CRD. Its watch tells when that is over."""
    present = controller.definitions.known.get(name)
    if present is None:
        return await _create(controller, name, versions)
    if present.name_clash:
        return {each.key: claims.foreign(name, present.name_clash) for each in versions}
    if not present.established:
        return {}
    await controller.objects_of(present).synced()
    if present.deleting:
        controller.trust(present)
        return {}
    return await _update(controller, present, versions)


async def _document(
    controller: TypedController, name: str, versions: list[ParsedVersion], verdicts: Verdicts
) -> bool:
    """Once every version is judged. False if it is to be tried again."""
    from kudo_py.controller.typed import manuals

    if any(each.key not in verdicts for each in versions):
        return True
    served = [each for each in versions if verdicts[each.key].reason == claims.SERVED]
    return await manuals.publish(controller, name, served)


async def _create(
    controller: TypedController, name: str, versions: list[ParsedVersion]
) -> Verdicts:
    client, body = (
        controller.manager.client,
        manifest(versions, None, {}, controller.manager.tenancy.shared),
    )
    found = await controller.reference_watches.reading(
        (CRD, "", name), KINDS, "body", lambda: client.find(CRD.path(name=name))
    )
    if found and not Definition(found).operator:
        return {each.key: claims.foreign(name) for each in versions}
    if body and not found:
        await _write(controller, body, versions)
    return {}


async def _update(
    controller: TypedController, present: Definition, versions: list[ParsedVersion]
) -> Verdicts:
    def settle(stored: Specs) -> tuple[Json | None, Verdicts]:
        if awaits_versions(present, versions, now()):
            return manifest([], present, stored, controller.manager.tenancy.shared), {}
        refused = claims.incompatible(versions, present, stored)
        accepted = [each for each in versions if each.key not in refused]
        return manifest(accepted, present, stored, controller.manager.tenancy.shared), refused

    objects = controller.objects[present.name]
    body, refused = settle(objects.specs())
    # The watch may be behind, and a schema must fit every object that is stored. But read through
    # a schema that someone has edited, they would seem to have lost values.
    if body != present.body and objects.generation in (0, present.generation):
        items = (await controller.manager.client.get(objects.kind.path()))["items"]
        stored = {"/".join(key_of(each)): objects.update(each).spec() for each in items}
        body, refused = settle(stored)
    accepted = [each for each in versions if each.key not in refused]
    latest = await _write(controller, body, accepted) if body and body != present.body else present
    if latest is None:
        return refused
    controller.trust(latest)
    return refused | {each.key: claims.served(each) for each in accepted}


async def _write(
    controller: TypedController, body: Json, versions: list[ParsedVersion]
) -> Definition | None:
    """If the schema is rejected, the newest of the new versions is left out of the next try."""
    client, name = controller.manager.client, body["metadata"]["name"]
    try:
        if "resourceVersion" in body["metadata"]:
            written = await client.replace(CRD.path(name=name), body)
        else:
            written = await client.create(CRD.path(), body)
            log.info("Created the CRD %s", name)
    except ApiError as error:
        suspect = next((each for each in versions if not claims.is_served(each)), None)
        if not (error.invalid and suspect):
            raise
        verdict = ClaimDecision(
            INVALID_OPERATOR_VERSION, f"The API server rejects its schema: {error}"
        )
        controller.rejected[suspect.key, suspect.content] = verdict
        controller.wake_kinds()
        return None
    controller.definitions.on_change(Change(written))
    return Definition(written)


async def _announce(
    controller: TypedController, version: ParsedVersion, verdict: ClaimDecision
) -> None:
    truth: Truth = "True" if verdict.reason == claims.SERVED else "False"
    earlier = version.status.conditions
    latest = condition(KIND_SERVED, truth, verdict.reason, verdict.message, earlier, now())
    latest = latest.replace(observed_generation=version.generation)
    if (latest,) == earlier:
        return
    await _write_conditions(controller, version, [latest.to_json()])
    if verdict.reason != claims.NOT_SHARED:
        subject = Metadata(name=version.name, namespace=version.namespace, uid=version.uid)
        event = Event(verdict.reason, f"{version}: {verdict}", warning=truth == "False")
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
        controller.manager.operator_versions.put(written)
