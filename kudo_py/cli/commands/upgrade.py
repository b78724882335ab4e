"""`kudo upgrade`."""

from uuid import uuid4

import click

from kudo_py.api.base import Json
from kudo_py.api.instance import Instance
from kudo_py.cli.arguments import changes, options
from kudo_py.cli.arguments.package_finder import (
    PackageFinder,
    finder_options,
    in_cluster_option,
    package_argument,
)
from kudo_py.cli.cluster import previewing, typed
from kudo_py.cli.cluster.preflight import run_preflight
from kudo_py.cli.cluster.publishing import check_publishable, publish, require_kubernetes
from kudo_py.cli.cluster.resources import ClusterClient, ClusterOptions
from kudo_py.cli.cluster.waiting import until_ready
from kudo_py.cli.output.text import say, warn
from kudo_py.engine.spec.desired_state import DesiredState, public_digest, resolve
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.render import Renderer


@click.command()
@package_argument
@options.instance_option
@finder_options
@in_cluster_option
@options.parameter_options
@options.dry_run_option
@options.wait_options
@options.cluster_options
@options.asynchronous
async def upgrade(
    reference: str,
    finder: PackageFinder,
    in_cluster: bool,
    name: str,
    given: Json,
    dry_run: bool,
    wait: bool,
    wait_time: int | None,
    access: ClusterOptions,
) -> None:
    """Move an Instance to PACKAGE, which runs its upgrade plan.

    PACKAGE is as for `kudo install`. It must be the same operator, with a higher operatorVersion.
    Values of parameters that it no longer has are removed. The plan is rendered before anything
    is written.

    While an upgrade has not completed, give the same version to try it again with the package as
    it is now, or the version that last completed to go back.

    \b
    Examples:
      kudo upgrade valkey --instance cache --wait
      kudo upgrade ./my-operator --instance db
    """
    async with Renderer() as renderer:
        family = await finder.find_family(reference, renderer, access if in_cluster else None)
        async with access.connect() as cluster:
            current = await cluster.instance(name)
            old, last_completed = await _versions(cluster, current)
            new = family.package.parsed_version(cluster.namespace)
            wanted, desired = changes.prepare_upgrade(current, old, new, given, last_completed)
            await run_preflight(family, renderer, wanted, desired, cluster)
            await require_kubernetes(cluster, family)
            if owner := await typed.find_owner(cluster, current):
                raise typed.upgrade_error(owner, current, new.name, reference)
            if dry_run:
                await check_publishable(cluster, family, upgrading=current)
                await previewing.show_change(cluster, wanted, desired)
                return

            await publish(cluster, family, upgrading=current)
            # The controller works from the stored OperatorVersion, whose digest may differ.
            stored = resolve(wanted, await cluster.parsed_version(wanted))
            desired = stored if isinstance(stored, DesiredState) else desired
            fields: Json = {
                "/spec/operatorVersion": wanted.spec.operator_version.to_json(),
                "/spec/parameters": wanted.spec.parameters,
            }
            if retried := changes.plan_to_retry(current, desired):
                fields["/spec/planExecution"] = {"planName": retried, "uid": str(uuid4())}
            written = Instance.model_validate(await cluster.set_fields(current, fields))
            for dropped in sorted(current.spec.parameters.keys() - wanted.spec.parameters.keys()):
                warn(f'{new} has no parameter "{dropped}", so its value was removed.')
            say(f"instance {cluster.namespace}/{name} updated")
            if retried:
                say(f'Plan "{retried}" had failed, and runs again.')
            if wait:
                attempt = current.status.attempted
                replaced = (
                    attempt
                    if attempt and public_digest(attempt.digest) != desired.revision.digest
                    else None
                )
                await until_ready(cluster, written, wait_time, replaced)


async def _versions(
    cluster: ClusterClient, instance: Instance
) -> tuple[ParsedVersion, ParsedVersion | None]:
    """Return the spec's OperatorVersion and the one that last completed.

    If the spec's has been deleted, the one that last completed takes its place.
    """
    last_completed = await cluster.find_completed_version(instance)
    asked_for = await cluster.find_version(instance) or last_completed
    return asked_for or await cluster.parsed_version(instance), last_completed
