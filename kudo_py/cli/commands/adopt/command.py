"""`kudo adopt helm`."""

import click

from kudo_py.api import well_known
from kudo_py.api.instance import Instance
from kudo_py.api.names import NAME_RULE, is_valid_name
from kudo_py.api.operator_version import OperatorVersion
from kudo_py.cli.arguments import options
from kudo_py.cli.cluster.publishing import check_publishable, publish
from kudo_py.cli.cluster.resources import ClusterClient, ClusterOptions
from kudo_py.cli.cluster.waiting import until_ready
from kudo_py.cli.commands.adopt import checks, transfer
from kudo_py.cli.commands.adopt.comparison import Comparison, compare_release
from kudo_py.cli.commands.adopt.drafting import AdoptionDraft, build_draft, load_chart
from kudo_py.cli.commands.adopt.release import StoredRelease, find_release, retire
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
    help="The release's chart: a folder, an archive, or anything that `helm pull` accepts. "
    "It is needed if the chart has subcharts, which Helm does not store.",
)
@click.option("--repo", metavar="URL", help="The chart repository in which --chart is a name.")
@options.name_option(
    "--service-account", "account", help="Run the Instance's plans as this ServiceAccount."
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
                await transfer.record_uid(cluster, instance)
            say(f"instance {cluster.namespace}/{name} has adopted the release already")
        else:
            stored = records.objects_in(release.stored.get("manifest") or "")
            await checks.require_no_flux(cluster, stored, is_accepted=accept_differences)
            files = load_chart(release, chart, repo, helm_program(note))
            draft = build_draft(release, files, cluster.namespace, account or "")
            found = await _check_release(
                cluster, release, draft, accept_differences=accept_differences
            )
            instance = await _adopt(cluster, release, draft, found, dry_run=dry_run)
        if instance and wait:
            await until_ready(cluster, instance, wait_time)


async def _adopted_already(cluster: ClusterClient, release: StoredRelease) -> Instance | None:
    """Return the Instance that has adopted the release. Fail if another has its name."""
    if (body := await cluster.find(Instance, release.name)) is None:
        return None
    instance = Instance.model_validate(body)
    is_adopted = release.is_retired and well_known.HELM_RELEASE in instance.metadata.annotations
    if instance.deleting or not is_adopted:
        raise KudoError(
            f'Instance "{release.name}" already exists in namespace "{cluster.namespace}", and the '
            "release's Instance needs that name. `kubectl delete --cascade=orphan` deletes an "
            "Instance and leaves its objects."
        )
    return instance


async def _check_release(
    cluster: ClusterClient,
    release: StoredRelease,
    draft: AdoptionDraft,
    *,
    accept_differences: bool,
) -> Comparison:
    """Compare the release with the draft and print the result. Fail if it cannot be adopted."""
    found = await compare_release(cluster, release, draft)
    await checks.require_no_other_owner(cluster, release.name, found.objects)
    checks.require_no_duplicate_keys(found.objects)
    await checks.require_rights(cluster, draft.instance.spec.service_account_name, found.objects)
    _show_comparison(release, draft, found)
    if any(obj.differences for obj in found.objects) and not accept_differences:
        problem = "Adopting would change what is running, as shown above, so nothing was written."
        advice = "Make the release match with `helm upgrade`, or add --accept-differences."
        if release.is_retired:
            advice = (
                "An earlier adoption has retired the release, so its values may be out of date. "
                f"Give it back to Helm with `{_return_to_helm_command(cluster, release)}`. {advice}"
            )
        raise KudoError(f"{problem} {advice}")
    return found


def _show_comparison(release: StoredRelease, draft: AdoptionDraft, found: Comparison) -> None:
    name, parameters = release.name, draft.instance.spec.parameters
    say(
        f"Release {name}, revision {release.origin.revision}, becomes an Instance of "
        f"{draft.desired.parsed_version.name}."
    )
    if parameters:
        say(f"Parameters: {', '.join(parameters)}")
    if draft.secret_values:
        say(f"Parameters from Secret {values_secret(name)}: {', '.join(draft.secret_values)}")
    restarts = []
    for obj in found.objects:
        for difference in obj.differences:
            say(f"  differs: {obj.ref}: {draft.redactor.redact(difference)}")
        if obj.is_taken_hook or not (obj.differences or obj.is_hook):
            say(f"  {'adopt' if obj.rendered else 'leave'}: {obj.ref}")
        if obj.changes_pods and obj.live and pods.is_workload(obj.live) and not obj.is_hook:
            restarts.append(str(obj.ref))
    say(f"Pods that would restart: {', '.join(restarts)}" if restarts else "No pod would restart.")


async def _adopt(
    cluster: ClusterClient,
    release: StoredRelease,
    draft: AdoptionDraft,
    found: Comparison,
    *,
    dry_run: bool,
) -> Instance | None:
    """Adopt the release: retire it before any object is touched, and create the Instance last."""
    family, subject = ResolvedPackages([draft.package]), f"{cluster.namespace}/{release.name}"
    secrets = await transfer.build_secrets(cluster, draft, found)
    await _require_free_version(cluster, draft)
    await check_publishable(cluster, family, creating=draft.instance)
    if dry_run:
        say("Nothing was written, as this is a dry run.")
        return None
    await publish(cluster, family)
    for secret in secrets:
        await transfer.write_secret(cluster, secret)
    await retire(cluster, release)
    say(f"release {subject} retired")
    for obj in found.objects:
        await transfer.mark_adoptable(cluster, obj)
    created = await transfer.create_instance(cluster, draft, found)
    say(f"instance {subject} created")
    say("To go back to Helm:")
    say(f"  kubectl delete instance {release.name} -n {cluster.namespace} --cascade=orphan")
    say(f"  {_return_to_helm_command(cluster, release)}")
    return created


def _return_to_helm_command(cluster: ClusterClient, release: StoredRelease) -> str:
    """Return the command that gives a retired release back to Helm."""
    subject = f"{release.kind.plural} -n {cluster.namespace}"
    selector = f"owner={records.RETIRED},name={release.name}"
    return f"kubectl label {subject} -l {selector} owner=helm --overwrite"


async def _require_free_version(cluster: ClusterClient, draft: AdoptionDraft) -> None:
    """Fail if an OperatorVersion of that name exists with other content.

    A chart that is rebuilt from a release lacks the comments of the one that was imported.
    """
    ours = draft.package.operator_version
    theirs = await cluster.find(OperatorVersion, ours.metadata.name)
    if theirs and OperatorVersion.model_validate(theirs).spec.to_json() != ours.spec.to_json():
        raise KudoError(
            f'OperatorVersion "{ours.metadata.name}" exists with other content. Give the chart '
            "that it was made from with --chart, or delete it if no Instance uses it."
        )
