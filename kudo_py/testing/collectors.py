"""Collects logs and events when a step fails. A failure to collect is only logged."""

import shlex

from kudo_py.api.base import Json
from kudo_py.errors import KudoError
from kudo_py.kube import Client
from kudo_py.kube.kinds import EVENT
from kudo_py.testing.commands import Log, Shell
from kudo_py.testing.schema import Collector, ShellCommand

_LINES_OF_EACH_SELECTED = 10


async def collect(
    collector: Collector, client: Client, shell: Shell, namespace: str, log: Log
) -> None:
    namespace = collector.namespace or namespace
    try:
        if collector.subject == "events":
            await _log_events(client, namespace, collector.pod, log)
        else:
            line = collector.command if collector.subject == "command" else _logs(collector)
            await shell.run(ShellCommand(command=line), log, brief=True)
    except KudoError as error:
        log(f"The collector failed: {str(error).splitlines()[0]}")


def _logs(collector: Collector) -> str:
    tail = collector.tail or (_LINES_OF_EACH_SELECTED if collector.selector else -1)
    words = [
        *("kubectl", "logs", "--prefix"),
        *([collector.pod] if collector.pod else []),
        *([f"--selector={collector.selector}"] if collector.selector else []),
        f"--namespace={collector.namespace or '$NAMESPACE'}",
        f"--container={collector.container}" if collector.container else "--all-containers",
        f"--tail={tail}",
    ]
    return shlex.join(words)


async def _log_events(client: Client, namespace: str, about: str, log: Log) -> None:
    query = {"fieldSelector": f"involvedObject.name={about}"} if about else None
    events = sorted((await client.get(EVENT.path(namespace), query))["items"], key=_time_of)
    log(f"Events in {namespace}:" if events else f"There are no events in {namespace}.")
    for event in events:
        subject = event["involvedObject"]
        log(
            f"  {_time_of(event)[11:19]} {event.get('type', '')} "
            f"{subject.get('kind', '')}/{subject.get('name', '')} "
            f"{event.get('reason', '')}: {event.get('message', '')}"
        )


def _time_of(event: Json) -> str:
    return str(event.get("lastTimestamp") or event["metadata"]["creationTimestamp"])
