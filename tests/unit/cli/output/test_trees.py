"""Trees and lines."""

import click

from kudo_py.api.instance import Instance
from kudo_py.api.progress import PlanStatus
from kudo_py.cli.commands.get import nested_nodes
from kudo_py.cli.output.plan_tree import instance_node, plan_node, progress_lines
from kudo_py.cli.output.text import Node, format_tree
from kudo_py.views.plans import plan_tree, plan_view


def plan(status, *steps):
    steps = [{"name": name, "status": state, "message": text} for name, state, text in steps]
    phase = {"name": "main", "status": status, "steps": steps}
    stored = PlanStatus.model_validate({"name": "deploy", "status": status, "phases": [phase]})
    return plan_view(stored, None)


def lines(before, after):
    return [click.unstyle(line) for line in progress_lines(before, after)]


def test_lines_tell_only_what_has_changed():
    first = plan("IN_PROGRESS", ("a", "IN_PROGRESS", "0 of 1"), ("b", "PENDING", ""))
    last = plan("COMPLETE", ("a", "COMPLETE", ""), ("b", "COMPLETE", ""))

    assert lines(None, first) == [
        "Plan deploy [IN_PROGRESS]",
        "  Step main/a [IN_PROGRESS] (0 of 1)",
    ]
    assert lines(first, last) == [
        "  Step main/a [COMPLETE]",
        "  Step main/b [COMPLETE]",
        "Plan deploy [COMPLETE]",
    ]
    assert lines(first, first) == lines(last, last) == []


def test_text_from_the_cluster_cannot_steer_the_terminal():
    status = plan("IN_PROGRESS", ("a\x1b[2J", "ERROR", "one\ntwo\r\x9b1m\u202e"))
    shown = r"a\x1b[2J [ERROR] (one two\r\x9b1m\u202e)"

    assert click.unstyle(format_tree(plan_node(status))).endswith(f"└── Step {shown}")
    assert lines(None, status)[1] == f"  Step main/{shown}"


def test_nesting_leaves_out_nothing_that_lacks_a_parent():
    def body(kind, name, **spec):
        return {"kind": kind, "metadata": {"name": name, "namespace": "here"}, "spec": spec}

    bodies = [
        body("Operator", "web"),
        body("OperatorVersion", "web-1", operator={"name": "web"}),
        body("OperatorVersion", "mail-1", operator={"name": "mail"}),
        body("Instance", "a", operatorVersion={"name": "web-1"}),
        body("Instance", "b", operatorVersion={"name": "web-1", "namespace": "shared"}),
    ]
    assert format_tree(Node(".", nested_nodes(bodies))).splitlines() == [
        ".",
        "├── web",
        "│   └── web-1",
        "│       └── a",
        '├── (Operator "mail" is not in this namespace)',
        "│   └── mail-1",
        '└── (OperatorVersion "shared/web-1" is not in this namespace)',
        "    └── b",
    ]


def test_of_a_status_that_kudo_wrote_the_latest_plan_is_the_active_one():
    plans = {
        name: {"name": name, "uid": name, "status": "COMPLETE", "lastUpdatedTimestamp": time}
        for name, time in {
            "deploy": "2021-01-02T15:04:05Z",
            "backup": "2020-01-01T00:00:00Z",
        }.items()
    }
    stored = Instance.model_validate({"metadata": {"name": "db"}, "status": {"planStatus": plans}})
    assert click.unstyle(format_tree(instance_node(plan_tree(stored, None)))).splitlines()[1:] == [
        "├── Plan backup [NOT ACTIVE]",
        "└── Plan deploy [COMPLETE], last updated 2021-01-02 15:04:05",
    ]
