"""Puts gotpl's errors in words that say what to do."""

from collections.abc import Mapping
from typing import Any

from gotpl import TemplateExecutionError, TemplateSyntaxError


def syntax_problem(error: TemplateSyntaxError, source: str) -> str:
    return str(error).partition(": ")[2] + "."


def execution_problem(
    error: TemplateExecutionError, source: str, variables: Mapping[str, Any]
) -> str:
    return error.message + "."
