"""CommandScripts, as the controller's client and kubectl meet them."""

import ssl
from contextlib import closing
from http.client import HTTPConnection, HTTPSConnection

import pytest

from kudo_py.kube import ApiError
from kudo_py.kube.execution import Command, OutcomeUnknownError, Transcript, run
from kudo_py.kube.kinds import POD
from kudo_py.kyaml import dump
from kudo_py.sandbox.node_object import NODE_NAME
from kudo_py.sandbox.scripts.resource import Rule
from tests.support.cluster import PATIENCE, Cluster, eventually
from tests.support.manifests import POD_STATE
from tests.support.pages import Page
from tests.support.samples.exec_tasks import pod
from tests.support.scripts import calls, command_script, count, report, running, script, wait_calls
from tests.support.space import Space


@pytest.fixture(scope="module")
def bare(plane):
    with Cluster(plane, controller=False) as cluster:
        yield cluster


@pytest.fixture
def space(bare):
    space = bare.space()
    space.apply(pod("db-0"), pod("db-1"))
    for name in ("db-0", "db-1"):
        space.wait_for("Pod", name, lambda got: got["status"]["phase"] == "Running")
    return space


class Exec:
    """A command in the background, run as the controller runs it."""

    def __init__(self, space, line, pod="db-0", container="main", stdin=b""):
        self.transcript = Transcript()
        command = Command(container, line.split(), stdin)
        work = run(space.cluster.client, POD.path(space.name, pod), command, self.transcript)
        self.future = space.cluster.start(work)

    @property
    def lines(self):
        return self.transcript.output.decode().splitlines()

    def wait_line(self, line, times=1):
        eventually(lambda: self.lines.count(line) >= times, f"{line} to be printed")

    def result(self):
        return self.future.result(PATIENCE), self.transcript.output.decode()


def test_the_first_rule_that_matches_answers(space):
    script(
        space,
        {"pod": "db-1", "command": "get role", "stdout": {"role": "standby", "lag": None}},
        {"container": "side", "stdout": "side"},
        {"stdin": "DROP", "stderr": "denied", "exitCode": 3},
        {"pod": "db-*", "command": "role", "stdout": "primary"},
    )
    assert Exec(space, "get role", "db-1").result() == (0, '{"lag": null, "role": "standby"}\n')
    assert Exec(space, "get role").result() == (0, "primary\n")
    assert Exec(space, "get role", container="side").result() == (0, "side\n")
    denied = Exec(space, "sql", stdin=b"x" * 100_000 + b"DROP TABLE")
    assert (denied.result(), denied.transcript.errors) == ((3, ""), b"denied\n")
    assert Exec(space, "sql", stdin=b"SELECT").result() == (0, "")
    assert [(each.pod, each.command) for each in calls(space, container="main")] == [
        *[("db-1", "get role"), ("db-0", "get role"), ("db-0", "sql"), ("db-0", "sql")]
    ]
    assert count(space, stdin="SELECT") == 1


def test_a_stream_follows_the_script(space):
    script(space, {"stdout": "up", "every": "10ms"})
    stream = Exec(space, "watch")
    stream.wait_line("up", 3)
    script(space, {"stdout": "slow", "every": "1h"})
    stream.wait_line("slow")
    script(space, {"stdout": "down", "every": "1h"})
    stream.wait_line("down")
    script(space, {"pod": "db-1"}, name="another")
    script(space, {"hang": True})
    script(space, {"unreachable": "silent"})
    assert running(space) == 1
    script(space, {"stdout": "bye", "exitCode": 2})
    assert stream.result()[0] == 2
    assert stream.lines[-4:] == ["up", "slow", "down", "bye"]
    assert (count(space), running(space)) == (1, 0)


def test_times_counts_the_lines_of_a_stream(space):
    script(space, {"times": 2, "stdout": "a", "every": "10ms"}, {"stdout": "b", "delay": "10ms"})
    assert Exec(space, "watch").result() == (0, "a\na\nb\n")


def test_a_command_changes_the_stream_of_its_own_pod(space):
    script(
        space,
        {"command": "promote", "times": 1, "exitCode": 1},
        {"command": "role", "after": "promote", "stdout": "primary"},
        {"command": "role", "stdout": "standby", "every": "1h"},
    )
    streams = [Exec(space, "role", name) for name in ("db-0", "db-1")]
    for stream in streams:
        stream.wait_line("standby")
    assert Exec(space, "promote", "db-0").result()[0] == 1
    assert [Exec(space, "promote", "db-1").result()[0] for _ in "12"] == [1, 0]
    assert streams[1].result() == (0, "standby\nprimary\n")
    script(space)
    assert streams[0].result() == (0, "standby\n")


