"""`kudo adopt helm`."""

import click

from kudo_py.api import well_known
from kudo_py.api.instance import Instance
from kudo_py.api.names import NAME_RULE, is_valid_name
from kudo_py.api.operator_version import OperatorVersion
from kudo_py.cli.arguments import options
from kudo_py.cli.cluster.publishing import check_publishable, publish
from kudo_py.cli.cluster.resources import Cluster, ClusterOptions
from kudo_py.cli.cluster.waiting import until_ready
from kudo_py.cli.commands.adopt import handover, obstacles
from kudo_py.cli.commands.adopt.drafting import Draft, chart_for, draft_for
from kudo_py.cli.commands.adopt.release import Release, find_release, retire
from kudo_py.cli.commands.adopt.surveying import Survey, survey
from kudo_py.cli.output.text import note, say
from kudo_py.engine.adoption import pods, records
from kudo_py.engine.adoption.origin import values_secret
from kudo_py.errors import KudoError
from kudo_py.packages.sources.dependencies import ResolvedPackages
from kudo_py.sandbox.download import helm_program


@click.command()
@click.argument("name", metavar="RELEASE")
@click.option(
    "--chart",
    metavar="CHART",
    callback=options.not_empty,
    help="The release's chart: a folder, an archive, or whatever `helm pull` takes. "
    "Needed if it has subcharts, which Helm does not store.",
)
@click.option("--repo", metavar="URL", help="The chart repository in which --chart is a name.")
@options.name_option(
    "--service-account", "account", help="The account whose rights the Instance's plans have."
)
@click.option(
    "--accept-differences",
    is_flag=True,
    help="Adopt the release even though that changes its objects, as --dry-run shows.",
)
@click.option("--dry-run", is_flag=True, help="Check everything, and write nothing.")
@options.wait_options
@options.cluster_options
@options.asynchronous
async def helm(
    name: str,
    chart: str | None,
    repo: str | None,
    account: str | None,
    accept_differences: bool,
    dry_run: bool,
    wait: bool,
    wait_time: int | None,
    access: ClusterOptions,
) -> None:
    """Turn the Helm release RELEASE into an Instance of the same name.

    The package is made from the chart that the release stores, and the parameters from its values.
    Passwords and volumes stay, no pod restarts, and no install hook runs again. The release is
    hidden from Helm, so `helm uninstall` can delete nothing.

    Nothing is written unless the Instance would render what is running. If the command is
    interrupted, run it again.

    \b
    Examples:
      kudo adopt helm web --dry-run
      kudo adopt helm cache --chart oci://registry.example.com/charts/redis --wait
    """
    for text in filter(None, (name, account)):
        if not is_valid_name(text):
            raise click.UsageError(f"{text!r} is not a name. {NAME_RULE}")
    if not name:
        raise click.UsageError("RELEASE is empty.")
    if repo and not chart:
        raise click.UsageError("--repo says where --chart is. Add --chart.")
    if dry_run and wait:
        raise click.UsageError("--dry-run makes nothing. Leave out --wait.")
    async with access.connect() as cluster:
        release = await find_release(cluster, name)
        if instance := await _adopted_already(cluster, release):
            if not dry_run:
                await handover.record_uid(cluster, instance)
            say(f"instance {cluster.namespace}/{name} has adopted the release already")
        else:
            stored = records.objects_in(release.stored.get("manifest") or "")
            await obstacles.require_no_flux(cluster, stored, is_accepted=accept_differences)
            files = chart_for(release, chart, repo, helm_program(note))
            draft = draft_for(release, files, cluster.namespace, account or "")
            found = await _checked(cluster, release, draft, accept_differences=accept_differences)
            instance = await _adopt(cluster, release, draft, found, dry_run=dry_run)
        if instance and wait:
            await until_ready(cluster, instance, wait_time)


async def _adopted_already(cluster: Cluster, release: Release) -> Instance | None:
    if (body := await cluster.find(Instance, release.name)) is None:
        return None
    instance = Instance.model_validate(body)
    is_its_heir = release.is_retired and well_known.HELM_RELEASE in instance.metadata.annotations
    if instance.deleting or not is_its_heir:
        raise KudoError(
            f'Instance "{release.name}" already exists in namespace "{cluster.namespace}", and the '
            "release's Instance needs that name. `kubectl delete --cascade=orphan` deletes an "
            "Instance and leaves its objects."
        )
    return instance


