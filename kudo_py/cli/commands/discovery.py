"""`kudo discovery`."""

import click

from kudo_py.cli.arguments import daemons


@click.command()
@daemons.kubeconfig_option
@daemons.address_option(
    "--address",
    required=True,
    help="Serve the routes here, with a certificate that it issues and renews.",
)
@daemons.address_option("--http-address", help="Serve /healthz and /readyz here.")
@daemons.log_format_option
@daemons.log_level_option
def discovery(
    kubeconfig: str | None,
    address: tuple[str, int],
    http_address: tuple[str, int] | None,
    log_format: str,
    level: int,
) -> None:
    """Serve manuals, composition and provenance to kubectl, as an aggregated API.

    The add-on deploy/discovery runs this. It answers only the API server, and shows each caller
    only what they may read. `kudo man` and the related commands need no server.
    """
    from kudo_py.discovery.server import main

    daemons.run_with_logging(main.run(kubeconfig, address, http_address), log_format, level)
