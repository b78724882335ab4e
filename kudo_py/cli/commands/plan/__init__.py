"""`kudo plan`, whose commands show, start and control the runs of an Instance's plans."""

import click

from kudo_py.cli.commands.plan import controls, graph, history, logs, starting, status


@click.group(
    commands=[
        status.status,
        history.history,
        logs.logs,
        graph.graph,
        starting.trigger,
        starting.retry,
        controls.approve,
        controls.cancel,
    ]
)
def plan() -> None:
    """Show and run the plans of an Instance."""
