"""`kudo diff`, which shows what a change would do."""

from pathlib import Path

import click

from kudo_py.api.base import Json
from kudo_py.cli.arguments import changes, options
from kudo_py.cli.arguments.package_finder import (
    PackageFinder,
    finder_options,
    in_cluster_option,
    optional_package_argument,
)
from kudo_py.cli.cluster.previewing import show_change
from kudo_py.cli.cluster.resources import ClusterClient, ClusterOptions
from kudo_py.cli.commands.diff.manifest_files import affected_instances
from kudo_py.cli.output.text import say
from kudo_py.engine.spec.desired_state import Blocker, resolve
from kudo_py.errors import KudoError
from kudo_py.render import Renderer

HAS_CHANGES = 1  # as `kubectl diff`


@click.command()
@optional_package_argument
@options.name_option("--instance", "name", help="The Instance's name.")
@click.option(
    "-f",
    "--filename",
    "manifests",
    multiple=True,
    type=click.Path(path_type=Path, allow_dash=True),
    metavar="FILE",
    help="Read Instances, typed objects and OperatorVersions from a file, a folder, or - for "
    "standard input. Repeatable.",
)
@finder_options
@in_cluster_option
@options.parameter_options
@options.cluster_options
@options.asynchronous
async def diff(
    reference: str | None,
    name: str | None,
    manifests: tuple[Path, ...],
    finder: PackageFinder,
    in_cluster: bool,
    given: Json,
    access: ClusterOptions,
) -> None:
    """Show what a change would do, and write nothing.

    It shows the plans that would run, each step's objects as a diff against the cluster, what
    would be pruned, and which pods would restart. With only --instance, it compares the present
    spec with the cluster. It exits with 0 for no change, 1 for changes, and 255 if the change
    would fail.

    \b
    Examples:
      kudo diff -f clusters/production/db.yaml
      kudo diff --instance db -p replicas=5
      kudo diff --instance db ./my-operator
    """
    if manifests and (reference or given):
        raise click.UsageError("-f takes everything from the files. Leave out PACKAGE, -p and -P.")
    if manifests:
        async with access.connect() as cluster:
            has_changes = await _diff_manifests(cluster, manifests, name)
    elif name:
        package = None
        if reference:
            async with Renderer() as renderer:
                family = await finder.find_family(
                    reference, renderer, access if in_cluster else None
                )
            package = family.package
        async with access.connect() as cluster:
            current = await cluster.instance(name)
            parsed_version = (
                package.parsed_version(cluster.namespace)
                if package
                else await cluster.parsed_version(current)
            )
            change = changes.prepare_version_change if package else changes.prepare_update
            has_changes = await show_change(cluster, *change(current, parsed_version, given))
    else:
        raise click.UsageError("Say what to compare: --instance, or -f.")
    if has_changes:
        raise click.exceptions.Exit(HAS_CHANGES)


async def _diff_manifests(
    cluster: ClusterClient, paths: tuple[Path, ...], name: str | None
) -> bool:
    affected = await affected_instances(cluster, paths)
    if name:
        affected = [each for each in affected if each[0].metadata.name == name]
        if not affected:
            raise KudoError(f'The files do not concern an Instance "{name}".')
    if not affected:
        say("No Instance uses these OperatorVersions, so no plan would run.")
    has_changes, problems = False, []
    for instance, parsed_version in affected:
        say(f"Instance {instance.metadata.namespace}/{instance.metadata.name}")
        try:
            if isinstance(desired := resolve(instance, parsed_version), Blocker):
                raise KudoError(f'Instance "{instance.metadata.name}": {desired.message}')
            has_changes |= await show_change(cluster, instance, desired)
        except KudoError as error:
            problems.append(str(error))
    if problems:
        raise KudoError("\n".join(problems))
    return has_changes
