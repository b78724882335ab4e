"""Reads a test's CommandScripts and CommandAsserts. Unlike in kuttl's kinds, any mistake fails."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from kudo_py.api.base import Model
from kudo_py.errors import suggest
from kudo_py.sandbox.scripts.resource import SCRIPT, CommandFilter, Rule
from kudo_py.testing.documents import COMMAND_KINDS, YamlDocument


class Expectation(CommandFilter):
    """Commands that must have run."""

    times: int | None = None
    """Exactly how often. By default, at least once."""


class _File(Model):
    api_version: str = ""
    kind: str = ""
    metadata: dict[str, Any] = {}


class _ScriptFile(_File):
    rules: tuple[Rule, ...] = ()


class _AssertFile(_File):
    ran: tuple[Expectation, ...] = ()


@dataclass(frozen=True)
class Script:
    document: YamlDocument
    rules: tuple[Rule, ...]


@dataclass(frozen=True)
class CommandAssert:
    document: YamlDocument
    ran: tuple[Expectation, ...]


def read(document: YamlDocument) -> Script | CommandAssert:
    if document.kind not in COMMAND_KINDS:
        advice = suggest(document.kind, COMMAND_KINDS)
        raise document.error_at(f'There is no kind "{document.kind}". {advice}', "kind")
    if document.body["apiVersion"] != SCRIPT.api_version:
        advice = f"Write `apiVersion: {SCRIPT.api_version}` for a {document.kind}."
        raise document.error_at(advice, "apiVersion")
    result: Script | CommandAssert
    if document.kind != SCRIPT.name:
        result = CommandAssert(document, document.strictly(_AssertFile).ran)
        problems = _problems_of_assert(result)
    else:
        result = Script(document, document.strictly(_ScriptFile).rules)
        problems = _problems_of_script(result)
    for location, message in problems:
        raise document.error_at(message, *location)
    return result


def _problems_of_script(script: Script) -> Iterator[tuple[tuple[str | int, ...], str]]:
    if not script.document.name:
        yield (), "A CommandScript needs `metadata.name`. Add it."
    if script.document.body.get("rules") is None:
        yield (), "`rules` is missing. Add it, or write `rules: []` for none."
    for number, rule in enumerate(script.rules):
        for key, message in rule.problems():
            yield ("rules", number, key), message


def _problems_of_assert(check: CommandAssert) -> Iterator[tuple[tuple[str | int, ...], str]]:
    if not check.ran:
        yield (), "This checks nothing. List commands under `ran`."
    for number, expectation in enumerate(check.ran):
        if (expectation.times or 0) < 0:
            yield ("ran", number, "times"), "`times` cannot be negative."
