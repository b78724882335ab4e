"""What a template refers to, read from its syntax tree, so that no branch is missed."""

from typing import Literal, NamedTuple

ANY = ""
"""The name of a use whose real name is known only when the template runs."""

UseKind = Literal[
    "parameter",
    "optional",
    "previous",
    "input",
    "output",
    "item",
    "argument",
    "pipe",
    "probe",
    "check",
    "observed",
    "template",
    "import",
    "fail",
    "fault",
    "misread",
]
MAPS: dict[str, UseKind] = {
    "params": "parameter",
    "previous": "previous",
    "inputs": "input",
    "outputs": "output",
    "item": "item",
    "args": "argument",
    "pipes": "pipe",
}
"""The kind of use that a member of each of these variables is."""


class Use(NamedTuple):
    """One reference in a template.

    `optional` is a parameter read in a way that lets it be absent. `fail` is a call of that
    function. `observed` is a variable that only checks and triggers have, outside their fields.
    A `fault` is wrong in any package, and its `name` is the problem. A `misread` is the same, but
    only if `probes` and `checks` are those of a check or a trigger, or `result` is text.
    """

    kind: UseKind
    name: str
    line: int
