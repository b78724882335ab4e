"""`kudo init`."""

import asyncio
from dataclasses import dataclass

import click
from click.core import ParameterSource

from kudo_py.api.base import Json
from kudo_py.api.crds import definitions
from kudo_py.cli import options
from kudo_py.cli.cluster import Access
from kudo_py.cli.formats import show_manifests
from kudo_py.cli.text import printable, say
from kudo_py.errors import KudoError, listing
from kudo_py.installation.installer import Installer, installing
from kudo_py.installation.manifests import (
    CONTROLLER,
    HOME,
    Choices,
    account_of,
    deployment_in,
    describe,
    manifests,
)
from kudo_py.installation.versions import check_fields_survive, check_move
from kudo_py.kube import UnreachableError

_POLL_SECONDS = 0.5
_ABOUT_THE_CONTROLLER = ("image", "tag", "pull_policy", "account")
_ABOUT_WRITING = ("upgrade", "allow_downgrade", "dry_run", "wait", "output")
_EXCLUSIONS = {
    "client_only": (*_ABOUT_THE_CONTROLLER, *_ABOUT_WRITING, "crd_only", "verify"),
    "verify": _ABOUT_WRITING,
    "crd_only": _ABOUT_THE_CONTROLLER,
    "dry_run": ("wait",),
    "image": ("tag",),
}


@click.command()
@options.name_option(
    "-i",
    "--kudo-image",
    "image",
    help="The controller's image. By default the installed one, or else kudo-py at this version.",
)
@options.name_option("--version", "tag", help="Another tag of the default image.")
@click.option(
    "--kudo-image-pull-policy",
    "pull_policy",
    type=click.Choice(["Always", "IfNotPresent", "Never"]),
    help="By default the installed one, or else IfNotPresent.",
)
@options.name_option(
    "--service-account",
    "account",
    help=f"Run as this existing account of {HOME}, which is given the controller's roles.",
)
@click.option("--upgrade", is_flag=True, help="Replace an older version.")
@click.option("--allow-downgrade", is_flag=True, help="Replace a newer version. It may lose data.")
@click.option("--crd-only", is_flag=True, help="Only the CRDs, for a controller run elsewhere.")
@click.option("--dry-run", is_flag=True, help="Only list the objects. It needs no cluster.")
@options.output_option
@click.option(
    "--verify", is_flag=True, help="Change nothing, and fail unless all is in place and ready."
)
@click.option("-w", "--wait", is_flag=True, help="Wait for the controller, and say what holds it.")
@click.option(
    "--wait-timeout",
    type=click.IntRange(min=0),
    default=300,
    show_default=True,
    metavar="SECONDS",
    help="When --wait gives up. 0 is no limit.",
)
@click.option(
    "-c", "--client-only", is_flag=True, help="Leave the cluster alone. For KUDO's scripts."
)
@click.option(
    "--unsafe-self-signed-webhook-ca",
    is_flag=True,
    expose_value=False,
    help="For KUDO's scripts. The controller always issues its own certificate.",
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
    access: Access,
    **chosen: str | None,
) -> None:
    """Install or upgrade the CRDs and the controller, in the namespace kudo-system.

    It applies the same objects as `kubectl apply -k deploy/`, deletes nothing, and is safe to
    repeat. The image, pull policy and account of an installation stay unless you name others; an
    upgrade takes the new version's tag from the same repository. --namespace cannot move it.

    \b
    Examples:
      kudo init --kudo-image registry.example.com/kudo-py:0.1.0 --wait
      kudo init --upgrade --wait
      kudo init --dry-run -o yaml > kudo.yaml
    """
    _check_flags(click.get_current_context())
    if client_only:
        say("The command line needs no set-up. The cluster was left alone.")
        return
    if access.namespace not in (None, HOME) and not crd_only:
        raise click.UsageError(
            f'The controller is installed in "{HOME}" and serves every namespace, so leave out '
            "--namespace. To serve only one, run `kudo controller --namespace` yourself."
        )
    wish = _Wish(Choices(**chosen), crd_only, upgrade, allow_downgrade)
    if dry_run:
        show_manifests(wish.objects(), output)
        return
    async with installing(access.kubeconfig, access.timeout) as installer:
        await installer.refuse_beside_kudo()
        if verify:
            await _verify(installer, wish)
            return
        objects = await _checked(installer, wish)
        for body in objects:
            effect = await installer.apply(body)
            _report(f"{describe(body)} {effect}", aside=bool(output))
        if output:
            show_manifests(objects, output)
        if wait:
            await _until_ready(installer, objects, wait_timeout or None, aside=bool(output))


