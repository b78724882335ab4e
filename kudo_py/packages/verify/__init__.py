"""The linter: all that loading a package checks, and what only its author needs to hear."""

from kudo_py.packages.verify.report import Report, verify
from kudo_py.packages.verify.wording import PARAM_CHECKS

__all__ = ["PARAM_CHECKS", "Report", "verify"]
