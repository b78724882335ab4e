import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kudo_py.render.jinja.filters import short_name


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("'é' | b64encode | b64decode", "é"),
        ("5 | b64encode", "NQ=="),
        ("('abc' | sha256)[:16]", "ba7816bf8f01cfea"),
        ("{'b': '<', 'a': none} | tojson", '{"a":null,"b":"<"}'),
        ("[1] | to_json(indent=2)", "[\n  1\n]"),
        ("{'a': ['no']} | to_yaml", 'a:\n- "no"\n'),
        ("'' | from_yaml", None),
        ("'%03d' | format(7)", "007"),
        ("[{'a': true}, {'a': 1}] | join(',', attribute='a')", "true,1"),
        ("{'ssl': true, 'user': 'a&b'} | urlencode", "ssl=true&user=a%26b"),
        (
            "['1.5Gi', '2k', '1e3', '1E', 3] | map('from_quantity')",
            [3 << 29, 2000, 1000, 10**18, 3],
        ),
        ("[0, 3, 2000, 2048, 1.5] | map('to_quantity')", ["0", "3", "2k", "2Ki", "1500m"]),
        ("('100m' | from_quantity * 3) | to_quantity", "300m"),
        ("('700m' | from_quantity * 3) | to_quantity('m')", "2100m"),
        ("('1Gi' | from_quantity * 0.8) | to_quantity", "858993459"),
        ("('1Gi' | from_quantity * 0.8) | to_quantity('Mi')", "819Mi"),
        ("('1st-db' | short_name)[:8]", "x1st-db-"),
        ("('a' * 63) | short_name", "a" * 63),
        ("('a' * 53) | short_name(52) | length", 52),
    ],
)
def test_a_filter(author, expression, value):
    assert author.value(expression) == value


@pytest.mark.parametrize(
    ("expression", "advice"),
    [
        ("'!' | b64decode", "needs base64"),
        ("'/w==' | b64decode", "UTF-8"),
        ("'{' | from_json", "not JSON"),
        ("'a: b: c' | from_yaml", "given to from_yaml, line 1"),
        (r"'a\n---\nb' | from_yaml", "one document"),
        ("'1GB' | from_quantity", "such as"),
        ("'1Gi' | to_quantity", "from_quantity first"),
        ("1 | to_quantity('MB')", "Mi"),
        ("'a' | short_name(64)", "10 to 63"),
    ],
)
def test_a_filter_given_the_wrong_thing(author, expression, advice):
    error = author.error("\nv: {{ " + expression + " }}")
    assert error.line == 2
    assert advice in error.problem


@settings(derandomize=True, database=None, deadline=None)
@given(st.text("ab-.Z_é0", max_size=90), st.integers(10, 63))
def test_short_names_are_dns_labels_that_stay_distinct(name, length):
    short = short_name(name, length)
    assert len(short) <= length
    assert re.fullmatch("[a-z]([-a-z0-9]*[a-z0-9])?", short)
    assert short_name(short, length) == short
    assert short_name(name + "a", length) != short
