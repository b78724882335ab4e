"""One fault at a time, each at the very place where it once did harm or could."""

import asyncio
from contextlib import AsyncExitStack, ExitStack, contextmanager
from functools import partial
from itertools import count
from urllib.request import ProxyHandler, build_opener

import pytest

from kudo_py.api import well_known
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
from kudo_py.sandbox import ControlPlane, SimulatedNode
from tests.chaos.faults import error_event, hang_up, refusal, spring
from tests.chaos.proxy import Moment, Proxy, Trap
from tests.support import automation, scripts
from tests.support.cluster import PATIENCE, Cluster, Controller, eventually
from tests.support.manifests import (
    HOLD,
    READY,
    claim,
    config_map,
    exec_task,
    instance,
    operator_version,
    plan,
    plan_run,
    resource,
    workload,
)
from tests.support.servers.installed import free_port
from tests.support.space import Space

LEASE = "coordination.k8s.io/v1/Lease"
DELETED = b'{"type":"DELETED"'


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Its controller is behind the proxy."""
    with (
        ControlPlane(tmp_path_factory.mktemp("proxied")) as control_plane,
        SimulatedNode(control_plane.kubeconfig),
        Cluster(control_plane, controller=False) as running,
    ):
        opened, address = AsyncExitStack(), f"127.0.0.1:{free_port()}"
        proxy = Proxy(control_plane, "controller", ["system:masters"])
        running.proxy = running.run(opened.enter_async_context(proxy))
        running.metrics = f"http://{address}/metrics"
        kubeconfig = running.run(proxy.kubeconfig_for("only"))
        running.controller = Controller(kubeconfig, f"--http-address={address}")
        running.controller.program = ["tests.chaos.hurried", ""]
        try:
            with running.controller:
                yield running
        finally:
            running.run(opened.aclose())


@pytest.fixture
def space(cluster):
    return cluster.space()


@contextmanager
def fault(cluster, moment, aim, effect):
    """It has struck by the end of the block."""

    async def set_trap():
        springing = asyncio.create_task(spring(cluster.proxy, Trap(moment, aim, effect)))
        await asyncio.sleep(0)
        return [springing]

    springing = cluster.run(set_trap())
    yield
    assert cluster.run(asyncio.wait(springing, timeout=PATIENCE))[0]


def in_place_of_an_event(space, resource, effect, sign=b""):
    def aim(call):
        is_ours = space.name.encode() in call.event and call.event.startswith(sign)
        return is_ours and call.resource == resource

    return fault(space.cluster, Moment.EVENT, aim, effect)


async def expire(call):
    return error_event(410, "Expired")


def stall(call):
    return asyncio.Future()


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


def killing(space, moment, method, resource):
    """Kills the controller at its next such request, in this namespace."""

    def aim(call):
        return (call.method, call.resource) == (method, resource) and space.name in call.path

    async def kill(call):
        space.cluster.controller.kill()
        await hang_up(call)

    return fault(space.cluster, moment, aim, kill)


def runs_of(status):
    return [(run.plan, run.reason or run.status) for run in reversed(status.runs)]


GATE = {"name": "gate", "kind": "Wait"}
GATE["spec"] = {"apiVersion": "v1", "kind": "ConfigMap", "name": "{{ plan }}-may-go-on"}
LOST = {"name": "lost", "when": "not checks.writable", "plan": "mend", "cooldown": "1s"}
MENDED = {"command": "state", "after": "mend", "stdout": {"role": "primary"}, "every": "200ms"}
AROUND_A_STATUS_WRITE = {
    "before-the-status": (Moment.REQUEST, "PATCH", "instances/status"),
    "after-the-status": (Moment.SUCCESS, "PATCH", "instances/status"),
    "after-the-planruns-status": (Moment.SUCCESS, "PATCH", "planruns/status"),
}


def windows(more):
    chosen = AROUND_A_STATUS_WRITE | more
    return pytest.mark.parametrize("window", chosen.values(), ids=list(chosen))


@pytest.mark.parametrize("fate", ["killed", "unanswered"])
def test_a_trigger_fires_once_though_its_plan_run_was_not_recorded(cluster, space, fate):
    automation.install(space, checks=[automation.WRITABLE], triggers=[LOST])

    if fate == "killed":
        strike = killing(space, Moment.SUCCESS, "POST", "planruns")
    else:
        strike = fault(cluster, Moment.SUCCESS, lambda call: call.resource == "planruns", hang_up)
    with strike:
        automation.answer(space, MENDED, role="standby")
    if fate == "killed":
        cluster.controller.start()

    space.wait_status(lambda got: len(got.runs) > 1)
    assert runs_of(space.wait_ready())[1:] == [("mend", State.COMPLETE)]
    assert len(space.list("PlanRun")) == scripts.count(space, command="mend") == 1


def test_an_unrecorded_firing_is_withdrawn_if_the_trouble_ends_before_the_restart(cluster, space):
    automation.install(space, checks=[automation.WRITABLE], triggers=[LOST])

    with killing(space, Moment.SUCCESS, "POST", "planruns"):
        automation.answer(space, role="standby")
    automation.answer(space, role="primary")
    cluster.controller.start()

    [name] = space.names("PlanRun")
    assert space.wait_plan_run(name).reason == "Withdrawn"
    assert runs_of(space.wait_ready())[1:] == []


@pytest.mark.parametrize(
    "answer", [hang_up, partial(refusal, 502, "BadGateway")], ids=["cut", "502"]
)
def test_no_trigger_fires_because_a_load_balancer_has_no_api_server(cluster, space, answer):
    def is_probe(call):
        return call.method == "CONNECT" and space.name in call.path

    automation.install(space, checks=[automation.WRITABLE], triggers=[LOST])

    with ExitStack() as outage:
        for _ in range(2):
            outage.enter_context(fault(cluster, Moment.REQUEST, is_probe, answer))
        scripts.script(space, {"command": "state", "stdout": {"role": "primary"}})  # It ends.
    automation.answer(space, role="primary")
    eventually(lambda: scripts.running(space, command="state"), "the stream to be open again")

    cluster.settle()
    assert space.names("PlanRun") == set()


def test_no_trigger_fires_because_a_stream_that_works_is_broken_twice(cluster, space):
    """As it is when the API servers are restarted one after another."""
    works = {"command": "state", "stdout": {"role": "primary"}, "every": "200ms"}
    breaks = {"command": "state", "unreachable": "refused", "times": 1}
    automation.install(space, checks=[automation.WRITABLE], triggers=[LOST])

    scripts.script(space, breaks, works | {"times": 2}, breaks, works)
    scripts.wait_calls(space, 3, command="state")

    cluster.settle()
    assert space.names("PlanRun") == set()


@windows({"after-its-job": (Moment.SUCCESS, "PATCH", "jobs")})
def test_a_finally_runs_once_after_a_kill_as_its_run_ends(cluster, space, window):
    plans = {
        "deploy": plan("server"),
        "switch": plan("gate", **{"finally": "settle"}),
        "settle": plan("job", "gate", "say"),
    }
    templates = {"server": workload("StatefulSet"), "job": workload("Job", "job")}
    tasks = [GATE, exec_task("say", "say", pod="db-0")]
    space.apply(operator_version(templates, plans, tasks=tasks), instance(), plan_run("switch"))
    space.wait_plan_run(holds=lambda run: "switch-may-go-on" in str(run.status))

    with killing(space, *window):
        space.apply(config_map("switch-may-go-on"))
    jobs = {each["metadata"]["uid"] for each in space.list("Job")}
    space.apply(config_map("settle-may-go-on"))
    cluster.controller.start()

    status = space.wait_status(lambda got: got.run.plan == "settle" and not got.active_run)
    assert runs_of(status)[1:] == [("switch", State.COMPLETE), ("settle", State.COMPLETE)]
    assert space.wait_plan_run().status is State.COMPLETE
    assert jobs <= {space.get("Job", "job")["metadata"]["uid"]}
    assert scripts.count(space, command="say") == 1


@windows({"after-a-job-is-stopped": (Moment.SUCCESS, "DELETE", "jobs")})
def test_a_kill_at_a_preemption_loses_no_run_and_spares_the_shared_one(cluster, space, window):
    plans = {
        "deploy": plan("server", "migrate"),
        "backup": plan("dump", concurrency="shared"),
        "failover": plan("gate", "promote", concurrency="preempt"),
    }
    templates = {
        "server": workload("StatefulSet"),
        "migrate": workload("Job", "migrate", "{{ params.state }}"),
        "dump": workload("Job", "dump", HOLD),
    }
    tasks = [GATE, exec_task("promote", "promote", pod="db-0")]
    space.apply(operator_version(templates, plans, [{"name": "state"}], tasks))
    space.apply(instance(state=READY))
    space.wait_ready()
    space.apply(plan_run("backup", "backup"))
    dump = space.wait_for("Job", "dump")["metadata"]["uid"]
    space.apply(instance(state=HOLD))
    space.wait_message("Job migrate")
    cluster.settle()

    with killing(space, *window):
        space.apply(plan_run("failover"))
    space.apply(config_map("failover-may-go-on"))
    cluster.controller.start()

    assert space.wait_plan_run().status is State.COMPLETE
    space.wait_status(lambda got: len(got.runs) == 5)
    space.steer("dump", READY)
    space.steer("migrate", READY)
    assert space.wait_plan_run("backup").status is State.COMPLETE
    assert runs_of(space.wait_ready())[1:] == [
        ("backup", State.COMPLETE),
        ("deploy", "Preempted"),
        ("failover", State.COMPLETE),
        ("deploy", State.COMPLETE),
    ]
    assert space.get("Job", "dump")["metadata"]["uid"] == dump
    assert scripts.count(space, command="promote") == 1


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
