"""`kudo sandbox`."""

import shlex
import signal
from contextlib import ExitStack, suppress
from pathlib import Path

import click


@click.command()
@click.option(
    "--write-kubeconfig",
    "destination",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Also write the kubeconfig here. Replaces no file but another sandbox's kubeconfig.",
)
@click.option("--no-controller", is_flag=True, help="Leave out the controller, to run your own.")
def sandbox(destination: Path | None, no_controller: bool) -> None:
    """Run a local cluster with the controller, until Ctrl-C.

    The control plane is real Kubernetes, fetched on first use. It needs no root and no Docker.
    The node is simulated: pods become ready, but no container runs.
    """
    from kudo_py.sandbox import Sandbox
    from kudo_py.sandbox.kubeconfig import require_replaceable, temporary_copy

    if destination:
        require_replaceable(destination)
    _interrupt_on_signals()
    with suppress(KeyboardInterrupt), ExitStack() as running:
        cluster = running.enter_context(Sandbox(_say, controller=not no_controller))
        kubeconfig = cluster.kubeconfig
        if destination:
            kubeconfig = running.enter_context(temporary_copy(kubeconfig, destination.absolute()))
        _say("\nThe sandbox is ready. To use it, paste this into another terminal:\n")
        click.echo(f"export KUBECONFIG={shlex.quote(str(kubeconfig))}")
        click.echo(f'export PATH={shlex.quote(str(cluster.bin))}:"$PATH"  # for kubectl')
        _say("\nThe node is simulated: pods become ready, but no container runs.")
        _say(f"Logs are in {cluster.logs}. Ctrl-C stops the sandbox and deletes all it holds.")
        cluster.supervise()


def _say(line: str) -> None:
    """Print to standard error, which leaves standard output fit for a shell to read."""
    click.echo(line, err=True)


def _interrupt_on_signals() -> None:
    """Stop in an orderly way on the first signal. A second kills this process and the sandbox."""
    signals = [signal.SIGINT, signal.SIGTERM]
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup
        signals.append(signal.SIGHUP)

    def interrupt(*_: object) -> None:
        for each in signals:
            signal.signal(each, signal.SIG_DFL)
        raise KeyboardInterrupt

    for each in signals:
        signal.signal(each, interrupt)
