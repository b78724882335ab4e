"""Every kind of task, by name."""

from collections.abc import Iterable

from kudo_py.api.operator_version import Task
from kudo_py.engine.blueprint import Blueprint
from kudo_py.errors import suggest
from kudo_py.tasks import apply, delete, dummy, toggle
from kudo_py.tasks.scope import TaskKind

KINDS: dict[str, TaskKind] = {"Apply": apply, "Delete": delete, "Toggle": toggle, "Dummy": dummy}
_ONLY_IN_KUDO = ("Pipe", "KudoOperator")


def check_task(task: Task, blueprint: Blueprint) -> Iterable[str]:
    if task.kind in KINDS:
        return KINDS[task.kind].check(task, blueprint)
    if task.kind in _ONLY_IN_KUDO:
        return [f"is of KUDO's kind {task.kind}, which is not supported. Use {', '.join(KINDS)}."]
    return [f'has the unknown kind "{task.kind}". {suggest(task.kind, KINDS)}']
