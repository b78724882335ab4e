"""What `kudo init` does in a cluster, in the order that is safe."""

import asyncio
from dataclasses import dataclass

from kudo_py.api import uninstall_guard
from kudo_py.api.base import Json
from kudo_py.api.crds import definitions
from kudo_py.cli.cluster import kudo_migration
from kudo_py.cli.output.text import say
from kudo_py.errors import KudoError, listing
from kudo_py.installation.installer import Installer
from kudo_py.installation.kudo_installation import KudoInstallation
from kudo_py.installation.manifests import (
    CONTROLLER,
    Choices,
    account_of,
    deployment_in,
    describe,
    manifests,
)
from kudo_py.installation.versions import check_fields_survive, check_move
from kudo_py.kube import UnreachableError
from kudo_py.kube.kinds import CRD

_POLL_SECONDS = 0.5


@dataclass(frozen=True)
class Wish:
    choices: Choices
    crd_only: bool
    upgrade: bool
    downgrade: bool

    def objects(self, installed: Json | None = None) -> list[Json]:
        return definitions() if self.crd_only else manifests(self.choices, installed)


async def checked(installer: Installer, wish: Wish) -> list[Json]:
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


async def install(
    installer: Installer,
    kudo: KudoInstallation,
    objects: list[Json],
    seconds: float | None,
    report: kudo_migration.Report,
) -> None:
    crds = [body for body in objects if body["kind"] == CRD.name]
    if kudo.is_active:
        for body in objects:  # A refusal must come while KUDO still works.
            await installer.apply(body, dry_run=True)
        await kudo_migration.result(kudo, report)
    await kudo_migration.stop_manager(kudo, seconds, report)
    for body in crds:
        report(f"{describe(body)} {await installer.apply(body)}")
    # The controller may never start, and a confined one has no right to keep the guard.
    if not deployment_in(objects) or await installer.has_instances():
        for body in uninstall_guard.manifests():
            report(f"{describe(body)} {await installer.apply_unmarked(body)}")
    async for part in kudo.release_instances():
        report(f"{part} deleted")
    for body in objects:
        if body not in crds:
            report(f"{describe(body)} {await installer.apply(body)}")
    if kudo.is_active:
        await kudo_migration.mention_leftovers(kudo, report)


async def rehearse(
    installer: Installer, kudo: KudoInstallation, objects: list[Json], report: kudo_migration.Report
) -> None:
    for part in (*kudo.manager, *kudo.webhooks):
        report(f"{part} deleted (dry run)")
    for body in objects:
        report(f"{describe(body)} {await installer.apply(body, dry_run=True)} (dry run)")
    await kudo_migration.mention_leftovers(kudo, report)
    await kudo_migration.result(kudo, report)


async def verify(installer: Installer, wish: Wish) -> None:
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


async def until_ready(
    installer: Installer, objects: list[Json], seconds: float | None, report: kudo_migration.Report
) -> None:
    latest = ""
    try:
        async with asyncio.timeout(seconds):
            while holdup := await _holdup(installer, objects):
                if holdup != latest:
                    report(f"Waiting for {holdup}")
                latest = holdup
                await asyncio.sleep(_POLL_SECONDS)
    except TimeoutError:
        raise KudoError(
            f"Gave up waiting after {seconds} s. Nothing was undone; --wait-timeout sets the "
            f"limit.\n{latest}".rstrip()
        ) from None
    report("The installation is ready.")


async def _holdup(installer: Installer, objects: list[Json]) -> str:
    try:
        return await installer.holdup(objects)
    except UnreachableError as error:  # A restart of the API server is no reason to give up.
        return f"an answer. {error}"
