"""Checks names against Kubernetes' rules, and shortens them to fit."""

import re

DNS_LABEL = re.compile("[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?")
OBJECT_NAME = re.compile("[a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?")
LABEL_KEY = re.compile(r"([-a-z0-9.]{1,253}/)?[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?", re.ASCII)

_NAME = re.compile(rf"{DNS_LABEL.pattern}(\.{DNS_LABEL.pattern})*")
MAX_NAME_LENGTH = 63  # Names of operators and Instances are also used as labels.
NAME_RULE = (
    f'Use at most {MAX_NAME_LENGTH} lower-case letters, digits, "-" and ".", '
    "with a letter or digit at each end."
)
NAMESPACE_RULE = (
    f'Use at most {MAX_NAME_LENGTH} lower-case letters, digits and "-", '
    "with a letter or digit at each end."
)


def is_valid_name(name: str) -> bool:
    """Return whether the text can name an operator or an Instance."""
    return len(name) <= MAX_NAME_LENGTH and _NAME.fullmatch(name) is not None


def with_suffix(start: str, suffix: str) -> str:
    """Return a name that fits a label, by shortening its start and never its suffix."""
    return start[: MAX_NAME_LENGTH - len(suffix)].rstrip("-.") + suffix


def is_valid_namespace(name: str) -> bool:
    return DNS_LABEL.fullmatch(name) is not None
