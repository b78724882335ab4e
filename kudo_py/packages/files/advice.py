"""Advice for the habits that authors bring to operator.yaml from Ansible and from templates."""

import re

from kudo_py.api.base import Model
from kudo_py.api.plans import Step
from kudo_py.api.tasks import Task, TaskSpec

_UNQUOTED_JINJA = re.compile(r"(?:(?<![\w-])([\w-]++)[\"']?:|^\s*-|[\[,])\s*\{[{%]")
_EXPRESSIONS = ("when", "forEach", "need", "until", "ok")
_LOOP = "Give the step a `forEach`, and read `item` in its tasks."
_EQUIVALENTS = {
    "register": "Give an Exec task an `output` in its `spec`, and read it as `outputs.NAME`.",
    "set_fact": "Use a Set task, and read its `output` as `outputs.NAME`.",
    "until": "To repeat a command, put `until` and `every` in the `spec` of an Exec task. "
    "To wait for an object, use a Wait task.",
    "delay": "Put `every` beside `until`, in the `spec` of an Exec task.",
    "vars": "Give the step a `with`, which its tasks read as `args`.",
    "ignore_errors": "Give an Exec task `tolerate` in its `spec`, or a `forEach` step a `need`.",
    "notify": "Pods restart when their configuration changes. To run a plan when a value changes, "
    "give the parameter a `trigger`.",
    "shell": "Use an Exec task, with `command: [sh, -c, ...]` in its `spec`.",
    **dict.fromkeys(("loop", "with_items", "with_list", "with_dict", "with_sequence"), _LOOP),
}
_BLOCKS = {
    "block": "Group steps in a phase. For `rescue` and `always`, a plan has `onFailure` and "
    "`finally`.",
    "rescue": "Name another plan in this plan's `onFailure`.",
    "always": "Name another plan in this plan's `finally`.",
}


def for_unknown_key(key: str, model: type[Model]) -> str:
    """Return what to write for a key that a plan or a part of one lacks, if that is known."""
    if key in _BLOCKS and _keys_of(model) & {"phases", "steps", "tasks", "spec", "command"}:
        return _BLOCKS[key]
    if model not in (Step, Task, TaskSpec):
        return ""
    if key in _EQUIVALENTS:
        return _EQUIVALENTS[key]
    if model is Task and key in _keys_of(TaskSpec):
        return "Put it in the task's `spec`."
    if model is not Step and key in _keys_of(Step) - {"name", "tasks"}:
        return "Put it in the step that runs the task."
    return ""


def for_unquoted_jinja(line: str) -> str:
    """Return how to mend a line on which YAML has taken Jinja's braces for a map, if it has."""
    unquoted = re.sub(r"""(?<![\w\]])("[^"]*"|'[^']*')(?!:)""", '""', line)
    if not (found := _UNQUOTED_JINJA.search(unquoted)):
        return ""
    if (key := found[1]) in _EXPRESSIONS and found[0].endswith("{{"):
        return f"`{key}` is an expression already, so drop the {{{{ }}}}: YAML reads them as a map."
    return 'YAML reads a value that starts with "{" as a map. Put quotes around the whole value.'


def _keys_of(model: type[Model]) -> set[str]:
    return {each.alias or name for name, each in model.model_fields.items()}
