"""Scripts the commands of a test's pods, and reads which have run."""

from dataclasses import dataclass

from kudo_py.sandbox.scripts.reports import read_report, wait_until_followed
from kudo_py.sandbox.scripts.resource import SCRIPT, CommandFilter
from tests.support.cluster import eventually


@dataclass(frozen=True, order=True)
class Call:
    started: float
    """As `time.time()` gives it."""
    pod: str
    container: str
    command: str
    stdin: str


def command_script(*rules, name="script"):
    head = {"apiVersion": SCRIPT.api_version, "kind": SCRIPT.name, "metadata": {"name": name}}
    return head | {"rules": list(rules)}


def script(space, *rules, name="script"):
    """Sets the rules of one CommandScript, and returns when the node follows them."""
    space.apply(command_script(*rules, name=name))
    space.cluster.run(wait_until_followed(space.cluster.client, space.name))


def calls(space, **where):
    """The commands that have started, oldest first. Of identical ones, only the last 100."""
    return sorted(
        Call(
            started, each.command.pod, each.command.container, each.command.line, each.command.stdin
        )
        for each in _matching(space, where)
        for started in each.starts
    )


def count(space, **where):
    return sum(each.count for each in _matching(space, where))


def running(space, **where):
    """How many commands have started and not ended, such as open streams."""
    return sum(each.running for each in _matching(space, where))


def wait_calls(space, at_least=1, **where):
    eventually(lambda: count(space, **where) >= at_least, f"{at_least} commands like {where}")
    return calls(space, **where)


def report(space):
    return space.cluster.run(read_report(space.cluster.client, space.name))


def _matching(space, where):
    assert where.keys() <= CommandFilter.model_fields.keys(), where
    return [each for each in report(space).calls if CommandFilter(**where).matches(each.command)]
