"""Renders a chart inside a worker: prepares its files and values, and parses helm's output."""

import re
from collections.abc import Callable, Iterator
from functools import partial, reduce
from typing import Any

from kudo_py import kyaml
from kudo_py.kyaml.layering import changed_values, nested, overlaid
from kudo_py.render.errors import RenderError
from kudo_py.render.helm import CHART, command, lookups
from kudo_py.render.helm.files import ChartError, Files, decode_chart, default_values, is_template
from kudo_py.render.helm.schemas import self_contained
from kudo_py.render.manifests import Document, objects_in
from kudo_py.render.model import Release, is_from_crds

_SOURCE = re.compile(r"^---\n# Source: (.*)\n", re.M)
# Functions whose result may be the same in two renderings in a row, and differ in a later one.
_NONDETERMINISTIC = re.compile(rb"\{\{[^{}]{0,500}?(?<![\w.$])(now|ago|randInt|shuffle)\b")
# Bitnami's charts fail an upgrade whose passwords they cannot look up. Here those are kept anyway.
# Of two definitions, the one in the shallowest and first file wins.
_NO_PASSWORD_GUARD = {
    "templates/!kudo.tpl": b'{{ define "common.errors.upgrade.passwords.empty" }}{{ "" }}{{ end }}'
}

_Objects = list[tuple[str, dict[str, Any]]]


def render(request: dict[str, Any], cpu_seconds: float) -> Iterator[Any]:
    """Yield whether the chart is nondeterministic with any open lookup, and then each object.

    An object comes as a pair of its template's name and its body.
    """
    release = Release(**request["release"])
    try:
        files = decode_chart(release.chart)
        values = _values(release, default_values(files))
        values, settings = _split_integers(values, release)
        prepared = files | self_contained(files) | _revision_setter(files, release.revision)
        prepared |= _NO_PASSWORD_GUARD if release.is_upgrade else {}
        if request["only_crds"]:
            prepared = {name: each for name, each in prepared.items() if not is_template(name)}
        elif request["answers"] is not None:
            prepared |= lookups.files_with_answers(files, values, request["answers"])
    except ChartError as error:
        raise RenderError(CHART, None, f"it {error}") from None

    def objects(flags: list[str]) -> _Objects:
        flags = [*_flags(release), *settings, *flags, "--", release.name]
        return _objects(command.run_template(request["helm"], prepared, flags, values, cpu_seconds))

    try:
        found = _for_cluster(objects, *request["cluster"]) if request["cluster"] else objects([])
    except RenderError as error:
        if not (question := lookups.question_in(error.problem)):
            raise
        yield False, question
        return
    texts = [*files.values(), repr(values).encode()]
    yield any(map(_NONDETERMINISTIC.search, texts)), []
    yield from found


def _for_cluster(
    objects: Callable[[list[str]], _Objects], version: str, apis: list[str]
) -> _Objects:
    found = objects(_capabilities(version, apis))
    # Helm installs crds/ before it asks what the cluster serves.
    if coming := set(_apis_of_crds(found)) - set(apis):
        return objects(_capabilities(version, [*apis, *sorted(coming)]))
    return found


def _values(release: Release, defaults: dict[str, Any]) -> dict[str, Any]:
    """Merge the values, leaving out the chart's defaults: a null passed to helm removes its key."""
    layers = (changed_values(defaults, nested(path, value)) for path, value in release.values)
    return reduce(overlaid, layers, {})


def _revision_setter(files: Files, revision: int) -> dict[str, bytes]:
    """Return a template that sets `.Release.Revision`, for which helm has no flag.

    All templates share `.Release`, and the deepest is rendered first.
    """
    if revision == 1:
        return {}
    depth = max(name.count("/") for name in files) + 1
    name = f"templates/{'kudo/' * depth}revision.yaml"
    return {name: b'{{ $_ := set .Release "Revision" %d }}' % revision}


def _flags(release: Release) -> list[str]:
    upgrade = ["--is-upgrade"] if release.is_upgrade else []
    return ["--include-crds", f"--namespace={release.namespace}", *upgrade]


def _capabilities(version: str, apis: list[str]) -> list[str]:
    return [f"--kube-version={version}", *(f"--api-versions={each}" for each in apis)]


def _apis_of_crds(objects: _Objects) -> Iterator[str]:
    for source, body in objects:
        if is_from_crds(source):
            match body.get("spec"):
                case {"group": str(group), "names": {"kind": str(kind)}, "versions": [*versions]}:
                    names = (each.get("name") for each in versions if isinstance(each, dict))
                    for name in names:
                        yield from (f"{group}/{name}", f"{group}/{name}/{kind}")


def _objects(output: str) -> _Objects:
    _, *parts = _SOURCE.split(output)
    return [
        (source, body)
        for source, text in zip(parts[::2], parts[1::2], strict=True)
        for body in _objects_from(source, text)
    ]


def _objects_from(source: str, text: str) -> Iterator[dict[str, Any]]:
    """Yield the objects in one template's output. As in Helm, the last of two equal keys wins."""
    error = partial(_error, source)
    try:
        for root in kyaml.compose(text, source=""):
            data = kyaml.construct(
                root, source="", read_scalar=lambda each: each.value, allow_duplicates=True
            )
            if data is not None:
                yield from objects_in(Document(data, root, error), "helm")
    except kyaml.YamlError as fault:
        raise error(fault.line, fault.problem) from None


def _error(source: str, line: int, problem: str) -> RenderError:
    return RenderError(CHART, None, f"in line {line} of an object from {source}, {problem}")


def _split_integers(values: dict[str, Any], release: Release) -> tuple[dict[str, Any], list[str]]:
    """Return the values for the file, and the `--set` flags that then replace their integers.

    helm reads every number in a file as a float.
    """
    given: Any = reduce(overlaid, (nested(path, value) for path, value in release.values), {})
    flags: list[str] = []
    for path in release.integers:
        value = given
        for key in path:
            value = value.get(key) if isinstance(value, dict) else None
        if all(path) and (found := list(_integer_flags(".".join(map(_escaped_key, path)), value))):
            values = overlaid(values, nested(path, value))  # A list may equal its default.
            flags += found
    return values, flags


def _integer_flags(name: str, value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        for key in filter(None, value):
            yield from _integer_flags(f"{name}.{_escaped_key(key)}", value[key])
    elif isinstance(value, list):
        for index, each in enumerate(value):
            yield from _integer_flags(f"{name}[{index}]", each)
    elif type(value) is int and abs(value) < 2**63:
        yield f"--set={name}={value}"


def _escaped_key(key: str) -> str:
    return re.sub(r"([\\.,=\[])", r"\\\1", key)
