"""`kudo plan logs`."""

from collections import defaultdict

import click

from kudo_py.api import well_known
from kudo_py.api.base import Json
from kudo_py.api.instance import Instance
from kudo_py.api.progress import State
from kudo_py.cli.arguments import options
from kudo_py.cli.cluster.resources import ClusterClient, ClusterOptions
from kudo_py.cli.commands.plan.runs import RunRecord, fetch_runs, find_run, run_option
from kudo_py.cli.output.text import say, warn
from kudo_py.controller.values.own_secrets import data_of
from kudo_py.controller.values.value_store import values_in
from kudo_py.engine.base.trees import dig
from kudo_py.engine.objects.health import runs_once
from kudo_py.engine.secrets import sealing
from kudo_py.engine.secrets.redaction import Redactor
from kudo_py.engine.spec import external_values
from kudo_py.errors import KudoError
from kudo_py.kube import ApiError, Kind
from kudo_py.kube.kinds import JOB, POD, SECRET

_GONE = "Logs go with their Job or Pod, when a later run replaces it or it is deleted."

StepName = tuple[str, str]


@click.command()
@options.instance_option
@run_option("the latest")
@click.option(
    "--tail",
    type=click.IntRange(min=0),
    default=1000,
    show_default=True,
    metavar="LINES",
    help="How much of the end of each container's log to show. 0 is all of it.",
)
@options.cluster_options
@options.asynchronous
async def logs(name: str, which: str | None, tail: int, access: ClusterOptions) -> None:
    """Show what a run's Jobs, one-off Pods and commands wrote, step by step."""
    async with access.connect() as cluster:
        instance = await cluster.instance(name)
        record = _chosen(instance, await fetch_runs(cluster, instance), which)
        pods = await _labelled(cluster, POD, instance)
        one_offs = _by_step([*await _labelled(cluster, JOB, instance), *pods], record)
        redactor = await _redactor(cluster, instance) if one_offs else Redactor()
        steps = {
            (phase.name, step.name): step
            for phase in record.phases(instance)
            for step in phase.steps
        }
        say(f"Logs of {record}:")
        if not steps:
            say("Its steps are no longer recorded, so what its commands wrote is gone.")
        is_silent = True
        for key in dict.fromkeys((*steps, *one_offs)):
            step = steps.get(key)
            if step and step.status is State.PENDING:
                continue
            say(f"Step {'/'.join(key)}" + (f" [{step.status}]" if step else ""))
            _show(step.log if step else "", "  ")
            for body in one_offs.get(key, ()):
                await _show_one_off(cluster, body, pods, tail, redactor)
            is_silent = is_silent and not (key in one_offs or (step and step.log))
    present = {(body["kind"], _name(body)) for bodies in one_offs.values() for body in bodies}
    for entry in instance.status.inventory:
        if entry.one_off and entry.run == record.number and (entry.kind, entry.name) not in present:
            say(f"{entry} is gone, with its logs.")
    if is_silent:
        say(f"It wrote no logs, or they are gone. {_GONE}")


def _chosen(instance: Instance, records: list[RunRecord], which: str | None) -> RunRecord:
    started = [each for each in records if each.number]
    if not (which or started):
        raise KudoError(f'Instance "{instance.metadata.name}" has not run a plan yet.')
    record = find_run(records, which, instance) if which else started[-1]
    if not record.number:
        raise KudoError(f"There are no logs: {record} has not started.")
    return record


async def _redactor(cluster: ClusterClient, instance: Instance) -> Redactor:
    """Whoever may read a pod's log can do so without us, so a refusal withholds nothing."""
    if not sealing.secrets_in(instance.status):
        return Redactor()
    name = external_values.values_secret(instance.metadata.name)
    try:
        secret = await cluster.client.find(SECRET.path(cluster.namespace, name))
    except ApiError as error:
        if not error.forbidden:
            raise
        secret = None
    if secret is None:
        warn(f'Secret "{name}" cannot be read, so pods\' logs may show secret values.')
    return Redactor(values_in(data_of(secret)).values())


async def _labelled(cluster: ClusterClient, kind: Kind, instance: Instance) -> list[Json]:
    query = {"labelSelector": f"{well_known.INSTANCE}={instance.metadata.name}"}
    others = {entry.namespace for entry in instance.status.inventory if entry.one_off} - {""}
    items = []
    for namespace in (cluster.namespace, *sorted(others)):
        try:
            items += (await cluster.client.get(kind.path(namespace), query))["items"]
        except ApiError as error:
            if not (error.forbidden and namespace in others):
                raise
            warn(f'Logs in namespace "{namespace}" are left out: {error}')
    items.sort(key=lambda body: (body["metadata"]["creationTimestamp"], _name(body)))
    return [body | {"apiVersion": kind.api_version, "kind": kind.name} for body in items]


def _by_step(bodies: list[Json], record: RunRecord) -> dict[StepName, list[Json]]:
    found = defaultdict(list)
    for body in bodies:
        notes = body["metadata"].get("annotations", {})
        if notes.get(well_known.RUN) == record.uid and runs_once(body):
            found[notes.get(well_known.PHASE, ""), notes.get(well_known.STEP, "")].append(body)
    return dict(found)


async def _show_one_off(
    cluster: ClusterClient, body: Json, pods: list[Json], tail: int, redactor: Redactor
) -> None:
    uid = body["metadata"]["uid"]
    own = [pod for pod in pods if pod is body or uid in _owners(pod)]
    if not own:
        say(f"  Job {_name(body)} has no pods: they are gone with their logs, or yet to be made.")
    for pod in own:
        path = POD.path(pod["metadata"]["namespace"], _name(pod), "log")
        for container in (*pod["spec"].get("initContainers", ()), *pod["spec"]["containers"]):
            say(f"  Pod {_name(pod)}, container {container['name']}:")
            query = {"container": container["name"]} | ({"tailLines": str(tail)} if tail else {})
            try:
                log = await cluster.client.read(path, query)
                _show(redactor.redact(log.decode(errors="replace")), "    ")
            except ApiError as error:
                say(f"    (Its log cannot be read: {error})")


def _owners(pod: Json) -> list[str]:
    return [each["uid"] for each in dig(pod, ("metadata", "ownerReferences")) or ()]


def _show(text: str, indent: str) -> None:
    for line in text.splitlines():
        say(indent + line.expandtabs())


def _name(body: Json) -> str:
    return str(body["metadata"]["name"])
