"""One fault at a time in a watch, or as a term of leadership ends."""

import asyncio
from contextlib import AsyncExitStack
from urllib.request import ProxyHandler, build_opener

import pytest

from kudo_py.api.progress import State
from kudo_py.controller.cache.reference_watches import ReferenceWatches
from kudo_py.controller.cache.watches import WatchPool
from kudo_py.controller.manager import Manager
from kudo_py.controller.metrics import Metrics
from kudo_py.controller.process import shard_failover
from kudo_py.controller.runtime.liveness import Liveness
from kudo_py.controller.runtime.queue import DependencyIndex, WorkQueue
from kudo_py.engine.spec.tenancy import Tenancy
from kudo_py.kube import connect
from kudo_py.kube.kinds import CONFIG_MAP
from kudo_py.kube.watch import Labels, list_all
from kudo_py.render import Renderer
from tests.chaos.faults import error_event
from tests.chaos.single_faults.traps import in_place_of_an_event
from tests.support.cluster import PATIENCE, Controller, eventually
from tests.support.manifests import (
    HOLD,
    READY,
    config_map,
    instance,
    operator_version,
    plan,
    plan_run,
    resource,
    workload,
)
from tests.support.space import Space

LEASE = "coordination.k8s.io/v1/Lease"
DELETED = b'{"type":"DELETED"'


async def expire(call):
    return error_event(410, "Expired")


def stall(call):
    return asyncio.Future()


def test_an_instance_deleted_in_a_gap_is_forgotten(cluster, space):
    def is_reported():
        with build_opener(ProxyHandler({})).open(cluster.metrics, timeout=PATIENCE) as reply:
            return space.name in reply.read().decode()

    space.apply(instance())
    space.wait_message("Waiting for OperatorVersion")
    eventually(is_reported, "the Instance to be among the metrics")

    with in_place_of_an_event(space, "instances", expire, DELETED):
        space.delete()

    eventually(lambda: not is_reported(), "the Instance to leave the metrics")


def test_an_operator_version_deleted_in_a_gap_is_missed(space):
    space.apply(operator_version(), instance())
    space.wait_ready()

    with in_place_of_an_event(space, "operatorversions", expire, DELETED):
        space.delete("OperatorVersion", "app-1")

    space.wait_message("Waiting for OperatorVersion")


def test_an_object_deleted_in_a_gap_is_made_again(space):
    space.apply(operator_version({"config": config_map()}), instance())
    space.wait_ready()
    first = space.get("ConfigMap")["metadata"]["uid"]

    with in_place_of_an_event(space, "configmaps", expire, DELETED):
        space.delete("ConfigMap")

    space.wait_for("ConfigMap", "db", lambda got: got["metadata"]["uid"] != first)


@pytest.fixture
def flock(cluster, space):
    """Three ConfigMaps with one label. It gives their names, as far as a watch knows them."""
    for name in "abc":
        metadata = {"name": name, "labels": {"flock": "yes"}}
        space.apply(resource("ConfigMap", name, "v1", metadata=metadata))
    opened = AsyncExitStack()
    client = cluster.run(opened.enter_async_context(connect(str(cluster.controller.kubeconfig))))
    reference_watches = ReferenceWatches(
        WatchPool(client, Liveness()), DependencyIndex(WorkQueue(1))
    )
    opened.callback(reference_watches.stop)

    async def read():
        bodies = await list_all(client, CONFIG_MAP, space.name, labels="flock")
        return "".join(each["metadata"]["name"] for each in bodies)

    subject, reader = (CONFIG_MAP, space.name, Labels("flock")), (space.name, "db")
    yield lambda: cluster.run(reference_watches.cached_read(subject, reader, "names", read))
    cluster.run(opened.aclose())


def test_a_reference_watch_notices_one_deletion_after_another(space, flock):
    assert flock() == "abc"

    space.delete("ConfigMap", "a")
    eventually(lambda: flock() == "bc", "the first deletion to be noticed")
    space.delete("ConfigMap", "b")
    eventually(lambda: flock() == "c", "the second deletion to be noticed")


def test_a_reference_watch_notices_that_one_of_several_went_in_a_gap(space, flock):
    space.delete("ConfigMap", "a")
    assert flock() == "bc"

    with in_place_of_an_event(space, "configmaps", expire, DELETED):
        space.delete("ConfigMap", "b")

    eventually(lambda: flock() == "c", "the deletion to be noticed")


def test_an_error_in_mid_stream_does_not_stop_the_controller(cluster, space):
    async def fail(call):
        return error_event(500, "InternalError")

    with in_place_of_an_event(space, "instances", fail):
        space.apply(operator_version(), instance())

    cluster.controller.wait_line("The watch of instances broke")
    space.wait_ready()


def test_a_stalled_watch_of_instances_is_given_up(space):
    with in_place_of_an_event(space, "instances", stall):
        space.apply(operator_version(), instance())

    space.wait_ready()


def test_a_stalled_watch_of_objects_is_given_up(space):
    space.apply(operator_version({"app": workload("Deployment", state=HOLD)}), instance())
    space.wait_message("Deployment db")
    space.wait_for("Deployment", "db", lambda got: got["status"].get("replicas"))

    with in_place_of_an_event(space, "deployments", stall):
        space.steer("db", READY)

    space.wait_ready()


def test_a_leader_that_returns_trusts_no_watch_of_its_last_term(cluster, space):
    def give_lease_to(holder):
        spec = {"holderIdentity": holder, "leaseDurationSeconds": 3600}
        Space(cluster, "default").patch(LEASE, "kudo-controller", {"spec": spec})

    templates = {"config": config_map(), "dump": workload("Job", state=HOLD)}
    plans = {"deploy": plan("config"), "backup": plan("dump"), "noop": plan("done")}
    returning = Controller(cluster.controller.kubeconfig, "--leader-elect")
    with cluster.controller.down(), returning:
        space.apply(operator_version(templates, plans), instance(), plan_run("noop", "first"))
        space.wait_plan_run("first")
        with in_place_of_an_event(space, "planruns", stall, DELETED):
            space.delete("PlanRun", "first")
        give_lease_to("another")
        returning.wait_line("Lost the Lease")
        with Controller(cluster.kubeconfig):
            space.apply(plan_run("backup", "second"))
            space.wait_message("Job db")

        give_lease_to("")
        returning.wait_line("Leading", count=2)
        space.steer("db", READY)

        assert space.wait_status(lambda got: not got.active_run).run.message == ""
        assert space.wait_plan_run("second").status is State.COMPLETE


@pytest.mark.parametrize("turns", range(4))
def test_a_term_ends_even_as_news_of_a_lease_comes_in(cluster, space, turns):
    """As they do for a leader that thaws. One that went on would never stand by again."""

    class News(asyncio.Event):
        is_awaited = asyncio.Event()

        async def wait(self):
            self.is_awaited.set()
            return await super().wait()

    async def is_ended():
        parts = cluster.client, Renderer(), WorkQueue(1), Tenancy(), Metrics()
        manager = Manager(*parts, shard="", home=space.name)
        manager.caches.shards.changed = news = News()
        duty = asyncio.create_task(shard_failover.fail_over_forever(manager, "thawed"))
        await news.is_awaited.wait()
        news.set()
        for _ in range(turns):
            await asyncio.sleep(0)
        news.is_awaited.clear()
        duty.cancel()
        goes_on = asyncio.create_task(news.is_awaited.wait())
        await asyncio.wait([duty, goes_on], return_when=asyncio.FIRST_COMPLETED)
        goes_on.cancel()
        manager.caches.shards.stop()
        return not duty.cancel()

    assert cluster.run(is_ended())
