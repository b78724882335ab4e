"""A cluster with real pods, and kudo-py installed in it as the installation guide says."""

import asyncio
import os
import re
import subprocess
from contextlib import contextmanager

from kudo_py import kyaml
from tests.e2e.harness.stand_ins import BUSYBOX
from tests.support.cluster import PATIENCE, Cluster
from tests.support.manifests import resource
from tests.support.paths import REPOSITORY
from tests.support.space import Space

NAMESPACE = "kudo-system"
NAME = "kudo-controller"
LEASE = "coordination.k8s.io/v1/Lease"
_REAL_PATIENCE = 3 * PATIENCE  # A plan may restart several servers, one after another.


def apply_with_image(space, manifests, image):
    folder = space.cluster.kubeconfig.parent.resolve()
    name, _, tag = image.rpartition(":")
    kustomization = {
        "resources": [os.path.relpath(manifests, folder)],
        "images": [{"name": "kudo-py", "newName": name, "newTag": tag}],
    }
    (folder / "kustomization.yaml").write_text(kyaml.dump(kustomization))
    space.kubectl("apply", "-k", folder)


class RealCluster(Cluster):
    """Its controller is a Deployment. It deletes its namespaces, since it may outlive the tests."""

    def __init__(self, access, image):
        super().__init__(access)
        self.controller = Installation(self, image)
        self._spaces = []

    def run(self, work):
        return self.start(asyncio.wait_for(work, _REAL_PATIENCE)).result()

    def space(self):
        self._spaces.append(super().space())
        return self._spaces[-1]

    def logs(self):
        """The last lines of each pod in the present test's namespaces."""
        tail = ("--all-containers", "--prefix", "--tail=20")
        return "".join(
            space.kubectl("logs", pod, *tail, check=False).stdout
            for space in self._spaces
            for pod in sorted(space.names("Pod"))
        )

    def delete_spaces(self):
        """Returns when their Instances are gone, which takes a controller."""
        while self._spaces:
            space = self._spaces.pop()
            space.kubectl("delete", "instances.kudo.dev", "--all")
            space.delete("Namespace", space.name)


class Installation:
    def __init__(self, cluster, image):
        self._cluster = cluster
        self._image = image

    @property
    def system(self):
        return Space(self._cluster, NAMESPACE)

    def start(self):
        assert not self.system.get("Deployment", NAME), (
            f"This cluster already has the Deployment {NAMESPACE}/{NAME}, which the tests would "
            "kill and uninstall. Name a throwaway cluster, or uninstall kudo-py first."
        )
        try:
            self.install()
        except BaseException:
            print(self.report())
            self.uninstall()
            raise

    def kill(self):
        self.uninstall()

    def install(self):
        apply_with_image(self.system, REPOSITORY / "deploy", self._image)
        self.wait_rolled_out()

    def uninstall(self):
        """Runs the manual's own commands, so that the manual cannot go wrong unnoticed."""
        manual = (REPOSITORY / "docs/administration/install.md").read_text()
        commands = re.search(r"^#+ Uninstall.*?^```\w*\n(.*?)^```", manual, re.M | re.S)
        assert commands, (
            'docs/administration/install.md has no commands under a heading "Uninstall".'
        )
        environment = os.environ | {
            "KUBECONFIG": str(self._cluster.kubeconfig),
            "KUBECACHEDIR": str(self._cluster.kubeconfig.parent / "cache"),
            "PATH": f"{self._cluster.bin}{os.pathsep}{os.environ['PATH']}",
        }
        subprocess.run(
            ["sh", "-ec", commands[1]],
            cwd=REPOSITORY,
            env=environment,
            check=True,
            timeout=PATIENCE,
        )
        self._wait_for_pods_to_end()

    def wait_rolled_out(self):
        """Returns when all pods are new and ready, and one of them leads."""

        def is_rolled_out(deployment):
            status, wanted = deployment.get("status", {}), deployment["spec"]["replicas"]
            counts = [status.get(key) for key in ("replicas", "updatedReplicas", "readyReplicas")]
            is_current = status.get("observedGeneration") == deployment["metadata"]["generation"]
            return is_current and counts == [wanted] * 3

        self.system.wait_for("Deployment", NAME, is_rolled_out)
        self.leader()

    @contextmanager
    def scaled_to_zero(self):
        replicas = self.system.get("Deployment", NAME)["spec"]["replicas"]
        self.system.patch("Deployment", NAME, {"spec": {"replicas": 0}})
        try:
            self._wait_for_pods_to_end()
            yield
        finally:
            self.system.patch("Deployment", NAME, {"spec": {"replicas": replicas}})
            self.wait_rolled_out()

    def pods(self):
        """By name, without those that are being deleted."""
        pods = (pod for pod in self._all_pods() if "deletionTimestamp" not in pod["metadata"])
        return {pod["metadata"]["name"]: pod for pod in pods}

    def leader(self):
        """The pod that holds the Lease, once a present one does."""
        pods = self.pods()
        return pods[pod_of(self.system.wait_for(LEASE, NAME, lambda got: pod_of(got) in pods))]

    def report(self):
        """What someone would look at first after a failure."""
        selector = "--selector=app.kubernetes.io/name=kudo-py"
        commands = (
            ("get", "pods", "--all-namespaces"),
            ("events", "--all-namespaces", "--types=Warning"),
            ("logs", selector, "--prefix", "--tail=40"),
        )
        return "\n".join(self.system.kubectl(*each, check=False).stdout for each in commands)

    def _all_pods(self):
        return [
            pod
            for pod in self.system.list("Pod")
            if pod["metadata"].get("labels", {}).get("app.kubernetes.io/name") == "kudo-py"
        ]

    def _wait_for_pods_to_end(self):
        for pod in self._all_pods():
            self.system.wait_gone("Pod", pod["metadata"]["name"])


def kill(space, pod):
    """From a pod that sees the node's processes.

    Even a forced deletion sends SIGTERM first, and a container cannot SIGKILL its own process 1.
    """
    spec = {
        "nodeName": pod["spec"]["nodeName"],
        "hostPID": True,
        "terminationGracePeriodSeconds": 1,
        "containers": [{"name": "main", "image": BUSYBOX.name, "command": ["sleep", "inf"]}],
    }
    space.apply(resource("Pod", "killer", "v1", spec=spec))
    space.wait_for("Pod", "killer", lambda got: got["status"]["phase"] == "Running")
    its_mount = f"{pod['metadata']['uid']}/etc-hosts"
    # The lowest alone: the container's other processes end with its first.
    first = f"grep -ls {its_mount} /proc/[0-9]*/mountinfo | cut -d/ -f3 | sort -n | head -n 1"
    space.kubectl("exec", "killer", "--", "sh", "-c", f"kill -KILL $({first})")


def pod_of(lease):
    return (lease["spec"].get("holderIdentity") or "").partition("_")[0]
