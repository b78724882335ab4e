"""Removes secret values from objects and text, wherever they appear."""

import hmac
import os
import re
from collections.abc import Iterable, Iterator
from typing import Any

from kudo_py.api import well_known
from kudo_py.api.base import Json
from kudo_py.diagnostics.secrets import SETTINGS, could_be_secret, looks_secret, secret_spans
from kudo_py.engine.parameters.values import stored_text
from kudo_py.engine.secrets.redaction import Redactor, masked
from kudo_py.kube.kinds import REPLICA_SET

REDACTED = "[REDACTED]"

# Each is a copy of an earlier state, with values that may be found nowhere else.
_COPIES = (well_known.LAST_APPLIED, well_known.KUBECTL_LAST_APPLIED)
# Anything shorter is taken out only where it is a whole setting, or nothing would be left to read.
_MIN_LENGTH_IN_TEXT, _MIN_LENGTH_IN_KEY = 4, 8
# A Secret also holds files and addresses. Hiding their every piece would hide names and keywords.
_DOCUMENT = re.compile(r"\s|://|\.svc\b|^\{")
_FREE_TEXT = ("command", "args", "value", "annotations", "path")
_BOOKKEEPING = ("deployment.kubernetes.io/", "kudo.dev/")
_WITH_DIGESTS = ("status", "annotations")
# An image's or a container's ID is no digest of a setting, and is worth looking up.
_DIGEST = re.compile(r"(?<![0-9a-f])(?<!sha256:)(?<!://)[0-9a-f]{16,64}(?![0-9a-f])")


class Scrubber:
    """Redacts the objects and text of a bundle. It uses a Redactor to find known values."""

    def __init__(self, secrets: set[str]) -> None:
        self._secrets = secrets
        self._key = os.urandom(32)
        sought = {secret for secret in secrets if len(secret) >= _MIN_LENGTH_IN_TEXT}
        documents = set(filter(_DOCUMENT.search, sought))
        self._redactor = Redactor(sought - documents, only_whole=documents)

    def text(self, text: str, shortest: int = 0) -> str:
        """Return redacted text. Known values of fewer than `shortest` characters stay."""
        known = (span for span in self._redactor.spans(text) if span[1] - span[0] >= shortest)
        return masked(text, [*secret_spans(text), *known], REDACTED)

    def object(self, body: Json) -> Json:
        """Return a redacted object. Its name and kind stay, since the file's name has them."""
        metadata = {key: item for key, item in body["metadata"].items() if key != "managedFields"}
        clean: Json = self._value({key: item for key, item in body.items() if key != "metadata"})
        identity = {key: metadata[key] for key in ("name", "namespace") if key in metadata}
        clean["metadata"] = self._value(metadata) | identity
        clean |= self._with_other_digests(clean)
        if body["kind"] == "Secret":
            clean["data"] = dict.fromkeys(body.get("data", {}), REDACTED)
        return clean | {"apiVersion": body["apiVersion"], "kind": body["kind"]}

    def _with_other_digests(self, value: Any, *, inside: bool = False) -> Any:
        """Replace the digests in status and annotations, against which a password could be tried.

        Equal ones stay equal, so a reader can still tell what has changed.
        """
        if isinstance(value, list):
            return [self._with_other_digests(item, inside=inside) for item in value]
        if isinstance(value, dict):
            return {
                key: self._with_other_digests(item, inside=inside or key in _WITH_DIGESTS)
                for key, item in value.items()
            }
        return _DIGEST.sub(self._keyed, value) if inside and isinstance(value, str) else value

    def _keyed(self, digest: re.Match[str]) -> str:
        return hmac.new(self._key, digest[0].encode(), "sha256").hexdigest()[: len(digest[0])]

    def _value(self, value: Any, *, in_setting: bool = False, secret: bool = False) -> Any:
        if isinstance(value, list):
            return [self._value(item, in_setting=in_setting, secret=secret) for item in value]
        if isinstance(value, dict):
            return dict(self._entries(value, in_setting=in_setting, secret=secret))
        if (
            in_setting
            and could_be_secret(value)
            and (secret or stored_text(value).strip() in self._secrets)
        ):
            return REDACTED
        return self.text(value) if isinstance(value, str) else value

    def _entries(self, value: Json, *, in_setting: bool, secret: bool) -> Iterator[tuple[str, Any]]:
        name = value.get("name")
        for key, item in value.items():
            is_named = isinstance(name, str) and key in ("value", "default", "enum")
            is_secret = looks_secret(str(name) if is_named else key) and (is_named or in_setting)
            opens = is_named or (key in SETTINGS and isinstance(item, dict))
            yield (
                self.text(key, _MIN_LENGTH_IN_KEY),
                self._value(
                    item,
                    in_setting=in_setting or opens,
                    secret=secret or is_secret or key in _COPIES,
                ),
            )


def without_old_settings(body: Json, objects: Iterable[Json]) -> Json:
    """Hide the settings of a ReplicaSet that its Deployment no longer has.

    One may be a password that was rotated long ago, and that nothing else remembers.
    """
    if body["kind"] != REPLICA_SET.name:
        return body
    owners = {each["uid"] for each in body["metadata"].get("ownerReferences", ())}
    current = [each for each in objects if each["metadata"].get("uid") in owners]
    in_use = set(_strings_in(current))

    def hidden(value: Any, *, is_setting: bool) -> Any:
        if isinstance(value, list):
            return [hidden(item, is_setting=is_setting) for item in value]
        if isinstance(value, dict):
            return {
                key: item
                if key.startswith(_BOOKKEEPING)
                else hidden(item, is_setting=is_setting or key in _FREE_TEXT)
                for key, item in value.items()
            }
        return REDACTED if is_setting and value not in in_use else value

    clean: Json = hidden(body, is_setting=False)
    return clean


def _strings_in(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings_in(item)
    elif isinstance(value, str):
        yield value
