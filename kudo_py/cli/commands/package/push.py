"""`kudo package push`."""

from dataclasses import replace
from pathlib import Path

import click

from kudo_py.cli.arguments import options
from kudo_py.cli.arguments.package_finder import package_sources, plain_http_option
from kudo_py.cli.commands.package.verify import show_report
from kudo_py.cli.output.text import note, say, warn
from kudo_py.errors import KudoError
from kudo_py.packages import load_package
from kudo_py.packages.authoring.packing import build_archive, check_archive
from kudo_py.packages.files.archive import archive_name, read_archive
from kudo_py.packages.flavours.bases import resolve_bases
from kudo_py.packages.sources.oci.address import Address
from kudo_py.packages.sources.oci.artifact import Artifact, oci_digest
from kudo_py.packages.sources.resolver import open_folder
from kudo_py.packages.verify import verify
from kudo_py.render import Renderer


@click.command()
@options.global_options
@click.argument("path", metavar="PACKAGE", type=click.Path(path_type=Path))
@click.argument("reference", metavar="oci://HOST/REPOSITORY[:TAG]")
@click.option("-w", "--overwrite", is_flag=True, help="Move a tag that holds other content.")
@plain_http_option
@options.asynchronous
async def push(path: Path, reference: str, overwrite: bool) -> None:
    """Verify a package, and publish it to an OCI registry.

    PACKAGE is a folder or an archive. The tag is its operatorVersion unless you give one, and the
    credentials are those of `docker login`. Standard output holds only the reference, with its
    digest.

    \b
    Example:
      kudo package push ./shop oci://registry.example.com/operators/shop
    """
    address = Address.parse(reference)
    if address.digest:
        raise KudoError("A digest comes from the content, and cannot be chosen. Leave it out.")
    folder = await resolve_bases(open_folder(path), package_sources(None))
    async with Renderer() as renderer:
        report = await verify(folder, renderer)
    if not report.valid:
        show_report(report, None)
    for warning in report.warnings:
        warn(str(warning))
    package = load_package(folder)
    archive = read_archive(path) if path.is_file() else build_archive(package)
    if lost := list(check_archive(archive, Path(archive_name(*package.release)))):
        raise KudoError("\n".join(lost))
    if not address.tag:
        address = address.at_version(package.release.operator_version)
    artifact = Artifact.from_archive(package.release, archive)
    is_new = await package_sources(None).registries().push(address, artifact, overwrite)
    note(f"Pushed {package.release}" if is_new else f"{package.release} was there already")
    say(str(replace(address, digest=oci_digest(artifact.manifest))))
