"""The two operators of the workload, in two versions each.

`full` has a cleanup plan and cluster-scoped objects, and so a finalizer. `plain` has neither, so
its Instances vanish at once. Whatever a step makes or runs is marked with its spec and its run.
"""

import json
from typing import NamedTuple

from kudo_py.sandbox.kubelet import NODE_NAME
from tests.support.manifests import exec_task, operator_version, plan

NAMESPACE = "chaos"
FULL, PLAIN = "full", "plain"
VERSIONS = ("1", "2")
MARK = "chaos.kudo.dev/mark"

# All serial. An object of a step is named `<instance>-<step>`.
PLANS = {
    "deploy": ("config", "server", "migration", "announce", "done"),
    "backup": ("dump", "flush", "receipt"),
    "cleanup": ("farewell", "goodbye"),
}
JOBS = ("migration", "dump", "farewell")
COMMANDS = ("announce", "flush")

_MARK = "{{ name }} {{ operator.version }}.{{ params.stamp }} {{ plan }} {{ run }}"


class Run(NamedTuple):
    instance: str
    spec: str
    """The version and the stamp. An Instance never gets a stamp that a namesake had."""
    plan: str
    number: str

    def __str__(self):
        return f"run {self.number} of {self.instance} ({self.plan}, spec {self.spec})"


def run_of(body):
    mark = body["metadata"].get("annotations", {}).get(MARK)
    return Run(*mark.split()) if mark else None


def spec_of(instance):
    """As `Run.spec`."""
    spec = instance["spec"]
    return f"{spec['operatorVersion']['name'].partition('-')[2]}.{spec['parameters']['stamp']}"


def operator_versions():
    return [_operator_version(name, version) for name in (FULL, PLAIN) for version in VERSIONS]


def _operator_version(operator, version):
    # An upgrade has to prune the other version's edition. `legacy` is always someone else's.
    config = [_config_map("config"), _config_map(f"edition-{version}")]
    if operator == FULL:
        config += [_cluster_role("reader"), _cluster_role(f"edition-{version}")]
    objects = {
        "config": config,
        "server": [_deployment("server")],
        **{step: [_job(step)] for step in JOBS},
        **{step: [_config_map(step)] for step in ("done", "receipt", "goodbye", "legacy")},
    }
    plans = {name: plan(*steps) for name, steps in PLANS.items()}
    plans["deploy"] = plan("delete-legacy", *PLANS["deploy"])
    if operator == PLAIN:
        del plans["cleanup"]
    made = operator_version(
        {step: "\n---\n".join(map(json.dumps, bodies)) for step, bodies in objects.items()},
        plans,
        parameters=[{"name": "stamp", "type": "string"}],
        tasks=[exec_task(step, step, _MARK, selector=_labels("server")) for step in COMMANDS],
        version=version,
        operator={"name": operator},
    )
    made["spec"]["tasks"] = [each for each in made["spec"]["tasks"] if each["kind"] != "Dummy"]
    return made | {"metadata": {"name": f"{operator}-{version}"}}


def _object(api_version, kind, step, **fields):
    metadata = {"name": f"{{{{ name }}}}-{step}", "annotations": {MARK: _MARK}}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def _config_map(step):
    return _object("v1", "ConfigMap", step, data={"stamp": "{{ params.stamp }}"})


def _cluster_role(step):
    return _object("rbac.authorization.k8s.io/v1", "ClusterRole", step)


def _deployment(step):
    spec = {
        "minReadySeconds": 1,  # So that there is a wait to cut short.
        "revisionHistoryLimit": 0,
        "selector": {"matchLabels": _labels(step)},
        "template": _pod(step, "Always"),
    }
    return _object("apps/v1", "Deployment", step, spec=spec)


def _job(step):
    return _object("batch/v1", "Job", step, spec={"template": _pod(step, "Never")})


def _pod(step, restart_policy):
    spec = {
        "nodeName": NODE_NAME,  # The scheduler is slow to recover from a restart of the server.
        "restartPolicy": restart_policy,
        "containers": [{"name": "main", "image": "app:{{ params.stamp }}"}],
    }
    return {"metadata": {"labels": _labels(step)}, "spec": spec}


def _labels(step):
    return {"app": f"{{{{ name }}}}-{step}"}
