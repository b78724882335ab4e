"""The bounds on what commands leave in status, and the mistakes that show before any runs."""

import pytest

from kudo_py.api.operator_version import OperatorVersionSpec
from kudo_py.api.plans import Plan
from kudo_py.api.progress import State
from kudo_py.api.status import InstanceStatus
from kudo_py.api.tasks import Task
from kudo_py.engine.base import limits
from kudo_py.engine.base.outcome import Failed, worst
from kudo_py.engine.base.plan_steps import steps_of
from kudo_py.engine.runs import progress
from kudo_py.engine.runs.step_progress import commands, step_logs
from kudo_py.engine.spec import outputs
from kudo_py.tasks.kinds import execute
from kudo_py.tasks.registry import KINDS
from tests.support.manifests import exec_task, plan


def test_logs_stay_within_their_bounds_and_keep_the_latest():
    declared = Plan.model_validate(plan(*"abcdefgh"))
    plans = {name: progress.outline(name, declared, State.COMPLETE) for name in "uvwxyz"}
    status = InstanceStatus(plan_status=plans)
    for name in plans:
        for position, _, _ in steps_of(declared):
            for item in range(2):
                text = step_logs.entry(f"item {item}", "é" * 9000 + "\x1b[0m", "\0oops")
                status = step_logs.with_entry(status, name, position, text)
            latest = progress.step_at(status.plan_status[name], position).log
            assert "--- item 1\n" in latest
            assert latest.endswith("é\noops\n")
    sizes = [
        [len(step.log.encode()) for step in each.phases[0].steps]
        for each in status.plan_status.values()
    ]
    assert max(map(max, sizes)) <= limits.MAX_STEP_LOG_BYTES
    assert max(map(sum, sizes)) <= limits.MAX_PLAN_LOG_BYTES
    assert sum(map(sum, sizes)) <= limits.MAX_LOG_BYTES


def test_outputs_are_bounded_each_and_together():
    status, largest = InstanceStatus(), "x" * limits.MAX_OUTPUT_BYTES
    assert isinstance(outputs.with_output(status, "a", largest + "x"), Failed)
    for name in "abc":
        status = outputs.with_output(status, name, largest)
    assert isinstance(outputs.with_output(status, "d", largest), Failed)
    assert outputs.with_output(status, "c", None).outputs.keys() == {"a", "b"}


@pytest.mark.parametrize(
    ("declared", "problem"),
    [
        ([{"name": "a b"}], "cannot name an output"),
        ([{"name": "a"}, {"name": "a"}], "declared twice"),
        ([{"name": "a", "value": 1, "default": 2}], "both"),
        ([{"name": "primary", "value": 1}], 'would undo task "elect"'),
    ],
)
def test_a_mistake_in_the_declarations(declared, problem):
    tasks = [exec_task("elect", "true", output="primary")]
    spec = OperatorVersionSpec.model_validate({"outputs": declared, "tasks": tasks})
    [(_, message)] = outputs.declaration_problems(spec, KINDS)
    assert problem in message


def test_a_selector_leaves_the_instance_only_by_naming_another():
    assert commands.selector_of({}, "db") == "kudo.dev/instance=db"
    assert commands.selector_of({"kudo.dev/instance": "zk"}, "db") == "kudo.dev/instance=zk"


def test_an_unknown_outcome_is_not_hidden_by_a_failure_that_may_be_tried_again():
    assert worst([Failed("Known", ""), Failed("Unknown", "", final=True)]).final


@pytest.mark.parametrize(
    ("task", "problem"),
    [
        (exec_task("a", "true"), "either `pod`"),
        (exec_task("a", "true", pod="db-0", selector={}), "either `pod`"),
        (exec_task("a", pod="db-0"), "no `command`"),
        (exec_task("a", "true", selector={"a!": "b"}), "key of a label"),
    ],
)
def test_a_mistake_in_a_task(task, problem):
    [message] = execute.KIND.check(Task.model_validate(task), None)
    assert problem in message


def test_a_command_runs_in_a_pod_that_is_being_deleted_only_if_it_asks_to():
    pod = {
        "metadata": {"deletionTimestamp": "2026-01-31T08:00:00Z"},
        "spec": {"containers": [{"name": "main"}]},
        "status": {"containerStatuses": [{"name": "main", "state": {"running": {}}}]},
    }
    assert "it is being deleted" in commands.target_in_pod(pod, "db-0", "").message
    assert commands.target_in_pod(pod, "db-0", "", while_terminating=True).container == "main"
