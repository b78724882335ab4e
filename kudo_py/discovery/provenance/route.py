"""The route `provenance`."""

from http import HTTPStatus

from kudo_py.api.base import Json
from kudo_py.api.custom_resource import TYPED_GROUP
from kudo_py.api.instance import Instance
from kudo_py.discovery.provenance import instance_history, recorded_history
from kudo_py.discovery.provenance.differences import differences
from kudo_py.discovery.provenance.history import SpecHistory, SpecRevision
from kudo_py.discovery.provenance.search import search
from kudo_py.discovery.query import RouteError, RouteQuery
from kudo_py.discovery.reader import Reader
from kudo_py.kube import Kind
from kudo_py.kube.kinds import is_name


async def provenance(reader: Reader, query: RouteQuery) -> Json:
    """Read the named object's history, and answer the query from it."""
    kind, name = await reader.requested_kind(query), query.required("instance", "db")
    namespace = query.namespace if kind.namespaced else ""
    _check(query)
    body = await reader.get(kind, namespace, name)
    if body is None:
        place = f' in the namespace "{namespace}"' if namespace else ""
        message = f'There is no {kind.name} "{name[:253]}"{place}. A history goes with its object.'
        raise RouteError(HTTPStatus.NOT_FOUND, message)
    if kind == Kind.of(Instance) or kind.group == TYPED_GROUP:
        history = instance_history.history_of(body, is_typed=kind.group == TYPED_GROUP)
    else:
        history = await recorded_history.read_history(reader, kind, body)
    subject = {"kind": kind.name, "name": name, "namespace": namespace}
    return subject | answer(history, query) | {"notes": list(history.notes)}


def answer(history: SpecHistory, query: RouteQuery) -> Json:
    """List the revisions, compare two of them, or search them for a field, as the query asks."""
    entries = history.entries
    start, end, field = map(query.optional, ("start", "end", "field"))
    if not (start or end or field):
        earlier = [{}, *(each.content for each in entries)]
        return {"revisions": list(map(_described, entries, earlier))}
    if not entries:
        message = " ".join(["It has no revision yet.", *history.notes])
        raise RouteError(HTTPStatus.NOT_FOUND, message)
    if field:
        return search(entries, field, query.optional("value"))
    before = entries[history.position_of(start, "start") if start else 0]
    after = entries[history.position_of(end, "end") if end else -1]
    changes = differences(before.content, after.content)
    return {"start": before.label, "end": after.label, "changes": changes}


def _check(query: RouteQuery) -> None:
    if not is_name(name := query.optional("instance")):
        message = f'"instance" must be the name of an object, which "{name[:100]}" cannot be.'
        raise RouteError(HTTPStatus.BAD_REQUEST, message)
    if query.optional("value"):
        query.required("field", "users")
    if query.optional("field") and (query.optional("start") or query.optional("end")):
        message = 'Give "field" to search, or "start" and "end" to compare, but not both.'
        raise RouteError(HTTPStatus.BAD_REQUEST, message)


def _described(entry: SpecRevision, earlier: Json) -> Json:
    return {
        "revision": entry.label,
        "time": entry.time,
        "manager": entry.manager,
        "plans": list(entry.plans),
        "outcome": entry.outcome,
        "message": entry.message,
        "afterGap": entry.after_gap,
        "changes": differences(earlier, entry.content),
    }
