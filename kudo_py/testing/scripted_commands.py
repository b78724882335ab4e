"""Compares a case's scripts and assertions with the commands that the simulated node has seen."""

from collections import Counter
from collections.abc import Iterator, Sequence

from kudo_py.errors import listing
from kudo_py.kube import Client
from kudo_py.sandbox.scripts import reports
from kudo_py.sandbox.scripts.resource import Command, CommandFilter
from kudo_py.testing.documents import YamlDocument
from kudo_py.testing.script_files import CommandAssert, Expectation, Script

Counts = dict[Command, int]
"""How often each command that was asked for has started."""

_MAX_LISTED = 30
_MAX_WIDTH = 160


class ScriptedCommands:
    """The commands of one case. It makes no request if the case has no document about them."""

    def __init__(self, client: Client, namespace: str) -> None:
        self._client = client
        self._namespace = namespace
        self._before: dict[str, Counts] = {}

    async def start(self, documents: Sequence[YamlDocument]) -> None:
        """Refuse a cluster that cannot follow scripts, and note what earlier cases have run."""
        if documents and not await reports.is_available(self._client):
            raise documents[0].error_at(
                f"A {documents[0].kind} needs the sandbox's simulated node, which this cluster "
                "lacks. Set `startControlPlane: true` and `simulateNode: true` in the TestSuite."
            )
        for namespace in set(map(self._namespace_of, documents)):
            self._before[namespace] = await self._counts(namespace)

    async def wait_until_followed(self) -> None:
        for namespace in self._before:
            await reports.wait_until_followed(self._client, namespace)

    async def check(self, check: CommandAssert) -> str:
        """Return which expectations do not hold, or empty text if all do."""
        counts = await self._counts(self._namespace_of(check.document))
        return "\n".join(
            f"{check.document.place('ran', number)}: {problem}"
            for number, expectation in enumerate(check.ran)
            if (problem := _unmet(expectation, counts))
        )

    async def unused_rules(self, scripts: Sequence[Script]) -> list[str]:
        """Return a line for each rule that has matched no command, and so may hold a typo."""
        counts = {namespace: await self._counts(namespace) for namespace in self._before}
        lines = (
            line
            for script in scripts
            for line in _unused(script, counts[self._namespace_of(script.document)])
        )
        return list(dict.fromkeys(lines))

    async def summary(self) -> list[str]:
        """Return lines that list the commands, without their input, where secrets belong."""
        counts = Counter[str]()
        for namespace in self._before:
            for command, count in (await self._counts(namespace)).items():
                line = f"{command.pod}/{command.container}: {command.line}"
                counts[_shortened(line)] += count
        lines = [f"  {count} x {line}" for line, count in counts.items()]
        if not lines:
            return ["No command has run."] if self._before else []
        return ["The commands were:", listing(lines, _MAX_LISTED, "\n")]

    async def _counts(self, namespace: str) -> Counts:
        before = self._before.get(namespace, {})
        report = await reports.read_report(self._client, namespace)
        return {each.command: each.count - before.get(each.command, 0) for each in report.calls}

    def _namespace_of(self, document: YamlDocument) -> str:
        return document.metadata.get("namespace") or self._namespace


def _unmet(expectation: Expectation, counts: Counts) -> str:
    by_pod = Counter[str]()
    for command, count in counts.items():
        if count and expectation.matches(command):
            by_pod[command.pod] += count
    total = by_pod.total()
    if total == expectation.times or (total and expectation.times is None):
        return ""
    if not total:
        return f"No command with {_described(expectation)} has run."
    pods = listing(f"{count} in {pod}" for pod, count in sorted(by_pod.items()))
    subject = f"The number of commands with {_described(expectation)}"
    return f"{subject} is {total}, not {expectation.times}: {pods}."


def _unused(script: Script, counts: Counts) -> Iterator[str]:
    advice = "Correct the rule, or give it `optional: true`."
    for number, rule in enumerate(script.rules):
        if rule.optional:
            continue
        if not any(map(rule.matches, counts)):
            place = script.document.place("rules", number)
            yield f"{place}: No command matched {_described(rule)}. {advice}"
        elif rule.after and not any(command.mentions(rule.after) for command in counts):
            place = script.document.place("rules", number, "after")
            yield f'{place}: No command contained "{_shortened(rule.after)}". {advice}'


def _described(selection: CommandFilter) -> str:
    values = {key: getattr(selection, key) for key in CommandFilter.model_fields}
    parts = [f'{key} "{_shortened(value)}"' for key, value in values.items() if value]
    return " and ".join(parts) or "any text"


def _shortened(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= _MAX_WIDTH else f"{line[:_MAX_WIDTH]}..."
