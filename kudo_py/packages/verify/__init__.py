"""The linter: all that loading a package checks, and what only its author needs to hear."""

from kudo_py.packages.verify.form_texts import PARAM_CHECKS
from kudo_py.packages.verify.report import Report, verify

__all__ = ["PARAM_CHECKS", "Report", "verify"]
