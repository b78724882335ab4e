"""The faults. Each returns once it has taken effect, so none is counted that hit nothing."""

import asyncio
import json
import signal
from contextlib import AsyncExitStack
from functools import partial

from aiohttp import web

from kudo_py.engine.base import sharding
from kudo_py.installation.manifests import SYSTEM_NAMESPACE
from kudo_py.kube.kinds import LEASE
from tests.chaos import replicas
from tests.chaos.proxy import HangUp, Moment, Trap
from tests.chaos.reactive_package import PROBES

# Where a fault hurts most. If none of these comes by, it takes whatever does.
_WRITES = (
    *(("PATCH", each) for each in ("instances/status", "jobs", "clusterroles", "configmaps")),
    *(("PATCH", each) for each in ("instances/status", "jobs", "deployments", "instances")),
    *(("PATCH", each) for each in ("planruns/status", "planruns", "controllerrevisions")),
    *(("DELETE", each) for each in ("jobs", "clusterroles", "configmaps")),
    *(("PATCH", each) for each in ("persistentvolumeclaims", "secrets")),
    ("POST", "planruns"),
    ("PUT", "secrets"),
    ("PUT", "leases"),
)
_COMMANDS = (("CONNECT", "pods/exec"),) * 2
_READS = tuple(("GET", each) for each in ("instances", "jobs", "pods", "controllerrevisions"))
_WATCHED = ("instances", "instances", "planruns", "jobs", "deployments", "configmaps", "leases")
_AIMING_SECONDS = 3
_POLL_SECONDS = 0.1


async def kill_controller(rig, random):
    """Between a write and its reply, when the controller knows least of what it has done."""

    async def kill(call):
        call.replica.kill()
        raise HangUp

    call = await _ambush(rig, Moment.SUCCESS, random.choice(_WRITES + _COMMANDS), kill)
    call.replica.start()


async def freeze_leader(rig, random):
    """Until its Lease has run out. Then a standby has it, or the other shard may take it."""

    async def freeze(call):
        call.replica.freeze()

    call = await _ambush(rig, Moment.SUCCESS, random.choice(_WRITES + _COMMANDS), freeze)
    lease = sharding.lease_of(call.replica.shard)
    try:
        if sum(each.shard == call.replica.shard for each in rig.replicas) > 1:
            await until(lambda: rig.proxy.holders[lease] is not call.replica)
        else:
            body = await rig.client.get(LEASE.path(SYSTEM_NAMESPACE, lease))
            await asyncio.sleep(body["spec"]["leaseDurationSeconds"])
        await asyncio.sleep(random.uniform(0, 3))
    finally:
        call.replica.thaw()


async def restart_api_server(rig, random):
    await _ambush(rig, Moment.SUCCESS, random.choice(_WRITES), _let_pass)
    await asyncio.to_thread(rig.control_plane.restart_api_server)
    await asyncio.to_thread(rig.control_plane.restart_controller_manager)


async def there_and_back(rig, random):
    """A → B → A with every replica down. For one Instance, B has first reached the cluster."""

    async def kill_all(call):
        for replica in rig.replicas:
            replica.kill()

    async with AsyncExitStack() as held:
        (begun, first), (unseen, second) = [
            await _seize_tenant(rig, random, held) for _ in range(2)
        ]
        await _ambush(rig, Moment.SUCCESS, None, _let_pass)  # So there is a leader.
        await begun.write(begun.with_new_stamp())
        target = "PATCH", "configmaps", f"{begun.name}-config"
        await _ambush(rig, Moment.SUCCESS, target, kill_all)
        await unseen.write(unseen.with_new_stamp())
        await begun.write(first)
        await unseen.write(second)
    replicas.start_all(rig.replicas)


async def remove_and_reinstall(rig, random):
    """Delete the CRDs and the manifests, and again once the controller has gone with them."""

    def kill_all():
        for replica in rig.replicas:
            replica.kill()

    async with AsyncExitStack() as held:
        # The guard comes a moment after the first Instance, and goes with the last.
        await until(lambda: any(each.has_been_ready for each in rig.workload.tenants))
        await _seize_tenant(rig, random, held)
        await _ambush(rig, Moment.SUCCESS, random.choice(_WRITES), _let_pass)
        if random.random() < 0.5:
            kill_all()
        await rig.installation.delete(random)
        await asyncio.sleep(random.uniform(0, 1))
        kill_all()
        await rig.installation.delete(random)
    await rig.installation.apply()
    replicas.start_all(rig.replicas)


async def kill_render_worker(rig, random):
    """It is stopped first, so that it is likely to die with a request in hand."""
    leaders = rig.proxy.holders.values()
    while True:
        worker = random.choice(await until(lambda: [w for each in leaders for w in each.workers()]))
        replicas.send(worker, signal.SIGSTOP)
        try:
            await asyncio.sleep(random.uniform(0, 1))
        finally:
            was_there = replicas.send(worker, signal.SIGKILL)
        if was_there:
            return


