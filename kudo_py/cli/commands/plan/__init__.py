"""`kudo plan`."""

import click

from kudo_py.cli.commands.plan import graph, history, logs, starting, status, steering


@click.group(
    commands=[
        status.status,
        history.history,
        logs.logs,
        graph.graph,
        starting.trigger,
        starting.retry,
        steering.approve,
        steering.cancel,
    ]
)
def plan() -> None:
    """Show and run the plans of an Instance."""
