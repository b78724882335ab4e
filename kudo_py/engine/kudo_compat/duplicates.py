"""Merging the list entries of one key, which a plain create allows and server-side apply rejects.

The lists are those in which Kubernetes' own validation allows that. What is malformed, or cannot
be merged without a loss, passes through for the API server to reject.
"""

import re
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from kudo_py.api import well_known
from kudo_py.api.base import Json
from kudo_py.engine.base.trees import dig, merged
from kudo_py.engine.objects.conversion import converted
from kudo_py.engine.objects.kinds import group_kind
from kudo_py.engine.objects.metadata import POD_TEMPLATE_PATHS

_REFERENCE = re.compile(r"\$\$|\$\(([^()]*)\)")
_STANDARD_LABELS = (well_known.HERITAGE, well_known.OPERATOR, well_known.INSTANCE)
_PROBES = ("livenessProbe", "readinessProbe", "startupProbe")
_HANDLERS = [*((probe,) for probe in _PROBES), ("lifecycle", "postStart"), ("lifecycle", "preStop")]


class LostName(NamedTuple):
    """A port's second name, which a Service of these pods must give as a number."""

    pod_labels: Json
    name: str
    number: Any


class DuplicateMerge:
    """One object with its duplicates merged, and a sentence about each."""

    def __init__(self, body: Json) -> None:
        self.notes: list[str] = []
        self.lost_names: list[LostName] = []
        kind = group_kind(converted(body) or body)
        body = self._edited(body, ("metadata",), self._metadata)
        if kind == ("", "ServiceAccount"):
            body = self._by_key(self._by_key(body, "secrets", "name"), "imagePullSecrets", "name")
        path = () if kind == ("", "Pod") else POD_TEMPLATE_PATHS.get(kind)
        if path is not None:
            labels = dig(body, (*path, "metadata", "labels"))
            self._pod_labels = labels if isinstance(labels, dict) else {}
            body = self._edited(body, (*path, "spec"), self._pod)
        self.body = body

    def _edited(self, body: Json, path: tuple[str, ...], edit: Callable[[Json], Json]) -> Json:
        part = dig(body, path)
        return merged(body, path, edit(part)) if isinstance(part, dict) else body

    def _metadata(self, metadata: Json) -> Json:
        names = metadata.get("finalizers")
        if not isinstance(names, list) or len(unique := _unique(names)) == len(names):
            return metadata
        self.notes.append("a finalizer is listed twice, and is kept once.")
        return metadata | {"finalizers": unique}

    def _pod(self, pod: Json) -> Json:
        pod = self._by_key(self._by_key(pod, "imagePullSecrets", "name"), "hostAliases", "ip")
        for field in ("initContainers", "containers"):
            if containers := _maps(pod, field):
                pod = pod | {field: [self._ports(self._env(each)) for each in containers]}
        return pod

    def _by_key(self, parent: Json, field: str, key: str) -> Json:
        groups = _grouped(_maps(parent, field), lambda item: str(item.get(key)))
        for value, group in groups.items():
            if len(group) > 1:
                self.notes.append(f'{field} has the {key} "{value}" twice; they are merged.')
                parent = parent | {field: list(map(_union, groups.values()))}
        return parent

    def _env(self, container: Json) -> Json:
        """Keep the last variable of each name.

        `$(NAME)` reads the nearest earlier entry, so one that is read gets another name.
        """
        entries = list(_maps(container, "env"))
        names = [str(entry.get("name")) for entry in entries]
        if len(set(names)) == len(names):
            return container
        kept = []
        for index, name in enumerate(names):
            if name not in names[index + 1 :]:
                kept.append(entries[index])
                continue
            readers = slice(index + 1, names.index(name, index + 1) + 1)
            alias = f"{name}_SHADOWED_{names[: index + 1].count(name)}"
            redirected = [_redirected(entry, name, alias) for entry in entries[readers]]
            note = f'{_title(container)} sets the variable "{name}" twice; the last wins.'
            if redirected != entries[readers]:
                entries[readers] = redirected
                kept.append(entries[index] | {"name": alias})
                note += f" The earlier value, which $({name}) reads, becomes {alias}."
            self.notes.append(note)
        return container | {"env": kept}

    def _ports(self, container: Json) -> Json:
        ports = _maps(container, "ports")
        groups = _grouped(ports, lambda p: f"{p.get('containerPort')}/{p.get('protocol') or 'TCP'}")
        if len(groups) == len(ports) or any(map(_has_two_host_ports, groups.values())):
            return container
        for key, group in groups.items():
            if len(group) == 1:
                continue
            note = f"{_title(container)} has the port {key} twice; they are merged."
            number = group[0].get("containerPort")
            for name in _unique(port["name"] for port in group if port.get("name"))[1:]:
                self.lost_names.append(LostName(self._pod_labels, name, number))
                container = _with_number(container, name, number)
                note += (
                    f' The name "{name}" is lost: probes and the package\'s Services get the '
                    "number instead, and anything else that uses it must be changed."
                )
            self.notes.append(note)
        return container | {"ports": list(map(_union, groups.values()))}


