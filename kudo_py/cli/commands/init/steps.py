"""The steps of `kudo init` in a cluster, in a safe order."""

import asyncio
from dataclasses import dataclass

from kudo_py.api import uninstall_guard
from kudo_py.api.base import Json
from kudo_py.api.crds import definitions
from kudo_py.cli.commands.init import kudo_migration
from kudo_py.cli.output.text import say
from kudo_py.errors import KudoError, listing
from kudo_py.installation.installer import Installer
from kudo_py.installation.kudo_migration.kudo_installation import KudoInstallation
from kudo_py.installation.manifests import (
    CONTROLLER,
    ManifestOptions,
    account_of,
    deployment_in,
    describe,
    manifests,
)
from kudo_py.installation.versions import check_no_fields_lost, check_version_change
from kudo_py.kube import UnreachableError
from kudo_py.kube.kinds import CRD

_POLL_SECONDS = 0.5


@dataclass(frozen=True)
class InitOptions:
    """What the flags of `kudo init` ask for."""

    options: ManifestOptions
    crd_only: bool
    upgrade: bool
    downgrade: bool

    def objects(self, installed: Json | None = None) -> list[Json]:
        return definitions() if self.crd_only else manifests(self.options, installed)


async def objects_to_apply(installer: Installer, init_options: InitOptions) -> list[Json]:
    """Return the objects to apply. Every check is made here, before the first write."""
    installed = await installer.deployment()
    objects = init_options.objects(installed)
    if wanted := deployment_in(objects):
        if installed:
            check_version_change(
                installed, wanted, upgrade=init_options.upgrade, downgrade=init_options.downgrade
            )
        if account_of(wanted) != CONTROLLER:
            await installer.require_account(account_of(wanted))
    if not init_options.downgrade:
        for definition in definitions():
            if present := await installer.find(definition):
                check_no_fields_lost(present, definition)
    return objects


async def install(
    installer: Installer,
    kudo: KudoInstallation,
    objects: list[Json],
    seconds: float | None,
    report: kudo_migration.Report,
) -> None:
    """Stop KUDO if it is there, and apply the CRDs and then the other objects."""
    crds = [body for body in objects if body["kind"] == CRD.name]
    if kudo.is_active:
        for body in objects:  # Find any rejection while KUDO still works.
            await installer.apply(body, dry_run=True)
        await kudo_migration.report_findings(kudo, report)
    await kudo_migration.stop_manager(kudo, seconds, report)
    for body in crds:
        report(f"{describe(body)} {await installer.apply(body)}")
    # The controller may never start, and a confined one has no right to keep the guard.
    if not deployment_in(objects) or await installer.has_instances():
        for body in uninstall_guard.manifests():
            report(f"{describe(body)} {await installer.apply_without_annotation(body)}")
    async for component in kudo.release_instances():
        report(f"{component} deleted")
    for body in objects:
        if body not in crds:
            report(f"{describe(body)} {await installer.apply(body)}")
    if kudo.is_active:
        await kudo_migration.report_leftovers(kudo, report)


async def report_dry_run(
    installer: Installer, kudo: KudoInstallation, objects: list[Json], report: kudo_migration.Report
) -> None:
    """Report what `install` would do, and write nothing."""
    for component in (*kudo.manager, *kudo.webhooks):
        report(f"{component} deleted (dry run)")
    for body in objects:
        report(f"{describe(body)} {await installer.apply(body, dry_run=True)} (dry run)")
    await kudo_migration.report_leftovers(kudo, report)
    await kudo_migration.report_findings(kudo, report)


async def verify(installer: Installer, init_options: InitOptions) -> None:
    """Fail unless the cluster has exactly what `kudo init` would install, and it is ready."""
    objects = init_options.objects(await installer.deployment())
    faults = [
        f"{describe(body)} {'is missing' if effect == 'created' else 'differs'}"
        for body in objects
        if (effect := await installer.apply(body, dry_run=True)) != "unchanged"
    ]
    if faults:
        raise KudoError(
            "The cluster does not have what `kudo init` would install. Run it to change that.\n"
            + listing(faults, limit=len(objects), separator="\n")
        )
    if why_not_ready := await installer.why_not_ready(objects):
        raise KudoError(f"The installation is in place, but not ready.\n{why_not_ready}")
    say("The installation is in place and ready.")


async def until_ready(
    installer: Installer, objects: list[Json], seconds: float | None, report: kudo_migration.Report
) -> None:
    latest = ""
    try:
        async with asyncio.timeout(seconds):
            while why_not_ready := await _why_not_ready(installer, objects):
                if why_not_ready != latest:
                    report(f"Waiting for {why_not_ready}")
                latest = why_not_ready
                await asyncio.sleep(_POLL_SECONDS)
    except TimeoutError:
        raise KudoError(
            f"Gave up waiting after {seconds} s. Nothing was undone; --wait-timeout sets the "
            f"limit.\n{latest}".rstrip()
        ) from None
    report("The installation is ready.")


async def _why_not_ready(installer: Installer, objects: list[Json]) -> str:
    try:
        return await installer.why_not_ready(objects)
    except UnreachableError as error:  # A restart of the API server is no reason to give up.
        return f"an answer. {error}"
