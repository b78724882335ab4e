import sqlite3
import subprocess
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kudo_py.render.jinja.quoting import shell_quote, sql_literal, sql_name

CHARACTERS = st.sampled_from("'\"`\\$;-#*~= \n\r\t") | st.characters(codec="utf-8", min_codepoint=1)
TEXTS = st.text(CHARACTERS, max_size=20)
seeded = settings(derandomize=True, max_examples=50, deadline=None)


@seeded
@given(st.lists(TEXTS, min_size=1))
def test_a_shell_reads_back_each_word(tmp_path_factory, words):
    script = f"printf '%s\\0' {shell_quote(words[0])} {shell_quote(words[1:])}"
    folder = tmp_path_factory.getbasetemp()
    done = subprocess.run(["sh", "-c", script], cwd=folder, capture_output=True, check=True)
    assert done.stdout.decode().split("\0")[:-1] == words


@seeded
@given(TEXTS.filter(bool), TEXTS, st.sampled_from(["standard", "postgresql", "mysql"]))
def test_sqlite_reads_back_a_name_and_a_literal(name, value, dialect):
    if dialect != "standard":  # SQLite has no backslash escapes.
        value = value.translate(dict.fromkeys(map(ord, "\\\r\x1a")))
    with closing(sqlite3.connect(":memory:")) as database:
        rows = database.execute(
            f"SELECT {sql_literal(value, dialect)} AS {sql_name(name, dialect)}"
        )
        assert (rows.description[0][0], rows.fetchall()) == (name, [(value,)])


@pytest.mark.parametrize(
    ("dialect", "quoted"),
    [("standard", r"'\'''"), ("postgresql", r" E'\\'''"), ("mysql", r"'\\'''")],
)
def test_a_backslash_cannot_escape_the_quote_after_it(dialect, quoted):
    assert sql_literal("\\'", dialect) == quoted


@pytest.mark.parametrize(
    ("expression", "advice"),
    [
        ("'' | sql_name", "cannot be empty"),
        ("'a' | sql_literal('oracle')", '"mysql"'),
        ("'AA==' | b64decode | shell_quote", "NUL"),
    ],
)
def test_what_cannot_be_quoted_is_refused(author, expression, advice):
    assert advice in author.error("v: {{ " + expression + " }}").problem
