"""`kudo package render`."""

import click

from kudo_py.api.base import Json
from kudo_py.cli import changes, options
from kudo_py.cli.formats import yaml_stream
from kudo_py.cli.local import checked
from kudo_py.cli.lookup import Lookup, lookup_options, package_argument
from kudo_py.engine.blueprint import DEPLOY
from kudo_py.render import Renderer


@click.command()
@options.global_options
@package_argument
@options.new_instance_option
@options.namespace_option(default="default", show_default=True, help="The Instance's namespace.")
@options.name_option("--plan", default=DEPLOY, show_default=True, help="The plan to render.")
@lookup_options
@options.parameter_options
@options.asynchronous
async def render(
    reference: str, lookup: Lookup, name: str | None, namespace: str, plan: str, given: Json
) -> None:
    """Print the objects that a plan would apply.

    It checks PACKAGE, and prints a YAML stream in the order of the plan's steps.
    What only a run can know is left out: owner references, the run's uid and the dependencies
    hash. In templates, `previous` is none.

    \b
    Example:
      kudo package render ./valkey --instance cache -n shop -p password=s3cret
    """
    async with Renderer() as renderer:
        local = await checked(await lookup.find(reference), renderer)
        instance, target = changes.installed(name, local.blueprint(namespace), given)
        objects = await local.render(renderer, instance, target, plan)
    click.echo(yaml_stream(objects), nl=False)
