"""`kudo plan logs`."""

import click

from kudo_py.api import well_known
from kudo_py.api.base import Json
from kudo_py.api.instance import Instance
from kudo_py.cli.arguments import options
from kudo_py.cli.cluster.resources import ClusterClient, ClusterOptions
from kudo_py.cli.commands.plan.runs import fetch_runs, run_option
from kudo_py.cli.output.text import say, warn
from kudo_py.controller.values.value_store import values_in
from kudo_py.engine.secrets import sealing
from kudo_py.engine.secrets.contents import decoded_data
from kudo_py.engine.secrets.redaction import Redactor
from kudo_py.engine.spec import external_values
from kudo_py.kube import ApiError, Kind
from kudo_py.kube.kinds import JOB, POD, SECRET
from kudo_py.views.logs import OneOffLogs, choose_run, other_namespaces, redacted_text, run_logs

_GONE = "Logs go with their Job or Pod, when a later run replaces it or it is deleted."


@click.command()
@options.instance_option
@run_option("the latest")
@click.option(
    "--tail",
    type=click.IntRange(min=0),
    default=1000,
    show_default=True,
    metavar="LINES",
    help="Show this many lines from the end of each container's log. 0 shows all of them.",
)
@options.cluster_options
@options.asynchronous
async def logs(name: str, which: str | None, tail: int, access: ClusterOptions) -> None:
    """Show what a run's Jobs, one-off Pods and commands wrote, step by step."""
    async with access.connect() as cluster:
        instance = await cluster.instance(name)
        record = choose_run(instance, await fetch_runs(cluster, instance), which)
        pods = await _list_labelled(cluster, POD, instance)
        found = run_logs(instance, record, await _list_labelled(cluster, JOB, instance), pods)
        redactor = await _load_redactor(cluster, instance) if found.has_one_offs else Redactor()
        say(f"Logs of {record}:")
        if not found.has_recorded_steps:
            say("Its steps are no longer recorded, so what its commands wrote is gone.")
        for step in found.steps:
            say(f"Step {step.phase}/{step.step}" + (f" [{step.state}]" if step.is_recorded else ""))
            _show_text(step.command_output, "  ")
            for one_off in step.one_offs:
                await _show_one_off(cluster, one_off, tail, redactor)
    for subject in found.gone:
        say(f"{subject} is gone, with its logs.")
    if found.is_empty:
        say(f"It wrote no logs, or they are gone. {_GONE}")


async def _load_redactor(cluster: ClusterClient, instance: Instance) -> Redactor:
    """Return a redactor for the Instance's secret values, or warn if they cannot be read.

    The logs are shown even then, since whoever may read a pod's log can do so with kubectl.
    """
    if not sealing.secrets_in(instance.status):
        return Redactor()
    name = external_values.values_secret_name(instance.metadata.name)
    try:
        secret = await cluster.client.find(SECRET.path(cluster.namespace, name))
    except ApiError as error:
        if not error.forbidden:
            raise
        secret = None
    if secret is None:
        warn(f'Secret "{name}" cannot be read, so pods\' logs may show secret values.')
    return Redactor(values_in(decoded_data(secret)).values())


async def _list_labelled(cluster: ClusterClient, kind: Kind, instance: Instance) -> list[Json]:
    query = {"labelSelector": f"{well_known.INSTANCE}={instance.metadata.name}"}
    others = other_namespaces(instance)
    items = []
    for namespace in (cluster.namespace, *others):
        try:
            items += (await cluster.client.get(kind.path(namespace), query))["items"]
        except ApiError as error:
            if not (error.forbidden and namespace in others):
                raise
            warn(f'Logs in namespace "{namespace}" are left out: {error}')
    return [body | {"apiVersion": kind.api_version, "kind": kind.name} for body in items]


async def _show_one_off(
    cluster: ClusterClient, one_off: OneOffLogs, tail: int, redactor: Redactor
) -> None:
    if not one_off.sources:
        say(f"  Job {one_off.name} has no pods: they are gone with their logs, or yet to be made.")
    for source in one_off.sources:
        say(f"  Pod {source.pod}, container {source.container}:")
        query = {"container": source.container} | ({"tailLines": str(tail)} if tail else {})
        try:
            log = await cluster.client.read(POD.path(source.namespace, source.pod, "log"), query)
            _show_text(redacted_text(log, redactor), "    ")
        except ApiError as error:
            say(f"    (Its log cannot be read: {error})")


def _show_text(text: str, indent: str) -> None:
    for line in text.splitlines():
        say(indent + line.expandtabs())
