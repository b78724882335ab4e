"""Runs one test case: creates its namespace, runs its steps in order, and cleans up."""

import asyncio
import secrets
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime

from kudo_py.errors import KudoError
from kudo_py.kube import ApiError, Client
from kudo_py.kube.kinds import NAMESPACE, SERVICE_ACCOUNT
from kudo_py.testing.collectors import collect
from kudo_py.testing.commands import Log, Shell
from kudo_py.testing.documents import YamlDocument
from kudo_py.testing.objects import ObjectClient, poll
from kudo_py.testing.schema import Collector, ShellCommand, TestSuite
from kudo_py.testing.script_files import Script
from kudo_py.testing.scripted_commands import ScriptedCommands
from kudo_py.testing.steps import CaseStep, load_steps
from kudo_py.testing.suite import Case

_ACCOUNT_SECONDS = 5


@dataclass
class CaseResult:
    case: Case
    started: datetime = field(default_factory=lambda: datetime.now(UTC))
    seconds: float = 0
    assertions: int = 0
    failure: str = ""
    """Where the case failed, in one line. It is empty if the case passed."""
    detail: str = ""
    log: list[str] = field(default_factory=list)


class CaseRun:
    """One run of a test case."""

    def __init__(
        self, case: Case, suite: TestSuite, client: Client, environment: Mapping[str, str], say: Log
    ) -> None:
        self._suite = suite
        self._client = client
        self._say = say
        self._result = CaseResult(case)
        self._namespace = suite.namespace or _new_namespace()
        self._environment = {**environment, "NAMESPACE": self._namespace}
        self._objects = ObjectClient(client, self._namespace)
        self._shell = Shell(case.folder, self._environment, suite.timeout)
        self._commands = ScriptedCommands(client, self._namespace)
        self._scripts: list[Script] = []
        self._owns_namespace = False
        self._step = ""

    async def run(self) -> CaseResult:
        result, start = self._result, time.monotonic()
        try:
            steps = await load_steps(
                result.case.folder,
                self._environment,
                lambda text: self._log(f"Warning: {text}"),
                result.case.template_vars,
            )
            await self._commands.start([each for step in steps for each in step.about_commands])
            await self._make_namespace()
            with self._shell:
                for step in steps:
                    await self._run_step(step, is_last=step is steps[-1])
        except (KudoError, OSError) as error:
            result.failure = f"failed in step {self._step}" if self._step else "could not start"
            result.detail = str(error)
        finally:
            self._step = ""
            cleanup = asyncio.create_task(self._clean_up())
            try:
                await asyncio.shield(cleanup)
            finally:
                await cleanup  # Even if Ctrl-C comes just now.
        result.seconds = time.monotonic() - start
        return result

    def _log(self, line: str) -> None:
        place = "/".join(filter(None, (self._result.case.name, self._step)))
        self._result.log.append(f"{place} | {line}")
        self._say(self._result.log[-1])

    async def _make_namespace(self) -> None:
        if self._suite.namespace:
            return
        self._owns_namespace = True  # Already, since Ctrl-C may come before the answer does.
        try:
            await self._client.create(NAMESPACE.path(), {"metadata": {"name": self._namespace}})
        except ApiError as error:
            self._owns_namespace = False
            advice = " Name one that you may use with --namespace." if error.forbidden else ""
            raise KudoError(f"Cannot create a namespace: {error}.{advice}") from None
        self._log(f"Namespace {self._namespace} created")
        with suppress(ApiError):
            async for _ in poll(_ACCOUNT_SECONDS):  # No pod is admitted before it.
                if await self._client.find(SERVICE_ACCOUNT.path(self._namespace, "default")):
                    return

    async def _run_step(self, step: CaseStep, *, is_last: bool) -> None:
        self._step = step.name
        self._result.assertions += len(step.wanted) + len(step.unwanted) + len(step.checks.commands)
        self._result.assertions += sum(len(each.ran) for each in step.command_asserts)
        seconds = step.checks.timeout or self._suite.timeout
        try:
            await self._act(step, seconds)
            await self._await_assertions(step, seconds)
            if is_last:
                await self._await_use_of_rules(seconds)
        except KudoError as error:
            usual = () if "events" in self._suite.suppress else (Collector(type="events"),)
            for collector in dict.fromkeys((*step.checks.collectors, *usual)):
                await collect(collector, self._client, self._shell, self._namespace, self._log)
            raise KudoError("\n".join([str(error), *await self._about_commands()])) from None
        self._log("passed")

    async def _act(self, step: CaseStep, seconds: int) -> None:
        for number, deletion in enumerate(step.actions.delete):
            with _located(step, "delete", number):
                self._log(await self._objects.delete(deletion, seconds))
        for script in step.scripts:
            self._log(await self._objects.apply(script.document, seconds))
        self._scripts += step.scripts
        await self._commands.wait_until_followed()
        for number, command in enumerate(step.actions.commands):
            with _located(step, "commands", number):
                await self._shell.run(command, self._log)
        for document in step.applied:
            self._log(await self._objects.apply(document, seconds))

    async def _await_assertions(self, step: CaseStep, seconds: int) -> None:
        async for _ in poll(seconds):
            problems = [
                *[await _problem(self._objects.check_present, each) for each in step.wanted],
                *[await _problem(self._objects.check_absent, each) for each in step.unwanted],
                *[await self._failure_of(step, *each) for each in enumerate(step.checks.commands)],
                *[await self._commands.check(each) for each in step.command_asserts],
            ]
            if not any(problems):
                return
        raise KudoError("\n".join([f"After {seconds} s:", *filter(None, problems)]))

    async def _await_use_of_rules(self, seconds: int) -> None:
        async for _ in poll(seconds):
            if not await self._commands.unused_rules(self._scripts):
                return
        raise KudoError(f"After {seconds} s, a script has rules that matched nothing:")

    async def _about_commands(self) -> list[str]:
        """Return what helps to find a mistake in a script, for the report of a failure."""
        with suppress(KudoError):
            unused = await self._commands.unused_rules(self._scripts)
            return [*unused, *await self._commands.summary()]
        return []

    async def _failure_of(self, step: CaseStep, number: int, command: ShellCommand) -> str:
        try:
            await self._shell.run(command.replace(background=False), lambda line: None, brief=True)
        except KudoError as error:
            return f"{step.written['TestAssert'].place('commands', number)}: {error}"
        return ""

    async def _clean_up(self) -> None:
        if self._suite.skip_delete:
            return
        try:
            try:
                await self._objects.delete_created()
            finally:
                if self._owns_namespace:
                    await self._client.delete(NAMESPACE.path(name=self._namespace))
        except ApiError as error:
            problem = f"Cannot clear up {self._namespace}: {error}"
            self._log(problem)
            if not self._result.failure:
                self._result.failure, self._result.detail = "could not clear up", problem


@contextmanager
def _located(step: CaseStep, key: str, number: int) -> Iterator[None]:
    """Add the place of a TestStep's entry to an error."""
    try:
        yield
    except KudoError as error:
        raise step.written["TestStep"].error_at(str(error), key, number) from None


async def _problem(check: Callable[[YamlDocument], Awaitable[str]], document: YamlDocument) -> str:
    """Return why a check does not hold yet.

    An error counts as "not yet", since a kind may be about to appear or the server to come back.
    """
    try:
        problem = await check(document)
    except KudoError as error:
        problem = str(error)
    return problem and f"{document.place()}: {problem}"


def _new_namespace() -> str:
    """Return `kuttl-test-` and two pronounceable words, out of 10^11 pairs."""

    def word() -> str:
        return "".join(secrets.choice("bdfghjklmnprstvz") + secrets.choice("aeiou") for _ in "123")

    return f"kuttl-test-{word()}-{word()}"
