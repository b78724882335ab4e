"""`kudo init`, which installs or upgrades kudo-py itself."""

from contextlib import suppress
from functools import partial

import click
from click.core import ParameterSource

from kudo_py.cli.arguments import options
from kudo_py.cli.cluster.resources import ClusterOptions
from kudo_py.cli.commands.init import steps
from kudo_py.cli.output.formats import show_manifests
from kudo_py.cli.output.text import printable, say
from kudo_py.installation.installer import connect_installer
from kudo_py.installation.kudo_migration.kudo_installation import KudoInstallation
from kudo_py.installation.manifests import SYSTEM_NAMESPACE, ManifestOptions
from kudo_py.packages.sources.home import write_home

_CONTROLLER_FLAGS = ("image", "tag", "pull_policy", "account")
_WRITING_FLAGS = ("upgrade", "allow_downgrade", "dry_run", "wait", "output")
_EXCLUSIONS = {
    "client_only": (*_CONTROLLER_FLAGS, *_WRITING_FLAGS, "crd_only", "verify"),
    "verify": _WRITING_FLAGS,
    "crd_only": _CONTROLLER_FLAGS,
    "dry_run": ("wait",),
    "image": ("tag",),
}


@click.command()
@options.name_option(
    "-i",
    "--kudo-image",
    "image",
    help="The controller's image. The default is the installed one, or kudo-py at this version.",
)
@options.name_option("--version", "tag", help="Use another tag of the default image.")
@click.option(
    "--kudo-image-pull-policy",
    "pull_policy",
    type=click.Choice(["Always", "IfNotPresent", "Never"]),
    help="The pull policy. The default is the installed one, or else IfNotPresent.",
)
@options.name_option(
    "--service-account",
    "account",
    help=f"Run as this existing account of {SYSTEM_NAMESPACE}. It gets the controller's roles.",
)
@click.option("--upgrade", is_flag=True, help="Replace an older version, or migrate from KUDO.")
@click.option("--allow-downgrade", is_flag=True, help="Replace a newer version. It may lose data.")
@click.option("--crd-only", is_flag=True, help="Install only the CRDs, and no controller.")
@click.option(
    "--dry-run",
    is_flag=True,
    help="List the objects, with no cluster. With --upgrade, show what would change or break.",
)
@options.output_option
@click.option(
    "--verify", is_flag=True, help="Change nothing, and fail unless it is installed and ready."
)
@click.option("-w", "--wait", is_flag=True, help="Wait until the controller is ready.")
@click.option(
    "--wait-timeout",
    type=click.IntRange(min=0),
    default=300,
    show_default=True,
    metavar="SECONDS",
    help="How long to wait for the controller, or for KUDO's manager to stop. 0 means no limit.",
)
@click.option("-c", "--client-only", is_flag=True, help="Only create the home directory.")
@click.option(
    "--unsafe-self-signed-webhook-ca",
    is_flag=True,
    expose_value=False,
    help="It is accepted for KUDO's scripts. The controller always issues its own certificate.",
)
@options.cluster_options
@options.asynchronous
async def init(
    upgrade: bool,
    allow_downgrade: bool,
    crd_only: bool,
    dry_run: bool,
    output: str | None,
    verify: bool,
    wait: bool,
    wait_timeout: int,
    client_only: bool,
    access: ClusterOptions,
    **chosen: str | None,
) -> None:
    """Install or upgrade the CRDs and the controller, in the namespace kudo-system.

    It applies the same objects as `kubectl apply -k deploy/`, and is safe to repeat. The image,
    pull policy and account of an installation stay unless you name others; an upgrade takes the
    new version's tag from the same repository. --namespace cannot move it.

    If KUDO is installed it needs --upgrade, and then deletes only KUDO's manager and webhook.

    \b
    Examples:
      kudo init --kudo-image registry.example.com/kudo-py:0.1.0 --wait
      kudo init --upgrade --dry-run
      kudo init --upgrade --wait
      kudo init --dry-run -o yaml > kudo.yaml
    """
    _check_flags(click.get_current_context())
    if client_only:
        write_home(options.home())
        say(f"$KUDO_HOME has been configured at {options.home()}")
        return
    if access.namespace not in (None, SYSTEM_NAMESPACE) and not crd_only:
        raise click.UsageError(
            f'The controller is installed in "{SYSTEM_NAMESPACE}" and serves every namespace, so '
            "leave out --namespace. To serve only one, run `kudo controller --namespace` yourself."
        )
    init_options = steps.InitOptions(ManifestOptions(**chosen), crd_only, upgrade, allow_downgrade)
    if dry_run and not upgrade:
        show_manifests(init_options.objects(), output)
        return
    report = partial(_report, to_stderr=bool(output))
    async with connect_installer(access.kubeconfig, access.timeout) as installer:
        kudo = await KudoInstallation.find(installer.client)
        if kudo.is_active and not upgrade:
            raise kudo.refusal()
        if verify:
            await steps.verify(installer, init_options)
            return
        objects = await steps.objects_to_apply(installer, init_options)
        if dry_run:
            await steps.report_dry_run(installer, kudo, objects, report)
        else:
            await steps.install(installer, kudo, objects, wait_timeout or None, report)
            with suppress(OSError):  # No command needs it to exist, and a CI job may have no home.
                write_home(options.home())
        if output:
            show_manifests(objects, output)
        if wait:
            await steps.until_ready(installer, objects, wait_timeout or None, report)


def _check_flags(context: click.Context) -> None:
    given = {
        option.name: option.opts[-1]
        for option in context.command.params
        if option.name and context.get_parameter_source(option.name) is ParameterSource.COMMANDLINE
    }
    for name, excluded in _EXCLUSIONS.items():
        if name in given and (clashes := [given[each] for each in excluded if each in given]):
            raise click.UsageError(f"{given[name]} does not go with {clashes[0]}. Leave one out.")
    if "wait_timeout" in given and not given.keys() & {"wait", "upgrade"}:
        raise click.UsageError("--wait-timeout does nothing without --wait. Add --wait.")


def _report(text: str, *, to_stderr: bool) -> None:
    """Print a line of progress: to standard error, if the manifests go to standard output."""
    click.echo(printable(text), err=to_stderr)
