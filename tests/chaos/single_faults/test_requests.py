"""One fault at a time, each at the very request where it once did harm or could."""

import asyncio
from functools import partial
from itertools import count

import pytest

from kudo_py.api import well_known
from tests.chaos.faults import hang_up, refusal
from tests.chaos.proxy import Moment
from tests.chaos.single_faults.traps import fault
from tests.support.manifests import (
    HOLD,
    READY,
    claim,
    config_map,
    exec_task,
    instance,
    operator_version,
    plan,
    workload,
)


def test_a_command_whose_reply_is_lost_is_not_sent_again(cluster, space):
    tasks = [exec_task("say", "true", selector={"app": "db"})]
    with fault(cluster, Moment.SUCCESS, lambda call: call.method == "CONNECT", hang_up):
        templates = {"app": workload("Deployment")}
        space.apply(operator_version(templates, {"deploy": plan("app", "say")}, tasks=tasks))
        space.apply(instance())

    status = space.wait_status(lambda got: got.run and not got.active_run)

    assert status.run.reason == "OutcomeUnknown"


def test_a_kill_after_the_cleanups_job_is_deleted_leaves_no_finalizer(cluster, space):
    def deletes_job(call):
        return (call.method, call.resource) == ("DELETE", "jobs")

    async def kill(call):
        cluster.controller.kill()

    templates = {"farewell": workload("Job", state=HOLD)}
    plans = {"deploy": plan("done"), "cleanup": plan("farewell")}
    space.apply(operator_version(templates, plans), instance())
    space.wait_ready()
    space.delete()
    space.wait_message("Job db")

    with fault(cluster, Moment.SUCCESS, deletes_job, kill):
        space.steer("db", READY)
    cluster.controller.start()

    space.wait_gone()


@pytest.mark.parametrize("fate", ["killed", "unanswered"])
@pytest.mark.parametrize("earlier", [[], ["1"]], ids=["first-run", "later-run"])
def test_an_object_made_just_before_a_fault_is_pruned_when_the_spec_moves_on(
    cluster, space, earlier, fate
):
    def makes_it(call):
        return (call.method, call.resource, call.name) == ("PATCH", "configmaps", "of-2")

    async def strike(call):
        if fate == "killed":
            cluster.controller.kill()
        else:
            await asyncio.to_thread(space.apply, instance(version="3"))
        await hang_up(call)

    for version in "123":
        space.apply(operator_version({"map": config_map(f"of-{version}")}, version=version))
    for version in earlier:
        space.apply(instance(version=version))
        space.wait_ready()

    with fault(cluster, Moment.SUCCESS, makes_it, strike):
        space.apply(instance(version="2"))
    if fate == "killed":
        space.apply(instance(version="3"))
        cluster.controller.start()

    space.wait_status(lambda got: got.completed and got.completed.operator_version == "app-3")
    space.wait_ready()
    assert space.names("ConfigMap") == {"of-3"}


def test_a_conflict_does_not_leave_a_claim_without_the_mark_that_a_restore_needs(cluster, space):
    writes = count(1)

    def marks_it(call):  # The first write creates it.
        return call.writes and call.resource == "persistentvolumeclaims" and next(writes) == 2

    mount = "volumes: [{name: data, persistentVolumeClaim: {claimName: db}}]"
    templates = {"claim": claim(), "server": workload("Deployment", pod_spec=mount)}
    with fault(cluster, Moment.REQUEST, marks_it, partial(refusal, 409, "Conflict")):
        space.apply(operator_version(templates, {"deploy": plan(["claim", "server"])}), instance())

    space.wait_status(lambda got: got.claims)
    assert well_known.BOUND in space.get("PersistentVolumeClaim")["metadata"]["annotations"]
