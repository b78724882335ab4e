"""`kudo demo`."""

import contextlib
import shlex

import click

from kudo_py.cli import kudo
from kudo_py.cli.output.text import say
from kudo_py.packages.sources.bundled import bundled_folder
from kudo_py.sandbox import Sandbox

_IMAGE = "docker.io/valkey/valkey"
_SCRIPT = (
    (
        "Install Valkey. Phases run in order, and each waits until its objects are healthy.",
        f"install ./valkey/2.0.0 --instance cache -p password=demo -p image={_IMAGE}:8.0.2 --wait",
    ),
    (
        "Add replicas. That parameter triggers a plan of its own, which leaves the primary alone.",
        "update --instance cache -p replicas=3 --wait",
    ),
    (
        "Upgrade Valkey. The plan for a new image saves a snapshot, then moves the replicas first.",
        f"update --instance cache -p image={_IMAGE}:8.1.1 --wait",
    ),
    ("The Instance remembers what ran.", "plan history --instance cache"),
)


@click.command()
def demo() -> None:
    """Install, change and upgrade an example operator in a sandbox.

    It needs no cluster, no root and no Docker, does not touch your kubeconfig, and leaves nothing
    running. The control plane is real, and is downloaded on first use. The node is simulated: it
    marks pods as running, and runs no containers.
    """
    operators = bundled_folder()
    with Sandbox(say=say) as sandbox, contextlib.chdir(operators):
        say("The control plane is real. The node is simulated: no containers run.")
        for explanation, command in _SCRIPT:
            click.secho(f"\n# {explanation}", dim=True)
            click.secho(f"$ kudo {command}", bold=True)
            arguments = [*shlex.split(command), "--kubeconfig", str(sandbox.kubeconfig)]
            kudo.main(arguments, standalone_mode=False)
    click.echo()
    say(f"The package is in {operators / 'valkey'}.")
    say("To try these commands yourself, start a cluster with `kudo sandbox`.")
