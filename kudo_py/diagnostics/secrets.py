"""Finds the values that are secret: by their names, by their shapes, and from known Secrets."""

import base64
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from kudo_py import kyaml
from kudo_py.api import well_known
from kudo_py.api.base import Json
from kudo_py.engine.parameters.values import stored_text
from kudo_py.engine.spec.external_values import values_secret_name
from kudo_py.errors import KudoError
from kudo_py.passwords import find_derived

SETTINGS = ("parameters", "inputs", "immutableParameters", "annotations")
"""The maps whose keys are the user's own. Elsewhere a key such as `topologyKey` is Kubernetes'."""

_HINT = r"pass|pwd|secret|token|credential|key|auth|salt|dsn|cookie"
_SECRET_WORD = re.compile(
    r"\w*(?:passw(?:or)?d|passphrase|secret|token|credential)s?\d*"
    r"|(?:api|access|private|secret|master)key|pass|pwd|auth|authorization|salt|dsn|cookie"
)
_ABOUT_A_SECRET = re.compile(
    r"name|file|path|dir|ref|enabled?|type|mode|method|mechanism|ttl|length|size|ms|seconds"
)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
# The hint avoids examining every word of a long log.
_NAMING = re.compile(
    rf"(?<![\w.-])(?=[\w.-]{{0,80}}?(?:{_HINT}))(?P<flag>--)?(?P<name>[\w.-]++)"
    r"""(?:\\?["']?[ \t]*[=:][ \t]*|(?(flag) +(?!-)|(?!)))(?:(?:bearer|basic) +)?""",
    re.IGNORECASE,
)
# In the quotes of JSON inside JSON, in quotes of either kind, or bare.
_VALUE = re.compile(r"""\\"(.*?)\\"|"((?:[^"\\\n]|\\.)*+)"|'([^'\n]*+)'|["']?([^\s"']++)""")
_SHAPES = (
    re.compile(r"://[^\s:/@]*+:(?P<value>[^\s/]+)@"),
    re.compile(r"PRIVATE KEY-----(?P<value>(?:[\w+/=\s:,\\]|-(?!-))++)-----END"),
)
_NO_SECRET = ("", "true", "false", "null", "none", "|", "|-", "{}", "[]")
_REFERENCES = ("{{", "${", "$(")
# Shorter text is too often part of something else by chance.
_MIN_LENGTH_PART, _MIN_LENGTH_LINE = 6, 12


def looks_secret(name: str) -> bool:
    """Return whether a name suggests a secret value.

    `DB_PASSWORD` and `apiKey` do. `PASSWORD_FILE` and a bare `key` do not.
    """
    words = [word.lower() for word in _WORD.findall(name)]
    if not words or _ABOUT_A_SECRET.fullmatch(words[-1]):
        return False
    is_key = len(words) > 1 and words[-1] in ("key", "keys")
    return is_key or any(map(_SECRET_WORD.fullmatch, words))


def could_be_secret(value: Any) -> bool:
    return value is not None and stored_text(value).strip().lower() not in _NO_SECRET


def secret_spans(text: str) -> Iterator[tuple[int, int]]:
    """Yield the span of each secret that the text itself reveals.

    Examples are `password=x`, `--token x`, the password of a URL and a private key.
    """
    shaped = (found.span("value") for pattern in _SHAPES for found in pattern.finditer(text))
    for start, end in (*_assigned(text), *shaped, *find_derived(text)):
        if could_be_secret(text[start:end]) and not text.startswith(_REFERENCES, start):
            yield start, end


def _assigned(text: str) -> Iterator[tuple[int, int]]:
    position = 0
    while naming := _NAMING.search(text, position):
        position = naming.end()
        if looks_secret(naming["name"]) and (value := _VALUE.match(text, position)):
            position = value.end()
            yield value.span(value.lastindex or 0)


def secret_values(objects: Iterable[Json], secrets: Iterable[Json], public: set[str]) -> set[str]:
    """Return the values to redact, from the Secrets and from the settings of the objects.

    A `public` name, such as a Service's, does not become secret by being part of a Secret's value.
    """
    stored = [text for secret in secrets for text in _stored_in(secret)]
    found, everything = set(stored), "\0".join(stored)
    texts = list(stored)
    objects = list(objects)
    declared = {name for body in objects for name in _declared_secret(body.get("spec"))}
    settings = (each for body in objects for each in _settings(body))
    named = (each for body in objects for each in _values_named(body.get("spec"), declared))
    for name_is_secret, text in (*settings, *named):
        is_part = len(text) >= _MIN_LENGTH_PART and text not in public and text in everything
        if name_is_secret or is_part:
            found.add(text)
        texts.append(text)
    found |= {text[start:end] for text in texts for start, end in secret_spans(text)}
    lines = {line.strip() for text in found for line in text.splitlines()}
    found |= {line for line in lines if len(line) >= _MIN_LENGTH_LINE}
    return {text.strip() for text in found if could_be_secret(text)}


def _stored_in(secret: Json) -> Iterator[str]:
    metadata = secret.get("metadata", {})
    instance = metadata.get("labels", {}).get(well_known.SECRETS_OF)
    holds_json = instance and metadata["name"] == values_secret_name(instance)
    for encoded in secret.get("data", {}).values():
        value = text = base64.b64decode(encoded or "").decode(errors="surrogateescape")
        if holds_json:
            with suppress(ValueError):
                value = json.loads(text)
        yield from (leaf for _, leaf in _leaves(value, True)) if holds_json else [text]


def _declared_secret(value: Any) -> Iterator[str]:
    """Yield the names of the parameters and inputs that an OperatorVersion declares secret."""
    if isinstance(value, dict) and True in (value.get("secret"), value.get("generate")):
        yield str(value.get("name"))
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _declared_secret(item)


def _values_named(value: Any, names: set[str]) -> Iterator[tuple[bool, str]]:
    if isinstance(value, list):
        for item in value:
            yield from _values_named(item, names)
    elif isinstance(value, dict):
        for key, item in value.items():
            if key in ("parameters", "inputs") and isinstance(item, dict):
                yield from _leaves([item[name] for name in names & item.keys()], True)
            else:
                yield from _values_named(item, names)


def _settings(value: Any) -> Iterator[tuple[bool, str]]:
    """Yield each parameter, variable and command line, after whether its name looks secret."""
    if isinstance(value, list):
        for item in value:
            yield from _settings(item)
    elif isinstance(value, dict):
        if isinstance(name := value.get("name"), str):
            for key in ("value", "default"):
                yield from _leaves(value.get(key), looks_secret(name))
        lines = (value.get(key) for key in ("command", "args"))
        if words := [word for line in lines if isinstance(line, list) for word in line]:
            yield False, " ".join(map(str, words))
        for key, item in value.items():
            if key in SETTINGS and isinstance(item, dict):
                yield from _leaves(item, False) if key != "annotations" else ()
            else:
                yield from _settings(item)


def _leaves(value: Any, secret: bool) -> Iterator[tuple[bool, str]]:
    if isinstance(value, dict):
        paired = looks_secret(str(value.get("name", "")))
        for key, item in value.items():
            yield from _leaves(item, secret or looks_secret(key) or (paired and key == "value"))
    elif isinstance(value, list):
        for item in value:
            yield from _leaves(item, secret)
    elif value is not None:
        yield secret, stored_text(value)
        with suppress(KudoError):  # KUDO stores a list or a map as YAML text.
            if isinstance(parsed := kyaml.load(stored_text(value), source=""), dict | list):
                yield from _leaves(parsed, secret)
