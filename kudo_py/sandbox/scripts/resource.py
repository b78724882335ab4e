"""The CommandScript resource, which only the sandbox serves."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any, Literal

from kudo_py.api.base import Json, Model, Resource
from kudo_py.api.crds import schema_of
from kudo_py.kube import Kind

SCRIPT = Kind("sandbox.kudo.dev/v1", "CommandScript", "commandscripts")

_DURATION = r"^[1-9][0-9]{0,5}(ms|s|m|h)$"
_MAX_RULES = 1000
_MAX_EXIT_CODE = 255
_EXCLUSIVE = (
    ("every", "hang"),
    ("every", "exitCode"),
    ("hang", "exitCode"),
    *(
        ("unreachable", key)
        for key in ("stdin", "stdout", "stderr", "exitCode", "every", "hang", "delay")
    ),
)


class Command(Model):
    """A command that the node was asked to run."""

    pod: str
    container: str
    arguments: tuple[str, ...]
    stdin: str = ""

    @property
    def line(self) -> str:
        return " ".join(self.arguments)

    def mentions(self, text: str) -> bool:
        return text in self.line or text in self.stdin


class CommandFilter(Model):
    """Selects commands. What it leaves out may be anything."""

    pod: str = ""
    """The pod's name, in which `*` stands for any text."""
    container: str = ""
    """The container's name."""
    command: str = ""
    """Text that the command line contains, with its arguments joined by spaces."""
    stdin: str = ""
    """Text that the standard input contains."""

    def matches(self, command: Command) -> bool:
        return (
            fnmatchcase(command.pod, self.pod or "*")
            and self.container in ("", command.container)
            and self.command in command.line
            and self.stdin in command.stdin
        )


class Rule(CommandFilter):
    """The answer to some commands. By default they print nothing and succeed."""

    times: int | None = None
    """How often the rule answers in each pod, before it is passed over."""
    after: str = ""
    """The rule applies only in pods where a command has succeeded that has this text in its
    command line or standard input."""
    optional: bool = False
    """Whether a case of `kudo test` may pass though the rule matched no command."""
    stdout: Any = None
    """What the command prints. Anything but text is printed as one line of JSON."""
    stderr: str = ""
    """What the command prints to standard error."""
    exit_code: int | None = None
    """The command's exit code."""
    delay: str = ""
    """How long the command takes to answer, such as `500ms` or `2s`."""
    every: str = ""
    """The command keeps running, and prints again at this interval."""
    hang: bool = False
    """Whether the command keeps running, and prints nothing more."""
    unreachable: Literal["refused", "silent"] | None = None
    """The command does not start, since the connection is refused or never answered."""

    def problems(self) -> Iterator[tuple[str, str]]:
        """Yield the key and the message of each mistake that the types do not rule out."""
        given = self.to_json()
        for one, other in _EXCLUSIVE:
            if one in given and other in given:
                yield other, _either(one, other)
        for key in ("delay", "every"):
            if key in given and not re.fullmatch(_DURATION, given[key]):
                yield key, f"`{key}` must be a whole number and a unit, such as 500ms, 2s or 1m."
        if self.times is not None and self.times < 1:
            yield "times", "`times` must be 1 or more."
        if not 0 <= (self.exit_code or 0) <= _MAX_EXIT_CODE:
            yield "exitCode", f"`exitCode` must be from 0 to {_MAX_EXIT_CODE}."


class CommandScript(Resource):
    """What the commands in a namespace's simulated pods print, and how they end."""

    KIND = SCRIPT.name
    PLURAL = SCRIPT.plural

    rules: tuple[Rule, ...]
    """The first rule that matches a command answers it."""


def definition() -> Json:
    """Return the CRD, which refuses what `Rule.problems` finds."""
    schema = schema_of(CommandScript)
    rules = schema["properties"]["rules"]
    rules["maxItems"] = _MAX_RULES
    fields = rules["items"]["properties"]
    fields["delay"]["pattern"] = fields["every"]["pattern"] = _DURATION
    fields["times"]["minimum"] = 1
    fields["exitCode"] |= {"minimum": 0, "maximum": _MAX_EXIT_CODE}
    # CEL cannot see `stdout`, which has no type.
    rules["items"]["allOf"] = [{"not": {"required": ["unreachable", "stdout"]}}]
    rules["items"]["x-kubernetes-validations"] = [
        {"rule": f"!({_is_set(one)} && {_is_set(other)})", "message": _either(one, other)}
        for one, other in _EXCLUSIVE
        if other != "stdout"
    ]
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{SCRIPT.plural}.{SCRIPT.group}"},
        "spec": {
            "group": SCRIPT.group,
            "scope": "Namespaced",
            "names": {"kind": SCRIPT.name, "plural": SCRIPT.plural},
            "versions": [version],
        },
    }


def revision_of(script: Json) -> str:
    """Return text that changes whenever the script's rules do."""
    return "{uid}/{generation}".format_map(script["metadata"])


def _either(one: str, other: str) -> str:
    return f"A rule cannot have both `{one}` and `{other}`. Remove one."


def _is_set(key: str) -> str:
    return "has(self.hang) && self.hang" if key == "hang" else f"has(self.{key})"
