"""Putting a package's Operator and OperatorVersion in a cluster."""

from kudo_py.api.instance import Instance
from kudo_py.api.operator import Operator
from kudo_py.api.operator_version import OperatorVersion
from kudo_py.cli.cluster import Cluster
from kudo_py.cli.text import say
from kudo_py.engine.values import same
from kudo_py.errors import KudoError, listing
from kudo_py.kube import ApiError, Kind
from kudo_py.packages import Package
from kudo_py.packages.versions import parse_version


async def require_kubernetes(cluster: Cluster, package: Package) -> None:
    oldest = parse_version(package.operator.spec.kubernetes_version)
    if oldest is None:
        return
    reported = (await cluster.client.get("/version"))["gitVersion"]
    running = parse_version(reported)
    if running and (running.major, running.minor) < (oldest.major, oldest.minor):
        raise KudoError(
            f"The package needs Kubernetes {oldest.major}.{oldest.minor} or later, and the cluster "
            f"runs {reported}. Upgrade the cluster, or use an older package."
        )


async def publish(cluster: Cluster, package: Package, upgrading: Instance | None = None) -> None:
    """Writes nothing if the OperatorVersion's name is taken by other content that is in use.

    The Instance that is `upgrading` to it is not yet a user, so that its upgrade can be fixed.
    """
    ours, namespace = package.operator_version, cluster.namespace
    body = await cluster.find(OperatorVersion, ours.metadata.name)
    stored = OperatorVersion.model_validate(body) if body else None
    differs = stored is not None and not same(stored.spec.to_json(), ours.spec.to_json())
    if differs:
        await _require_unused(cluster, ours.metadata.name, upgrading)

    operator = package.operator.metadata.name
    if not await cluster.find(Operator, operator) and await _create(cluster, package.operator):
        say(f"operator {namespace}/{operator} created")

    subject = f"operatorversion {namespace}/{ours.metadata.name}"
    if stored and differs:
        await cluster.set_fields(stored, {"/spec": ours.spec.to_json()})
        other = "other " if upgrading else ""
        say(f"{subject} replaced: its content differed, and no {other}Instance used it")
    elif stored:
        say(f"{subject} already installed")
    elif await _create(cluster, ours):
        say(f"{subject} created")
    else:
        await publish(cluster, package, upgrading)  # To compare with what got there first.


async def _create(cluster: Cluster, resource: Operator | OperatorVersion) -> bool:
    """False if another installation, running at the same time, was first."""
    try:
        await cluster.create(resource)
    except ApiError as error:
        if not error.conflict:
            raise
        return False
    return True


async def _require_unused(cluster: Cluster, name: str, upgrading: Instance | None) -> None:
    """Changing it would upgrade every Instance that uses it, in any namespace."""
    problem = (
        f'OperatorVersion "{name}" is in namespace "{cluster.namespace}" with other content, and '
        "{}. Nothing was changed. Raise operatorVersion in operator.yaml."
    )
    try:
        bodies = (await cluster.client.get(Kind.of(Instance).path()))["items"]
    except ApiError as error:
        if not error.forbidden:
            raise
        raise KudoError(
            problem.format("you may not list the Instances that could use it")
        ) from None
    users = [
        f"{instance.metadata.namespace}/{instance.metadata.name}"
        for instance in map(Instance.model_validate, bodies)
        if _uses(instance, (cluster.namespace, name), upgrading)
    ]
    if users:
        raise KudoError(problem.format(f"is used by {listing(users)}"))


def _uses(instance: Instance, key: tuple[str, str], upgrading: Instance | None) -> bool:
    completed = instance.status.completed
    if completed and completed.operator_version_key == key:
        return True
    exempt = upgrading is not None and upgrading.metadata.uid == instance.metadata.uid
    return instance.operator_version_key == key and not exempt
