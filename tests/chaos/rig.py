"""A cluster of its own, two replicas of the controller behind the proxy, and the users."""

import json
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass

from kudo_py.controller.plan_run_store import PLAN_RUNS
from kudo_py.controller.stores import INSTANCES, OPERATOR_VERSIONS
from kudo_py.kube import Client, Kind, connect, kinds
from kudo_py.kube.watch import list_all
from kudo_py.sandbox import ControlPlane, SimulatedNode
from kudo_py.sandbox.processes import doomed_group
from tests.chaos import audit, node, packages, strangers
from tests.chaos.proxy import Proxy
from tests.chaos.replicas import Replica
from tests.chaos.verdicts import Evidence
from tests.chaos.workload import CAST, Workload, insist

_JUDGED = (
    INSTANCES,
    PLAN_RUNS,
    Kind("batch/v1", "Job", "jobs"),
    kinds.CLUSTER_ROLE,
    kinds.CONFIG_MAP,
    kinds.CONTROLLER_REVISION,
    kinds.DEPLOYMENT,
    kinds.POD,
    kinds.SECRET,
)


@dataclass
class Rig:
    control_plane: ControlPlane
    client: Client
    proxy: Proxy
    replicas: list[Replica]
    workload: Workload
    history: audit.History
    strangers: list

    async def evidence(self):
        objects = [body for kind in _JUDGED for body in await insist(list_all, self.client, kind)]
        self.history.catch_up()
        blocked = {each.name for each in self.workload.tenants if each.is_blocked}
        return Evidence(self.history, objects, self.strangers, blocked, self.workload.cut_short)


@contextmanager
def cluster_in(directory):
    directory.mkdir(parents=True, exist_ok=True)
    policy = directory.resolve() / "audit-policy.json"
    policy.write_text(json.dumps(audit.POLICY))
    arguments = [f"--audit-policy-file={policy}"]
    with (
        ControlPlane(directory, audit_log=True, api_server_arguments=arguments) as control_plane,
        SimulatedNode(control_plane.kubeconfig, node.execute),
    ):
        yield control_plane


@asynccontextmanager
async def rigged(control_plane, seed, sabotages=(), cast=CAST, replica_names="ab"):
    async with AsyncExitStack() as stack:
        kubeconfig = str(control_plane.kubeconfig)
        client = await stack.enter_async_context(connect(kubeconfig, agent=audit.USERS))
        proxy = await stack.enter_async_context(Proxy(control_plane, audit.CONTROLLER))
        await _furnish(client)
        workload = Workload(client, seed, cast)
        planted = await strangers.plant(client, workload.tenants)
        group = stack.enter_context(doomed_group())
        logs = (control_plane.logs / f"replica-{name}.log" for name in replica_names)
        replicas = [Replica(log, group, sabotages) for log in logs]
        for replica in replicas:
            replica.kubeconfig = await proxy.kubeconfig_for(replica)
            replica.start()
            stack.callback(replica.kill)
        history = audit.History(control_plane.audit_log)
        yield Rig(control_plane, client, proxy, replicas, workload, history, planted)


async def _furnish(client):
    for name in (packages.NAMESPACE, strangers.ELSEWHERE):
        await client.create(kinds.NAMESPACE.path(), {"metadata": {"name": name}})
    # By a role, so that a server which has just started refuses it, as it would in a cluster.
    binding = {
        "metadata": {"name": audit.CONTROLLER},
        "roleRef": {"kind": "ClusterRole", "name": "cluster-admin"},
        "subjects": [{"kind": "User", "name": audit.CONTROLLER}],
    }
    await client.create(kinds.CLUSTER_ROLE_BINDING.path(), binding)
    for body in packages.operator_versions():
        await client.create(OPERATOR_VERSIONS.path(packages.NAMESPACE), body)
