"""`kudo package render`."""

import click

from kudo_py.api.base import Json
from kudo_py.cli.arguments import changes, options
from kudo_py.cli.arguments.package_finder import (
    PackageFinder,
    finder_options,
    in_cluster_option,
    package_argument,
)
from kudo_py.cli.cluster.resources import ClusterOptions
from kudo_py.cli.output.formats import yaml_stream
from kudo_py.cli.output.text import warn
from kudo_py.engine.objects import namespaces
from kudo_py.engine.objects.metadata import ref_of
from kudo_py.engine.spec.parsed_version import DEPLOY
from kudo_py.packages.values.inputs import split_inputs
from kudo_py.render import Renderer


@click.command()
@package_argument
@options.new_instance_option
@options.name_option("--plan", default=DEPLOY, show_default=True, help="The plan to render.")
@finder_options
@in_cluster_option
@options.parameter_options
@options.cluster_options
@options.asynchronous
async def render(
    reference: str,
    finder: PackageFinder,
    in_cluster: bool,
    name: str | None,
    plan: str,
    given: Json,
    access: ClusterOptions,
) -> None:
    """Print the objects that a plan would apply.

    It checks PACKAGE, and prints a YAML stream in the order of the plan's steps.
    A step with `forEach` is shown for each item. -p and -P also set the plan's inputs.
    What only a run can know is left out: owner references, the run's uid and the dependencies
    hash. In templates, `previous` is none. It needs a cluster only with --in-cluster, and
    otherwise the namespace is `default` unless you give one.

    \b
    Example:
      kudo package render ./valkey --instance cache -n shop -p password=s3cret
    """
    async with Renderer() as renderer:
        local = (
            await finder.find_family(reference, renderer, access if in_cluster else None)
        ).package
        namespace = access.namespace or local.operator_version.metadata.namespace or "default"
        parsed_version = local.parsed_version(namespace)
        parameters, inputs = split_inputs(parsed_version, plan, given)
        instance, desired = changes.prepare_install(name, parsed_version, parameters)
        objects = await local.render(renderer, instance, desired, plan, inputs, warn)
    if outside := next((ref for ref in map(ref_of, objects) if ref.namespace), None):
        warn(namespaces.needs_account(outside))
    click.echo(yaml_stream(objects), nl=False)
