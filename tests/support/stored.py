"""Putting objects that KUDO stored into a namespace, as they were. No controller may be running."""

import json
from itertools import chain

from kudo_py import kyaml

_FILES = ("operators", "operatorversions", "instances", "managed")
_SERVER_SET = ("uid", "resourceVersion", "creationTimestamp", "generation", "managedFields")


def read_scenario(folder):
    texts = ((folder / f"{name}.yaml").read_text() for name in _FILES)
    return list(chain(*(kyaml.load(text, source=folder.name)["items"] for text in texts)))


def restore(space, objects):
    """With their status and their field managers. Owners must come before what they own."""
    uids = {}
    for stored in objects:
        text = json.dumps(stored)
        for old, new in uids.items():
            text = text.replace(old, new)
        body = json.loads(text)
        metadata, name = body["metadata"], body["metadata"]["name"]
        taken = {key: metadata.pop(key, None) for key in _SERVER_SET}
        if "namespace" in metadata:
            metadata["namespace"] = space.name
        if body["kind"] == "Job":
            body["spec"]["manualSelector"] = True  # Its selector names its old UID.
        kind = f"{body['apiVersion']}/{body['kind']}"
        created = space.create(body)
        if taken["uid"]:
            uids[taken["uid"]] = created["metadata"]["uid"]
        # A workload's status comes from its real controller.
        if body["kind"] == "Instance" and "status" in body:
            space.patch(kind, name, {"status": body["status"]}, "status")
        if taken["managedFields"]:
            space.patch(kind, name, {"metadata": {"managedFields": taken["managedFields"]}})
