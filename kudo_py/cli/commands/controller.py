"""`kudo controller`."""

import re

import click

from kudo_py.api.names import DNS_LABEL, OBJECT_NAME
from kudo_py.cli.arguments import daemons

_ACCOUNT = re.compile(
    rf"(system:serviceaccount:)?(?P<namespace>{DNS_LABEL.pattern})"
    rf"[/:](?P<name>{OBJECT_NAME.pattern})"
)


def _parse_namespace(_context: click.Context, _option: click.Parameter, text: str | None) -> str:
    if text is not None and not DNS_LABEL.fullmatch(text):
        raise click.BadParameter(f"{text!r} cannot be the name of a namespace.")
    return text or ""


def _parse_namespaces(
    context: click.Context, option: click.Parameter, text: str | None
) -> frozenset[str] | None:
    if text is None or text == "*":
        return None
    names = filter(None, (name.strip() for name in text.split(",")))
    return frozenset(_parse_namespace(context, option, name) for name in names)


def _parse_shard(_context: click.Context, _option: click.Parameter, text: str | None) -> str:
    from kudo_py.engine.base import sharding

    if text is not None and not sharding.is_key(text):
        raise click.BadParameter(f"{text!r} cannot be a shard's key. Use {sharding.KEY_RULE}.")
    return text or sharding.DEFAULT


def _parse_account(
    _context: click.Context, _option: click.Parameter, text: str | None
) -> tuple[str, str] | None:
    if text is None:
        return None
    if not (account := _ACCOUNT.fullmatch(text)):
        raise click.BadParameter(f"{text!r} is not a ServiceAccount. Write NAMESPACE/NAME.")
    return account["namespace"], account["name"]


@click.command()
@daemons.kubeconfig_option
@click.option(
    "-n",
    "--namespace",
    metavar="NAME",
    callback=_parse_namespace,
    help="Serve only this namespace, and need no rights outside it.",
)
@click.option(
    "--default-identity",
    metavar="NAMESPACE/NAME",
    callback=_parse_account,
    help="The ServiceAccount to act as for an Instance that names none. Without this, such an "
    "Instance has all the controller's rights.",
)
@click.option(
    "--tenant-group",
    metavar="GROUP",
    default="",
    help="Add the default identity to this group, for namespaced objects only.",
)
@click.option(
    "--shared-namespaces",
    metavar="NAMES",
    callback=_parse_namespaces,
    help="The namespaces whose OperatorVersions any Instance may use, separated by commas. "
    "The default, *, allows all of them.",
)
@click.option(
    "--leader-elect",
    is_flag=True,
    help="Run plans only while holding the Lease kudo-controller, in its own namespace.",
)
@click.option(
    "--shard",
    metavar="KEY",
    callback=_parse_shard,
    help="Serve the Instances labelled sharding.kudo.dev/key=KEY, in place of the unlabelled ones. "
    "It implies --leader-elect, with the Lease kudo-shard-KEY.",
)
@daemons.address_option("--http-address", help="Serve /metrics, /healthz and /readyz here.")
@daemons.address_option(
    "--webhook-address",
    help="Serve the validating webhook here, with a certificate that it issues and renews.",
)
@daemons.log_format_option
@daemons.log_level_option
def controller(
    kubeconfig: str | None,
    namespace: str,
    default_identity: tuple[str, str] | None,
    tenant_group: str,
    shared_namespaces: frozenset[str] | None,
    leader_elect: bool,
    shard: str,
    http_address: tuple[str, int] | None,
    webhook_address: tuple[str, int] | None,
    log_format: str,
    level: int,
) -> None:
    """Run the plans of the cluster's Instances.

    With no flags it acts as the kubeconfig's user and listens on no port. It runs until it is
    interrupted, can be stopped at any moment, and resumes from the Instances' status.
    """
    if tenant_group and not default_identity:
        raise click.UsageError("--tenant-group needs --default-identity.")
    if namespace and (shared_namespaces or set()) - {namespace}:
        raise click.UsageError("With --namespace it sees no other. Leave out --shared-namespaces.")

    from kudo_py.controller.process import main
    from kudo_py.engine.spec.tenancy import Tenancy, account_user

    tenancy = Tenancy(
        namespace=namespace,
        default_user=account_user(*default_identity) if default_identity else "",
        group=tenant_group,
        shared=frozenset() if namespace else shared_namespaces,
    )
    elects = leader_elect or bool(shard)
    settings = main.Settings(kubeconfig, tenancy, elects, http_address, webhook_address, shard)
    daemons.run_with_logging(main.run(settings), log_format, level)
