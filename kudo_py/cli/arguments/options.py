"""The flags that several commands share."""

import asyncio
import functools
import os
from collections.abc import Callable, Coroutine
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from kudo_py.api.instance import Instance
from kudo_py.api.names import NAMESPACE_RULE, is_valid_namespace
from kudo_py.cli.cluster.resources import ClusterOptions
from kudo_py.cli.output.text import warn
from kudo_py.errors import KudoError
from kudo_py.packages.values.parameters import read_parameter_files, with_flags

Command = Callable[..., None]

WAIT_TIME_WITHOUT_WAIT = "--wait-time does nothing without --wait, so this does not wait."
_COMPLETION_SECONDS = 3

DEFAULT_HOME = "~/.kudo"
_DEFAULT_REQUEST_TIMEOUT = 60


def not_empty(_context: click.Context, _option: click.Parameter, value: str | None) -> str | None:
    """Reject an empty value, so that an unset shell variable never means the default or "all"."""
    if value == "":
        raise click.BadParameter("it is empty.")
    return value


def name_option(*flags: str, **settings: Any) -> Callable[[Command], Command]:
    return click.option(*flags, metavar="NAME", callback=not_empty, **settings)


def _check_namespace(
    context: click.Context, option: click.Parameter, value: str | None
) -> str | None:
    if (name := not_empty(context, option, value)) and not is_valid_namespace(name):
        raise click.BadParameter(f"{name!r} cannot name a namespace. {NAMESPACE_RULE}")
    return name


def _complete_instance_names(
    context: click.Context, _option: click.Parameter, start: str
) -> list[str]:
    """Return the Instance names for a shell to offer. Any failure is silent."""
    given = context.params
    access = ClusterOptions(
        given.get("kubeconfig"), given.get("namespace"), _COMPLETION_SECONDS, False
    )

    async def fetch() -> list[str]:
        async with access.connect() as cluster:
            return [each["metadata"]["name"] for each in await cluster.list_all(Instance)]

    try:
        return [name for name in asyncio.run(fetch()) if name.startswith(start)]
    except KudoError:
        return []


def namespace_option(**settings: Any) -> Callable[[Command], Command]:
    return click.option("-n", "--namespace", metavar="NAME", callback=_check_namespace, **settings)


folder_argument = click.argument("folder", type=click.Path(path_type=Path))
instance_option = name_option(
    "--instance",
    "name",
    required=True,
    shell_complete=_complete_instance_names,
    help="The Instance's name.",
)
new_instance_option = name_option(
    "--instance", "name", help="The Instance's name. The default is OPERATOR-instance."
)
dry_run_option = click.option(
    "--dry-run",
    is_flag=True,
    help="Write nothing, and show what would happen, as `kudo diff` does.",
)
output_option = click.option(
    "-o", "--output", type=click.Choice(["yaml", "json"]), help="Print the result in this format."
)


def asynchronous(command: Callable[..., Coroutine[Any, Any, None]]) -> Command:
    """Let a coroutine function be a click command."""

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        asyncio.run(command(**arguments))

    return run


def global_options(command: Command) -> Command:
    """Accept those of KUDO's global flags that the options below this one do not declare.

    Scripts and test cases append them to any command, so one with no cluster takes them too. It
    passes nothing: see `home`, and `cluster_options`, which includes it.
    """
    declared = {flag for each in getattr(command, "__click_params__", ()) for flag in each.opts}
    settings: dict[tuple[str, ...], dict[str, Any]] = {
        ("--home",): {"callback": _store_home, "envvar": "KUDO_HOME", "default": DEFAULT_HOME},
        ("--kubeconfig",): {},
        ("-n", "--namespace"): {},
        ("--request-timeout",): {"type": click.IntRange(min=0), "callback": _store_timeout},
        ("--validate-install",): {"type": bool},
        ("-v", "--v"): {"type": int},
    }
    for flags, own in settings.items():
        if free := [flag for flag in flags if flag not in declared]:
            command = click.option(*free, hidden=True, expose_value=False, **own)(command)
    return command