async def _checked(
    cluster: Cluster, release: Release, draft: Draft, *, accept_differences: bool
) -> Survey:
    found = await survey(cluster, release, draft)
    await obstacles.require_no_other_owner(cluster, release.name, found.parts)
    obstacles.require_no_duplicate_keys(found.parts)
    await obstacles.require_rights(cluster, draft.instance.spec.service_account_name, found.parts)
    _describe(release, draft, found)
    if any(part.differences for part in found.parts) and not accept_differences:
        problem = "Adopting would change what is running, as shown above, so nothing was written."
        advice = "Make the release match with `helm upgrade`, or add --accept-differences."
        if release.is_retired:
            advice = (
                "An earlier adoption has retired the release, so its values may be out of date. "
                f"Give it back to Helm with `{_revival(cluster, release)}`. {advice}"
            )
        raise KudoError(f"{problem} {advice}")
    return found


def _describe(release: Release, draft: Draft, found: Survey) -> None:
    name, parameters = release.name, draft.instance.spec.parameters
    say(
        f"Release {name}, revision {release.origin.revision}, becomes an Instance of "
        f"{draft.target.parsed_version.name}."
    )
    if parameters:
        say(f"Parameters: {', '.join(parameters)}")
    if draft.secret_values:
        say(f"Parameters from Secret {values_secret(name)}: {', '.join(draft.secret_values)}")
    restarts = []
    for part in found.parts:
        for difference in part.differences:
            say(f"  differs: {part.ref}: {draft.redactor.redact(difference)}")
        if part.is_taken_hook or not (part.differences or part.is_hook):
            say(f"  {'adopt' if part.rendered else 'leave'}: {part.ref}")
        if part.changes_pods and part.live and pods.is_workload(part.live) and not part.is_hook:
            restarts.append(str(part.ref))
    say(f"Pods that would restart: {', '.join(restarts)}" if restarts else "No pod would restart.")


async def _adopt(
    cluster: Cluster, release: Release, draft: Draft, found: Survey, *, dry_run: bool
) -> Instance | None:
    """The release is retired before any object is touched, and the Instance comes last."""
    family, subject = ResolvedPackages([draft.package]), f"{cluster.namespace}/{release.name}"
    secrets = await handover.secrets_for(cluster, draft, found)
    await _require_free_version(cluster, draft)
    await check_publishable(cluster, family, creating=draft.instance)
    if dry_run:
        say("Nothing was written, as this is a dry run.")
        return None
    await publish(cluster, family)
    for secret in secrets:
        await handover.write_secret(cluster, secret)
    await retire(cluster, release)
    say(f"release {subject} retired")
    for part in found.parts:
        await handover.offer(cluster, part)
    created = await handover.create_instance(cluster, draft, found)
    say(f"instance {subject} created")
    say("To go back to Helm:")
    say(f"  kubectl delete instance {release.name} -n {cluster.namespace} --cascade=orphan")
    say(f"  {_revival(cluster, release)}")
    return created


def _revival(cluster: Cluster, release: Release) -> str:
    """Return the command that gives a retired release back to Helm."""
    subject = f"{release.kind.plural} -n {cluster.namespace}"
    selector = f"owner={records.RETIRED},name={release.name}"
    return f"kubectl label {subject} -l {selector} owner=helm --overwrite"


async def _require_free_version(cluster: Cluster, draft: Draft) -> None:
    """A chart that is rebuilt from a release lacks the comments of the one that was imported."""
    ours = draft.package.operator_version
    theirs = await cluster.find(OperatorVersion, ours.metadata.name)
    if theirs and OperatorVersion.model_validate(theirs).spec.to_json() != ours.spec.to_json():
        raise KudoError(
            f'OperatorVersion "{ours.metadata.name}" exists with other content. Give the chart '
            "that it was made from with --chart, or delete it if no Instance uses it."
        )
