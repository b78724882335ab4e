"""Writes the Operators and OperatorVersions of a package and its dependencies to a cluster."""

from kudo_py.api.instance import Instance
from kudo_py.api.operator import Operator
from kudo_py.api.operator_version import OperatorVersion
from kudo_py.cli.cluster import typed
from kudo_py.cli.cluster.resources import ClusterClient
from kudo_py.cli.output.text import say
from kudo_py.engine.base.canonical import same
from kudo_py.errors import KudoError, listing
from kudo_py.kube import ApiError, Kind
from kudo_py.packages import LoadedPackage
from kudo_py.packages.sources.dependencies import ResolvedPackages
from kudo_py.packages.versions import parse_version


async def require_kubernetes(cluster: ClusterClient, family: ResolvedPackages) -> None:
    """Fail if the cluster's Kubernetes is older than any of the packages needs."""
    needs = [
        ((oldest.major, oldest.minor), package.release)
        for package in family.members
        if (oldest := parse_version(package.operator.spec.kubernetes_version))
    ]
    if not needs:
        return
    (major, minor), release = max(needs)
    reported = (await cluster.client.get("/version"))["gitVersion"]
    running = parse_version(reported)
    if running and (running.major, running.minor) < (major, minor):
        raise KudoError(
            f"The package {release} needs Kubernetes {major}.{minor} or later, and the cluster "
            f"runs {reported}. Upgrade the cluster, or use an older package."
        )


async def publish(
    cluster: ClusterClient,
    family: ResolvedPackages,
    *,
    creating: Instance | None = None,
    upgrading: Instance | None = None,
) -> None:
    """Create or replace the Operator and OperatorVersion of each package.

    Nothing is written if the server would reject any of them, or if a name is in use for other
    content. The Instance that the caller will be `creating` is checked with the server too. The
    Instance that is `upgrading` does not count as a user yet, so that its upgrade can be fixed.
    """
    if family.in_cluster:
        say(f"{_subject(cluster, family.package)} already installed")
        return
    await check_publishable(cluster, family, creating=creating, upgrading=upgrading)
    for package in family.members:
        await _publish_one(cluster, package, upgrading)


async def check_publishable(
    cluster: ClusterClient,
    family: ResolvedPackages,
    *,
    creating: Instance | None = None,
    upgrading: Instance | None = None,
) -> None:
    """Make the checks of `publish`, and write nothing."""
    for package in () if family.in_cluster else family.members:
        if not await cluster.find(Operator, package.operator.metadata.name):
            await _create(cluster, package.operator, dry_run=True)
        stored, ours = await _find_stored(cluster, package, upgrading), package.operator_version
        if ours.spec.custom_resource and (not stored or _differ(stored, ours)):
            await typed.require_kind(cluster, package.parsed_version(cluster.namespace))
        if not stored:
            await _create(cluster, ours, dry_run=True)
        elif package is family.package and _differ(stored, ours):
            creating = None  # The webhook would validate it against the old content.
    if creating:
        await cluster.create(creating, dry_run=True)


async def _publish_one(
    cluster: ClusterClient, package: LoadedPackage, upgrading: Instance | None
) -> None:
    ours, stored = package.operator_version, await _find_stored(cluster, package, upgrading)
    operator = package.operator.metadata.name
    if not await cluster.find(Operator, operator) and await _create(cluster, package.operator):
        say(f"operator {cluster.namespace}/{operator} created")

    subject = _subject(cluster, package)
    if stored and _differ(stored, ours):
        await cluster.set_fields(stored, {"/spec": ours.spec.to_json()})
        other = "other " if upgrading else ""
        say(f"{subject} replaced: its content differed, and no {other}Instance used it")
    elif stored:
        say(f"{subject} already installed")
    elif await _create(cluster, ours):
        say(f"{subject} created")
    else:
        await _publish_one(cluster, package, upgrading)  # To compare with what got there first.


def _subject(cluster: ClusterClient, package: LoadedPackage) -> str:
    return f"operatorversion {cluster.namespace}/{package.operator_version.metadata.name}"


async def _find_stored(
    cluster: ClusterClient, package: LoadedPackage, upgrading: Instance | None
) -> OperatorVersion | None:
    """Return the stored OperatorVersion of that name. Fail if it differs and is in use."""
    ours = package.operator_version
    body = await cluster.find(OperatorVersion, ours.metadata.name)
    stored = OperatorVersion.model_validate(body) if body else None
    if stored and _differ(stored, ours):
        await _require_unused(cluster, ours.metadata.name, upgrading)
    return stored


def _differ(stored: OperatorVersion, ours: OperatorVersion) -> bool:
    return not same(stored.spec.to_json(), ours.spec.to_json())


async def _create(
    cluster: ClusterClient, resource: Operator | OperatorVersion, dry_run: bool = False
) -> bool:
    """Create a resource; return False if another installation has just created it."""
    try:
        await cluster.create(resource, dry_run)
    except ApiError as error:
        if not error.conflict:
            raise
        return False
    return True


async def _require_unused(cluster: ClusterClient, name: str, upgrading: Instance | None) -> None:
    """Fail if an Instance in any namespace uses it, since a change would upgrade that Instance."""
    problem = (
        f'OperatorVersion "{name}" is in namespace "{cluster.namespace}" with other content, and '
        "{}. Nothing was changed. Raise operatorVersion in operator.yaml, or use the one that is "
        "there: give the operator's name and --in-cluster."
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
