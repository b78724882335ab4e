"""Builds the history of a third-party custom resource from what the server has recorded."""

from collections.abc import Sequence
from http import HTTPStatus
from typing import Any

from kudo_py.api.base import Json
from kudo_py.discovery.provenance import records
from kudo_py.discovery.provenance.history import HiddenSecret, SpecHistory, SpecRevision
from kudo_py.discovery.query import RouteError
from kudo_py.discovery.reader import Reader
from kudo_py.engine.base.canonical import canonical, same
from kudo_py.engine.secrets.secret_names import is_named_like_a_secret
from kudo_py.kube import ApiError, Kind
from kudo_py.kube.kinds import CRD, SECRET
from kudo_py.kube.watch import read_one

_HOW_TO_ENABLE = (
    "apply deploy/discovery, and run `kubectl annotate crd {} "
    + records.ENABLE_ANNOTATION
    + "=true`."
)


class NoRecordError(RouteError):
    """No record could be read. If the CLI raised this, the server may still have one."""


async def read_history(reader: Reader, kind: Kind, body: Json) -> SpecHistory:
    """Read an object's recorded history.

    Call it only once the caller has been allowed to get it.
    """
    name = f"{kind.plural}.{kind.group}"
    is_enabled = await _is_recording_enabled(reader, kind, name)
    advice = f"To record {kind.name}, {_HOW_TO_ENABLE.format(name)}"
    try:
        path = SECRET.path(reader.server_namespace, records.PREFIX + body["metadata"]["uid"])
        copies = records.record_in(await reader.unchecked.find(path)).copies
    except ApiError as error:
        if not error.forbidden:
            raise
        message = (
            f"The history of {kind.name} is kept in Secrets in the namespace "
            f'"{reader.server_namespace}", which you may not read. '
            f"Its server would show it to you. {advice}"
        )
        raise NoRecordError(HTTPStatus.FORBIDDEN, message) from error
    if not copies:
        message = f'Nothing is recorded of {kind.name} "{body["metadata"]["name"]}". '
        waiting = "Its CRD asks for that, so check that deploy/discovery is applied and running."
        raise NoRecordError(HTTPStatus.NOT_FOUND, message + (waiting if is_enabled else advice))

    notes = [f"Recording is off. {advice}"] if is_enabled is False else []
    if not same(records.content_of(body), copies[-1].content):
        notes.append("The present spec has not been recorded.")
    return SpecHistory(entries_of(copies), notes)


def entries_of(copies: Sequence[records.SpecCopy]) -> list[SpecRevision]:
    return [
        SpecRevision(
            label=str(each.generation),
            time=each.time,
            manager=each.manager,
            content=_with_secrets_hidden(each.content),
            after_gap=each.missed > 0 if index else each.generation > 1,
        )
        for index, each in enumerate(copies)
    ]


def _with_secrets_hidden(value: Any, name: str = "") -> Any:
    """Hide what is named like a secret, since a password that was replaced may still be in use."""
    if isinstance(value, list):
        return [_with_secrets_hidden(each, name) for each in value]
    if isinstance(value, dict):
        own = value.get("name")  # An entry like an environment variable is named by this.
        names = {"value": own if isinstance(own, str) else name}
        return {
            key: _with_secrets_hidden(each, names.get(key) or key) for key, each in value.items()
        }
    is_plain = value is None or isinstance(value, bool) or not is_named_like_a_secret(name)
    return value if is_plain else HiddenSecret(canonical(value))


async def _is_recording_enabled(reader: Reader, kind: Kind, name: str) -> bool | None:
    """Return whether the kind's CRD enables recording, or None if the CRD may not be read."""
    try:
        crd = kind.group and await read_one(reader.unchecked, CRD, "", name, metadata_only=True)
    except ApiError as error:
        if error.forbidden:
            return None
        raise
    if not crd or kind.group in records.OUR_GROUPS:
        message = f"{kind.name} has no provenance. Ask about an Instance, or another's custom kind."
        raise RouteError(HTTPStatus.NOT_FOUND, message)
    return records.is_recording_enabled(crd)
