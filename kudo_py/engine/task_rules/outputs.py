"""Checks the declarations of outputs, and sets and removes `status.outputs`."""

import re
from collections.abc import Iterator
from typing import Any

from kudo_py.api.operator_version import OperatorVersionSpec, Task
from kudo_py.api.status import InstanceStatus
from kudo_py.engine.base.canonical import canonical
from kudo_py.engine.base.limits import MAX_OUTPUT_BYTES, MAX_OUTPUTS_BYTES
from kudo_py.engine.base.outcome import Failed
from kudo_py.engine.spec.inline import Path
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.engine.task_rules import children

_NAME = re.compile(r"[-\w.]{1,253}", re.ASCII)
NOT_A_NAME = 'cannot name an output. Use letters, digits, "_", "-" and ".".'


def is_name(text: str) -> bool:
    return bool(_NAME.fullmatch(text))


def declaration_problems(spec: OperatorVersionSpec) -> Iterator[tuple[Path, str]]:
    for index, output in enumerate(spec.outputs):
        path, subject = ("outputs", index), f'Output "{output.name}"'
        if not is_name(output.name):
            yield path, f'"{output.name}" {NOT_A_NAME}'
        if any(other.name == output.name for other in spec.outputs[:index]):
            yield path, f"{subject} is declared twice. Remove one."
        if output.value is None:
            continue
        if output.default is not None:
            yield path, f"{subject} has both a `value` and a `default`. Remove one."
        for task in (task for task in spec.tasks if output.name in all_written_by(task)):
            advice = "Give it a `default` instead."
            yield path, f'{subject} has a `value`, which would undo task "{task.name}". {advice}'


def written_by(task: Task) -> str:
    """Return the name of the output that takes the task's result, or "" if there is none."""
    return task.spec.output or (task.name if task.kind == children.KIND else "")


def all_written_by(task: Task) -> list[str]:
    return list(filter(None, (written_by(task), *(each.name for each in task.spec.outputs))))


def may_be_awaited_by(template: str, parsed_version: ParsedVersion) -> bool:
    """Return whether the template may fail only for lack of an output that a real run sets."""
    is_any_set = any(map(all_written_by, parsed_version.tasks.values()))
    return is_any_set and "outputs" in parsed_version.templates.get(template, "")


def with_output(
    status: InstanceStatus, name: str, value: Any, *, derived: bool = False
) -> InstanceStatus | Failed:
    """Set an output, or unset it with None. A `derived` one lasts only as long as its source."""
    outputs = {key: each for key, each in status.outputs.items() if key != name}
    names = set(status.derived_outputs) - {name}
    if value is not None:
        outputs[name] = value
        names |= {name} if derived else set()
    if _size(value) > MAX_OUTPUT_BYTES or _size(outputs) > MAX_OUTPUTS_BYTES:
        return too_large(name)
    return status.replace(outputs=outputs, derived_outputs=tuple(sorted(names)))


def too_large(name: str) -> Failed:
    limits = f"{MAX_OUTPUT_BYTES // 1024} KiB each and {MAX_OUTPUTS_BYTES // 1024} KiB in all"
    message = f'Output "{name}" does not fit: the limits are {limits}. Make it shorter.'
    return Failed("OutputTooLarge", message, final=True)


def not_public(name: str) -> Failed:
    message = (
        f'Output "{name}" holds the value of a secret parameter or input, and outputs are shown in '
        "status. Leave that part out, or publish the name of a Secret. If the value is no secret, "
        "as with a user name, give it in `spec.parameters` and do not declare it `secret`."
    )
    return Failed("SecretInOutput", message, final=True)


def without_outdated(status: InstanceStatus, spec: OperatorVersionSpec) -> InstanceStatus:
    """Remove the derived outputs that have lost their source. What a command recorded stays."""
    current = {each.name for each in spec.outputs if each.value is not None}
    current |= {written_by(task) for task in spec.tasks if task.kind == children.KIND}
    outdated = set(status.derived_outputs) - current
    return status.replace(
        outputs={name: value for name, value in status.outputs.items() if name not in outdated},
        derived_outputs=tuple(name for name in status.derived_outputs if name in current),
    )


def _size(value: Any) -> int:
    return len((value if isinstance(value, str) else canonical(value)).encode())
