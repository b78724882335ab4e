"""Builds the child Instances of KudoOperator tasks, and names the OperatorVersions they need."""

from collections.abc import Iterable

from kudo_py.api.base import API_VERSION, Json, Metadata
from kudo_py.api.instance import Instance
from kudo_py.api.operator_version import operator_version_name
from kudo_py.api.tasks import Task
from kudo_py.engine.base.plan_steps import steps_of
from kudo_py.engine.spec.parsed_version import ParsedVersion


def child_tasks(parsed_version: ParsedVersion, plans: Iterable[str]) -> list[Task]:
    """Return the tasks of these plans that install a child."""
    steps = (step for plan in plans for _, _, step in steps_of(parsed_version.plans[plan]))
    used = {name for step in steps for name in step.tasks}
    return [
        task
        for name, task in parsed_version.tasks.items()
        if name in used and parsed_version.kind_of(task).installs_child
    ]


def version_name(task: Task) -> str:
    """Return the name of the child's OperatorVersion, in the namespace of the parent's."""
    spec = task.spec
    return operator_version_name(spec.package, spec.app_version, spec.operator_version)


def child_manifest(
    task: Task, name: str, parsed_version: ParsedVersion, parent: Instance, parameters: Json
) -> Json:
    spec: Json = {"operatorVersion": {"name": version_name(task)}}
    if parsed_version.namespace not in ("", parent.metadata.namespace):
        spec["operatorVersion"]["namespace"] = parsed_version.namespace
    if parameters:
        spec["parameters"] = parameters
    if account := parent.spec.service_account_name:  # Or it would have other rights, maybe more.
        spec["serviceAccountName"] = account
    metadata = Metadata(name=name).to_json()
    return {"apiVersion": API_VERSION, "kind": Instance.KIND, "metadata": metadata, "spec": spec}
