"""Secrets, and Instances that read parameters from them."""

import base64

from tests.support.manifests import (
    instance,
    resource,
)

VALUES, KEPT = "db-kudo-values", "db-kudo-kept"


def secret(name="login", **data):
    encoded = {key: base64.b64encode(text.encode()).decode() for key, text in data.items()}
    return resource("Secret", name, "v1", data=encoded)


def data(space, name):
    stored = space.get("Secret", name)["data"]
    return {key: base64.b64decode(text).decode() for key, text in stored.items()}


def reading(*names, **parameters):
    body = instance(**parameters)
    sources = [{"name": each, "secretKeyRef": {"name": "login", "key": each}} for each in names]
    body["spec"]["parametersFrom"] = sources
    return body
