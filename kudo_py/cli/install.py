"""`kudo install`."""

from pathlib import Path

import click

from kudo_py.api.base import Json
from kudo_py.api.instance import Instance
from kudo_py.cli import changes, options
from kudo_py.cli.cluster import Access, Cluster
from kudo_py.cli.local import open_package, rehearse
from kudo_py.cli.publishing import publish, require_kubernetes
from kudo_py.cli.text import say, warn
from kudo_py.cli.waiting import until_ready
from kudo_py.errors import KudoError
from kudo_py.kube import ApiError
from kudo_py.kube.kinds import NAMESPACE
from kudo_py.packages import Package
from kudo_py.render import Renderer


@click.command()
@options.folder_argument
@options.new_instance_option
@click.option("--skip-instance", is_flag=True, help="Install only the package.")
@click.option("--create-namespace", is_flag=True, help="Create the namespace, which must be new.")
@options.parameter_options
@options.wait_options
@options.cluster_options
@options.asynchronous
async def install(
    folder: Path,
    name: str | None,
    skip_instance: bool,
    create_namespace: bool,
    given: Json,
    wait: bool,
    wait_time: int | None,
    access: Access,
) -> None:
    """Install the package in FOLDER and create an Instance of it.

    The package and the parameters are checked, and the deploy plan is rendered, before anything
    is written. An OperatorVersion of the same name with other content is replaced only if no
    Instance uses it.

    \b
    Example:
      kudo install ./valkey --instance cache -p password=s3cret --wait
    """
    if skip_instance and (name or given or wait):
        raise click.UsageError(
            "--skip-instance creates no Instance, so leave out --instance, -p, -P and --wait."
        )
    async with Renderer() as renderer:
        package = await open_package(folder, renderer)
        async with access.connect() as cluster:
            instance = None
            if not skip_instance:
                blueprint = package.blueprint(cluster.namespace)
                instance, target = changes.installed(name, blueprint, given)
                await _require_free(cluster, instance.metadata.name)
                await rehearse(package, renderer, instance, target)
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
