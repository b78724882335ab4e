"""Reads the documentation in the ConfigMap that a CRD's annotation names.

Whoever annotates a CRD chooses the ConfigMap. So if the caller may not read it, and it is not
labelled as documentation, nothing is revealed: neither its keys nor whether it exists.
"""

import re
from collections.abc import Iterable, Iterator
from http import HTTPStatus
from typing import NamedTuple

from kudo_py.api import well_known
from kudo_py.api.base import Json
from kudo_py.api.names import OBJECT_NAME, is_valid_namespace
from kudo_py.discovery.manuals.kind_info import KindInfo
from kudo_py.discovery.query import RouteError
from kudo_py.discovery.reader import ForbiddenError, Reader
from kudo_py.engine.base.trees import dig
from kudo_py.engine.parameters.values import shown
from kudo_py.errors import listing, suggest
from kudo_py.kube import ApiError
from kudo_py.kube.kinds import CONFIG_MAP

_MAX_DOTS = 8  # The key may begin at any, so each costs requests.
_KEY = re.compile(r"[-.\w]{1,253}", re.ASCII)


class ConfigMapKey(NamedTuple):
    namespace: str
    name: str
    key: str

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}"


def candidate_keys(value: str) -> list[ConfigMapKey]:
    """Return every key that an annotation may mean, those with an explicit namespace first.

    There can be several, since names and keys may contain dots too.
    """
    value = value.strip()
    if value.count(".") > _MAX_DOTS:
        return []
    namespace, _, rest = value.partition(".")
    explicit = _splits(namespace, rest) if is_valid_namespace(namespace) else ()
    return list(dict.fromkeys((*explicit, *_splits("default", value))))


def _splits(namespace: str, text: str) -> Iterator[ConfigMapKey]:
    for dot in re.finditer(r"\.", text):
        name, key = text[: dot.start()], text[dot.end() :]
        if OBJECT_NAME.fullmatch(name) and _KEY.fullmatch(key):
            yield ConfigMapKey(namespace, name, key)


def annotation_error(code: HTTPStatus, info: KindInfo, annotation: str, problem: str) -> RouteError:
    """Return an error that quotes the CRD's annotation and says what is wrong with it."""
    value = shown(info.annotation(annotation))
    subject = f"The CRD {info.kind.plural}.{info.kind.group} has {annotation}: {value}"
    return RouteError(code, f"{subject}, {problem}")


async def read_document(reader: Reader, info: KindInfo, annotation: str) -> str | None:
    """Return the text that the annotation points at, or None if the CRD has no such annotation."""
    if (value := info.annotation(annotation)) is None:
        return None
    seen: dict[ConfigMapKey, Json | None] = {}
    candidates = candidate_keys(value)
    for candidate in candidates:
        try:
            seen[candidate] = await _config_map(reader, candidate)
        except ForbiddenError:
            continue
        if (text := dig(seen[candidate], ("data", candidate.key))) is not None:
            return str(text).removeprefix("\ufeff")
    code, problem = _why_not_found(candidates, seen)
    raise annotation_error(code, info, annotation, problem)


async def _config_map(reader: Reader, candidate: ConfigMapKey) -> Json | None:
    try:
        return await reader.get(CONFIG_MAP, candidate.namespace, candidate.name)
    except ForbiddenError:
        if body := await _documentation(reader, candidate):
            return body
        raise


async def _documentation(reader: Reader, candidate: ConfigMapKey) -> Json | None:
    try:
        body = await reader.unchecked.find(CONFIG_MAP.path(candidate.namespace, candidate.name))
    except ApiError as error:
        if not error.forbidden:
            raise
        return None
    return body if dig(body, ("metadata", "labels", well_known.DOCUMENTATION)) == "true" else None


def _why_not_found(
    candidates: list[ConfigMapKey], seen: dict[ConfigMapKey, Json | None]
) -> tuple[HTTPStatus, str]:
    if not candidates:
        forms = "<configmap>.<key> or <namespace>.<configmap>.<key>"
        problem = f"which is malformed. Write {forms}, with at most {_MAX_DOTS} dots."
        return HTTPStatus.UNPROCESSABLE_ENTITY, problem
    for candidate, body in seen.items():
        if body and candidate.key in body.get("binaryData", ()):
            problem = f"but the ConfigMap {candidate} has binary data there. Save it as UTF-8."
            return HTTPStatus.UNPROCESSABLE_ENTITY, problem
        if body:
            advice = suggest(candidate.key, body.get("data", ()))
            problem = f'but the ConfigMap {candidate} has no key "{candidate.key}". {advice}'
            return HTTPStatus.NOT_FOUND, problem
    if candidates[0] in seen:
        return HTTPStatus.NOT_FOUND, f"but there is no ConfigMap {_any_of(seen)}. Create it."
    hidden = _any_of(each for each in candidates if each not in seen)
    return HTTPStatus.FORBIDDEN, (
        f"and you may not get the ConfigMap {hidden}. Ask for that right. The discovery server "
        f"shows anyone a ConfigMap with the label {well_known.DOCUMENTATION}=true."
    )


def _any_of(candidates: Iterable[ConfigMapKey]) -> str:
    return listing(map(str, candidates), limit=3, separator=" or ")
