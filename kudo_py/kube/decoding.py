"""Reading the API server's JSON, which may nest 10,000 levels deep where Python cannot follow.

One such object would otherwise end the watch of its whole kind.
"""

import json
import re
from typing import Any

from pydantic_core import from_json

# Less than the 200 that pydantic reads. More than a parameter may have, so one that was cut is
# refused.
_MAX_DEPTH = 150
_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"|[\[\]{}]')
_STANDARD = json.JSONDecoder()


def decode(text: str) -> Any:
    try:
        return from_json(text)
    except (ValueError, TypeError):  # The standard decoder also reads lone surrogates.
        return _STANDARD.decode(_shallow(text))


def _shallow(text: str) -> str:
    """With null in place of whatever lies too deep."""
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
