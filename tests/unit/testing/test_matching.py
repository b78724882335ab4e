import pytest

from kudo_py.testing.matching import explain_mismatch, mismatches, nearest

POD = {"apiVersion": "v1", "kind": "Pod"}


@pytest.mark.parametrize(
    ("expected", "actual", "said"),
    [
        ({"a": {"b": 1}}, {"a": {"b": 1, "c": 2}, "d": 3}, []),
        ({"a": {}}, {"a": {"b": 1}}, []),
        ({"a": [{"b": 1}]}, {"a": [{"b": 1, "c": 2}]}, []),
        ({"a": 1.0}, {"a": 1}, []),
        ({"a": {"b": 1}}, {"a": {}}, ["a.b is missing"]),
        ({"a": None}, {}, ["a is missing"]),
        ({"a": [1]}, {"a": [1, 2]}, ["a has length 2, not 1"]),
        ({"a": [1, 2]}, {"a": [2, 1]}, ["a[0] is 2, not 1", "a[1] is 1, not 2"]),
        ({"a": 1}, {"a": "1"}, ['a is "1", not 1']),
        ({"a": 1}, {"a": True}, ["a is true, not 1"]),
        ({"a": {}}, {"a": []}, ["a is [], not {}"]),
    ],
)
def test_what_matches(expected, actual, said):
    assert list(mismatches(expected, actual)) == said


def test_the_diff_has_only_asserted_fields_and_the_message_beside_a_wrong_status():
    actual = POD | {"spec": {"nodeName": "a"}, "status": {"phase": "Failed", "message": "Evicted"}}
    assert explain_mismatch(POD | {"status": {"phase": "Running"}}, actual).splitlines() == [
        'status.phase is "Failed", not "Running"',
        "--- expected",
        "+++ actual",
        "@@ -1,4 +1,5 @@",
        " apiVersion: v1",
        " kind: Pod",
        " status:",
        "-  phase: Running",
        "+  message: Evicted",
        "+  phase: Failed",
    ]


def test_the_diff_shows_the_extra_items_of_a_list():
    text = explain_mismatch(POD | {"a": [{"b": 1}]}, POD | {"a": [{"b": 1, "c": 2}, {"d": 3}]})
    assert "\n - b: 1\n+- d: 3\n" in text


def test_the_diff_of_a_secret_names_the_key_and_no_value():
    secret = {"apiVersion": "v1", "kind": "Secret"}
    text = explain_mismatch(
        secret | {"data": {"user": "c2FtZQ", "password": "b2xk"}},
        secret | {"data": {"user": "c2FtZQ", "password": "bmV3"}},
    )
    assert text.startswith('data.password is "(another value)", not "(hidden)"\n---')
    assert not any(value in text for value in ("c2FtZQ", "b2xk", "bmV3"))


def test_the_nearest_candidate_has_the_fewest_mismatches():
    assert nearest({"a": 1, "b": 1}, [{"a": 0, "b": 0}, {"a": 1, "b": 0}]) == {"a": 1, "b": 0}
