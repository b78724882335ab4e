"""Filters that make any text one word of a shell's or of SQL."""

from typing import Any

from kudo_py.render.errors import UsageError
from kudo_py.render.jinja.output import plain, text

_DIALECTS = ("standard", "postgresql", "mysql")
# The `mysql` client would drop the CR of a CRLF, and on Windows take ^Z for the end of its input.
_MYSQL_ESCAPES = str.maketrans({"\\": "\\\\", "'": "''", "\r": "\\r", "\x1a": "\\Z"})


def shell_quote(value: Any) -> str:
    """Quote text as one word of a POSIX shell, or a list as one word for each item."""
    data = plain(value)
    words = (_text_of(each, "shell_quote") for each in (data if type(data) is list else [data]))
    # Even plain words are quoted: bare, `a=b` is an assignment and `if` a keyword.
    return " ".join("'" + word.replace("'", "'\\''") + "'" for word in words)


def sql_name(value: Any, dialect: str = "standard") -> str:
    """Quote text as an SQL identifier."""
    mark = "`" if _checked(dialect) == "mysql" else '"'
    if not (name := _text_of(value, "sql_name")):
        raise UsageError("sql_name was given no text, and a name in SQL cannot be empty.")
    return mark + name.replace(mark, mark * 2) + mark


def sql_literal(value: Any, dialect: str = "standard") -> str:
    """Quote text as an SQL string literal. None becomes NULL."""
    _checked(dialect)
    if plain(value) is None:
        return "NULL"
    content = _text_of(value, "sql_literal")
    if dialect == "mysql":
        return f"'{content.translate(_MYSQL_ESCAPES)}'"
    content = content.replace("'", "''")
    if dialect == "postgresql" and "\\" in content:  # Whatever standard_conforming_strings is.
        return " E'" + content.replace("\\", "\\\\") + "'"
    return f"'{content}'"


def _checked(dialect: Any) -> str:
    if dialect not in _DIALECTS:
        raise UsageError('the dialect of SQL must be "standard", "postgresql" or "mysql".')
    return str(dialect)


def _text_of(value: Any, name: str) -> str:
    if "\0" in (content := text(value)):
        raise UsageError(f"{name} cannot quote a NUL character. Encode the text with b64encode.")
    return content