def names_a_port(body: Json) -> bool:
    """Return whether it is a Service that a lost name may concern."""
    ports = _maps(body.get("spec"), "ports") if group_kind(body) == ("", "Service") else []
    return any(isinstance(port.get("targetPort"), str) for port in ports)


def with_port_numbers(body: Json, lost_names: Iterable[LostName]) -> Json:
    selector = dig(body, ("spec", "selector"))
    if not (names_a_port(body) and selector and isinstance(selector, dict)):
        return body
    own = {key: value for key, value in selector.items() if key not in _STANDARD_LABELS}
    numbers = {
        str(lost.name): {"targetPort": lost.number}
        for lost in lost_names
        if all(lost.pod_labels.get(key) == value for key, value in own.items())
    }
    ports = [port | numbers.get(str(port.get("targetPort")), {}) for port in body["spec"]["ports"]]
    return merged(body, ("spec",), {"ports": ports})


def _with_number(container: Json, name: str, number: Any) -> Json:
    for handler in _HANDLERS:
        for path in ((*handler, "httpGet"), (*handler, "tcpSocket")):
            if dig(container, (*path, "port")) == name:
                container = merged(container, path, {"port": number})
    return container


def _redirected(entry: Json, name: str, alias: str) -> Json:
    if not isinstance(value := entry.get("value"), str):
        return entry
    value = _REFERENCE.sub(lambda found: f"$({alias})" if found[1] == name else found[0], value)
    return entry | {"value": value}


def _has_two_host_ports(group: list[Json]) -> bool:
    bound = [(port["hostPort"], port.get("hostIP")) for port in group if port.get("hostPort")]
    return len(_unique(bound)) > 1


def _union(group: list[Json]) -> Json:
    """Return the first value of each field, and all the entries of a list."""
    union = dict(group[0])
    for item in group[1:]:
        for field, value in item.items():
            earlier = union.get(field)
            if isinstance(earlier, list) and isinstance(value, list):
                union[field] = _unique([*earlier, *value])
            elif not earlier:
                union[field] = value
    return union


def _grouped(items: list[Json], key_of: Callable[[Json], str]) -> dict[str, list[Json]]:
    groups: dict[str, list[Json]] = {}
    for item in items:
        groups.setdefault(key_of(item), []).append(item)
    return groups


def _unique(values: Iterable[Any]) -> list[Any]:
    return list({repr(value): value for value in values}.values())


def _maps(parent: Any, field: str) -> list[Json]:
    items = dig(parent, (field,))
    is_sound = isinstance(items, list) and all(isinstance(item, dict) for item in items)
    return items if is_sound else []


def _title(container: Json) -> str:
    return f'container "{container.get("name")}"'
