"""`kudo install`."""

import click

from kudo_py.api.base import Json
from kudo_py.api.instance import Instance
from kudo_py.cli import changes, options
from kudo_py.cli.cluster import Access, Cluster
from kudo_py.cli.formats import show_manifests
from kudo_py.cli.local import checked, rehearse
from kudo_py.cli.lookup import Lookup, lookup_options, package_argument
from kudo_py.cli.publishing import publish, require_kubernetes
from kudo_py.cli.text import say, warn
from kudo_py.cli.waiting import until_ready
from kudo_py.errors import KudoError
from kudo_py.kube import ApiError
from kudo_py.kube.kinds import NAMESPACE
from kudo_py.packages import Package
from kudo_py.packages.versions import NAME_RULE, is_valid_name
from kudo_py.render import Renderer


@click.command()
@package_argument
@options.new_instance_option
@click.option("--skip-instance", is_flag=True, help="Install only the package.")
@click.option("--create-namespace", is_flag=True, help="Create the namespace, which must be new.")
@options.name_option(
    "--service-account", "account", help="The account whose rights the Instance's plans have."
)
@click.option("--dry-run", is_flag=True, help="Only show what would be made, with no cluster.")
@options.output_option
@lookup_options
@options.parameter_options
@options.wait_options
@options.cluster_options
@options.asynchronous
async def install(
    reference: str,
    lookup: Lookup,
    name: str | None,
    skip_instance: bool,
    create_namespace: bool,
    account: str | None,
    dry_run: bool,
    output: str | None,
    given: Json,
    wait: bool,
    wait_time: int | None,
    access: Access,
) -> None:
    """Install PACKAGE and create an Instance of it.

    The package and the parameters are checked, and the deploy plan is rendered, before anything
    is written. An OperatorVersion of the same name with other content is replaced only if no
    Instance uses it.

    \b
    Examples:
      kudo install ./valkey --instance cache -p password=s3cret --wait
      kudo install ./valkey --skip-instance --dry-run -o yaml > valkey.yaml
    """
    if skip_instance and (name or given or account or wait):
        raise click.UsageError(
            "--skip-instance creates no Instance, so leave out --instance, -p, -P, "
            "--service-account and --wait."
        )
    if output and not dry_run:
        raise click.UsageError("-o prints what a dry run would make. Add --dry-run.")
    if dry_run and (wait or create_namespace):
        raise click.UsageError("--dry-run makes nothing. Leave out --wait and --create-namespace.")
    if account and not is_valid_name(account):
        raise click.UsageError(f"--service-account {account!r} is not a name. {NAME_RULE}")

    async def rehearsed(namespace: str) -> Instance | None:
        if skip_instance:
            return None
        instance, target = changes.installed(name, package.blueprint(namespace), given)
        await rehearse(package, renderer, instance, target)
        return instance.but(spec=instance.spec.but(service_account_name=account or ""))

    async with Renderer() as renderer:
        package = await checked(await lookup.find(reference), renderer)
        if dry_run:
            instance = await rehearsed(access.namespace or "default")
            show_manifests(_manifests(package, instance, access.namespace or ""), output)
            return
        async with access.connect() as cluster:
            if instance := await rehearsed(cluster.namespace):
                await _require_free(cluster, instance.metadata.name)
            await require_kubernetes(cluster, package)

            if create_namespace:
                await _create_namespace(cluster, package)
            else:
                await cluster.require_namespace("Add --create-namespace to create it.")
            await publish(cluster, package)
            if instance:
                created = Instance.model_validate(await cluster.create(instance))
                say(f"instance {cluster.namespace}/{created.metadata.name} created")
                if wait:
                    await until_ready(cluster, created, wait_time)


def _manifests(package: Package, instance: Instance | None, namespace: str) -> list[Json]:
    return [
        resource.but(metadata=resource.metadata.but(namespace=namespace)).manifest()
        for resource in (package.operator, package.operator_version, instance)
        if resource
    ]


async def _require_free(cluster: Cluster, name: str) -> None:
    if body := await cluster.find(Instance, name):
        fix = (
            "It is being deleted: wait for that with `kudo uninstall --wait`."
            if Instance.model_validate(body).deleting
            else "Change it with `kudo update` or `kudo upgrade`, or choose another --instance."
        )
        raise KudoError(
            f'Instance "{name}" already exists in namespace "{cluster.namespace}". {fix}'
        )


async def _create_namespace(cluster: Cluster, package: Package) -> None:
    metadata = {"name": cluster.namespace, "annotations": {"created-by": "kudo-cli"}}
    try:
        await cluster.client.create(NAMESPACE.path(), {"metadata": metadata})
    except ApiError as error:
        if not error.conflict:
            raise
        raise KudoError(
            f'Namespace "{cluster.namespace}" already exists. Leave out --create-namespace.'
        ) from None
    say(f"namespace {cluster.namespace} created")
    if template := package.operator.spec.namespace_manifest:
        warn(f'namespaceManifest is not supported: the namespace has nothing from "{template}".')
