import asyncio

import pytest

from kudo_py.errors import KudoError
from kudo_py.testing.runner import read_setup
from kudo_py.testing.schema import TestSuite as Suite
from kudo_py.testing.steps import load_steps
from tests.support.samples.kuttl import command_assert, command_script, named, step, write

SCRIPT, ASSERT = command_script("{}"), command_assert("{}")


def load(folder, files):
    return asyncio.run(load_steps(write(folder, files), {}, pytest.fail))


def test_they_are_kept_apart_from_objects_wherever_a_step_gets_them(tmp_path):
    files = {
        "00-run.yaml": step("apply: [shared.yaml]") + "---\n" + named("a"),
        "shared.yaml": command_script("{stdout: {lag: 0}}"),
        "00-assert.yaml": command_assert("{command: promote, times: 0}"),
    }
    (only,) = load(tmp_path, files)
    assert ([each.name for each in only.applied], only.wanted) == (["a"], [])
    assert only.scripts[0].rules[0].stdout == {"lag": 0}
    assert only.command_asserts[0].ran[0].times == 0


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        (
            "00-a",
            command_script("{}", "{stdot: x}"),
            ':6: Unknown key "stdot". Did you mean "stdout"',
        ),
        ("00-a", command_script("{exit_code: 1}"), 'Did you mean "exitCode"?'),
        ("00-a", command_script("{pod: a, pod: b}"), '"pod"'),
        ("00-a", command_script("{command: [a, b]}"), ":5: `rules[0].command` must be text"),
        ("00-a", command_script("{unreachable: true}"), 'must be "refused" or "silent"'),
        ("00-a", command_script("{every: often}"), ":5: `every` must be a whole number and a unit"),
        ("00-a", command_script("{hang: true, exitCode: 1}"), "both `hang` and `exitCode`"),
        ("00-a", command_script("promote"), "must be a map"),
        ("00-a", command_script(), "`rules` is missing"),
        ("00-a", SCRIPT.replace("rules", "rule"), 'Did you mean "rules"?'),
        ("00-a", SCRIPT.replace("{name: script}", "{}"), "needs `metadata.name`"),
        ("00-a", SCRIPT.replace("CommandScript", "Script"), 'Did you mean "CommandScript"?'),
        ("00-a", SCRIPT.replace("sandbox.kudo", "kuttl"), "`apiVersion: sandbox.kudo.dev/v1`"),
        ("00-a", ASSERT, "Move it to 00-assert.yaml"),
        ("00-errors", ASSERT, "Move it to 00-assert.yaml"),
        ("00-assert", SCRIPT, "Move it to 00-script.yaml"),
        ("00-assert", command_assert(), "checks nothing"),
        ("00-assert", command_assert("{count: 1}"), 'Unknown key "count"'),
        ("00-assert", command_assert("{times: -1}"), "cannot be negative"),
        ("00_script", SCRIPT, "is in no step"),
    ],
)
def test_a_mistake_is_an_error_that_names_its_file(tmp_path, name, text, said):
    with pytest.raises(KudoError) as raised:
        load(tmp_path, {f"{name}.yaml": text})
    assert f"{name}.yaml" in str(raised.value)
    assert said in str(raised.value)


def test_a_script_in_the_setup_would_reach_no_case(tmp_path):
    write(tmp_path, {"a.yaml": SCRIPT})
    with pytest.raises(KudoError, match="belongs in a case"):
        asyncio.run(read_setup(Suite(manifest_dirs=(str(tmp_path),))))