def _store_home(context: click.Context, option: click.Parameter, value: str) -> None:
    not_empty(context, option, value)
    context.meta["kudo.home"] = Path(os.path.expanduser(value))  # noqa: PTH111 (never raises)


def home() -> Path:
    """Return the running command's --home."""
    folder: Path = click.get_current_context().meta["kudo.home"]
    return folder


def _store_timeout(context: click.Context, _option: click.Parameter, value: int | None) -> int:
    seconds = context.meta["kudo.timeout"] = _DEFAULT_REQUEST_TIMEOUT if value is None else value
    return seconds


def request_timeout() -> int | None:
    """Return the running command's --request-timeout, or None for no limit."""
    return click.get_current_context().meta["kudo.timeout"] or None


def cluster_options(command: Command) -> Command:
    """Add the flags that choose a cluster and the other global flags, and pass `access`."""

    @global_options
    @namespace_option(help="The namespace. The default is the kubeconfig context's.")
    @click.option(
        "--kubeconfig",
        metavar="FILE",
        callback=not_empty,
        help="The kubeconfig. The default is $KUBECONFIG, or else ~/.kube/config.",
    )
    @click.option(
        "--request-timeout",
        type=click.IntRange(min=0),
        default=_DEFAULT_REQUEST_TIMEOUT,
        callback=_store_timeout,
        show_default=True,
        metavar="SECONDS",
        help="How long to wait for each response from a server. 0 means no limit.",
    )
    @click.option("--validate-install", type=bool, default=True, hidden=True)
    @functools.wraps(command)
    def run(
        kubeconfig: str | None,
        namespace: str | None,
        request_timeout: int,
        validate_install: bool,
        **rest: Any,
    ) -> None:
        access = ClusterOptions(kubeconfig, namespace, request_timeout or None, validate_install)
        command(access=access, **rest)

    return run


def parameter_options(command: Command) -> Command:
    """Add -p and -P, and pass `given`: the values by name, as they were written."""

    @click.option(
        "-p",
        "--parameter",
        "assignments",
        multiple=True,
        metavar="NAME=VALUE",
        help="Set a parameter. Write a list or a map as YAML; it replaces the old value whole. "
        "For a Helm chart, NAME may be a path, such as image.tag. Repeatable; it overrides -P.",
    )
    @click.option(
        "-P",
        "--parameter-file",
        "files",
        multiple=True,
        type=click.Path(path_type=Path),
        metavar="FILE",
        help="Set parameters from a YAML map. Repeatable; later files win.",
    )
    @functools.wraps(command)
    def run(assignments: tuple[str, ...], files: tuple[Path, ...], **rest: Any) -> None:
        command(
            given=with_flags(
                read_parameter_files(files), dict(map(_split_assignment, assignments))
            ),
            **rest,
        )

    return run


def wait_options(command: Command) -> Command:
    """Add --wait and --wait-time, and pass `wait` and `wait_time`, which is None for no limit."""

    @click.option("--wait", is_flag=True, help="Wait for the work to end, and fail if it fails.")
    @click.option(
        "--wait-time",
        type=click.IntRange(min=0),
        default=300,
        show_default=True,
        metavar="SECONDS",
        help="How long --wait waits. The work continues afterwards. 0 means no limit.",
    )
    @functools.wraps(command)
    def run(wait: bool, wait_time: int, **rest: Any) -> None:
        source = click.get_current_context().get_parameter_source("wait_time")
        if source is ParameterSource.COMMANDLINE and not wait:
            warn(WAIT_TIME_WITHOUT_WAIT)
        command(wait=wait, wait_time=wait_time or None, **rest)

    return run


def _split_assignment(assignment: str) -> tuple[str, str]:
    name, equals, value = assignment.partition("=")
    if not (name and equals):
        raise click.UsageError(f"-p takes NAME=VALUE, not {assignment!r}.")
    if not value:
        raise click.UsageError(
            f'-p {name!r} has no value. For empty text, use -P and a file that gives it "".'
        )
    if any("\ud800" <= character <= "\udfff" for character in assignment):
        raise click.UsageError(f"-p {name!r} is not UTF-8 text. Encode binary data, as base64.")
    return name, value
