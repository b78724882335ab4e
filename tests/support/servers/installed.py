"""Controllers run as deploy/ runs them: with its account, its rights and its flags."""

import json
import re
import socket
import urllib.request
from contextlib import contextmanager
from urllib.error import HTTPError

from prometheus_client.parser import text_string_to_metric_families

from kudo_py.installation.manifests import container_of
from kudo_py.sandbox import ControlPlane, SimulatedNode
from kudo_py.sandbox.streams import pretend_to_execute
from tests.support.cluster import Cluster, Controller
from tests.support.paths import REPOSITORY
from tests.support.space import Space

_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def kubeconfig_as(space, user):
    """With this entry for its user, and the space as its namespace."""
    config = json.loads(space.kubectl("config", "view", "--raw", "--flatten", "-o", "json").stdout)
    config["users"][0]["user"] = user
    config["contexts"][0]["context"]["namespace"] = space.name
    path = space.cluster.kubeconfig.with_name(f"kubeconfig-{free_port()}")
    path.write_text(json.dumps(config))
    return path


def token_of(space, *flags):
    return space.kubectl("create", "token", "kudo-controller", *flags).stdout.strip()


@contextmanager
def installed(directory, execute=pretend_to_execute):
    """A cluster with deploy/ applied, and no controller running."""
    with (
        ControlPlane(directory, audit_log=True) as control_plane,
        SimulatedNode(control_plane.kubeconfig, execute),
        Cluster(control_plane, controller=False) as cluster,
    ):
        system = Space(cluster, "kudo-system")
        system.kubectl("apply", "-k", REPOSITORY / "deploy")
        # No simulated pod answers, so the webhook has no endpoint until a test gives it one.
        system.kubectl("scale", "deployment", "kudo-controller", "--replicas=0")
        system.wait_for("ClusterRole", "admin", lambda role: "operatorversions" in str(role))
        yield cluster


@contextmanager
def without_rule(system, kind, resource):
    """Takes from the controller every right that names the resource."""
    kind = f"rbac.authorization.k8s.io/v1/{kind}"
    rules = system.get(kind, "kudo-controller")["rules"]
    fewer = [rule for rule in rules if resource not in rule["resources"]]
    system.patch(kind, "kudo-controller", {"rules": fewer})
    try:
        yield
    finally:
        system.patch(kind, "kudo-controller", {"rules": rules})


class Replica(Controller):
    """One of the Deployment's pods, as a process on loopback."""

    def __init__(self, cluster, kubeconfig=None, shard=""):
        system = Space(cluster, "kudo-system")
        self.http, self.webhook = free_port(), free_port()
        container = container_of(system.get("Deployment", f"kudo-controller-{shard}".rstrip("-")))
        environment = {"SHARD": shard}
        for source in container["envFrom"]:
            environment |= (system.get("ConfigMap", source["configMapRef"]["name"]) or {}).get(
                "data", {}
            )
        flags = [
            re.sub(r"\$\((\w+)\)", lambda found: environment[found[1]], flag)
            .replace("=:8080", f"=127.0.0.1:{self.http}")
            .replace("=:9443", f"=127.0.0.1:{self.webhook}")
            for flag in container["args"][1:]
        ]
        super().__init__(kubeconfig or kubeconfig_as(system, {"token": token_of(system)}), *flags)

    def fetch(self, path):
        try:
            with _DIRECT.open(f"http://127.0.0.1:{self.http}{path}", timeout=60) as response:
                return response.status, response.read().decode()
        except HTTPError as refusal:
            with refusal:
                return refusal.code, refusal.read().decode()

    def metric(self, name, **labels):
        """The sum of the samples that have these labels, or None if there is none."""
        values = [
            sample.value
            for family in text_string_to_metric_families(self.fetch("/metrics")[1])
            for sample in family.samples
            if sample.name == name and labels.items() <= sample.labels.items()
        ]
        return sum(values) if values else None
