"""Making objects that own one another, and asking for their tree."""

import json
import time
import uuid
from collections import Counter
from urllib.parse import parse_qs, urlsplit

import pytest

from kudo_py.discovery.composition.route import composition
from kudo_py.discovery.query import RouteError, RouteQuery
from kudo_py.discovery.reader import Reader
from kudo_py.kube import Kind
from kudo_py.kube.kinds import RBAC
from tests.support.cluster import PATIENCE
from tests.support.manifests import (
    resource,
)
from tests.support.samples import typed

GROUP = "composition.example.com"
API = f"{GROUP}/v1"
FOREIGN = {
    "Storefront": "Instance,\n configmap, Barrow, Region,",
    "Barrow": None,
    "Region": None,
    "Garbled": "Deployment; Service",
    "Misspelt": "ConfigMap, Deploymnet",
}


def make(space, kind, name, *owners, **fields):
    body = resource(kind, name, API if kind in FOREIGN else "v1", **fields)
    space.apply(owned(body, *owners))
    made = space.get(f"{body['apiVersion']}/{kind}", name)
    # A read of that version returns only when the cache, from which lists come, has it too.
    path = Kind(body["apiVersion"], kind, f"{kind.lower()}s", kind != "Region").path(
        space.name, name
    )
    since = {"resourceVersion": made["metadata"]["resourceVersion"]}
    return space.cluster.run(space.cluster.client.get(path, since))


def owned(body, *owners):
    body["metadata"]["ownerReferences"] = [
        {key: owner[key] for key in ("apiVersion", "kind")}
        | {key: owner["metadata"][key] for key in ("name", "uid")}
        for owner in owners
    ]
    return body


def ask(space, kind, name, reader=None, **more):
    question = RouteQuery({"kind": kind, "instance": name, "namespace": space.name, **more})
    return space.cluster.run(composition(reader or Reader(space.cluster.client), question))


def outline(nodes):
    """Indented lines, without the names that Kubernetes generates, and with only bad health."""
    lines = []
    for node in nodes:
        assert list(node) == ["Level", "Kind", "Name", "Namespace", "Status", "Children"]
        name = "" if node["Kind"] in ("Pod", "ReplicaSet") else f" {node['Name']}"
        state = node["Status"].partition(":")[0]
        note = "" if state == "Healthy" else f" [{state}]"
        lines.append(f"{'  ' * (node['Level'] - 1)}{node['Kind']}{name}{note}")
        lines += outline(node["Children"])
    return lines


def comes_to(space, kind, name, lines):
    """A list comes from the API server's cache, and nothing tells when that has caught up."""
    deadline = time.monotonic() + PATIENCE
    while (found := outline(ask(space, kind, name))) != lines:
        assert time.monotonic() < deadline, "\n".join(found)


def refusal(*arguments, **more):
    with pytest.raises(RouteError) as caught:
        ask(*arguments, **more)
    return caught.value.code, str(caught.value)


def user_who_may(space, *rules):
    """Each rule is verbs and resources, with spaces between them."""
    name = f"user-{uuid.uuid4().hex[:8]}"
    rules = [
        {"apiGroups": ["*"], "verbs": verbs.split(), "resources": resources.split()}
        for verbs, resources in rules
    ]
    role = {"apiGroup": RBAC.partition("/")[0], "kind": "Role", "name": name}
    subjects = [{"kind": "User", "name": name}]
    space.apply(
        resource("Role", name, RBAC, rules=rules),
        resource("RoleBinding", name, RBAC, roleRef=role, subjects=subjects),
    )
    verb, plural = rules[0]["verbs"][0], rules[0]["resources"][0]
    typed.comes_to(space, "auth", "can-i", verb, plural, f"--as={name}")
    return Reader(space.cluster.client.acting_as(name))


def audited(space, kind, name):
    """The answer, and the API server's record of each list that it took."""
    cluster, user = space.cluster, f"audited-{uuid.uuid4().hex[:8]}"
    log = cluster.control_plane.audit_log
    start = log.stat().st_size
    roots = ask(space, kind, name, Reader(cluster.client.acting_as(user, "system:masters")))
    cluster.settle()  # A request is logged just after it is answered.
    lines = log.read_bytes()[start:].decode().split("\n")[:-1]
    entries = [json.loads(line) for line in lines if user in line]
    lists = [entry for entry in entries if entry["verb"] == "list"]
    assert {entry["objectRef"].get("namespace") for entry in lists} == {space.name}
    assert name == "*" or all("resourceVersion=0" in entry["requestURI"] for entry in lists)
    paths = [urlsplit(entry["requestURI"]).path for entry in entries]
    assert [path for path, count in Counter(paths).items() if count > 1] == []
    queries = {each["objectRef"]["resource"]: urlsplit(each["requestURI"]).query for each in lists}
    return roots, {key: parse_qs(text).get("labelSelector") for key, text in queries.items()}
