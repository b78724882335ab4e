"""Telling an item that was edited from one that was added."""

import json

import pytest

from kudo_py.engine.fields.conflicts import to_remove
from kudo_py.engine.fields.pairing import Field
from kudo_py.engine.objects.managed_fields import ManagedFields

MAIN = {"name": "main", "image": "app:1", "args": ["serve"], "workingDir": "/app", "env": []}


def pod(container, **metadata):
    spec = {"containers": [container]}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}


@pytest.mark.parametrize(
    ("edit", "goes"),
    [({"image": "app:2"}, True), ({"image": "proxy:1", "args": ["forward"]}, False)],
)
def test_an_item_in_the_place_of_ours_goes_if_most_of_it_is_the_same(edit, goes):
    key = "k:" + json.dumps({"name": "other"}, separators=(",", ":"))
    fields = {"f:spec": {"f:containers": {key: {".": {}, "f:name": {}}}}}
    entry = {"manager": "kubectl-edit", "operation": "Update", "fieldsV1": fields}
    live = pod(MAIN | {"name": "other"} | edit, managedFields=[entry])
    ownership = ManagedFields(live)
    removed = to_remove(Field.root(pod(MAIN), live, ownership), ownership, is_edited=True)
    assert removed == ({("f:spec", "f:containers", key)} if goes else set())
