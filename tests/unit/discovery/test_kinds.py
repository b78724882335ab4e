import pytest

from kudo_py.discovery.kinds import KindIndex
from kudo_py.discovery.query import RouteError
from kudo_py.kube import Kind
from kudo_py.kube.discovery import ServedKind

MOODLE = Kind("school.test/v2", "Moodle", "moodles")
OURS = Kind("operators.kudo.dev/v1beta1", "Postgres", "postgreses")
THEIRS = Kind("db.test/v1", "Postgres", "postgreses")
OLDER = Kind("school.test/v1", "Moodle", "moodles")
KINDS = KindIndex(
    ServedKind(kind, ("md",) if kind == MOODLE else (), ("get", "list"))
    for kind in (MOODLE, OLDER, OURS, THEIRS)
)


@pytest.mark.parametrize("word", ["Moodle", "moodle", "moodles", "md"])
def test_a_kind_is_named_as_for_kubectl(word):
    assert KINDS.resolve(word) == MOODLE


def test_the_group_chooses_between_namesakes():
    assert KINDS.resolve("Postgres", "db.test") == THEIRS


@pytest.mark.parametrize(
    ("word", "group", "code", "text"),
    [
        ("Modle", "", 404, 'Did you mean "Moodle"?'),
        ("Postgres", "", 400, "several groups: db.test, operators.kudo.dev"),
        ("postgreses.db.test", "", 404, 'the kind "Postgres", and "db.test" as its "group"'),
        ("Moodle", "db.test", 404, "but in school.test"),
    ],
)
def test_refusals(word, group, code, text):
    with pytest.raises(RouteError) as refusal:
        KINDS.resolve(word, group)
    assert refusal.value.code == code
    assert text in str(refusal.value)
