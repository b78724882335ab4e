"""The route `provenance`."""

from http import HTTPStatus

from kudo_py.api.base import Json
from kudo_py.api.custom_resource import TYPED_GROUP
from kudo_py.api.instance import Instance
from kudo_py.discovery.provenance import instances, recorded
from kudo_py.discovery.provenance.differences import differences
from kudo_py.discovery.provenance.history import Entry, History
from kudo_py.discovery.provenance.search import search
from kudo_py.discovery.question import Question, RefusalError
from kudo_py.discovery.reader import Reader
from kudo_py.kube import Kind
from kudo_py.kube.kinds import is_name


async def provenance(reader: Reader, question: Question) -> Json:
    """Read the named object's history, and answer the query from it."""
    kind, name = await reader.kind_in(question), question.required("instance", "db")
    namespace = question.namespace if kind.namespaced else ""
    _check(question)
    body = await reader.get(kind, namespace, name)
    if body is None:
        place = f' in the namespace "{namespace}"' if namespace else ""
        message = f'There is no {kind.name} "{name[:253]}"{place}. A history goes with its object.'
        raise RefusalError(HTTPStatus.NOT_FOUND, message)
    if kind == Kind.of(Instance) or kind.group == TYPED_GROUP:
        history = instances.history_of(body, is_typed=kind.group == TYPED_GROUP)
    else:
        history = await recorded.history_of(reader, kind, body)
    subject = {"kind": kind.name, "name": name, "namespace": namespace}
    return subject | answer(history, question) | {"notes": list(history.notes)}


def answer(history: History, question: Question) -> Json:
    """List the revisions, compare two of them, or search them for a field, as the query asks."""
    entries = history.entries
    start, end, field = map(question.optional, ("start", "end", "field"))
    if not (start or end or field):
        earlier = [{}, *(each.content for each in entries)]
        return {"revisions": list(map(_described, entries, earlier))}
    if not entries:
        message = " ".join(["It has no revision yet.", *history.notes])
        raise RefusalError(HTTPStatus.NOT_FOUND, message)
    if field:
        return search(entries, field, question.optional("value"))
    before = entries[history.position_of(start, "start") if start else 0]
    after = entries[history.position_of(end, "end") if end else -1]
    changes = differences(before.content, after.content)
    return {"start": before.label, "end": after.label, "changes": changes}


def _check(question: Question) -> None:
    if not is_name(name := question.optional("instance")):
        message = f'"instance" must be the name of an object, which "{name[:100]}" cannot be.'
        raise RefusalError(HTTPStatus.BAD_REQUEST, message)
    if question.optional("value"):
        question.required("field", "users")
    if question.optional("field") and (question.optional("start") or question.optional("end")):
        message = 'Give "field" to search, or "start" and "end" to compare, but not both.'
        raise RefusalError(HTTPStatus.BAD_REQUEST, message)


def _described(entry: Entry, earlier: Json) -> Json:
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
