"""The errors of rendering."""

from kudo_py.errors import KudoError


class RenderError(KudoError):
    """A fault of a template, or of the values given to it. Trying again will not help."""

    def __init__(self, template: str, line: int | None, problem: str) -> None:
        super().__init__(template, line, problem)
        self.template = template
        self.line = line
        self.problem = problem

    def __str__(self) -> str:
        if self.template.startswith("("):  # A field of the spec.
            return f"In {self.template.strip('()')}: {self.problem}"
        where = f", line {self.line}" if self.line else ""
        return f"Template {self.template}{where}: {self.problem}"


class WorkerError(KudoError):
    """Every worker died before it replied, through no known fault of the template.

    A retry may work.
    """


class UsageError(Exception):
    """Raised by code that a template calls. The dialect adds the template and the line."""
