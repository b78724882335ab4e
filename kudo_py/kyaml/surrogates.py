"""JSON writes an emoji as two escapes, which YAML has no way to read."""

import json
import re

_PAIR = re.compile(r"\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}")
_PAIR_OR_BACKSLASH = re.compile(rf"\\\\|{_PAIR.pattern}")


def join_surrogates(text: str) -> str:
    """Join the two escapes that JSON gives an emoji, since YAML cannot read them apart.

    Only JSON is changed, where every backslash starts an escape. In YAML it may be plain text.
    """
    if not _PAIR.search(text):
        return text
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return text
    return _PAIR_OR_BACKSLASH.sub(_as_one_escape, text)


def _as_one_escape(escapes: re.Match[str]) -> str:
    character = json.loads(f'"{escapes[0]}"')
    return f"\\U{ord(character):08X}"
