"""Checks the declarations of outputs, and sets and removes `status.outputs`."""

import re
from collections.abc import Iterator
from typing import Any

from kudo_py.api.operator_version import OperatorVersionSpec
from kudo_py.api.status import InstanceStatus
from kudo_py.engine.base.canonical import canonical
from kudo_py.engine.base.limits import MAX_OUTPUT_BYTES, MAX_OUTPUTS_BYTES
from kudo_py.engine.base.outcome import Failed
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.engine.spec.task_declaration import Path, TaskDeclarations, declaration_of

_NAME = re.compile(r"[-\w.]{1,253}", re.ASCII)
NOT_A_NAME = 'cannot name an output. Use letters, digits, "_", "-" and ".".'


def is_name(text: str) -> bool:
    return bool(_NAME.fullmatch(text))


def item_key(item: Any) -> str:
    """Return the key of a `forEach` item in a map by item. JSON has only text for keys."""
    return item if isinstance(item, str) else canonical(item)


def declaration_problems(
    spec: OperatorVersionSpec, kinds: TaskDeclarations
) -> Iterator[tuple[Path, str]]:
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
        for task in spec.tasks:
            if output.name not in declaration_of(task, kinds).output_names(task):
                continue
            advice = "Give it a `default` instead."
            yield path, f'{subject} has a `value`, which would undo task "{task.name}". {advice}'


def may_be_awaited_by(template: str, parsed_version: ParsedVersion) -> bool:
    """Return whether the template may fail only for lack of an output that a real run sets."""
    is_any_set = any(
        parsed_version.kind_of(task).output_names(task) for task in parsed_version.tasks.values()
    )
    text = parsed_version.imports.expanded(parsed_version.templates.get(template, ""))
    given = (each for each in parsed_version.inline_fields if each.argument and "args" in text)
    text += "".join(each.source for each in given if str(each.argument) in text)
    return is_any_set and "outputs" in parsed_version.imports.expanded(text)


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


def without_outdated(status: InstanceStatus, parsed_version: ParsedVersion) -> InstanceStatus:
    """Remove the derived outputs that have lost their source. What a command recorded stays."""
    current = {each.name for each in parsed_version.spec.outputs if each.value is not None}
    for task in parsed_version.spec.tasks:
        if (kind := parsed_version.kind_of(task)).installs_child:
            current.update(kind.output_names(task))
    outdated = set(status.derived_outputs) - current
    return status.replace(
        outputs={name: value for name, value in status.outputs.items() if name not in outdated},
        derived_outputs=tuple(name for name in status.derived_outputs if name in current),
    )


def _size(value: Any) -> int:
    return len((value if isinstance(value, str) else canonical(value)).encode())
