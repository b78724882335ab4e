"""Taking secret values out of objects and text, wherever they stand."""

import base64
import json
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote, quote_plus

from kudo_py.api import marks
from kudo_py.api.base import Json
from kudo_py.diagnostics.secrets import SETTINGS, could_be_secret, looks_secret, spans_in
from kudo_py.engine.redaction import masked
from kudo_py.engine.values import stored_text

REDACTED = "[REDACTED]"

# Each is a copy of an earlier state, with values that may be found nowhere else.
_COPIES = (marks.LAST_APPLIED, marks.KUBECTL_LAST_APPLIED)
# Anything shorter is taken out only where it is a whole setting, or nothing would be left to read.
_SHORTEST_IN_TEXT, _SHORTEST_IN_KEY = 4, 8


class Redactor:
    def __init__(self, secrets: set[str]) -> None:
        self._secrets = secrets
        self._spellings = {
            spelling
            for secret in secrets
            if len(secret) >= _SHORTEST_IN_TEXT
            for spelling in _spellings(secret)
        }

    def text(self, text: str, shortest: int = 0) -> str:
        return masked(text, [*spans_in(text), *self._occurrences(text, shortest)], REDACTED)

    def object(self, body: Json) -> Json:
        """Its identity stays, since the file's name tells it anyway."""
        metadata = {key: item for key, item in body["metadata"].items() if key != "managedFields"}
        clean: Json = self._value({key: item for key, item in body.items() if key != "metadata"})
        identity = {key: metadata[key] for key in ("name", "namespace") if key in metadata}
        clean["metadata"] = self._value(metadata) | identity
        if body["kind"] == "Secret":
            clean["data"] = dict.fromkeys(body.get("data", {}), REDACTED)
        return clean | {"apiVersion": body["apiVersion"], "kind": body["kind"]}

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
                self.text(key, _SHORTEST_IN_KEY),
                self._value(
                    item,
                    in_setting=in_setting or opens,
                    secret=secret or is_secret or key in _COPIES,
                ),
            )

    def _occurrences(self, text: str, shortest: int) -> Iterator[tuple[int, int]]:
        for spelling in self._spellings:
            start = text.find(spelling) if len(spelling) >= shortest else -1
            while start >= 0:
                yield start, start + len(spelling)
                start = text.find(spelling, start + 1)


def _spellings(secret: str) -> set[str]:
    """As it is, in JSON, in a URL and in base64."""
    raw = secret.encode(errors="surrogateescape")
    escaped = {json.dumps(secret, ensure_ascii=flag)[1:-1] for flag in (True, False)}
    encoded = {base64.b64encode(each).decode().rstrip("=") for each in (raw, raw + b"\n")}
    return {secret, quote(raw, safe=""), quote_plus(raw), *escaped, *encoded}
