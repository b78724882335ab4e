"""Lays out text of several lines inside a block scalar, after the YAML around it was read."""

import re

_BLOCK_HEADER = re.compile(r"(?:^|\s)[|>][-+0-9]{0,2}(?:\s+#.*)?\s*$")
_LATER_LINE = re.compile(r"\n(?=[^\n])")


def opens_block(line: str) -> bool:
    return _BLOCK_HEADER.search(line) is not None


def indented(text: str, width: int) -> str:
    """Indent every line except the first and those that are empty."""
    return _LATER_LINE.sub("\n" + " " * width, text)


def laid_out(text: str, margin: int | None, written_line: str, before: str, after: str) -> str:
    """Indent `text` to go between `before` and `after`, which are a block scalar's contents.

    A `margin` counts from the edge of the template, as in plain Jinja, so the block's own
    indentation comes off it. Without one, the later lines go under the first.
    """
    lead = before.rpartition("\n")[2]
    if margin is None:
        width = 0 if lead.strip(" -") else len(lead)
    else:
        width = margin - (_indentation(written_line) - _indentation(lead))
    if after[:1] in ("", "\n"):  # The block ends this line itself.
        text = text.removesuffix("\n")
    return indented(text, width)


def _indentation(line: str) -> int:
    return len(line) - len(line.lstrip(" "))
