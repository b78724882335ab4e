"""Which probes may run, where, and what is said of those that have no result."""

import pytest

from kudo_py.api.automation import Probe
from kudo_py.api.operator_version import OperatorVersionSpec
from kudo_py.engine.probes.limits import Load
from kudo_py.engine.probes.pods import Container, targets_among
from kudo_py.engine.probes.rendered import RenderedProbe
from kudo_py.engine.probes.reports import Reporter, redacted
from kudo_py.engine.probes.results import NOT_ASKED, ProbeResult, ProbeResults, Reason, Result
from kudo_py.engine.secrets.redaction import Redactor
from kudo_py.engine.spec.declarations.probes import declaration_problems


def probe(**fields):
    return Probe(**{"name": "state", "selector": {}, "command": ["ask"]} | fields)


def pod(name, state="running", **metadata):
    status = {"name": "main", "state": {state: {}}, "restartCount": 2, "ready": False}
    return {
        "metadata": {"name": name, "uid": "uid", **metadata},
        "spec": {"containers": [{"name": "main"}]},
        "status": {"containerStatuses": [status]},
    }


def results(**pods):
    return ProbeResults({"state": ProbeResult(pods)})


def failed(message):
    return Result(reason=Reason.FAILED, message=message)


@pytest.mark.parametrize(
    ("probes", "expected"),
    [
        ([probe(name="")], "needs a `name`"),
        ([probe(), probe()], "is declared twice"),
        ([probe(command=[])], "has no `command`"),
        ([probe(name=f"p{each}") for each in range(11)], "11 probes, and the limit is 10"),
    ],
)
def test_a_bad_declaration_is_refused(probes, expected):
    ((_, problem),) = declaration_problems(OperatorVersionSpec(probes=probes))
    assert expected in problem


def test_a_pod_is_asked_if_its_container_runs_whether_it_is_ready_or_not():
    pods = [pod("c", deletionTimestamp="now"), pod("b", "waiting"), pod("a")]
    stopped = Result(reason=Reason.NOT_RUNNING)
    assert list(targets_among(pods, RenderedProbe.of(probe())).items()) == [
        ("a", Container("main", ("uid", 2), is_ready=False)),
        ("b", stopped),
        ("c", stopped),
    ]


def test_a_named_pod_that_is_absent_and_a_misspelt_container_say_so():
    named = RenderedProbe.of(probe(selector=None, pod="a", container="man"))
    assert targets_among([], named)["a"].message == "it does not exist"
    misspelt = targets_among([pod("a")], named)["a"]
    assert misspelt.message == 'it has no container "man". Did you mean "main"?'


def test_the_limits_on_pods_and_polls_count_all_probes():
    poll, stream = (
        RenderedProbe.of(probe(every="3s", stream=each)).query for each in (False, True)
    )
    full = Load().plus(poll, 10).plus(poll, 20).plus(stream, 69)
    assert not full.plus(stream, 1).problem
    assert "ask 101 pods, and the limit is 100" in full.plus(stream, 2).problem
    assert "poll 10.3 times a second, and the limit is 10" in full.plus(poll, 1).problem


def test_a_failure_is_an_answer_and_a_pod_not_yet_asked_is_not():
    assert results(a=Result(1), b=failed("no")).unasked == set()
    assert results(a=Result(1), b=NOT_ASKED).unasked == {"state"}
    assert results(a=Result(0), b=NOT_ASKED).values == {"state": {"a": 0, "b": None}}


def test_a_reason_that_stands_is_reported_once_for_all_pods():
    reporter, down = Reporter(), results(a=failed("down"), b=failed("down"), c=NOT_ASKED)
    assert reporter.news(down, 0) == [
        'Probe "state" has no result from Pod a or from b (CommandFailed): down'
    ]
    assert reporter.news(down, 1) == reporter.news(down, 10_000) == []


def test_a_reason_that_flaps_or_changes_its_words_is_reported_once_in_ten_minutes():
    reporter = Reporter()
    states = (results(a=failed(f"at {now}") if now % 3 else Result(1)) for now in range(1200))
    assert [now for now, each in enumerate(states) if reporter.news(each, now)] == [1, 601]


def test_messages_lose_their_secrets_and_values_keep_them():
    said = results(a=failed("bad\x07 password hunter2hunter2"), b=Result("hunter2hunter2"))
    clean = redacted(said, Redactor(["hunter2hunter2"]).redact)
    assert clean.by_probe["state"].pods["a"].message == "bad password [redacted]"
    assert clean.values == said.values and "hunter2" not in repr(clean)
