"""The admission webhook's rule for KUDO's packages, which may hold templates that never parse."""

from collections.abc import Iterable

from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.render import RenderError
from kudo_py.tasks.registry import task_templates


def errors_in_unused_templates(
    parsed_version: ParsedVersion, errors: Iterable[RenderError]
) -> list[RenderError]:
    """Return the errors in files that no task or patch names. KUDO never reads such a file."""
    named = {name for task in parsed_version.spec.tasks for name in task_templates(task)}
    named |= {patch.template for patch in parsed_version.spec.patches}
    return [error for error in errors if error.template not in named]
