"""What a chart's `lookup` asks for, and what is secret in the answers."""

import base64
import json
from collections.abc import Iterable
from typing import NamedTuple

from kudo_py.api import well_known
from kudo_py.api.base import Json
from kudo_py.engine.charts.random_values import is_secret, secret_data

OFFLINE = "(Without a cluster, `lookup` finds nothing.)"


class Query(NamedTuple):
    """The arguments of one `lookup`."""

    api_version: str
    kind: str
    namespace: str
    """Empty for all of them."""
    name: str
    """Empty for a list."""

    @property
    def lacks_namespace(self) -> bool:
        """Whether it names an object but no namespace, where only a cluster-scoped one can be."""
        return bool(self.name and not self.namespace)

    def __str__(self) -> str:
        return " ".join(["lookup", *(json.dumps(each[:253]) for each in self)])


def for_lookup(refusal: str) -> str:
    """Reword an error about another namespace for a query, in which an empty one means all."""
    return refusal.replace('in ""', "in all namespaces")


def secret_values(objects: Iterable[Json]) -> list[str]:
    return [value for body in filter(is_secret, objects) for value in secret_data(body).values()]


def secrets_contained_in(value: Json | str, secrets: Iterable[str]) -> list[str]:
    """Return the secrets that are in the value, as they are or in base64."""
    plain = secret_data(value) if isinstance(value, dict) and is_secret(value) else {}
    text = json.dumps([value, plain]).lower()

    def forms(secret: str) -> tuple[str, str]:
        encoded = base64.b64encode(secret.encode(errors="surrogateescape")).decode()
        return json.dumps(secret.strip() or secret)[1:-1], encoded

    held = {each for each in secrets if any(form.lower() in text for form in forms(each))}
    return sorted(each.encode(errors="replace").decode() for each in held)


def with_other_secrets(body: Json) -> Json:
    """Return a Secret with other values, so that a rendering shows what depends on them."""
    if not is_secret(body):
        return body
    data = {
        key: base64.b64encode(bytes(map(_other, base64.b64decode(text or "")))).decode()
        for key, text in body.get("data", {}).items()
    }
    metadata = body["metadata"]
    if well_known.KUBECTL_LAST_APPLIED in (notes := metadata.get("annotations", {})):
        metadata = metadata | {"annotations": notes | {well_known.KUBECTL_LAST_APPLIED: "{}"}}
    return body | {"data": data, "metadata": metadata}


def _other(byte: int) -> int:
    """Return a different byte. A digit stays a digit, as the chart may read a number."""
    choices = b"12" if bytes([byte]).isdigit() else b"xz"
    return choices[1] if byte == choices[0] else choices[0]
