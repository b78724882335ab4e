"""Reading the API server's answer to a deletion."""

import pytest

from kudo_py.engine.objects.observed import outlives_deletion

DELETED = {"uid": "a", "deletionTimestamp": "2026-01-01T00:00:00Z"}


@pytest.mark.parametrize(
    ("answer", "is_there"),
    [
        ({"kind": "Status", "metadata": {}}, False),
        ({"kind": "Service", "metadata": {"uid": "a", "resourceVersion": "7"}}, False),
        ({"kind": "Pod", "metadata": DELETED | {"resourceVersion": "7"}}, True),
        ({"kind": "Pod", "metadata": DELETED}, False),
    ],
    ids=["status", "last state", "terminating", "deleted by another at the same moment"],
)
def test_whether_a_deleted_object_is_still_there(answer, is_there):
    assert outlives_deletion(answer) is is_there
