"""Random pairs of manifests, and random hand edits of what the first of a pair sets."""

import json
from copy import deepcopy
from typing import NamedTuple

from tests.integration.convergence.kinds import METADATA, SHAPES

REPLACE = "kudo.dev/replace"
# How the first manifest gets there, and whether the controller repairs the edits before the change.
ROUTES = ("repaired", "unrepaired", "adopted")

_OTHER_VALUE = {
    "a": "OQ==",
    "app": "edited",
    "args": ["edited"],
    "containerPort": 9,
    "image": "edited:1",
    "ingress": [{"ports": [{"port": 9}]}],
    "note": "edited",
    "port": 9,
    "replicas": 3,
    "rules": [{"apiGroups": [""], "resources": ["secrets"], "verbs": ["get"]}],
    "schedule": "0 0 31 6 *",
    "tier": "edited",
    "value": "edited",
}
_OTHER_ARM = {
    "value": {"valueFrom": {"fieldRef": {"fieldPath": "metadata.uid"}}},
    "valueFrom": {"value": "edited"},
    "httpGet": {"exec": {"command": ["edited"]}},
    "tcpSocket": {"httpGet": {"port": 9}},
    "exec": {"grpc": {"port": 9}},
    "emptyDir": {"secret": {"secretName": "edited", "optional": True}},
    "configMap": {"emptyDir": {"medium": "Memory"}},
    "minAvailable": {"maxUnavailable": 9},
    "maxUnavailable": {"minAvailable": 0},
    "number": {"name": "edited"},
}


class Case(NamedTuple):
    name: str
    route: str
    first: dict
    second: dict
    advice: str
    """What a refusal must say. Empty if the change must work."""

    @property
    def kind(self):
        return f"{self.first['apiVersion']}/{self.first['kind']}"


def case(random, name, kind):
    shape = SHAPES[kind]
    choices = [*METADATA, *shape.choices]
    first = [random.choice(each.alternatives) for each in choices]
    second = [
        random.choice(each.alternatives) if random.random() < 0.6 else was
        for each, was in zip(choices, first, strict=True)
    ]
    a, b = (_manifest(name, kind, choices, picks) for picks in (first, second))
    changes = zip(choices, first, second, strict=True)
    is_immutable = any(each.immutable and was != now for each, was, now in changes)
    advice = REPLACE if is_immutable else ""
    if is_immutable and random.random() < 0.5:
        b["metadata"].setdefault("annotations", {})[REPLACE] = "true"
        advice = ""
    if is_immutable and kind == "PersistentVolumeClaim":
        advice = "never replaced"
    if "2Gi" in json.dumps(a) and "2Gi" not in json.dumps(b) and a["spec"]["replicas"]:
        advice = "cannot shrink"
    return Case(name, random.choice(ROUTES), a, b, advice)


def edited(random, manifest, live):
    """Return the live object with one of the manifest's fields changed, swapped or removed."""
    live = deepcopy(live)
    parent, key = random.choice(list(_fields(manifest, live)) or [({"none": 0}, "none")])
    ways = [{key: _OTHER_VALUE[key]}] * 2 if key in _OTHER_VALUE else []
    ways += [_OTHER_ARM[key]] * 3 if key in _OTHER_ARM else []
    parent.pop(key, None)
    parent.update(deepcopy(random.choice([*ways, {}])))
    return live


def _fields(manifest, live):
    """Not an empty text, which is a placeholder for others to fill."""
    if isinstance(manifest, dict) and isinstance(live, dict):
        for key, value in manifest.items():
            if key not in ("apiVersion", "kind", "metadata", "spec", "name") and value != "":
                yield from [(live, key)] * (3 if key in _OTHER_VALUE | _OTHER_ARM else 1)
            yield from _fields(value, live.get(key))
    elif isinstance(manifest, list) and isinstance(live, list):
        for pair in zip(manifest, live, strict=False):
            yield from _fields(*pair)


def _manifest(name, kind, choices, picks):
    shape = SHAPES[kind]
    body = {"apiVersion": shape.api_version, "kind": kind, "metadata": {"name": "NAME"}}
    body |= deepcopy(shape.base)
    for choice, pick in zip(choices, picks, strict=True):
        if pick is not None and choice.path:
            *parents, last = choice.path.split(".")
            node = body
            for part in parents:
                node = node[int(part)] if part.isdigit() else node.setdefault(part, {})
            node[last] = deepcopy(pick)
        elif pick is not None:
            body.setdefault("spec", {}).update(pick)
    return json.loads(json.dumps(body).replace('"NAME"', f'"{name}"'))
