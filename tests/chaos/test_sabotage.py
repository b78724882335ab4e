"""Each verdict can fail. One controller commits every sabotage, each against one Instance.

Two further Instances go through the same moves and faults unharmed.
"""

import asyncio
from collections import defaultdict
from random import Random

import pytest

from kudo_py.kube.kinds import CLUSTER_ROLE
from tests.chaos import accidents, verdicts
from tests.chaos.faults import hang_up, spring
from tests.chaos.incidents import ReactiveTenant
from tests.chaos.packages import REACTIVE
from tests.chaos.proxy import Moment, Trap
from tests.chaos.rig import cluster_in, rigged
from tests.chaos.sabotage import OF_REACTIONS, SABOTAGES, UNGUARDED
from tests.chaos.workload import Part
from tests.support import backup
from tests.support.cluster import PATIENCE

UNHARMED = "unharmed"
REACTIVE_UNHARMED = f"reactive-{UNHARMED}"
AIMED = [name for name in SABOTAGES if name != UNGUARDED]
VERDICTS = (*verdicts.ALWAYS, *verdicts.AT_REST)
LATER_MOVES = {
    "skips-updates": ["update"],
    "skips-backups": ["plan_run backup"],
    "opens-gates": ["plan_run reset"],
    "replays-requests": ["plan_run backup"],
    "never-hands-over": ["change_shard"],
    UNHARMED: ["change_shard", "update", "plan_run backup", "plan_execution reset"],
    "drops-answers": ["lose_primary nothing"],
    "repeats-finally": ["switch"],
    "skips-finally": ["switch"],
    "preempts-shared": ["lose_primary snapshot"],
    "hides-checks": ["lag"],
    REACTIVE_UNHARMED: [
        "lose_primary deploy",
        "lose_primary snapshot",
        "lose_primary settle",
        "lag",
    ],
}
CAST = [
    *(Part(name) for name in (*AIMED, UNHARMED) if name not in OF_REACTIONS),
    *(Part(name, REACTIVE, user=ReactiveTenant) for name in (*OF_REACTIONS, REACTIVE_UNHARMED)),
]


@pytest.fixture(scope="module")
def findings(tmp_path_factory):
    with cluster_in(tmp_path_factory.mktemp("sabotaged"), CAST) as control_plane:
        return asyncio.run(_findings(control_plane))


async def _findings(control_plane):
    orders = [UNGUARDED, *(f"{name}={name}" for name in AIMED)]
    found = defaultdict(list)
    # With a long Lease, since losing it could forestall a sabotage.
    async with rigged(control_plane, 1, orders, CAST, replica_names="ac", slowness=8) as rig:
        tenants = rig.workload.tenants
        for each in tenants:
            each.shard = ""
        for stage in (
            [*(_use(rig, each) for each in tenants), *_faults(rig.proxy)],
            [_leave(rig.client, each) for each in tenants],
        ):
            await _see_out(rig, asyncio.gather(*stage))
            for verdict, texts in (await _judge(rig)).items():
                found[verdict] += texts
        await rig.installation.delete(Random(1))
        found |= verdicts.judge(await rig.evidence(), [verdicts.no_definition_removed])
    return found


async def _see_out(rig, work):
    for _ in range(3 * PATIENCE):
        if (await asyncio.wait([work], timeout=1))[0]:
            return work.result()
        # As when a sabotage names a function that has moved.
        assert not any(each.has_died() for each in rig.replicas), rig.replicas[0].log.read_text()
    raise AssertionError({each.name: each.awaited for each in rig.workload.tenants if each.awaited})


async def _use(rig, tenant):
    for move in ("install", *LATER_MOVES.get(tenant.name, ())):
        await tenant.make(*move.split())
        await tenant.settle()
    if tenant.name == "replays-requests":
        await accidents.lose_and_restore(backup.VELERO, rig, tenant, Random(1))
        await tenant.settle()
    elif tenant.name == "remakes-claims":
        await rig.client.delete(tenant.claim)
        await accidents.release_claim(rig, tenant)
        while not await rig.client.find(tenant.claim):
            await asyncio.sleep(0.5)
    elif tenant.name in OF_REACTIONS:
        await _provoke(rig, tenant)


async def _provoke(rig, tenant):
    """Moves after which a user would wait for ever, or that must last until the harm is done."""
    match tenant.name:
        case "runs-two-at-once":
            await tenant.hold("deploy")
            await _until_logged(rig, lambda: _has_begun(rig, tenant, "soak", times=2))
            await tenant.make("plan_run", "backup")
            await _until_logged(rig, lambda: _has_begun(rig, tenant, "dump"))
            await tenant.cure()
            await tenant.settle()
        case "fires-again":
            incident = await tenant.begin_incident("nothing")
            firings = rig.history.firings.values()
            await _until_logged(rig, lambda: sum(e.instance == tenant.name for e in firings) > 1)
            await tenant.cure(incident)
        case "never-fires":
            await tenant.begin_incident("nothing")
        case "drops-preempted":
            incident = await tenant.begin_incident("deploy")
            await tenant.wait_promoted(incident)
            await tenant.cure(incident)
            await tenant.wait_status("it to stall", lambda got: got.condition("Stalled"))
        case "never-clears":
            await tenant.cure(await tenant.begin_lag())


def _has_begun(rig, tenant, step, times=1):
    own = (steps for run, steps in rig.history.began.items() if run.instance == tenant.name)
    return sum(step in steps for steps in own) >= times


async def _until_logged(rig, has_come):
    while not has_come():
        await asyncio.sleep(0.5)
        rig.history.catch_up()


async def _leave(client, tenant):
    if tenant.name in ("leaves-roles", "skips-cleanup", "deletes-claims", UNHARMED):
        await tenant.leave()
    elif tenant.name == "never-lets-go":
        await tenant.make("delete")
        # This goes last, so only the finalizer is then left to remove.
        while await client.find(CLUSTER_ROLE.path(name=f"{tenant.name}-reader")):
            await asyncio.sleep(0.5)


def _faults(proxy):
    def drop_reply(resource, instance):
        def aim(call):
            return call.writes and call.resource == resource and call.name.startswith(instance)

        return spring(proxy, Trap(Moment.SUCCESS, aim, hang_up))

    yield from (drop_reply("jobs", each) for each in ("forgets-jobs", UNHARMED))
    yield from (drop_reply("pods/exec", each) for each in ("repeats-commands", UNHARMED))


async def _judge(rig):
    """Once the garbage collector has caught up, for which the unharmed Instance is the sign."""
    for _ in range(PATIENCE):
        found = verdicts.judge(await rig.evidence(), VERDICTS)
        if UNHARMED not in str(found):
            break
        await asyncio.sleep(1)
    return found


@pytest.mark.parametrize("name", AIMED)
def test_a_sabotage_is_found_out(findings, name):
    assert any(name in each for each in findings[SABOTAGES[name].verdict]), findings


def test_an_uninstall_with_no_guard_is_found_out(findings):
    assert any("instances.kudo.dev" in each for each in findings[SABOTAGES[UNGUARDED].verdict])


def test_the_unharmed_instance_is_blamed_for_nothing(findings):
    assert UNHARMED not in str(findings)


def test_every_verdict_has_a_sabotage():
    assert {each.verdict for each in SABOTAGES.values()} == {each.__name__ for each in VERDICTS}
