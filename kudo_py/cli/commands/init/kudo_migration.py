"""The steps of `kudo init --upgrade` that migrate from KUDO."""

import asyncio
from collections.abc import Callable

from kudo_py.errors import KudoError, listing
from kudo_py.installation.kudo_migration.checking import check_migration
from kudo_py.installation.kudo_migration.findings import FindingCategory
from kudo_py.installation.kudo_migration.kudo_installation import KudoInstallation

Report = Callable[[str], None]


async def report_findings(kudo: KudoInstallation, report: Report) -> None:
    """Report what the migration will change or break, by category."""
    findings = await check_migration(kudo.client)
    for category in FindingCategory:
        if found := [each for each in findings if each.category is category]:
            report(f"{category}:")
            for finding in found:
                report(f"  {finding.subject}: {finding.detail}")
    if not findings:
        report("No plan will run, and no Instance or package needs attention.")


async def stop_manager(kudo: KudoInstallation, seconds: float | None, report: Report) -> None:
    if kudo.manager:
        report("Waiting for KUDO's manager to stop")
    try:
        async with asyncio.timeout(seconds):
            async for component in kudo.stop_manager():
                report(f"{component} deleted")
    except TimeoutError:
        raise KudoError(
            f"KUDO's manager is still there after {seconds} s, so nothing was installed. Look for "
            f"a finalizer or a node that is down: {listing(map(str, kudo.manager))}. Then run this "
            "again; until then, KUDO's webhook refuses every change of an Instance."
        ) from None


async def report_leftovers(kudo: KudoInstallation, report: Report) -> None:
    if leftovers := await kudo.leftovers():
        report("KUDO's objects that stay, to delete once you are sure:")
        for component in leftovers:
            report(f"  {component}")
