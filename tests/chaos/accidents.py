"""Accidents that befall one user, who then does what the manual says. Other faults go on."""

import asyncio
import time
from functools import partial
from typing import NamedTuple

from kudo_py.api import well_known
from kudo_py.controller.cache.plan_runs import PLAN_RUNS
from kudo_py.controller.cache.stores import INSTANCES
from kudo_py.kube import ApiError
from kudo_py.kube.kinds import CLAIM, CONFIG_MAP, DEPLOYMENT, SECRET
from kudo_py.kube.watch import list_all
from tests.chaos.packages import CLAIM_SPEC, NAMESPACES, spec_of
from tests.chaos.workload import insist
from tests.support import backup

_KINDS = {each.name: each for each in (INSTANCES, PLAN_RUNS, CLAIM, SECRET, CONFIG_MAP, DEPLOYMENT)}
_POLL_SECONDS = 0.3


class Restore(NamedTuple):
    instance: str
    backed_up_at: float
    at: float


class Backup(NamedTuple):
    at: float
    objects: list


async def lose_and_restore(style, rig, tenant, random):
    """Back the application up during a requested run or after it, destroy it, and restore it."""
    await tenant.make(random.choice(("plan_run", "plan_execution")))
    await asyncio.sleep(random.uniform(0, 2))
    saved = await _back_up(rig, tenant)
    await tenant.settle()
    await _destroy(rig, tenant)
    random.shuffle(saved.objects)
    await _restore(rig, tenant, saved, style, random.choice(NAMESPACES), random)


async def lose_claim(rig, tenant, random):
    """Delete the claim under its pod, and then supply another or accept the loss."""
    await insist(rig.client.delete, tenant.claim)
    if random.random() < 0.5:
        await tenant.wait_stalled("ClaimTerminating")
    await release_claim(rig, tenant)
    if random.random() < 0.5:
        await tenant.make("update")  # Its plan applies the claim.
    await tenant.wait_stalled("ClaimLost")
    name = f"{tenant.name}-data"
    if random.random() < 0.5:
        await tenant.annotate(well_known.ACCEPT_LOSS, name)
    else:
        claim = {"metadata": {"name": name}, "spec": CLAIM_SPEC}
        await _create(rig, CLAIM, tenant.namespace, claim)


async def release_claim(rig, tenant):
    """Let a deleted claim go, though a pod uses it."""
    try:
        await insist(rig.client.merge, tenant.claim, {"metadata": {"finalizers": None}})
    except ApiError as error:
        if not error.not_found:  # The reply to an earlier try was lost.
            raise


async def _befall(accident, rig, random):
    """Strike a user whose Instance is ready. That user makes no other move meanwhile."""
    tenants = [each for each in rig.workload.tenants if each.has_accidents and not each.is_blocked]
    random.shuffle(tenants)
    tenant = min(tenants, key=lambda each: each.accidents)
    tenant.accidents += 1
    async with tenant.attention:
        if tenant.spec is None:
            await tenant.make("install")
        await tenant.settle()
        await accident(rig, tenant, random)
        await tenant.settle()


ACCIDENTS = {
    "restored as Velero does": partial(_befall, partial(lose_and_restore, backup.VELERO)),
    "restored from kubectl's YAML": partial(_befall, partial(lose_and_restore, backup.KUBECTL)),
    "claim deleted": partial(_befall, lose_claim),
}


async def _back_up(rig, tenant):
    """Save the Instance, its PlanRuns and its data, and the objects that `deploy` applies."""
    at, objects = time.time(), await _objects_of(rig, tenant.name, tenant.namespace)
    [instance] = (each for each in objects if each["kind"] == "Instance")
    steps = ("config", "done", f"edition-{spec_of(instance)[0]}")

    def is_saved(body):
        step = body["metadata"]["name"].removeprefix(f"{tenant.name}-")
        return body["kind"] != "ConfigMap" or step in steps

    return Backup(at, list(filter(is_saved, objects)))


async def _destroy(rig, tenant):
    """Delete the Instance, and then the claim and the Secret that outlive it."""
    await tenant.make("delete")
    await tenant.settle()
    for namespace in NAMESPACES:
        while left := await _objects_of(rig, tenant.name, namespace):
            for body in left:
                name = body["metadata"]["name"]
                if name.endswith(("-data", "-kudo-kept")):
                    await insist(rig.client.delete, _KINDS[body["kind"]].path(namespace, name))
            await asyncio.sleep(_POLL_SECONDS)


async def _restore(rig, tenant, saved, style, namespace, random):
    """Create the objects in order, with pauses in which the controller sees only some of them."""
    rig.workload.restores.append(Restore(tenant.name, saved.at, time.time()))
    for body in saved.objects:
        kind = _KINDS[body["kind"]]
        await _create(rig, kind, namespace, backup.as_restored(body, namespace, style))
        await asyncio.sleep(random.uniform(0, 2 if kind is INSTANCES else 0.2))
    await tenant.take_up(namespace, saved.objects)


async def _objects_of(rig, instance, namespace):
    def is_its(body):
        name = body["metadata"]["name"]
        is_strangers = name.endswith(("-legacy", "-notes"))
        return name == instance or (name.startswith(f"{instance}-") and not is_strangers)

    return [
        body
        for kind in _KINDS.values()
        for body in await insist(list_all, rig.client, kind, namespace)
        if is_its(body)
    ]


async def _create(rig, kind, namespace, body):
    """Create the object unless it exists, as a backup tool does."""
    try:
        await insist(rig.client.create, kind.path(namespace), body)
    except ApiError as error:
        if not error.conflict:
            raise
