"""`kudo install`."""

from dataclasses import replace

import click

from kudo_py.api.base import Json, Resource
from kudo_py.api.instance import Instance
from kudo_py.api.names import NAME_RULE, is_valid_name
from kudo_py.cli.arguments import changes, options
from kudo_py.cli.arguments.package_finder import (
    PackageFinder,
    finder_options,
    in_cluster_option,
    package_argument,
)
from kudo_py.cli.cluster.preflight import run_preflight
from kudo_py.cli.cluster.publishing import publish, require_kubernetes
from kudo_py.cli.cluster.resources import ClusterClient, ClusterOptions
from kudo_py.cli.cluster.waiting import until_ready
from kudo_py.cli.output.formats import show_manifests
from kudo_py.cli.output.text import say, warn
from kudo_py.errors import KudoError
from kudo_py.kube import ApiError
from kudo_py.kube.kinds import NAMESPACE
from kudo_py.packages import LoadedPackage
from kudo_py.packages.package import render_namespace
from kudo_py.packages.sources.dependencies import ResolvedPackages
from kudo_py.packages.values.chart_flags import with_nulls_in_text
from kudo_py.render import Renderer


@click.command()
@package_argument
@options.new_instance_option
@click.option("--skip-instance", is_flag=True, help="Install only the package.")
@click.option("--create-namespace", is_flag=True, help="Create the namespace, which must be new.")
@options.name_option(
    "--service-account", "account", help="Run the Instance's plans as this ServiceAccount."
)
@click.option("--dry-run", is_flag=True, help="Only show the objects. It needs no cluster.")
@options.output_option
@finder_options
@in_cluster_option
@options.parameter_options
@options.wait_options
@options.cluster_options
@options.asynchronous
async def install(
    reference: str,
    finder: PackageFinder,
    in_cluster: bool,
    name: str | None,
    skip_instance: bool,
    create_namespace: bool,
    account: str | None,
    dry_run: bool,
    output: str | None,
    given: Json,
    wait: bool,
    wait_time: int | None,
    access: ClusterOptions,
) -> None:
    """Install PACKAGE and what it depends on, and create an Instance of it.

    PACKAGE is the path of a folder or an archive, the URL of an archive, or the name of a package
    in a repository or of a bundled one. A path needs a slash: ./valkey.

    The packages and the parameters are checked, and the deploy plan is rendered, before anything
    is written. An OperatorVersion of the same name with other content is replaced only if no
    Instance uses it.

    With --skip-instance, -o prints only OperatorVersions, so that the files of several versions
    can be applied together.

    \b
    Examples:
      kudo install valkey --instance cache -p password=s3cret --wait
      kudo install zookeeper --repo ours --operator-version 0.3.3
      kudo install ./my-operator --skip-instance --dry-run -o yaml > my-operator.yaml
    """
    if skip_instance and in_cluster:
        raise click.UsageError("--in-cluster with --skip-instance leaves nothing to install.")
    if skip_instance and (account or wait or ((name or given) and not create_namespace)):
        warn("--skip-instance creates no Instance, so the flags for one have no effect.")
    if output and not dry_run:
        raise click.UsageError("-o prints what a dry run would make. Add --dry-run.")
    if dry_run and (wait or create_namespace):
        raise click.UsageError("--dry-run makes nothing. Leave out --wait and --create-namespace.")
    if account and not is_valid_name(account):
        raise click.UsageError(f"--service-account {account!r} is not a name. {NAME_RULE}")

    async def prepare_instance(namespace: str, cluster: ClusterClient | None) -> Instance | None:
        if skip_instance:
            return None
        instance, desired = changes.prepare_install(
            name, family.package.parsed_version(namespace), given
        )
        spec = instance.spec.replace(service_account_name=account or "")
        if output:
            spec = spec.replace(
                parameters=with_nulls_in_text(desired.parsed_version, spec.parameters)
            )
        instance = instance.replace(spec=spec)
        await run_preflight(family, renderer, instance, desired, cluster)
        return instance

    async with Renderer() as renderer:
        family = await finder.find_family(reference, renderer, access if in_cluster else None)
        if dry_run:
            namespace = access.namespace or family.package.operator_version.metadata.namespace
            instance = await prepare_instance(namespace or "default", None)
            # Each version would repeat its Operator, and kustomize refuses an object given twice.
            with_operators = not (skip_instance and output)
            show_manifests(_manifests(family, instance, namespace, with_operators), output)
            return
        async with access.connect() as cluster:
            if instance := await prepare_instance(cluster.namespace, cluster):
                await _require_free(cluster, instance.metadata.name)
            await require_kubernetes(cluster, family)

            if create_namespace:
                values = instance.spec.parameters if instance else given
                await _create_namespace(cluster, family.package, renderer, name, values)
            else:
                await cluster.require_namespace("Add --create-namespace to create it.")
            await publish(cluster, family, creating=instance)
            if instance:
                created = Instance.model_validate(await cluster.create(instance))
                say(f"instance {cluster.namespace}/{created.metadata.name} created")
                if wait:
                    await until_ready(cluster, created, wait_time)


def _manifests(
    family: ResolvedPackages, instance: Instance | None, namespace: str, with_operators: bool
) -> list[Json]:
    resources: list[Resource] = []
    for package in [] if family.in_cluster else family.members:
        resources += [package.operator] if with_operators else []
        resources.append(package.operator_version)
    resources += [instance] if instance else []
    unique: dict[tuple[str, str], Json] = {}  # Two versions of a dependency share an Operator.
    for each in resources:
        placed = each.replace(metadata=each.metadata.replace(namespace=namespace))
        unique.setdefault((each.KIND, each.metadata.name), placed.manifest())
    return list(unique.values())


async def _require_free(cluster: ClusterClient, name: str) -> None:
    if body := await cluster.find(Instance, name):
        fix = (
            "It is being deleted: wait for that with `kudo uninstall --wait`."
            if Instance.model_validate(body).deleting
            else "Change it with `kudo update` or `kudo upgrade`, or choose another --instance."
        )
        raise KudoError(
            f'Instance "{name}" already exists in namespace "{cluster.namespace}". {fix}'
        )


async def _create_namespace(
    cluster: ClusterClient,
    package: LoadedPackage,
    renderer: Renderer,
    name: str | None,
    given: Json,
) -> None:
    parsed_version = _with_nothing_required(package).parsed_version(cluster.namespace)
    instance, desired = changes.prepare_install(name, parsed_version, given)
    body = await render_namespace(
        package, renderer, cluster.namespace, instance.metadata.name, desired.revision.parameters
    )
    try:
        await cluster.client.create(NAMESPACE.path(), body)
    except ApiError as error:
        if not error.conflict:
            raise
        raise KudoError(
            f'Namespace "{cluster.namespace}" already exists. Leave out --create-namespace.'
        ) from None
    say(f"namespace {cluster.namespace} created")


def _with_nothing_required(package: LoadedPackage) -> LoadedPackage:
    """Make every parameter optional, since --skip-instance needs no values for an Instance."""
    version = package.operator_version
    parameters = tuple(each.replace(required=False) for each in version.spec.parameters)
    spec = version.spec.replace(parameters=parameters)
    return replace(package, operator_version=version.replace(spec=spec))
