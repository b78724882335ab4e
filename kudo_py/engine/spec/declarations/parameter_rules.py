"""The declarations in `validations`, which are rules across a package's parameters."""

import re
from collections.abc import Iterable, Iterator

from kudo_py.api.operator_version import OperatorVersionSpec
from kudo_py.engine.base.limits import MAX_VALIDATIONS
from kudo_py.engine.spec.task_declaration import Path

_MEMBER = re.compile(
    r"""(?<![\w.])(params|previous)\b(?!\s+(?:is|and)\b)(?:\.(\w+)\b(?!\()|\[["']([^"']+)["']\])?"""
)


def ok_path(index: int) -> Path:
    return "validations", index, "ok"


def message_path(index: int) -> Path:
    return "validations", index, "message"


def problems(spec: OperatorVersionSpec) -> Iterator[tuple[Path, str]]:
    """Yield the mistakes in the declarations."""
    if len(spec.validations) > MAX_VALIDATIONS:
        yield ("validations",), f"There are over {MAX_VALIDATIONS} validations. Join some."
        return
    for index, rule in enumerate(spec.validations):
        subject = f"Validation {index + 1}"
        if not (isinstance(rule.ok, bool) or (isinstance(rule.ok, str) and rule.ok.strip())):
            yield ok_path(index), f'{subject} needs an expression in `ok`, such as "params.a > 1".'
        if not rule.message.strip():
            yield message_path(index), f"{subject} needs a `message` that says what to change."


def may_read(source: str, owner: str, names: Iterable[str]) -> bool:
    """Return whether Jinja may read one of these keys of `params` or `previous`."""
    read = {field or key for found, field, key in _MEMBER.findall(source) if found == owner}
    return any(name in read or "" in read for name in names)  # No key stands for the whole map.
