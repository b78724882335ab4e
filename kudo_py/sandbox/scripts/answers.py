"""Chooses the rule that answers a command, among the scripts of one namespace. No I/O."""

from collections import Counter
from dataclasses import dataclass, field

from kudo_py.api.base import Json
from kudo_py.kube.watch import version_of
from kudo_py.sandbox.scripts.resource import Command, CommandScript, Rule, revision_of


@dataclass
class _Script:
    """One revision of a script, and what has happened under it."""

    revision: str
    changed_at: int
    rules: tuple[Rule, ...]
    uses: Counter[tuple[int, str]] = field(default_factory=Counter)
    """How often each rule has answered, by its index and the pod."""
    unlocked: set[tuple[int, str]] = field(default_factory=set)
    """The rules whose `after` has happened, by their index and the pod."""


@dataclass(frozen=True)
class Answer:
    """A rule that applies to a command. It counts towards `times` only once it is used."""

    rule: Rule
    _script: _Script
    _key: tuple[int, str]

    def use(self) -> None:
        self._script.uses[self._key] += 1


class Answers:
    def __init__(self) -> None:
        self._scripts: dict[str, _Script] = {}

    @property
    def revisions(self) -> dict[str, str]:
        return {name: script.revision for name, script in self._scripts.items()}

    def put(self, body: Json) -> None:
        """Add or replace a script. With new rules it starts afresh, ahead of the others."""
        name, revision = body["metadata"]["name"], revision_of(body)
        if self.revisions.get(name) != revision:
            rules = CommandScript.model_validate(body).rules
            scripts = self._scripts | {name: _Script(revision, version_of(body), rules)}
            self._scripts = dict(sorted(scripts.items(), key=lambda item: -item[1].changed_at))

    def remove(self, name: str) -> None:
        self._scripts.pop(name, None)

    def find(self, command: Command, current: Rule | None = None) -> Answer | None:
        """Return the first rule that applies.

        `current` is the rule that the command is following, which its `times` does not end.
        """
        for script in self._scripts.values():
            for index, rule in enumerate(script.rules):
                key = index, command.pod
                if (
                    rule.matches(command)
                    and (not rule.after or key in script.unlocked)
                    and (not rule.times or script.uses[key] < rule.times or rule is current)
                ):
                    return Answer(rule, script, key)
        return None

    def may_answer(self, command: Command) -> bool:
        """Return whether a rule matches the command, or might once its input has been read."""
        return any(
            rule.replace(stdin="").matches(command)
            for script in self._scripts.values()
            for rule in script.rules
        )

    def record_success(self, command: Command) -> bool:
        """Unlock the rules whose `after` names the command, and return whether there were any."""
        found = False
        for script in self._scripts.values():
            for index, rule in enumerate(script.rules):
                if rule.after and command.mentions(rule.after):
                    script.unlocked.add((index, command.pod))
                    found = True
        return found
