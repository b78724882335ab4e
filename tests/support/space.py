"""One test's namespace."""

import subprocess

from kudo_py import kyaml
from kudo_py.api.instance import Instance
from kudo_py.api.plan_run import PlanRun
from kudo_py.kube import Change, Listed, follow
from tests.support.manifests import API_VERSION, POD_STATE

_VERSION_OF = {
    kind: api_version
    for api_version, kinds in {
        API_VERSION: "Instance Operator OperatorVersion PlanRun",
        "apiextensions.k8s.io/v1": "CustomResourceDefinition",
        "apps/v1": "ControllerRevision DaemonSet Deployment StatefulSet",
        "batch/v1": "Job",
        "rbac.authorization.k8s.io/v1": "ClusterRole",
    }.items()
    for kind in kinds.split()
}


class Space:
    """A kind is a built-in's name, or `group/version/Kind`. Every wait is a watch."""

    def __init__(self, cluster, name, client=None):
        self.cluster = cluster
        self.name = name
        self._client = client or cluster.client

    def kubectl(self, *arguments, text=None, check=True):
        command = [self.cluster.bin / "kubectl", "--kubeconfig", self.cluster.kubeconfig]
        command += ["--cache-dir", self.cluster.kubeconfig.parent / "cache", "-n", self.name]
        done = subprocess.run(
            [*command, *arguments], input=text, capture_output=True, text=True, timeout=120
        )
        assert done.returncode == 0 or not check, done.stderr
        return done

    def apply(self, *manifests):
        """Each is an object, or YAML text."""
        for manifest in manifests:
            is_text = isinstance(manifest, str)
            for body in kyaml.load_all(manifest, source="the test") if is_text else [manifest]:
                path = self._path(f"{body['apiVersion']}/{body['kind']}", body["metadata"]["name"])
                self.cluster.run(self._client.apply(path, body))

    def create(self, body):
        """As a client that does not know server-side apply would."""
        path = self._path(f"{body['apiVersion']}/{body['kind']}", "")
        manager = {"fieldManager": self._client.agent}
        return self.cluster.run(self._client.request("POST", path, body, query=manager))

    def replace(self, body):
        """As `kubectl edit` would."""
        path = self._path(f"{body['apiVersion']}/{body['kind']}", body["metadata"]["name"])
        manager = {"fieldManager": "kubectl-edit"}
        return self.cluster.run(self._client.request("PUT", path, body, query=manager))

    def get(self, kind, name="db"):
        return self.cluster.run(self._client.find(self._path(kind, name)))

    def list(self, kind):
        return self.cluster.run(self._client.get(self._path(kind, "")))["items"]

    def names(self, kind):
        found = {each["metadata"]["name"] for each in self.list(kind)}
        return found - {"kube-root-ca.crt"}

    def patch(self, kind, name, change, subresource=""):
        return self.cluster.run(self._client.merge(self._path(kind, name, subresource), change))

    def annotate(self, kind, name, key, value):
        self.patch(kind, name, {"metadata": {"annotations": {key: value}}})

    def delete(self, kind="Instance", name="db", cascade="Background"):
        self.cluster.run(self._client.delete(self._path(kind, name), cascade=cascade))

    def wait_for(self, kind, name="", holds=lambda body: True):
        """The first object of that kind and name, or of any name, for which `holds` does."""
        seen = []

        def is_wanted(event):
            if not isinstance(event, Change) or event.deleted:
                return False
            seen.append(event.body)
            return holds(event.body)

        try:
            self.cluster.first(self._follow(kind, name), is_wanted)
        except TimeoutError:
            last = kyaml.dump(seen[-1].get("status", seen[-1])) if seen else "nothing"
            raise AssertionError(f"Gave up on {kind} {name}. Last seen:\n{last}") from None
        return seen[-1]

    def wait_gone(self, kind="Instance", name="db"):
        def is_gone(event):
            return not event.uids if isinstance(event, Listed) else event.deleted

        self.cluster.first(self._follow(kind, name), is_gone)

    def status(self, name="db"):
        return Instance.model_validate(self.get("Instance", name)).status

    def wait_status(self, holds, name="db"):
        """The status, once it describes the present spec and `holds`."""

        def is_wanted(body):
            read = Instance.model_validate(body)
            return read.status.observed_generation == read.metadata.generation and holds(
                read.status
            )

        return Instance.model_validate(self.wait_for("Instance", name, is_wanted)).status

    def wait_ready(self, name="db"):
        def is_ready(status):
            assert not status.condition("Stalled"), status.condition("Stalled").message
            return status.condition("Ready").status == "True" and not status.active_run

        return self.wait_status(is_ready, name)

    def wait_stalled(self, name="db"):
        """The condition."""
        return self.wait_status(lambda status: status.condition("Stalled"), name).condition(
            "Stalled"
        )

    def wait_message(self, text, name="db"):
        """The status, once one of its conditions says this."""
        return self.wait_status(lambda got: any(text in c.message for c in got.conditions), name)

    def wait_plan_run(self, name="run", holds=lambda run: run.has_ended):
        """Its status."""

        def is_wanted(body):
            read = PlanRun.model_validate(body)
            return read.status.observed_generation == read.metadata.generation and holds(read)

        return PlanRun.model_validate(self.wait_for("PlanRun", name, is_wanted)).status

    def wait_reason(self, reason, name="run"):
        """A PlanRun's status, once it gives this reason."""
        return self.wait_plan_run(name, lambda run: run.status.reason == reason)

    def value(self, name="db"):
        """Of a ConfigMap from `config_map`."""
        return self.get("ConfigMap", name)["data"]["value"]

    def wait_value(self, value, name="db"):
        return self.wait_for("ConfigMap", name, lambda got: got.get("data") == {"value": value})

    def wait_event(self, reason, text=""):
        return self.wait_for(
            "Event", "", lambda got: got["reason"] == reason and text in got["message"]
        )

    def steer(self, app, state):
        """Tells the simulated node what becomes of a pod that is on hold, and returns its name."""

        def is_held(pod):
            metadata = pod["metadata"]
            held = (
                metadata["annotations"][POD_STATE] == "hold" and "deletionTimestamp" not in metadata
            )
            return held and metadata["labels"]["app"] == app

        name = self.wait_for("Pod", "", is_held)["metadata"]["name"]
        self.annotate("Pod", name, POD_STATE, state)
        return name

    def api_version(self, kind):
        return self._kind(kind).api_version

    def _follow(self, kind, name):
        return follow(self._client, self._kind(kind), self.name, name=name)

    def _path(self, kind, name, subresource=""):
        return self._kind(kind).path(self.name, name, subresource)

    def _kind(self, kind):
        api_version, _, name = kind.rpartition("/")
        api_version = api_version or _VERSION_OF.get(name, "v1")
        return self.cluster.run(self.cluster.discovery.find(api_version, name))
