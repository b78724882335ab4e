"""Two operators of the workload, in two versions each. `reactive_package` has the third.

`full` has a cleanup plan and cluster-scoped objects, and so a finalizer. `plain` has neither, so
its Instances vanish at once. Whatever a step makes or runs is marked with its spec and its run.
Both have data to lose: a claim, a generated password and a kept output.
"""

import json
from typing import NamedTuple

from kudo_py.sandbox.node_object import NODE_NAME
from kudo_py.sandbox.volumes import PROVISIONER
from tests.support.manifests import exec_task, operator_version, plan
from tests.support.scripts import command_script

NAMESPACES = ("chaos", "chaos-2")
"""An Instance starts in the first, and may be restored into the other."""
FULL, PLAIN, REACTIVE = "full", "plain", "reactive"
VERSIONS = ("1", "2")
MARK = "chaos.kudo.dev/mark"
COMMAND_SECONDS = 0.3
SLOW_COMMANDS = command_script({"delay": f"{COMMAND_SECONDS * 1000:.0f}ms"})
"""Each succeeds, after long enough for a fault to meet it."""

# All serial. An object of a step is named `<instance>-<step>`.
PLANS = {
    "deploy": ("config", "server", "migration", "announce", "done"),
    "backup": ("dump", "flush", "receipt"),
    "reset": ("wipe",),
    "cleanup": ("farewell", "goodbye"),
    # Those of the reactive operator alone.
    "snapshot": ("copy", "upload", "catalog"),
    "switch": ("demote", "drain", "elect"),
    "settle": ("steady", "settled"),
    "failover": ("survey", "promote", "confirm"),
}
SHARED, PREEMPTING = "snapshot", "failover"
REQUESTED = ("backup", "reset", "snapshot", "switch")
"""The plans that users ask for. Each begins with a Job."""
GATED = "wipe"
JOBS = ("migration", "dump", "wipe", "farewell", "copy", "demote")
COMMANDS = ("announce", "flush")
IDEMPOTENT_COMMANDS = ("soak", "upload", "drain", "steady", "survey", "confirm")

MARK_TEMPLATE = "{{ name }} {{ operator.version }}.{{ params.stamp }} {{ plan }} {{ run_id }}"

# The default class binds only what the scheduler has placed.
STORAGE_CLASS = {
    "metadata": {"name": "immediate"},
    "provisioner": PROVISIONER,
    "volumeBindingMode": "Immediate",
}
CLAIM_SPEC = {
    "storageClassName": "immediate",
    "accessModes": ["ReadWriteOnce"],
    "resources": {"requests": {"storage": "1Gi"}},
}


class Run(NamedTuple):
    instance: str
    spec: str
    """The version and the stamp. Only a restored Instance has a stamp that a namesake had."""
    plan: str
    id: str

    def __str__(self):
        return f"run {self.id} of {self.instance} ({self.plan}, spec {self.spec})"


def run_of(body):
    mark = body["metadata"].get("annotations", {}).get(MARK)
    return Run(*mark.split()) if mark else None


def spec_of(instance):
    """As `Run.spec`."""
    spec = instance["spec"]
    return f"{spec['operatorVersion']['name'].partition('-')[2]}.{spec['parameters']['stamp']}"


def operator_versions():
    return [operator_version_of(name, version) for name in (FULL, PLAIN) for version in VERSIONS]


def operator_version_of(operator, version, more_objects=()):
    # An upgrade has to prune the other version's edition. `legacy` is always someone else's.
    config = [config_map("config"), config_map(f"edition-{version}"), _claim(), _login()]
    if operator == FULL:
        config += [_cluster_role("reader"), _cluster_role(f"edition-{version}")]
    objects = {
        "config": config,
        "server": [_deployment("server")],
        **{step: [_job(step)] for step in JOBS},
        **{step: [config_map(step)] for step in ("receipt", "goodbye", "legacy")},
        "done": [config_map("done", origin="{{ outputs.origin }}")],
        **dict(more_objects),
    }
    plans = {name: plan(*PLANS[name]) for name in ("backup", "cleanup")}
    plans["deploy"] = plan("delete-legacy", *PLANS["deploy"])
    plans["reset"] = plan({"name": GATED, "tasks": [GATED], "approval": True})
    if operator != FULL:
        del plans["cleanup"]
    made = operator_version(
        {step: "\n---\n".join(map(json.dumps, bodies)) for step, bodies in objects.items()},
        plans,
        parameters=[{"name": "stamp", "type": "string"}, {"name": "password", "generate": True}],
        outputs=[{"name": "origin", "default": "{{ params.stamp }}", "keep": True}],
        tasks=[
            exec_task(step, step, MARK_TEMPLATE, selector=_labels("server")) for step in COMMANDS
        ],
        version=version,
        operator={"name": operator},
    )
    made["spec"]["tasks"] = [each for each in made["spec"]["tasks"] if each["kind"] != "Dummy"]
    return made | {"metadata": {"name": f"{operator}-{version}"}}


def _object(api_version, kind, step, **fields):
    metadata = {"name": f"{{{{ name }}}}-{step}", "annotations": {MARK: MARK_TEMPLATE}}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def config_map(step, **data):
    return _object("v1", "ConfigMap", step, data={"stamp": "{{ params.stamp }}", **data})


def _claim():
    return _object("v1", "PersistentVolumeClaim", "data", spec=CLAIM_SPEC)


def _login():
    return _object("v1", "Secret", "login", stringData={"password": "{{ params.password }}"})


def _cluster_role(step):
    return _object("rbac.authorization.k8s.io/v1", "ClusterRole", step)


def _deployment(step):
    spec = {
        "minReadySeconds": 1,  # So that there is a wait to cut short.
        "revisionHistoryLimit": 0,
        "selector": {"matchLabels": _labels(step)},
        "template": pod(step, "Always"),
    }
    volume = {"name": "data", "persistentVolumeClaim": {"claimName": "{{ name }}-data"}}
    spec["template"]["spec"]["volumes"] = [volume]
    return _object("apps/v1", "Deployment", step, spec=spec)


def _job(step):
    return _object("batch/v1", "Job", step, spec={"template": pod(step, "Never")})


def pod(step, restart_policy):
    spec = {
        "nodeName": NODE_NAME,  # The scheduler is slow to recover from a restart of the server.
        "restartPolicy": restart_policy,
        "containers": [{"name": "main", "image": "app:{{ params.stamp }}"}],
    }
    return {"metadata": {"labels": _labels(step)}, "spec": spec}


def _labels(step):
    return {"app": f"{{{{ name }}}}-{step}"}
