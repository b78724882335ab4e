"""Templates and waits for the tests that restore a backup."""

from kudo_py.api import well_known
from tests.support.manifests import (
    HOLD,
    claim,
    config_map,
    workload,
)

CLAIM, KEPT = "PersistentVolumeClaim", "db-kudo-kept"
MOUNT = "volumes: [{name: data, persistentVolumeClaim: {claimName: '{{ name }}'}}]"
TEMPLATES = {
    "claim": claim(),
    "server": workload("Deployment", pod_spec=MOUNT),
    "primary": config_map(value="{{ outputs.primary }}"),
    "held": workload("Job", "held", HOLD),
}


def checkpoint(space, text, kind="Instance", name="db"):
    def holds(body):
        return text in body["metadata"].get("annotations", {}).get(well_known.CHECKPOINT, "")

    return space.wait_for(kind, name, holds)


def among(objects, *kinds, replace=False):
    return [each for each in objects if (each["kind"] in kinds) != replace]


def ready(space, name="db"):
    return space.wait_status(
        lambda got: got.condition("Ready").status == "True" and not got.active_run, name
    )