async def expire_watch(rig, random):
    """The changes since its last event are gone, and only a new listing can tell of them."""
    gap, delivered = random.uniform(0, 2), asyncio.Event()

    async def expire(call):
        await asyncio.sleep(gap)
        delivered.set()
        return error_event(410, "Expired")

    while not delivered.is_set():  # Its controller may be killed in the gap.
        await _ambush_watch(rig, random, expire)
        await asyncio.sleep(gap + _POLL_SECONDS)


async def stall_watch(rig, random):
    """The connection stays open, and never carries anything again."""
    await _ambush_watch(rig, random, lambda call: asyncio.Future())


async def drop_reply_to_write(rig, random):
    await _ambush(rig, Moment.SUCCESS, random.choice(_WRITES), hang_up)


async def drop_reply_to_command(rig, random):
    """The command has started, and the controller cannot know."""

    def aim(call):
        return call.method == "CONNECT" and call.command not in PROBES

    await spring(rig.proxy, Trap(Moment.SUCCESS, aim, hang_up))


async def break_probe(rig, random):
    """Always in the same member: if all were out of reach, a failover would be right."""

    def aim(call):
        return call.command in PROBES and call.name.endswith("-0")

    refused = Moment.REQUEST, aim, partial(refusal, 500, "InternalError")
    await spring(rig.proxy, Trap(*random.choice((refused, (Moment.SUCCESS, aim, hang_up)))))


async def refusal(code, reason, call):
    headers = {"Retry-After": "1"} if code == 429 else {}
    return web.json_response(_status(code, reason), status=code, headers=headers)


async def refuse(code, reason, targets, rig, random):
    answer = partial(refusal, code, reason)
    # A server whose storage times out says 500 of a write that may have been made.
    is_too_late = code == 500 and random.random() < 0.5
    if is_too_late:
        await _ambush(rig, Moment.SUCCESS, random.choice(_WRITES), answer)
    else:
        await _ambush(rig, Moment.REQUEST, random.choice(targets), answer)


# These take the controller or the server away for seconds, so they come one after another.
DEAR = {
    "controller killed": kill_controller,
    "leader frozen past its Lease": freeze_leader,
    "API server restarted": restart_api_server,
    "spec A → B → A while down": there_and_back,
    "kudo-py removed and reinstalled": remove_and_reinstall,
}
CHEAP = {
    "render worker killed": kill_render_worker,
    "watch expired (410)": expire_watch,
    "watch stalled": stall_watch,
    "409": partial(refuse, 409, "Conflict", _WRITES),
    "429": partial(refuse, 429, "TooManyRequests", _WRITES + _COMMANDS + _READS),
    "500": partial(refuse, 500, "InternalError", _WRITES + _COMMANDS + _READS),
    "reply to a write dropped": drop_reply_to_write,
    "reply to a command dropped": drop_reply_to_command,
    "probe refused or cut off": break_probe,
}


async def _ambush(rig, moment, target, effect):
    """`target` is a method, a resource and perhaps a name."""

    def is_target(call):
        is_named = (call.method, call.resource, call.name)[: len(target)] == target
        return is_named and call.command not in PROBES  # They would draw every fault.

    def will_do(call):
        is_spared = call.resource in ("leases", "events") or call.method == "CONNECT"
        return call.writes and not is_spared

    return await spring(rig.proxy, Trap(moment, is_target if target else will_do, effect), will_do)


async def _ambush_watch(rig, random, effect):
    """Half the time it is a deletion that goes missing, since a listing does not mention those."""
    resource, sign = random.choice(_WATCHED), random.choice((b'{"type":"DELETED"', b""))

    def will_do(call):
        return call.resource == resource and not call.event.startswith(b'{"type":"BOOKMARK"')

    def is_target(call):
        leads = call.replica in rig.proxy.holders.values()
        return will_do(call) and leads and call.event.startswith(sign)

    await spring(rig.proxy, Trap(Moment.EVENT, is_target, effect), will_do)


async def spring(proxy, trap, wider_aim=None):
    proxy.traps.append(trap)
    try:
        await asyncio.wait([trap.sprung], timeout=_AIMING_SECONDS)
        trap.aim = wider_aim or trap.aim
        return await trap.sprung
    finally:
        proxy.traps.remove(trap)


async def _seize_tenant(rig, random, held):
    """One that is installed, with its spec. It writes nothing until `held` is closed."""

    def free():
        installed = (each for each in rig.workload.tenants if each.spec and not each.is_blocked)
        return [each for each in installed if not each.turn.locked()]

    while True:
        tenant = random.choice(await until(free))
        await held.enter_async_context(tenant.turn)
        if tenant.spec:
            return tenant, tenant.spec


async def _let_pass(call):
    return None


async def hang_up(call):
    raise HangUp


async def until(attempt):
    while not (result := attempt()):
        await asyncio.sleep(_POLL_SECONDS)
    return result


def error_event(code, reason):
    return json.dumps({"type": "ERROR", "object": _status(code, reason)}).encode() + b"\n"


def _status(code, reason):
    status = {"kind": "Status", "apiVersion": "v1", "status": "Failure", "metadata": {}}
    return status | {"code": code, "reason": reason, "message": f"{reason}, by the fault suite"}
