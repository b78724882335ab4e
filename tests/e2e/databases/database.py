"""A bundled operator as its users drive it, and a client that never stops writing to it."""

import json
import subprocess
import sys
import tempfile
import uuid
from contextlib import contextmanager

import pytest

from kudo_py.api import well_known
from kudo_py.api.progress import State
from tests.e2e.harness.stand_ins import BUSYBOX
from tests.support import earlier_release
from tests.support.cluster import eventually
from tests.support.manifests import plan_run, resource

ARBITRARY_USER = 1000680000

_UNPRIVILEGED = {
    "runAsNonRoot": True,
    "allowPrivilegeEscalation": False,
    "capabilities": {"drop": ["ALL"]},
    "seccompProfile": {"type": "RuntimeDefault"},
}


class Database:
    """The Instance is named `db`."""

    def __init__(self, space, operator):
        self.space = space
        self._operator = operator
        self._runs = 0
        self._user = 999

    def install(self, **parameters):
        return self._deploy("install", self._operator, parameters)

    def install_release(self, **parameters):
        """Version 1.0.0 of the package, from the repository's history."""
        package = f"operators/{self._operator}/1.0.0"
        with tempfile.TemporaryDirectory() as folder:
            if not earlier_release.unpack(folder, [package]):
                pytest.skip(f"This clone lacks the commit {earlier_release.COMMIT}")
            return self._deploy("install", f"{folder}/{package}", parameters)

    def upgrade(self, **parameters):
        """To the bundled version."""
        return self._deploy("upgrade", self._operator, parameters)

    def share(self):
        """Installs the package where it gets its kind."""
        self._kudo("install", self._operator, "--skip-instance", "--namespace", "kudo-system")

    def _deploy(self, verb, package, parameters):
        values = [
            f"-p{name}={value if isinstance(value, str) else json.dumps(value)}"
            for name, value in parameters.items()
        ]
        self.kudo(verb, package, *values)
        return self.space.wait_ready()

    def kudo(self, *arguments):
        self._kudo(*arguments, "--instance=db", "--namespace", self.space.name)

    def _kudo(self, *arguments):
        command = [sys.executable, "-m", "kudo_py", *arguments]
        subprocess.run([*command, "--kubeconfig", self.space.cluster.kubeconfig], check=True)

    def use_arbitrary_user(self):
        """As OpenShift does. The test's own pods then run as that user too, which this returns."""
        ids = f"{ARBITRARY_USER}/10000"
        self.space.annotate("Namespace", self.space.name, "openshift.io/sa.scc.uid-range", ids)
        self._user = ARBITRARY_USER
        return ARBITRARY_USER

    def uninstall(self):
        self.space.delete(cascade="Foreground")
        self.space.wait_gone()

    def change(self, **parameters):
        self.space.patch("Instance", "db", {"spec": {"parameters": parameters}})

    def update(self, **parameters):
        self.change(**parameters)
        return self.space.wait_ready()

    def accept_loss(self, claim):
        self.space.annotate("Instance", "db", well_known.ACCEPT_LOSS, claim)
        self.space.wait_status(lambda status: status.condition("Ready").status == "True")

    def request(self, plan, approved=(), **inputs):
        self._runs += 1
        name, uid = f"{plan}-{self._runs}", self.space.get("Instance")["metadata"]["uid"]
        self.space.apply(plan_run(plan, name, inputs=inputs, approved=approved, instanceUID=uid))
        return name

    def attempt(self, plan, approved=(), **inputs):
        return self.space.wait_plan_run(self.request(plan, approved, **inputs))

    def run(self, plan, approved=(), **inputs):
        status = self.attempt(plan, approved, **inputs)
        assert status.status is State.COMPLETE, status.message
        return status

    def pods(self):
        """Each server's pod, with something that changes when it is replaced or restarted."""
        return {
            pod["metadata"]["name"]: pod["status"]["containerStatuses"][0]["containerID"]
            for pod in self.space.list("Pod")
            if pod["metadata"].get("labels", {}).get("app") == self._operator
            and "deletionTimestamp" not in pod["metadata"]
        }

    def node_of(self, pod):
        return self.space.get("Pod", pod)["spec"]["nodeName"]

    def renew_certificate(self, secret="db-tls"):
        """Returns the new Secret. The pods' files change a moment later."""
        old = self.space.get("Secret", secret)["data"]["tls.crt"]
        self.space.delete("Secret", secret)
        new = self.space.wait_for("Secret", secret, lambda got: got["data"]["tls.crt"] != old)
        self.refresh_mounts()
        return new

    def refresh_mounts(self):
        """A kubelet does so when a pod changes, and otherwise only every minute or so."""
        poke = f"test.kudo.dev/poke={uuid.uuid4()}"
        self.space.kubectl("annotate", "pods", "--all", "--overwrite", poke, check=False)

    def start_pod(self, name, image, script, *, user=None, claim="", env=(), mounts=None, avoid=""):
        """/work is the claim, or else empty. `mounts` has the source of a volume for each further
        path, such as {"/tls": {"secret": {"secretName": "db-tls"}}}. `avoid` names a node.
        """
        user = self._user if user is None else user
        work = {"persistentVolumeClaim": {"claimName": claim}} if claim else {"emptyDir": {}}
        volumes = {"/work": work, **(mounts or {})}
        container = {
            "name": "main",
            "image": image,
            "command": ["sh", "-c", script],
            "env": list(env),
            "securityContext": _UNPRIVILEGED | {"runAsUser": user},
            "volumeMounts": [{"name": f"v{n}", "mountPath": at} for n, at in enumerate(volumes)],
        }
        spec = {
            "containers": [container],
            "volumes": [{"name": f"v{n}", **source} for n, source in enumerate(volumes.values())],
            "restartPolicy": "Never",
            "terminationGracePeriodSeconds": 1,
        }
        # The group lets it read a private key. On a claim, it would change the server's files.
        spec["securityContext"] = {"supplementalGroups": [user]} if claim else {"fsGroup": user}
        if avoid:
            elsewhere = {"key": "metadata.name", "operator": "NotIn", "values": [avoid]}
            terms = {"nodeSelectorTerms": [{"matchFields": [elsewhere]}]}
            required = {"requiredDuringSchedulingIgnoredDuringExecution": terms}
            spec["affinity"] = {"nodeAffinity": required}
        self.space.apply(resource("Pod", name, "v1", spec=spec))

    def tamper(self, claim, script, user=None):
        self.start_pod("vandal", BUSYBOX.name, f"cd /work && {script}", user=user, claim=claim)
        self.space.wait_for("Pod", "vandal", lambda pod: pod["status"]["phase"] == "Succeeded")
        self.space.kubectl("delete", "pod", "vandal")

    @contextmanager
    def writing(self, image, write, stored, env=(), **options):
        """`write` is a command that stores $n. Every number that it acknowledges must be `stored`.

        Gives a function that returns when a further write has been acknowledged. The options are
        those of `start_pod`.
        """

        def acknowledged():
            return set(self.space.kubectl("logs", "writer", check=False).stdout.split())

        def goes_on():
            before = acknowledged()
            eventually(lambda: acknowledged() - before, "another write")

        loop = f"while :; do n=$((n + 1)); {write} > /dev/null 2>&1 && echo $n; sleep 0.1; done"
        self.start_pod("writer", image, loop, env=env, **options)
        goes_on()
        yield goes_on
        goes_on()
        written = acknowledged()
        self.space.kubectl("delete", "pod", "writer")
        assert not written - set(stored())
