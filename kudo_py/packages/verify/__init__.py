"""The linter behind `kudo package verify`: the checks of loading, and more for a package's
author."""

from kudo_py.packages.verify.form_texts import PARAM_CHECKS
from kudo_py.packages.verify.report import Report, verify

__all__ = ["PARAM_CHECKS", "Report", "verify"]
