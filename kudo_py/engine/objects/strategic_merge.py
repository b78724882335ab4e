"""Kubernetes' strategic merge patch, as kustomize applies it."""

from typing import Any

from kudo_py.api.base import Json
from kudo_py.engine.base.trees import dig, merged
from kudo_py.engine.objects.conversion import converted
from kudo_py.engine.objects.kinds import group_kind
from kudo_py.engine.objects.metadata import POD_TEMPLATE_PATHS
from kudo_py.engine.parameters.values import shown
from kudo_py.errors import KudoError, suggest

_Path = tuple[str, ...]
"""A path of field names, with no step for the items of a list."""
_Keys = dict[_Path, tuple[str, ...]]

_DIRECTIVE = "$patch"
_MODES = ("merge", "replace", "delete")
_OF_KUBECTL = ("$retainKeys", "$setElementOrder/", "$deleteFromPrimitiveList/")
_NAME, _A_SET = ("name",), ()
_KEY_DEFAULTS = {"protocol": "TCP"}

# The lists that merge, with the fields that identify an entry. Any other list is replaced.
_CONTAINERS = ("containers", "initContainers", "ephemeralContainers")
_IN_METADATA: _Keys = {
    ("metadata", "finalizers"): _A_SET,
    ("metadata", "ownerReferences"): ("uid",),
}
_IN_CONTAINER: _Keys = {
    (): _NAME,
    ("env",): _NAME,
    ("ports",): ("containerPort", "protocol"),
    ("volumeMounts",): ("mountPath",),
    ("volumeDevices",): ("devicePath",),
}
_IN_POD: _Keys = {
    **{(field, *path): keys for field in _CONTAINERS for path, keys in _IN_CONTAINER.items()},
    ("volumes",): _NAME,
    ("imagePullSecrets",): _NAME,
    ("resourceClaims",): _NAME,
    ("schedulingGates",): _NAME,
    ("hostAliases",): ("ip",),
    ("topologySpreadConstraints",): ("topologyKey", "whenUnsatisfiable"),
}
_IN_WEBHOOKS: _Keys = {("webhooks",): _NAME, ("webhooks", "matchConditions"): _NAME}
_ADMISSION = "admissionregistration.k8s.io"
_IN_KIND: dict[tuple[str, str], _Keys] = {
    ("", "Service"): {("spec", "ports"): ("port", "protocol")},
    ("", "ServiceAccount"): {("secrets",): _NAME},
    (_ADMISSION, "MutatingWebhookConfiguration"): _IN_WEBHOOKS,
    (_ADMISSION, "ValidatingWebhookConfiguration"): _IN_WEBHOOKS,
    (_ADMISSION, "ValidatingAdmissionPolicy"): {
        ("spec", "matchConditions"): _NAME,
        ("spec", "variables"): _NAME,
    },
}
_FOR_APPLY: dict[tuple[str, str], _Keys] = {
    ("", "Node"): {("spec", "podCIDRs"): _A_SET},
    (_ADMISSION, "ValidatingAdmissionPolicyBinding"): {("spec", "validationActions"): _A_SET},
    ("storage.k8s.io", "CSIDriver"): {("spec", "volumeLifecycleModes"): _A_SET},
    ("storage.k8s.io", "CSINode"): {("spec", "drivers"): _NAME},
}
_FOR_APPLY_IN_POD: _Keys = {
    **_IN_METADATA,
    **{("spec", field, "resources", "claims"): _NAME for field in _CONTAINERS},
    ("spec", "resources", "claims"): _NAME,
}
_POD_PATHS = POD_TEMPLATE_PATHS | {("", "Pod"): (), ("", "PodTemplate"): ("template",)}


class PatchError(KudoError):
    """A patch is invalid. The error's text says why."""


def patched(body: Json, patch: Any) -> Json | None:
    """Return the patched object, or None if the patch deletes it.

    No patch changes its apiVersion, kind or name.
    """
    if not isinstance(patch, dict):
        raise PatchError("a patch must be a map, in the shape of the object that it changes.")
    result: Json | None = _Merge(list_keys(body)).value(body, patch, ())
    if result is None:
        return None
    for path in (("metadata",), ("metadata", "labels"), ("metadata", "annotations")):
        if not isinstance(dig(result, path), dict | None):
            raise PatchError(f"{'.'.join(path)} must be a map.")
    result |= {"apiVersion": body["apiVersion"], "kind": body["kind"]}
    return merged(result, ("metadata",), {"name": body["metadata"]["name"]})


def list_keys(body: Json, *, for_apply: bool = False) -> _Keys:
    """Return the lists that merge. Server-side apply has keys for a few more than a patch."""
    kind = group_kind(converted(body) or body)
    keys = _IN_METADATA | _IN_KIND.get(kind, {})
    if (pod := _POD_PATHS.get(kind)) is not None:
        keys |= {(*pod, "spec", *path): fields for path, fields in _IN_POD.items()}
    if for_apply:
        keys |= _FOR_APPLY.get(kind, {})
    if for_apply and pod is not None:
        keys |= {(*pod, *path): fields for path, fields in _FOR_APPLY_IN_POD.items()}
    return keys


