"""What is wrong with a YAML text, in words that say how to fix it."""

import re

import yaml

from kudo_py.errors import KudoError

# These look like spaces, but YAML reads them as letters.
_ODD_SPACE = re.compile("[\xa0\u2000-\u200b\u202f\u3000]")
ODD_INDENTATION = re.compile(f"-?({_ODD_SPACE.pattern})")

_TAB = "YAML does not allow a tab here. Indent with spaces."
_ALIGN = "Line it up with the other entries of its map or list, and check any quotes on it."

# By a part of libyaml's message. The first match wins.
_ADVICE = {
    "tab character": _TAB,
    "mapping values are not allowed": 'If the value holds ": " or ends in ":", quote it. '
    "Otherwise check this line's indentation, and that the line above has its colon.",
    "sequence entries are not allowed": "Start the list on a line of its own, or quote the value.",
    "cannot start any token": 'Quote a value that starts with "@", "`" or "%".',
    "expected ':'": 'Write it as "key: value", with a space after the colon.',
    "invalid Unicode character": "Write the character itself, or one escape such as \\U0001F600.",
    "escape": "Double the backslash, or use single quotes.",
    "hexdecimal": "Double the backslash, or use single quotes.",
    "while scanning a quoted scalar": "Close the quote that opens on this line.",
    "expected ',' or": "Add the missing comma or bracket, or quote the value.",
    "while scanning an alias": 'Quote a value that starts with "*".',
    "while scanning an anchor": 'Quote a value that starts with "&".',
    "while scanning a block scalar": 'Start the text on the line after "|" or ">", or quote it.',
    " tag": 'Quote a value that starts with "!".',
    "document start": 'Separate documents with a line of "---".',
}
# libyaml notices these long after the line that needs the fix.
_BLAME_THE_START = ("simple key", "quoted scalar", "flow sequence", "flow mapping")


class YamlError(KudoError):
    """A mistake in a YAML text. It never quotes a value, since that may be a secret."""

    def __init__(self, source: str, line: int, problem: str) -> None:
        super().__init__(source, line, problem)
        self.source = source
        self.line = line
        self.problem = problem

    def __str__(self) -> str:
        return f"{self.source}, line {self.line}: {self.problem}"


def explain(error: yaml.MarkedYAMLError, text: str, source: str) -> YamlError:
    """Convert libyaml's error into one that gives the line to fix and says how."""
    said = f"{error.problem} {error.context or ''}"
    mark = error.problem_mark
    if any(phrase in said for phrase in _BLAME_THE_START):
        mark = error.context_mark
    lines = re.split("\r\n|[\r\n\x85\u2028\u2029]", text.rstrip())
    index = min(mark.line if mark else 0, len(lines) - 1)
    advice = next((fix for phrase, fix in _ADVICE.items() if phrase in said), _ALIGN)
    if mark and lines[index][mark.column :].startswith("\t"):
        advice = _TAB
    elif any(_ODD_SPACE.search(line) for line in lines[max(index - 1, 0) : index + 1]):
        advice = "There is a no-break space on or above it, as web pages have. Type a plain one."
    elif lines[index].startswith("```"):
        advice = "Remove the Markdown fence."
    return YamlError(source, index + 1, f"not valid YAML ({error.problem}). {advice}")
