"""Every task kind, by name. To add one, add the name of its module to `MODULES`."""

from collections.abc import Iterable
from importlib import import_module

from kudo_py.api.tasks import Task
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.engine.spec.task_declaration import FieldType, TaskDeclaration, declaration_of
from kudo_py.errors import suggest
from kudo_py.tasks.protocol import TaskKind

MODULES = (
    "apply",
    "delete",
    "toggle",
    "pipe",
    "execute",
    "kudo_operator",
    "helm",
    "wait",
    "get",
    "set_output",
    "run_plan",
    "certificate",
    "dummy",
)
"""The modules in `kinds`, in the order in which schemas and prompts list their kinds."""

KINDS: dict[str, TaskKind] = {
    kind.name: kind
    for kind in (import_module(f"kudo_py.tasks.kinds.{module}").KIND for module in MODULES)
}

_TEMPLATE_TYPES = FieldType.MANIFESTS, FieldType.DOCUMENT
_TEMPLATE_FIELDS = {
    field: field_type
    for kind in KINDS.values()
    for field, field_type in kind.fields.items()
    if field_type in _TEMPLATE_TYPES
}


def check_task(task: Task, parsed_version: ParsedVersion) -> Iterable[str]:
    """Return a task's mistakes, each worded to follow its name."""
    if task.kind in KINDS:
        return KINDS[task.kind].check(task, parsed_version)
    return [f'has the unknown kind "{task.kind}". {suggest(task.kind, KINDS)}']


def task_templates(task: Task) -> list[str]:
    """Return the templates that a task names.

    A field that only other kinds read counts too. So a misspelt kind is reported once, and not
    again as unused templates, and a KUDO package keeps the files that such a field names.
    """
    fields = {**_TEMPLATE_FIELDS, **declaration_of(task, KINDS).fields}
    return TaskDeclaration(name=task.kind, fields=fields).names(task, *_TEMPLATE_TYPES)