class _Merge:
    def __init__(self, keys: _Keys) -> None:
        self._keys = keys

    def value(self, old: Any, patch: Any, path: _Path) -> Any:
        """Return the patched value. None stands for an absent field."""
        if isinstance(patch, dict):
            return self._map(old if isinstance(old, dict) else {}, patch, path)
        if isinstance(patch, list):
            return self._list(old if isinstance(old, list) else [], patch, path)
        return patch

    def _map(self, old: Json, patch: Json, path: _Path) -> Json | None:
        if (mode := _mode_of(patch)) == "delete":
            return None
        result = {} if mode == "replace" else dict(old)
        for field, change in patch.items():
            if field.startswith(_OF_KUBECTL):
                raise PatchError(f'"{field}" is not supported. Use null, or `$patch: replace`.')
            if field != _DIRECTIVE:
                result[field] = self.value(result.get(field), change, (*path, field))
                if result[field] is None:
                    del result[field]
        return result

    def _list(self, old: list[Any], patch: list[Any], path: _Path) -> list[Any] | None:
        modes = [_mode_of(each) for each in patch if _is_for_the_list(each)]
        entries = [each for each in patch if not _is_for_the_list(each)]
        if "delete" in modes:
            return None
        old, keys = [] if "replace" in modes else old, self._keys.get(path)
        if keys is None:
            self._require_in_place(path)
            if any(isinstance(each, dict) and _DIRECTIVE in each for each in entries):
                raise PatchError(
                    f"{'.'.join(path)} is replaced whole, so an entry of it cannot have "
                    f"`{_DIRECTIVE}`. Write the list as it should be."
                )
            return entries
        if keys == _A_SET:
            return old + [each for each in entries if each not in old]
        return self._entries(old, entries, path)

    def _entries(self, old: list[Any], entries: list[Any], path: _Path) -> list[Any]:
        """Merge the entries of a keyed list.

        The old ones keep their order, since the first container is a pod's main one, and a variable
        can read only those above it. A new one goes before the next that is named.
        """
        result, new = list(old), list[Any]()
        for entry in entries:
            if (index := self._index_in(result, entry, path)) is not None:
                changed = self._map(result[index], entry, path)
                result[index : index + 1] = [*new, changed] if changed else new
                new = []
            elif (index := self._index_in(new, entry, path)) is not None:
                new[index : index + 1] = filter(None, [self._map(new[index], entry, path)])
            elif added := self._map({}, entry, path):
                self._require_whole(added, old, path)
                new.append(added)
        return result + new

    def _index_in(self, items: list[Any], entry: Any, path: _Path) -> int | None:
        """Find the item that an entry patches.

        A port is also known by its name, so that its number can be changed.
        """
        choices = [_NAME, self._keys[path]] if path[-1] == "ports" else [self._keys[path]]
        usable = [keys for keys in choices if dig(entry, keys[:1]) is not None]
        if not usable:
            raise PatchError(
                f"each entry of {'.'.join(path)} needs a `{self._keys[path][0]}`, "
                "by which it is merged."
            )
        matches = (
            index
            for keys in usable
            for index, item in enumerate(items)
            if isinstance(item, dict) and all(_agree(item, entry, key) for key in keys)
        )
        return next(matches, None)

    def _require_in_place(self, path: _Path) -> None:
        """Reject containers or volumes at the wrong depth.

        Each kind has its pod at another depth, and a KUDO package drops unknown fields.
        """
        right = next((each for each in self._keys if each[-1] == path[-1]), None)
        if right and path[-1] in (*_CONTAINERS, "volumes"):
            raise PatchError(f"it has no {'.'.join(path)}. Write {'.'.join(right)}.")

    def _require_whole(self, added: Json, old: list[Any], path: _Path) -> None:
        """Reject half a container or port, which was meant to change one that is gone."""
        needed = "image" if path[-1] in _CONTAINERS else self._keys[path][0]
        if needed not in added:
            names = [str(name) for each in old if (name := dig(each, _NAME))]
            raise PatchError(
                f"{'.'.join(path)} has no {shown(added['name'])} to change. "
                f"{suggest(str(added['name']), names)} To add one, give its `{needed}`."
            )


def _agree(item: Json, entry: Json, key: str) -> bool:
    """Return whether two entries have the same key.

    A second key that the patch leaves out agrees with anything.
    """
    return entry.get(key) in (None, item.get(key, _KEY_DEFAULTS.get(key)))


def _is_for_the_list(entry: Any) -> bool:
    return isinstance(entry, dict) and entry.keys() == {_DIRECTIVE}


def _mode_of(patch: Json) -> str:
    mode = patch.get(_DIRECTIVE, "merge")
    if mode not in _MODES:
        raise PatchError(f"`{_DIRECTIVE}` cannot be {shown(mode)}. {suggest(str(mode), _MODES)}")
    return str(mode)
