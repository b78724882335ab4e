"""Reading JSON that a tenant has written, which may nest deeper than `json.loads` can follow.

The API server stores 10,000 levels, and one such object would end the watch of its whole kind. The
JSON in an annotation or a Secret has no limit at all.
"""

import json
import re
from typing import Any

from pydantic_core import from_json

# Less than the 200 that pydantic reads. More than a parameter may have, so one that was cut is
# rejected.
_MAX_DEPTH = 150
_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"|[\[\]{}]')


def decode(text: str | bytes) -> Any:
    """Return what `json.loads` does, but with None in place of whatever nests too deeply."""
    try:
        return from_json(text)
    except (ValueError, TypeError):  # The standard decoder also reads lone surrogates.
        return json.loads(_shallow(text.decode() if isinstance(text, bytes) else text))


def _shallow(text: str) -> str:
    """Return the text with null in place of whatever lies too deep."""
    kept, start, depth = [], 0, 0
    for token in _TOKEN.finditer(text):
        if token[0] in "[{":
            depth += 1
            if depth == _MAX_DEPTH + 1:
                kept += [text[start : token.start()], "null"]
        elif token[0] in "]}":
            depth -= 1
            if depth == _MAX_DEPTH:
                start = token.end()
    return "".join([*kept, text[start:]])
