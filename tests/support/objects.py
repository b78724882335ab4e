"""Short ways to write Kubernetes objects as data."""

from tests.support.manifests import resource


def deployment(name="db", kind="Deployment", main=None, pod=None, **spec):
    """`main` has more fields of its one container, and `pod` of the pod's spec."""
    containers = [{"name": "main", "image": "app:1", **(main or {})}]
    template = {
        "metadata": {"labels": {"app": name}},
        "spec": {"containers": containers, **(pod or {})},
    }
    spec = {"selector": {"matchLabels": {"app": name}}, "template": template, **spec}
    return resource(kind, name, "apps/v1", spec=spec)


def service(name="db", **spec):
    return resource("Service", name, "v1", spec={"ports": [{"name": "http", "port": 80}], **spec})


def autoscaler(target="db", least=1):
    reference = {"apiVersion": "apps/v1", "kind": "Deployment", "name": target}
    spec = {"scaleTargetRef": reference, "minReplicas": least, "maxReplicas": 9}
    return resource("HorizontalPodAutoscaler", target, "autoscaling/v2", spec=spec)


def pod_of(workload):
    return workload["spec"]["template"]["spec"]


def main_of(workload):
    return pod_of(workload)["containers"][0]


def variables(**values):
    return {"env": [{"name": name, "value": value} for name, value in values.items()]}
