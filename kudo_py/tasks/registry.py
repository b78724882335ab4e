"""Every kind of task, by name."""

from collections.abc import Iterable

from kudo_py.api.operator_version import Task
from kudo_py.engine.charts import helm_hooks
from kudo_py.engine.runs import commands
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.engine.task_rules import children, pipes
from kudo_py.errors import suggest
from kudo_py.tasks.kinds import (
    apply,
    delete,
    dummy,
    execute,
    helm,
    kudo_operator,
    pipe,
    toggle,
    wait,
)
from kudo_py.tasks.protocol import TaskKind

KINDS: dict[str, TaskKind] = {
    "Apply": apply,
    delete.KIND: delete,
    "Toggle": toggle,
    pipes.KIND: pipe,
    commands.KIND: execute,
    children.KIND: kudo_operator,
    helm_hooks.KIND: helm,
    "Wait": wait,
    "Dummy": dummy,
}


def check_task(task: Task, parsed_version: ParsedVersion) -> Iterable[str]:
    if task.kind in KINDS:
        return KINDS[task.kind].check(task, parsed_version)
    return [f'has the unknown kind "{task.kind}". {suggest(task.kind, KINDS)}']
