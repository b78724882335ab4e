"""The filters for versions and regular expressions."""

from itertools import combinations

import pytest

from kudo_py.render.jinja.versions import compare_version, version_matches

ASCENDING = "1 v1.2.3-alpha 1.2.3-rc.2 1.2.3-RC10 1.2.3 1.2.3.1 1.9 1.10 17beta1 17.2-alpine 22.04"


def test_versions_are_in_order():
    for older, newer in combinations(ASCENDING.split(), 2):
        assert (compare_version(older, newer), compare_version(newer, older)) == (-1, 1)


@pytest.mark.parametrize(
    "same", [17, "17.0.0", "v17.0", "17-debian-12-r3", "17+k3s1", "17-prebuilt"]
)
def test_spelling_and_other_suffixes_do_not_count(same):
    assert compare_version(same, "17") == 0


@pytest.mark.parametrize(
    ("ranges", "inside", "outside"),
    [
        ("17", "17 17.9 17beta1 17.2-alpine", "16.9 18"),
        ("<18", "17.9", "18 18.1 18beta1"),
        (">17", "18", "17.9"),
        ("<= 17.2", "17.2.9", "17.3"),
        (">=1.2.3", "v1.2.3-eks-abc 1.10", "1.2.3-rc1 1.2"),
        (">=16.2, <18 || 19", "16.2 17 19.1", "16.1 18 20"),
        ("!=17, >=18rc1", "18rc2 18", "17.1 18beta3"),
    ],
)
def test_a_range(ranges, inside, outside):
    assert all(version_matches(each, ranges) for each in inside.split())
    assert not any(version_matches(each, ranges) for each in outside.split())


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("['16', '17.1'] | select('version_matches', '17') | list", ["17.1"]),
        ("['db-0', 'db-10'] | select('regex_match', '-0$') | list", ["db-0"]),
        ("'é1é22' | regex_find('[0-9]{2}')", "22"),
        ("'a' | regex_find('b')", None),
        (r"'ab' | regex_replace('(x)?b', '<\\1\\0\\\\$1>')", "a<b\\$1>"),
        ("('a' * 100000 ~ '!') | regex_match('^(a+)+$')", False),
    ],
)
def test_in_a_template(author, expression, value):
    assert author.value(expression) == value


@pytest.mark.parametrize(
    ("expression", "advice"),
    [
        ("'latest' | parse_version", "this is not a version"),
        ("none | compare_version('1')", "this is not a version"),
        ("'1.9' | compare_version(1.10)", "Quote it"),
        ("'1' | version_matches('1 || ^2')", "not a range"),
        ("'1' | version_matches('>=1 <2')", "not a range"),
        ("'1' | version_matches('1.x')", "not a range"),
        ("'a' | regex_match('(?=hunter2)')", "RE2's syntax"),
        ("'a' | regex_match('a' * 1001)", "over 1000 characters"),
        (r"'a' | regex_replace('(a)', '\1')", "Double the backslash"),
        (r"'a' | regex_replace('(a)', '\\2')", "a group that the pattern does not have"),
    ],
)
def test_a_mistake_gets_advice(author, expression, advice):
    problem = author.error(f"v: {{{{ {expression} }}}}").problem
    assert advice in problem and "hunter2" not in problem
