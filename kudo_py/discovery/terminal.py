"""Escapes text from the cluster, which `kubectl get --raw` prints unchanged to a terminal."""

import re

# Control characters but for tab and newline, those that reverse the text, and halves of a pair.
_UNSAFE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def escape_controls(text: str) -> str:
    """Return the text with the characters that could control a terminal escaped."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))
