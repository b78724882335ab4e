"""Guesses from a parameter's name whether its value is a secret."""

import re

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
# Only the end counts: `passwordFile` is a path, and `tlsSecret` names a Secret.
_SECRET = re.compile(
    r"(?:passw(?:or)?d|passphrase|token|(?:^| )(?:pass|pwd)|requirepass"
    r"|(?:api|access|private|secret|master|encryption|signing|licen[sc]e) ?key"
    r"|(?:client|shared|jwt|session|signing|webhook) ?secret)$"
)
_SWITCH = re.compile(r"(?:existing|automount|use|enable|require|allow) ")


def is_named_like_a_secret(name: str) -> bool:
    words = " ".join(_WORD.findall(name)).lower()
    return bool(_SECRET.search(words)) and not _SWITCH.match(words)
