"""A cluster of its own, three replicas of the controller behind the proxy, and the users."""

import asyncio
import json
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass

from kudo_py.controller.cache.plan_runs import PLAN_RUNS
from kudo_py.controller.cache.stores import INSTANCES, OPERATOR_VERSIONS
from kudo_py.installation.manifests import SYSTEM_NAMESPACE
from kudo_py.kube import ApiError, Client, Kind, connect, kinds
from kudo_py.kube.watch import list_all
from kudo_py.sandbox import ControlPlane, SimulatedNode
from kudo_py.sandbox.processes import temporary_process_group
from kudo_py.sandbox.scripts.resource import SCRIPT
from tests.chaos import audit, incidents, packages, reactive_package, service, strangers, workload
from tests.chaos.installation import Installation
from tests.chaos.proxy import Proxy
from tests.chaos.replicas import Replica, start_all
from tests.chaos.verdicts import Evidence
from tests.chaos.workload import SHARDS, Workload, insist

_JUDGED = (
    INSTANCES,
    PLAN_RUNS,
    Kind("batch/v1", "Job", "jobs"),
    kinds.CLAIM,
    kinds.CLUSTER_ROLE,
    kinds.CONFIG_MAP,
    kinds.CONTROLLER_REVISION,
    kinds.DEPLOYMENT,
    kinds.POD,
    kinds.SECRET,
)
CAST = (*workload.CAST, *incidents.CAST)
REPLICAS = {"a": SHARDS[0], "b": SHARDS[0], "c": SHARDS[1]}
"""The shard of each. One has no standby, so the other shard must fetch Instances from it."""


@dataclass
class Rig:
    control_plane: ControlPlane
    client: Client
    """That of accidents."""
    installation: Installation
    proxy: Proxy
    replicas: list[Replica]
    workload: Workload
    history: audit.History
    strangers: list

    async def evidence(self):
        objects = [body for kind in _JUDGED for body in await self._list(kind)]
        tenants = self.workload.tenants
        refusals = await asyncio.gather(*(each.is_mistake_refused() for each in tenants))
        self.history.catch_up()
        return Evidence(
            self.history,
            objects,
            self.strangers,
            blocked={each.name for each in tenants if each.is_blocked},
            cut_short=self.workload.cut_short,
            preempted=self.workload.preempted,
            restores=self.workload.restores,
            incidents=self.workload.incidents,
            lags=self.workload.lags,
            tickets=self.workload.tickets,
            unchecked=[each.name for each, was in zip(tenants, refusals, strict=True) if not was],
        )

    async def _list(self, kind):
        try:
            return await insist(list_all, self.client, kind)
        except ApiError as error:
            if not error.not_found:  # Its CRD has gone, which a verdict reports.
                raise
            return []


@contextmanager
def cluster_in(directory, cast=CAST):
    directory.mkdir(parents=True, exist_ok=True)
    policy = directory.resolve() / "audit-policy.json"
    checked = [each.name for each in cast if each.operator == packages.REACTIVE]
    policy.write_text(json.dumps(audit.policy(checked)))
    arguments = [f"--audit-policy-file={policy}"]
    with (
        ControlPlane(directory, audit_log=True, api_server_arguments=arguments) as control_plane,
        SimulatedNode(control_plane.kubeconfig),
    ):
        yield control_plane


@asynccontextmanager
async def rigged(
    control_plane, seed, sabotages=(), cast=CAST, replica_names=REPLICAS, slowness=None
):
    async with AsyncExitStack() as stack:
        kubeconfig = str(control_plane.kubeconfig)
        users = await stack.enter_async_context(connect(kubeconfig, agent=audit.USERS))
        client = await stack.enter_async_context(connect(kubeconfig, agent=audit.ACCIDENTS))
        proxy = await stack.enter_async_context(Proxy(control_plane, audit.CONTROLLER))
        await _furnish(users)
        group, replicas = stack.enter_context(temporary_process_group()), []
        for name in replica_names:
            log = control_plane.logs / f"replica-{name}.log"
            replicas.append(stack.enter_context(Replica(log, REPLICAS[name], group, sabotages)))
        answering = [each for each in replicas if not each.shard]
        port = await stack.enter_async_context(service.in_front_of(answering))
        await (installation := Installation(client, port)).apply()
        for replica in replicas:
            replica.kubeconfig = await proxy.kubeconfig_for(replica, SYSTEM_NAMESPACE)
        start_all(replicas, slowness)
        work = Workload(users, seed, cast)
        planted = await strangers.plant(users, work.tenants)
        history = audit.History(control_plane.audit_log)
        yield Rig(control_plane, client, installation, proxy, replicas, work, history, planted)


async def _furnish(client):
    for name in (*packages.NAMESPACES, strangers.ELSEWHERE):
        await client.create(kinds.NAMESPACE.path(), {"metadata": {"name": name}})
    # By a role, so that a server which has just started refuses it, as it would in a cluster.
    binding = {
        "metadata": {"name": audit.CONTROLLER},
        "roleRef": {"kind": "ClusterRole", "name": "cluster-admin"},
        "subjects": [{"kind": "User", "name": audit.CONTROLLER}],
    }
    await client.create(kinds.CLUSTER_ROLE_BINDING.path(), binding)
    await client.create(kinds.STORAGE_CLASS.path(), packages.STORAGE_CLASS)
    for namespace in packages.NAMESPACES:
        await client.create(SCRIPT.path(namespace), packages.SLOW_COMMANDS)
        for body in (*packages.operator_versions(), *reactive_package.operator_versions()):
            await client.create(OPERATOR_VERSIONS.path(namespace), body)