def test_a_hung_command_ends_with_its_caller_its_script_or_its_pod(space):
    script(space, {"hang": True, "times": 1})
    hung = Exec(space, "backup")
    wait_calls(space)
    assert Exec(space, "backup").result() == (0, "")
    script(space, {"pod": "db-1", "hang": True}, name="another")
    assert running(space) == 1
    hung.future.cancel()
    eventually(lambda: not running(space), "the node to see the caller go")

    script(space, {"hang": True})
    crashed, released = Exec(space, "dump", "db-1"), Exec(space, "dump")
    wait_calls(space, 2, command="dump")
    space.annotate("Pod", "db-1", POD_STATE, "fail")
    assert crashed.result() == (137, "")
    space.kubectl("delete", "commandscript", "script")
    assert released.result() == (0, "")


def test_a_delayed_command_follows_the_script(space):
    script(space, {"delay": "1h", "stdout": "late"})
    delayed = Exec(space, "role")
    wait_calls(space)
    script(space, {"stdout": "soon"})
    assert delayed.result() == (0, "soon\n")


def test_the_manuals_example(space, tmp_path):
    page = Page("guides/sandbox.md", space, tmp_path)
    page.skip_to("### Scripting commands")
    page.follow()
    page.run("kubectl apply -f outage.yaml")


@pytest.mark.parametrize("stdin", [b"", b"input"])
def test_a_refused_command_has_certainly_not_started(space, stdin):
    script(space, {"unreachable": "refused"})
    with pytest.raises(ApiError, match="unreachable") as raised:
        Exec(space, "role", stdin=stdin).result()
    assert not isinstance(raised.value, OutcomeUnknownError)
    assert count(space) == 0


def test_refusal_breaks_an_open_stream(space):
    script(space, {"stdout": "up", "hang": True})
    stream = Exec(space, "watch")
    stream.wait_line("up")
    script(space, {"unreachable": "refused"})
    with pytest.raises(OutcomeUnknownError):
        stream.result()


def test_a_silent_pod_answers_once_it_is_back(space):
    script(space, {"unreachable": "silent"})
    waiting = Exec(space, "role")
    eventually(lambda: report(space).calls, "the request to arrive")
    assert (count(space), waiting.transcript.connected.is_set()) == (0, False)
    script(space, {"stdout": "back"})
    assert waiting.result() == (0, "back\n")


def test_kubectl_runs_scripted_commands_and_lists_them_as_the_log(space):
    script(space, {"command": "sql", "stdin": "ROLE", "stdout": "primary", "exitCode": 4})
    done = space.kubectl("exec", "-i", "db-0", "--", "sql", "a b", text="ROLE", check=False)
    assert (done.returncode, done.stdout) == (4, "primary\n")
    assert "simulated" in space.kubectl("exec", "db-0", "--", "other", check=False).stderr
    assert space.kubectl("logs", "db-0").stdout.splitlines()[1:] == ["1 x sql 'a b'"]


@pytest.mark.parametrize(
    ("rule", "said"),
    [
        ({"every": "1s", "hang": True}, "both `every` and `hang`"),
        ({"exitCode": 0, "hang": True}, "both `hang` and `exitCode`"),
        ({"unreachable": "refused", "stdin": "x"}, "both `unreachable` and `stdin`"),
        ({"unreachable": "refused", "stdout": "x"}, "rules[0]"),
        ({"every": "0s"}, "every"),
        ({"delay": "soon"}, "delay"),
        ({"times": 0}, "times"),
        ({"exitCode": 256}, "exitCode"),
    ],
)
def test_the_server_refuses_what_kudo_test_does(bare, rule, said):
    assert list(Rule.model_validate(rule).problems())
    with pytest.raises(ApiError) as raised:
        Space(bare, "default").apply(command_script(rule))
    assert said in str(raised.value)


def test_kubectl_refuses_a_misspelt_key(space):
    text = dump(command_script({"stdot": "x"}))
    assert "stdot" in space.kubectl("apply", "-f", "-", text=text, check=False).stderr


def test_the_node_tells_nothing_to_a_caller_with_no_credentials(space):
    def get(connection, path):
        with closing(connection):
            connection.request("GET", path)
            return connection.getresponse().status

    node = space.get("Node", NODE_NAME)
    port = int(node["metadata"]["annotations"]["sandbox.kudo.dev/report-port"])
    assert get(HTTPConnection("127.0.0.1", port), f"/?namespace={space.name}") == 403
    port = node["status"]["daemonEndpoints"]["kubeletEndpoint"]["Port"]
    tls = ssl.create_default_context()
    tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
    with pytest.raises((ssl.SSLError, ConnectionResetError, BrokenPipeError)):
        get(
            HTTPSConnection("127.0.0.1", port, context=tls),
            f"/containerLogs/{space.name}/db-0/main",
        )
