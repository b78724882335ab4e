"""Versions that ask for a kind, and objects of that kind."""

import json
import time

from kudo_py.api.custom_resource import TYPED_API_VERSION
from tests.support.cluster import PATIENCE
from tests.support.manifests import operator_version, resource

CRD = "CustomResourceDefinition"


def version_for(kind, version="1", *, request=None, operator=None, **fields):
    """The operator is named after the kind, so that tests which share a cluster do not meet."""
    operator = operator or kind.lower()
    asked = {"kind": kind, **(request or {})}
    manifest = operator_version(version=version, customResource=asked, **fields)
    manifest["spec"]["operator"]["name"] = operator
    manifest["metadata"]["name"] = f"{operator}-{version}"
    return manifest


def typed(kind, name="db", version="1", kudo=None, **parameters):
    own = {"operatorVersion": {"name": f"{kind.lower()}-{version}"}, **(kudo or {})}
    return resource(kind, name, TYPED_API_VERSION, spec={**parameters, "kudo": own})


def path_of(kind):
    return f"{TYPED_API_VERSION}/{kind}"


def wait_condition(space, kind, name, holds=lambda condition: True, type_="Ready"):
    """The object, once this condition tells of its present spec and `holds`."""

    def is_wanted(body):
        return any(
            each["type"] == type_
            and each["observedGeneration"] == body["metadata"]["generation"]
            and holds(each)
            for each in body.get("status", {}).get("conditions", ())
        )

    return space.wait_for(kind, name, is_wanted)


def wait_ready(space, kind, name="db"):
    return wait_condition(space, path_of(kind), name, lambda ready: ready["status"] == "True")


def wait_told(space, kind, text, name="db"):
    return wait_condition(space, path_of(kind), name, lambda ready: text in ready["message"])


def wait_verdict(space, name, reason="Served"):
    """The message."""
    body = wait_condition(
        space, "OperatorVersion", name, lambda got: got["reason"] == reason, "KindServed"
    )
    return body["status"]["conditions"][0]["message"]


def comes_to(space, *arguments, manifest=None, refusal=""):
    """Repeats a kubectl command until it succeeds, or else is refused with these words.

    The API server takes a moment to follow a CRD or a policy, and has no watch for that.
    """
    deadline, text = time.monotonic() + PATIENCE, manifest and json.dumps(manifest)
    while True:
        done = space.kubectl(*arguments, text=text, check=False)
        if refusal in done.stderr and bool(done.returncode) == bool(refusal):
            return done.stdout + done.stderr
        assert time.monotonic() < deadline, done.stdout + done.stderr


def apply(space, manifest, *flags):
    return comes_to(space, "apply", "-f", "-", *flags, manifest=manifest)


def refused(space, manifest, words, *flags):
    arguments = ("apply", "-f", "-", "--dry-run=server", *flags)
    return comes_to(space, *arguments, manifest=manifest, refusal=words)
