"""The package in packages/web, as the tests install it and look at it."""

import subprocess
import sys
from pathlib import Path

from tests.support.cluster import eventually
from tests.support.manifests import resource

_PACKAGE = Path(__file__).parent / "packages/web"


def instance(**parameters):
    spec = {"operatorVersion": {"name": "web-1.0.0"}, "parameters": parameters}
    return resource("Instance", "site", spec=spec)


class Web:
    def __init__(self, space):
        self.space = space

    def install(self, *options):
        where = ["--kubeconfig", self.space.cluster.kubeconfig, "--namespace", self.space.name]
        command = [sys.executable, "-m", "kudo_py", "install", _PACKAGE, *where]
        subprocess.run([*command, *options], check=True)

    def deploy(self, *options):
        self.install("--instance=site", *options)
        return self.space.wait_ready("site")

    def run(self, *command, check=True):
        """In the server's container."""
        return self.space.kubectl("exec", "site-0", "--", *command, check=check).stdout

    def page(self):
        """As a pod gets it, through DNS and the Service."""
        url = f"http://site.{self.space.name}.svc.cluster.local/"
        return eventually(lambda: self.run("wget", "-qO-", url, check=False), f"a page at {url}")

    def migrations(self):
        """The pods that have started the migration, by their own account."""
        return self.run("cat", "/data/migrations", check=False).split()

    def containers(self):
        """Changes if a pod is made, replaced or restarted."""
        return {
            (pod["metadata"]["uid"], container["containerID"], container["restartCount"])
            for pod in self.space.list("Pod")
            for container in pod["status"]["containerStatuses"]
        }
