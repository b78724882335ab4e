"""Kubernetes' rules for names."""

import re

_LABEL = "[a-z0-9]([-a-z0-9]*[a-z0-9])?"
_NAME = re.compile(rf"{_LABEL}(\.{_LABEL})*")
_LONGEST_NAME = 63  # Names of operators and Instances are also used as labels.
NAME_RULE = (
    f'Use at most {_LONGEST_NAME} lower-case letters, digits, "-" and ".", '
    "with a letter or digit at each end."
)
NAMESPACE_RULE = (
    f'Use at most {_LONGEST_NAME} lower-case letters, digits and "-", '
    "with a letter or digit at each end."
)


def is_valid_name(name: str) -> bool:
    return len(name) <= _LONGEST_NAME and _NAME.fullmatch(name) is not None


def is_valid_namespace(name: str) -> bool:
    return is_valid_name(name) and "." not in name
