"""An Instance with a volume claim, and the wait for it to stall."""

from tests.support.manifests import (
    claim,
    config_map,
    instance,
    operator_version,
    plan,
    workload,
)

MOUNT = "volumes: [{name: data, persistentVolumeClaim: {claimName: db}}]"
REQUEST = "{accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}"
MEMBERS = (
    "replicas: {{ params.members }}\n"
    f"          volumeClaimTemplates: [{{metadata: {{name: data}}, spec: {REQUEST}}}]"
)
PARAMETERS = [
    {"name": "image", "default": "app:1"},
    {"name": "members", "value-type": "integer", "default": 1},
]
TEMPLATES = {
    "claim": claim(),
    "server": workload("Deployment", image="{{ params.image }}", pod_spec=MOUNT),
    "set": workload("StatefulSet", image="{{ params.image }}", spec=MEMBERS),
    "pod": "{apiVersion: v1, kind: Pod, metadata: {name: db-0}}",
    "data": "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data-db-0}}",
    "backup": config_map("backup"),
    "dump": workload("Job", "dump", pod_spec=MOUNT),
}
PLANS = {
    "backup": plan("backup"),
    "dump": plan(["claim", "dump"]),
    "restart": plan("delete-pod"),
    "wipe": plan(["delete-set", "delete-data"], "set"),
}


def install(space, *tasks, **parameters):
    plans = PLANS | {"deploy": plan(list(tasks))}
    space.apply(operator_version(TEMPLATES, plans, PARAMETERS), instance(**parameters))
    return space.wait_ready()


def stalled(space, reason):
    def holds(status):
        return status.condition("Stalled") and status.condition("Stalled").reason == reason

    status = space.wait_status(holds)
    assert status.condition("Ready").status == "False"
    return status.condition("Stalled").message
