"""The filters and the function that we add to Jinja. Their names are released for good."""

import base64
import hashlib
import json
import re
from collections.abc import Callable
from typing import Any, NoReturn

from kudo_py import kyaml, passwords, ulids
from kudo_py.render.errors import UsageError
from kudo_py.render.jinja import quantities
from kudo_py.render.jinja.output import BlockText, MacroOutput, plain, text
from kudo_py.render.jinja.patterns import regex_find, regex_match, regex_replace
from kudo_py.render.jinja.quoting import shell_quote, sql_literal, sql_name
from kudo_py.render.jinja.versions import compare_version, parse_version, version_matches
from kudo_py.render.placeholders import TemplateOutput

Filter = Callable[..., Any]

_DNS_LABEL = re.compile(r"[a-z]([-a-z0-9]*[a-z0-9])?")  # A Service refuses a leading digit.
_HASH_LENGTH = 8
_MAX_PODS = 10_000


def b64encode(value: Any) -> str:
    """Encode text as base64."""
    return base64.b64encode(text(value).encode()).decode()


def b64decode(value: Any) -> str:
    """Decode base64 that holds UTF-8 text."""
    try:
        return base64.b64decode("".join(text(value).split()), validate=True).decode()
    except ValueError:
        raise UsageError(
            "b64decode needs base64 that holds UTF-8 text. Leave binary data encoded."
        ) from None


def sha256(value: Any) -> str:
    """Return the SHA-256 of the text, in hexadecimal."""
    return hashlib.sha256(text(value).encode()).hexdigest()


def to_json(value: Any, indent: int | None = None) -> str:
    """Return a value as JSON text, with sorted keys."""
    separators = (",", ":") if indent is None else (",", ": ")
    return json.dumps(
        plain(value), ensure_ascii=False, sort_keys=True, indent=indent, separators=separators
    )


def from_json(value: Any) -> Any:
    """Parse JSON text."""
    if isinstance(value, MacroOutput):
        return from_yaml(value)
    try:
        return json.loads(text(value))
    except json.JSONDecodeError as error:
        raise UsageError(f"from_json was given text that is not JSON ({error}).") from None


def to_yaml(value: Any) -> str:
    """Return a value as YAML text, with sorted keys and a final newline."""
    return BlockText(kyaml.dump(plain(value), only_newlines=True))


def from_yaml(value: Any) -> Any:
    """Parse YAML text. The values inside a macro's or a block's output stay values."""
    if isinstance(value, MacroOutput):
        documents = [document.data for document in TemplateOutput(value.pieces).documents()]
    else:
        try:
            documents = kyaml.load_all(text(value), source="the text given to from_yaml")
        except kyaml.YamlError as error:
            raise UsageError(f"in {error}") from None
    if len(documents) > 1:
        raise UsageError('from_yaml reads one document. Remove the "---" from its text.')
    return documents[0] if documents else None


def from_quantity(value: Any) -> int | float:
    """Return a Kubernetes quantity as a number."""
    return quantities.parse(text(value))


def to_quantity(value: Any, unit: str | None = None) -> str:
    """Return a number as a Kubernetes quantity: the shortest, or rounded down to whole `unit`s."""
    number = plain(value)
    if type(number) not in (int, float):
        raise UsageError("to_quantity needs a number. For a quantity, use from_quantity first.")
    return quantities.shortest(number) if unit is None else quantities.in_unit(number, unit)


def short_name(value: Any, length: int = 63) -> str:
    """Return a DNS label of at most `length` characters. One that needs changing ends in a hash."""
    name = text(value)
    if type(length) is not int or not _HASH_LENGTH + 2 <= length <= 63:
        raise UsageError(f"short_name takes a length from {_HASH_LENGTH + 2} to 63.")
    if len(name) <= length and _DNS_LABEL.fullmatch(name):
        return name
    # Objects are found by these names, so the recipe can never change.
    digest = base64.b32encode(hashlib.sha256(name.encode()).digest()).decode().lower()
    stem = re.sub("[^a-z0-9]+", "-", name.lower()).lstrip("-")
    if not stem[:1].isalpha():
        stem = f"x{stem}"
    return f"{stem[: length - _HASH_LENGTH - 1].rstrip('-')}-{digest[:_HASH_LENGTH]}"


def pod_names(stateful_set: Any, replicas: Any) -> list[str]:
    """Return the names of a StatefulSet's pods."""
    count = plain(replicas)
    if type(count) is not int or not 0 <= count <= _MAX_PODS:
        raise UsageError(
            f"pod_names takes a number of replicas from 0 to {_MAX_PODS}, "
            "as in name | pod_names(params.replicas)."
        )
    return [f"{text(stateful_set)}-{ordinal}" for ordinal in range(count)]


def derive_password(seed: Any, label: Any) -> str:
    """Return a password for each label, always the same for the same seed."""
    if not text(seed):
        raise UsageError("derive_password needs a seed. Use a parameter with `generate: true`.")
    return passwords.derive(text(seed), text(label))


def ulid_time(value: Any) -> str:
    """Return the time in a ULID, such as `run_id`, as Kubernetes writes times."""
    if not (time := ulids.time_of(text(value))):
        raise UsageError("ulid_time needs a ULID, as in run_id | ulid_time.")
    return f"{time:%Y-%m-%dT%H:%M:%SZ}"


def fail(message: Any) -> NoReturn:
    """Stop the rendering with the author's own message."""
    raise UsageError(text(message))


FILTERS: dict[str, Filter] = {
    each.__name__: each
    for each in (
        b64encode,
        b64decode,
        sha256,
        to_json,
        from_json,
        to_yaml,
        from_yaml,
        from_quantity,
        to_quantity,
        short_name,
        pod_names,
        shell_quote,
        sql_name,
        sql_literal,
        derive_password,
        ulid_time,
        parse_version,
        compare_version,
        version_matches,
        regex_match,
        regex_find,
        regex_replace,
    )
}
TESTS: dict[str, Filter] = {each.__name__: each for each in (version_matches, regex_match)}
