"""Filters for regular expressions. They use RE2, whose time is linear in the text."""

import re
from contextlib import suppress
from typing import Any

from kudo_py.render.errors import UsageError
from kudo_py.render.jinja.output import text

_MAX_LENGTH = 1000
_MAX_MEMORY = 2**18
# What Jinja has made of "\1" and "\b" before a filter sees them.
_UNDOUBLED = re.compile(r"[\x01-\x08]")
_REFERENCE = re.compile(r"\\([0-9\\])")
_DOLLAR_REFERENCE = re.compile(r"\$\{?([1-9])")


def regex_match(value: Any, pattern: Any) -> bool:
    """Return whether the pattern matches anywhere in the text."""
    return _compiled(pattern).search(text(value)) is not None


def regex_find(value: Any, pattern: Any) -> str | None:
    """Return the first match, or its first group if the pattern has any; or else none."""
    program = _compiled(pattern)
    found = program.search(text(value))
    return found.group(min(program.groups, 1)) if found else None


def regex_replace(value: Any, pattern: Any, replacement: Any) -> str:
    """Replace every match. In the replacement, a backslash and a digit stand for that group."""
    program, template = _compiled(pattern), _checked(replacement)
    if any(each != "\\" and int(each) > program.groups for each in _REFERENCE.findall(template)):
        raise UsageError("the replacement refers to a group that the pattern does not have.")

    def expanded(found: Any) -> str:
        return _REFERENCE.sub(
            lambda each: "\\" if each[1] == "\\" else found.group(int(each[1])) or "", template
        )

    return str(program.sub(expanded, text(value)))


def why_not_replacement(pattern: str, replacement: str) -> str:
    """Return the problem with a replacement that names groups only as other languages do."""
    found = _DOLLAR_REFERENCE.search(replacement)
    with suppress(UsageError):  # Rendering reports a wrong pattern.
        if found and "\\" not in replacement and int(found[1]) <= _compiled(pattern).groups:
            problem = f'"${found[1]}" in a replacement is only text.'
            return rf'{problem} For the group, write "\\{found[1]}".'
    return ""


def _checked(written: Any) -> str:
    if _UNDOUBLED.search(content := text(written)):
        raise UsageError(
            r'Jinja reads "\1" and "\b" as control characters. Double the backslash: "\\1".'
        )
    return content


def _compiled(pattern: Any) -> Any:
    import re2

    if len(source := _checked(pattern)) > _MAX_LENGTH:
        raise UsageError(f"this pattern has over {_MAX_LENGTH} characters. Shorten it.")
    options = re2.Options()
    options.max_mem, options.log_errors = _MAX_MEMORY, False
    try:
        return re2.compile(source, options)
    except re2.error as error:
        # After the colon comes a part of the pattern, which may be made from a secret.
        cause = error.args[0].decode(errors="replace").partition(":")[0]
        raise UsageError(
            f"this pattern is not valid ({cause}). "
            "Use RE2's syntax, which has no lookaround and no backreferences."
        ) from None
