"""Escapes text for a Mermaid diagram."""

import re

# A colon is plain only before a space, since `fa:name` is an icon.
_NOT_PLAIN = r"[^A-Za-z0-9 .,:-]|:(?! )|^[-\d]"


def label(*lines: str) -> str:
    """Return the lines as a quoted label, with special characters as entity codes.

    Mermaid reads HTML, Markdown and directives even inside quotes, but not in entity codes.
    """
    coded = (re.sub(_NOT_PLAIN, _entity, line) for line in lines)
    return f'"{"<br>".join(coded) or " "}"'


def _entity(found: re.Match[str]) -> str:
    return f"#{ord(found[0])};"
