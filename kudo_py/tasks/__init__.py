"""The kinds of task, and how a step runs them. A new kind is one module and a line in `table`."""

from kudo_py.tasks.preview import preview
from kudo_py.tasks.rendering import template_set
from kudo_py.tasks.table import check_task

__all__ = ["check_task", "preview", "template_set"]
