"""`kubectl get --raw` prints an answer as it comes, so no text of the cluster's may steer it."""

import re

# Control characters but for tab and newline, those that reverse the text, and halves of a pair.
_UNSAFE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def harmless(text: str) -> str:
    """With those spelt out."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))
