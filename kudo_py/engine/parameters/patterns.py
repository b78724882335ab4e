"""A tenant's regular expressions, matched in linear time and within a work budget."""

from dataclasses import dataclass, field
from typing import Any

from kudo_py.engine.parameters.values import BadValueError, shown

_MAX_LENGTH = 1000
_MAX_MEMORY = 2**18
# A step is about ten microseconds at worst.
_COMPILED_PER_STEP, _MATCHED_PER_STEP = 20, 2000


@dataclass
class WorkBudget:
    """A budget of work.

    It is counted rather than timed, so that a value gets the same answer on every machine.
    """

    steps: int
    patterns: dict[str, Any] = field(default_factory=dict)

    def spend(self, steps: int) -> None:
        self.steps -= steps
        if self.steps < 0:
            raise BadValueError(
                "takes too much work to check. Make the value smaller, or its `pattern` or "
                "`schema` simpler."
            )


def compiled(pattern: str, effort: WorkBudget) -> Any:
    import re2

    if len(pattern) > _MAX_LENGTH:
        raise BadValueError(f"has a pattern of over {_MAX_LENGTH} characters. Shorten it.")
    if pattern not in effort.patterns:
        options = re2.Options()
        options.max_mem, options.log_errors, options.never_capture = _MAX_MEMORY, False, True
        try:
            effort.patterns[pattern] = re2.compile(_encoded(pattern), options)
        except re2.error as error:
            cause = error.args[0].decode(errors="replace")
            raise BadValueError(
                f"has the pattern {shown(pattern)}, which is not valid ({cause}). "
                "Use RE2's syntax, which has no lookaround and no backreferences."
            ) from None
        effort.spend(effort.patterns[pattern].programsize // _COMPILED_PER_STEP)
    return effort.patterns[pattern]


def matches(pattern: str, text: str, effort: WorkBudget) -> bool:
    program = compiled(pattern, effort)
    effort.spend(1 + len(text) * program.programsize // _MATCHED_PER_STEP)
    return program.search(_encoded(text)) is not None


def _encoded(text: str) -> bytes:
    return text.encode(errors="replace")
