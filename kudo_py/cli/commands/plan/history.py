"""`kudo plan history`."""

from datetime import timedelta

import click

from kudo_py.api.base import Json
from kudo_py.api.progress import State
from kudo_py.cli.arguments import options
from kudo_py.cli.cluster.resources import ClusterOptions
from kudo_py.cli.commands.plan.runs import fetch_runs
from kudo_py.cli.output.formats import format_data
from kudo_py.cli.output.text import say, show_table
from kudo_py.views.runs import LatestRun, RunSummary, latest_runs, run_summary

_HEADINGS = ("RUN", "PLAN", "CAUSE", "RESULT", "STARTED", "DURATION", "PLANRUN", "MESSAGE")
_MAX_MESSAGE_LENGTH = 100


@click.command()
@options.instance_option
@options.output_option
@options.cluster_options
@options.asynchronous
async def history(name: str, output: str | None, access: ClusterOptions) -> None:
    """Show when each plan last ran, and then every run that is still recorded.

    The Instance records its latest runs, and each PlanRun its own. With -o, it prints only the
    runs, with their messages in full.
    """
    async with access.connect() as cluster:
        instance = await cluster.instance(name)
        runs = list(map(run_summary, await fetch_runs(cluster, instance)))
        if output:
            click.echo(format_data(list(map(_entry, runs)), output), nl=False)
            return
        for latest in latest_runs(instance, await cluster.version_to_show(instance)):
            say(_latest_run_line(latest))
    if runs:
        say("")
        show_table(_HEADINGS, list(map(_row, runs)))


def _latest_run_line(latest: LatestRun) -> str:
    """Return a plan's line in KUDO's words, since scripts read it."""
    if latest.state is State.NEVER_RUN:
        return f"{latest.plan} ({latest.state})"
    verb = "running since" if latest.is_running else "last finished run at"
    return f"{latest.plan} ({verb} {latest.time} ({latest.state}))"


def _entry(run: RunSummary) -> Json:
    return {
        "number": run.number,
        "uid": run.uid,
        "plan": run.plan,
        "cause": str(run.cause),
        "status": str(run.state),
        "startedAt": run.started_at,
        "finishedAt": run.finished_at,
        "planRun": run.plan_run,
        "reason": run.reason,
        "message": run.message,
    }


def _row(run: RunSummary) -> list[str]:
    duration = "" if run.duration is None else _format_duration(run.duration)
    message = run.message
    if len(message) > _MAX_MESSAGE_LENGTH:
        message = f"{message[: _MAX_MESSAGE_LENGTH - 3]}..."
    cells = run.number, run.plan, run.cause, run.state, run.started_at, duration, run.plan_run
    return [*(str(cell or "-") for cell in cells), message]


def _format_duration(duration: timedelta) -> str:
    minutes, seconds = divmod(int(duration.total_seconds()), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}h{minutes}m" if hours else f"{minutes}m{seconds}s" if minutes else f"{seconds}s"
