import asyncio
import os
import select

import pytest

from kudo_py.errors import KudoError
from kudo_py.testing.commands import Shell, command_arguments
from kudo_py.testing.schema import ShellCommand

ENVIRONMENT = {"NAMESPACE": "here", "TWO": "a b", "PATH": os.environ["PATH"]}


def run(folder, *commands, timeout=60, log=None):
    lines = [] if log is None else log

    async def run_all():
        with Shell(folder, ENVIRONMENT, timeout) as shell:
            for command in commands:
                await shell.run(ShellCommand(**command), lines.append)

    asyncio.run(run_all())
    return lines


@pytest.mark.parametrize(
    ("line", "namespaced", "words"),
    [
        ("x $NAMESPACE-1 ${NAMESPACE}s $UNSET", False, ["x", "here-1", "heres"]),
        ("x $$NAMESPACE 5$ $TWO '$TWO'", False, ["x", "$NAMESPACE", "5$", "a", "b", "a b"]),
        ("x a | y > *", False, ["x", "a", "|", "y", ">", "*"]),
        ("x \\\n  y\n", False, ["x", "y"]),
        ("x a#b '#c' \\#d e\\ #f", False, ["x", "a#b", "#c", "#d", "e #f"]),
        ("x # it's -n a\ny", True, ["x", "y", "--namespace", "here"]),
        ("x", True, ["x", "--namespace", "here"]),
        ("x -n a", True, ["x", "-n", "a"]),
        ("x --namespace=a", True, ["x", "--namespace=a"]),
        ("x --name a", True, ["x", "--name", "a", "--namespace", "here"]),
        ("x -- y -n 1", True, ["x", "--namespace", "here", "--", "y", "-n", "1"]),
    ],
)
def test_a_command_is_expanded_and_split(line, namespaced, words):
    assert (
        command_arguments(ShellCommand(command=line, namespaced=namespaced), ENVIRONMENT) == words
    )


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ({"script": "echo why >&2; exit 3"}, "exited with 3.\n  why"),
        ({"script": "kill -9 $$"}, "was killed by signal 9"),
        ({"command": "echo 'a"}, "No closing quotation"),
        ({"command": "$UNSET"}, "is empty"),
        ({"command": "no-such-program", "ignore_failure": True}, "Cannot run no-such-program"),
        ({"command": "sleep 600", "timeout": 1, "ignore_failure": True}, "within 1 s"),
    ],
)
def test_a_failure_says_why(tmp_path, command, said):
    with pytest.raises(KudoError) as caught:
        run(tmp_path, command)
    assert said in str(caught.value)


def test_output_is_logged_unless_skipped_and_a_failure_can_be_ignored(tmp_path):
    commands = (
        {"script": "printf 'a\\n\\377'; pwd >&2; false", "ignore_failure": True},
        {"script": "echo $NAMESPACE", "skip_log_output": True},
    )
    assert run(tmp_path, *commands)[1:] == [
        "a",
        f"\ufffd{tmp_path}",
        "It exited with 1, which is ignored.",
        "$ echo $NAMESPACE",
    ]


def test_much_output_arrives_whole(tmp_path):
    assert run(tmp_path, {"command": "seq 50000"})[1:] == [str(n) for n in range(1, 50_001)]


def test_a_timeout_is_inherited_unless_it_is_negative(tmp_path):
    log = []
    commands = {"script": "sleep 1.2; echo done", "timeout": -1}, {"command": "sleep 600"}
    with pytest.raises(KudoError, match="`sleep 600` did not end within 1 s"):
        run(tmp_path, *commands, timeout=1, log=log)
    assert "done" in log


@pytest.mark.parametrize(
    "first",
    [
        {"script": "exec 3>alive; touch started; sleep 600", "background": True},
        {"script": "(exec 3>alive; touch started; sleep 600) &"},
    ],
)
def test_what_is_left_running_lives_until_the_end_and_no_longer(tmp_path, first):
    os.mkfifo(tmp_path / "alive")
    alive = os.open(tmp_path / "alive", os.O_RDONLY | os.O_NONBLOCK)
    run(tmp_path, first, {"script": "until [ -e started ]; do sleep 0.01; done"})
    assert select.select([alive], [], [], 60)[0], "Something still holds the pipe open."
    os.close(alive)