@dataclass(frozen=True)
class _Wish:
    choices: Choices
    crd_only: bool
    upgrade: bool
    downgrade: bool

    def objects(self, installed: Json | None = None) -> list[Json]:
        return definitions() if self.crd_only else manifests(self.choices, installed)


def _check_flags(context: click.Context) -> None:
    given = {
        option.name: option.opts[-1]
        for option in context.command.params
        if option.name and context.get_parameter_source(option.name) is ParameterSource.COMMANDLINE
    }
    for name, excluded in _EXCLUSIONS.items():
        if name in given and (clashes := [given[each] for each in excluded if each in given]):
            raise click.UsageError(f"{given[name]} does not go with {clashes[0]}. Leave one out.")
    if "wait_timeout" in given and "wait" not in given:
        raise click.UsageError("--wait-timeout does nothing without --wait. Add --wait.")


async def _checked(installer: Installer, wish: _Wish) -> list[Json]:
    """The objects to apply. Every refusal comes here, before the first write."""
    installed = await installer.deployment()
    objects = wish.objects(installed)
    if wanted := deployment_in(objects):
        if installed:
            check_move(installed, wanted, upgrade=wish.upgrade, downgrade=wish.downgrade)
        if account_of(wanted) != CONTROLLER:
            await installer.require_account(account_of(wanted))
    if not wish.downgrade:
        for definition in definitions():
            if present := await installer.find(definition):
                check_fields_survive(present, definition)
    return objects


async def _verify(installer: Installer, wish: _Wish) -> None:
    objects = wish.objects(await installer.deployment())
    faults = [
        f"{describe(body)} {'is missing' if effect == 'created' else 'differs'}"
        for body in objects
        if (effect := await installer.apply(body, dry_run=True)) != "unchanged"
    ]
    if faults:
        raise KudoError(
            "The cluster does not have what `kudo init` would install. Run it to change that.\n"
            + listing(faults, most=len(objects), separator="\n")
        )
    if holdup := await installer.holdup(objects):
        raise KudoError(f"The installation is in place, but not ready.\n{holdup}")
    say("The installation is in place and ready.")


async def _until_ready(
    installer: Installer, objects: list[Json], seconds: float | None, *, aside: bool
) -> None:
    latest = ""
    try:
        async with asyncio.timeout(seconds):
            while holdup := await _holdup(installer, objects):
                if holdup != latest:
                    _report(f"Waiting for {holdup}", aside=aside)
                latest = holdup
                await asyncio.sleep(_POLL_SECONDS)
    except TimeoutError:
        raise KudoError(
            f"Gave up waiting after {seconds} s. Nothing was undone; --wait-timeout sets the "
            f"limit.\n{latest}".rstrip()
        ) from None
    _report("The installation is ready.", aside=aside)


async def _holdup(installer: Installer, objects: list[Json]) -> str:
    try:
        return await installer.holdup(objects)
    except UnreachableError as error:  # A restart of the API server is no reason to give up.
        return f"an answer. {error}"


def _report(text: str, *, aside: bool) -> None:
    """`aside`: standard output is taken by the manifests."""
    click.echo(printable(text), err=aside)
