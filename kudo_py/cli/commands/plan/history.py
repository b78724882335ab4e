"""`kudo plan history`."""

from datetime import timedelta

import click

from kudo_py.api.base import Json
from kudo_py.api.progress import State
from kudo_py.api.status import Cause, Run
from kudo_py.cli.arguments import options
from kudo_py.cli.cluster.resources import ClusterOptions
from kudo_py.cli.commands.plan.runs import RunRecord, fetch_runs
from kudo_py.cli.output.formats import format_data
from kudo_py.cli.output.plan_tree import every_plan, history_line
from kudo_py.cli.output.text import say, show_table
from kudo_py.engine.base.times import parse_time

_HEADINGS = ("RUN", "PLAN", "CAUSE", "RESULT", "STARTED", "DURATION", "PLANRUN", "MESSAGE")
_MAX_MESSAGE_LENGTH = 100


@click.command()
@options.instance_option
@options.output_option
@options.cluster_options
@options.asynchronous
async def history(name: str, output: str | None, access: ClusterOptions) -> None:
    """Show when each plan last ran, and then every run that is remembered.

    The Instance remembers its latest runs, and each PlanRun its own. With -o, it prints only the
    runs, with their messages in full.
    """
    async with access.connect() as cluster:
        instance = await cluster.instance(name)
        entries = list(map(_entry, await fetch_runs(cluster, instance)))
        if output:
            click.echo(format_data(entries, output), nl=False)
            return
        for each in every_plan(instance, await cluster.version_to_show(instance)).values():
            say(history_line(instance, each))
    if entries:
        say("")
        show_table(_HEADINGS, list(map(_row, entries)))


def _entry(record: RunRecord) -> Json:
    facts = record.facts
    outcome = facts if isinstance(facts, Run) else facts.status
    return {
        "number": record.number or None,
        "uid": record.uid,
        "plan": record.plan,
        "cause": str(facts.cause if isinstance(facts, Run) else Cause.REQUEST),
        "status": str(outcome.status or State.PENDING),
        "startedAt": outcome.started_at,
        "finishedAt": outcome.finished_at,
        "planRun": facts.plan_run if isinstance(facts, Run) else facts.metadata.name,
        "reason": outcome.reason,
        "message": outcome.message,
    }


def _row(entry: Json) -> list[str]:
    start, end, message = entry["startedAt"], entry["finishedAt"], entry["message"]
    duration = _spelt(parse_time(end) - parse_time(start)) if start and end else ""
    if len(message) > _MAX_MESSAGE_LENGTH:
        message = f"{message[: _MAX_MESSAGE_LENGTH - 3]}..."
    cells = [entry[key] for key in ("number", "plan", "cause", "status")]
    return [*(str(cell or "-") for cell in (*cells, start, duration, entry["planRun"])), message]


def _spelt(duration: timedelta) -> str:
    minutes, seconds = divmod(int(duration.total_seconds()), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}h{minutes}m" if hours else f"{minutes}m{seconds}s" if minutes else f"{seconds}s"
