"""A tenant can write `managedFields`, whose keys hold JSON of any depth."""

from datetime import UTC, datetime

from kudo_py.api.well_known import FIELD_MANAGER
from kudo_py.engine.objects.authorship import differences, editor_of

DEEP_KEY = 'k:{"name":' + "[" * 2000 + "]" * 2000 + "}"


def test_the_editor_of_a_spec_is_still_found():
    fields = {"f:users": {DEEP_KEY: {}, 'k:{"name":"ann"}': {"f:role": {}}}}
    entries = [{"manager": "git", "time": "2027-01-01T00:00:00Z", "fieldsV1": fields}]
    before, after = ({"users": [{"name": "ann", "role": role}]} for role in ("reader", "writer"))

    editor = editor_of(entries, before, after, "", datetime(2027, 1, 2, tzinfo=UTC))
    assert editor.manager == "git"


def test_drift_is_still_found():
    fields = {"f:items": {DEEP_KEY: {}}}
    metadata = {
        "managedFields": [{"manager": FIELD_MANAGER, "operation": "Apply", "fieldsV1": fields}]
    }

    assert differences({"items": [{"name": 1}]}, {"items": [{"name": 2}], "metadata": metadata})
