"""A bundled operator as its users drive it, and a client that never stops writing to it."""

import json
import subprocess
import sys
from contextlib import contextmanager

from kudo_py.api import well_known
from kudo_py.api.progress import State
from tests.support.cluster import eventually
from tests.support.manifests import plan_run, resource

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

    def install(self, **parameters):
        values = [
            f"-p{name}={value if isinstance(value, str) else json.dumps(value)}"
            for name, value in parameters.items()
        ]
        self._install("--instance=db", "--namespace", self.space.name, *values)
        return self.space.wait_ready()

    def share(self):
        """Installs the package where it gets its kind."""
        self._install("--skip-instance", "--namespace", "kudo-system")

    def _install(self, *flags):
        command = [sys.executable, "-m", "kudo_py", "install", self._operator, *flags]
        subprocess.run([*command, "--kubeconfig", self.space.cluster.kubeconfig], check=True)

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

    def start_pod(self, name, image, script, *, user=999, claim="", env=()):
        container = {
            "name": "main",
            "image": image,
            "command": ["sh", "-c", script],
            "env": list(env),
            "securityContext": _UNPRIVILEGED | {"runAsUser": user},
            "volumeMounts": [{"name": "work", "mountPath": "/work"}],
        }
        volume = {"persistentVolumeClaim": {"claimName": claim}} if claim else {"emptyDir": {}}
        spec = {
            "containers": [container],
            "volumes": [{"name": "work", **volume}],
            "restartPolicy": "Never",
            "terminationGracePeriodSeconds": 1,
        }
        self.space.apply(resource("Pod", name, "v1", spec=spec))

    def tamper(self, claim, script, user=999):
        self.start_pod("vandal", "busybox:1.37", f"cd /work && {script}", user=user, claim=claim)
        self.space.wait_for("Pod", "vandal", lambda pod: pod["status"]["phase"] == "Succeeded")
        self.space.kubectl("delete", "pod", "vandal")

    @contextmanager
    def writing(self, image, write, stored, env=()):
        """`write` is a command that stores $n. Every number that it acknowledges must be `stored`.

        Gives a function that returns when a further write has been acknowledged.
        """

        def acknowledged():
            return set(self.space.kubectl("logs", "writer", check=False).stdout.split())

        def goes_on():
            before = acknowledged()
            eventually(lambda: acknowledged() - before, "another write")

        loop = f"while :; do n=$((n + 1)); {write} > /dev/null 2>&1 && echo $n; sleep 0.1; done"
        self.start_pod("writer", image, loop, env=env)
        goes_on()
        yield goes_on
        goes_on()
        written = acknowledged()
        self.space.kubectl("delete", "pod", "writer")
        assert not written - set(stored())
