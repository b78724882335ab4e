"""The flags and logging of the long-running commands, `kudo controller` and `kudo discovery`."""

import asyncio
import logging
import re
from collections.abc import Callable, Coroutine
from typing import Any

import click

from kudo_py.cli import FAILED
from kudo_py.cli.arguments.options import not_empty
from kudo_py.errors import KudoError

Command = Callable[..., None]

kubeconfig_option = click.option(
    "--kubeconfig",
    metavar="FILE",
    callback=not_empty,
    help="The kubeconfig. The default is $KUBECONFIG, ~/.kube/config, or the pod's own account.",
)
log_format_option = click.option(
    "--log-format",
    type=click.Choice(["text", "json"]),
    default="text",
    show_default=True,
    help="The format of the log, on standard error.",
)
log_level_option = click.option(
    "-v",
    "--v",
    "level",
    default=0,
    metavar="LEVEL",
    help="Log every API request if LEVEL is above 0.",
)


def address_option(flag: str, **settings: Any) -> Callable[[Command], Command]:
    return click.option(flag, metavar="HOST:PORT", callback=_parse_address, **settings)


def _parse_address(
    _context: click.Context, _option: click.Parameter, text: str | None
) -> tuple[str, int] | None:
    if text is None:
        return None
    host, colon, port = text.rpartition(":")
    if not (colon and re.fullmatch("[0-9]{1,5}", port) and 0 < int(port) < 2**16):
        raise click.BadParameter(f"{text!r} is not an address. Write HOST:PORT, or :PORT.")
    return host.strip("[]"), int(port)


def run_with_logging(work: Coroutine[Any, Any, None], log_format: str, level: int) -> None:
    """Set up logging and run `work`. With JSON logs, a fatal error is logged as JSON too."""
    from kudo_py.controller.runtime import logs

    logs.configure(as_json=log_format == "json", verbose=level > 0)
    try:
        asyncio.run(work)
    except KudoError as error:
        if log_format != "json":
            raise
        logging.getLogger(__name__).error("%s", error)
        click.get_current_context().exit(FAILED)
