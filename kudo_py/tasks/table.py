"""Every kind of task, by name."""

from collections.abc import Iterable

from kudo_py.api.operator_version import Task
from kudo_py.engine import charts, children, commands, pipes
from kudo_py.engine.blueprint import Blueprint
from kudo_py.errors import suggest
from kudo_py.tasks import apply, delete, dummy, execute, helm, kudo_operator, pipe, toggle, wait
from kudo_py.tasks.scope import TaskKind

KINDS: dict[str, TaskKind] = {
    "Apply": apply,
    delete.KIND: delete,
    "Toggle": toggle,
    pipes.KIND: pipe,
    commands.KIND: execute,
    children.KIND: kudo_operator,
    charts.KIND: helm,
    "Wait": wait,
    "Dummy": dummy,
}


def check_task(task: Task, blueprint: Blueprint) -> Iterable[str]:
    if task.kind in KINDS:
        return KINDS[task.kind].check(task, blueprint)
    return [f'has the unknown kind "{task.kind}". {suggest(task.kind, KINDS)}']
