"""CommandScripts and CommandAsserts in `kudo test`."""

import textwrap

import pytest

from tests.support.samples import kuttl
from tests.support.samples.exec_tasks import pod
from tests.support.samples.kuttl import command_assert, command_script

BRIEF = kuttl.settings("TestAssert", "timeout: 1")
PODS = {
    "00-pod.yaml": textwrap.dedent(pod("db-0")),
    "00-assert.yaml": "{apiVersion: v1, kind: Pod, status: {phase: Running}}",
}
PROMOTE = kuttl.script("echo hunter2 | kubectl exec -i -n $NAMESPACE db-0 -- promote now")
ONCE = {
    "01-run.yaml": f"{PROMOTE}\n---\n{command_script('{command: promote}')}",
    "01-assert.yaml": command_assert("{command: promote, times: 1}", "{pod: db-1, times: 0}"),
}
CASES = {
    "once": ONCE,
    "optional": ONCE | {"02-a.yaml": command_script("{command: other, optional: true}")},
    "miscounted": ONCE
    | {"02-assert.yaml": f"{BRIEF}---\n{command_assert('{pod: db-*, times: 0}', '{stdin: x}')}"},
    "typo": ONCE
    | {
        "02-a.yaml": command_script("{command: promot3}", "{after: fense}"),
        "02-assert.yaml": BRIEF,
    },
}


def write(folder, cases, fields=""):
    files = {f"cases/{c}/{name}": text for c in cases for name, text in (PODS | cases[c]).items()}
    return kuttl.write(folder, files | {"kudo-test.yaml": kuttl.suite(f"timeout: 120\n{fields}")})


@pytest.fixture(scope="module")
def done(cluster, tmp_path_factory):
    return kuttl.run(write(tmp_path_factory.mktemp("suite"), CASES), **kuttl.on(cluster))


def test_a_steps_script_is_in_force_before_its_commands(done):
    assert done.verdicts == {
        "once": "PASS",
        "optional": "PASS",
        "miscounted": "FAIL",
        "typo": "FAIL",
    }


def test_a_wrong_count_is_shown_with_the_commands_but_not_their_input(done):
    expected = """
        02-assert.yaml:8: The number of commands with pod "db-*" is 1, not 0: 1 in db-0.
        02-assert.yaml:9: No command with stdin "x" has run.
        The commands were:
          1 x db-0/main: promote now
        """
    failure = done.out.partition("\nmiscounted failed in step 2\n")[2]
    failure = failure.replace("cases/miscounted/", "")
    assert textwrap.indent(textwrap.dedent(expected), "    ") in failure
    assert "hunter2" not in failure


def test_a_rule_that_matches_nothing_fails_the_case(done):
    assert 'typo/02-a.yaml:5: No command matched command "promot3". Correct the rule' in done.out
    assert 'typo/02-a.yaml:6: No command contained "fense".' in done.out


def test_cases_that_share_a_namespace_count_their_own_commands(cluster, space, tmp_path):
    space.apply(pod("db-0"))
    case = ONCE | {"00-pod.yaml": "{apiVersion: v1, kind: Pod, metadata: {name: db-0}}"}
    write(tmp_path, {"a": case, "b": case}, f"parallel: 1\nnamespace: {space.name}")
    assert kuttl.run(tmp_path, **kuttl.on(cluster)).verdicts == {"a": "PASS", "b": "PASS"}


def test_a_cluster_with_no_simulated_node_is_refused_before_any_step(tmp_path):
    done = kuttl.run(write(tmp_path, {"once": ONCE}, "startControlPlane: true"))
    assert done.code == 1
    assert "01-run.yaml:8: A CommandScript needs the sandbox's simulated node" in done.out
    assert "created" not in done.out
