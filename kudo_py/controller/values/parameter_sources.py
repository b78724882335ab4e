"""Reads `parametersFrom`, with the Instance's rights."""

import base64

from kudo_py.api.base import Json
from kudo_py.api.instance import Instance
from kudo_py.api.parameters import OutputRef, SecretKeyRef
from kudo_py.controller.cache.stores import INSTANCES
from kudo_py.engine.base.canonical import canonical
from kudo_py.engine.base.limits import MAX_PARAMETER_BYTES
from kudo_py.engine.spec import external_values
from kudo_py.engine.spec.desired_state import INVALID_SPEC, Blocker
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.errors import listing, suggest
from kudo_py.kube.kinds import SECRET
from kudo_py.tasks.cluster import Cluster

_MISSING = "ParameterSourceMissing"


async def read(
    cluster: Cluster, instance: Instance, parsed_version: ParsedVersion
) -> tuple[Json, Blocker | None]:
    """Return the values that are available, and a blocker for any that are not."""
    values: Json = {}
    blockers = []
    room = MAX_PARAMETER_BYTES
    for source in instance.spec.parameters_from:
        if (parameter := parsed_version.settable.get(source.name)) is None:
            continue
        value: object
        if source.secret_key_ref:
            text = await _from_secret(cluster, source.name, source.secret_key_ref)
            value = external_values.from_secret(parameter, text) if isinstance(text, str) else text
        elif source.output_ref:
            value = await _from_output(cluster, source.name, source.output_ref)
        else:
            continue
        if isinstance(value, Blocker):
            blockers.append(value)
        elif (room := room - len(canonical(value))) < 0:
            return {}, _too_large(source.name)  # Before the other sources are read and held.
        else:
            values[source.name] = value
    if not blockers:
        return values, None
    first = max(blockers, key=lambda each: each.stalled)
    message = listing((each.message for each in blockers), limit=3, separator=" ")
    return values, Blocker(first.reason, message, first.stalled)


async def _from_secret(cluster: Cluster, name: str, ref: SecretKeyRef) -> str | Blocker:
    def extract(body: Json | None) -> tuple[list[str], bytes | None] | Blocker | None:
        if not body:
            return None
        data = body.get("data", {})
        if ref.key not in data:
            return list(data), None
        value = base64.b64decode(data[ref.key] or "")
        # What this returns stays in memory for as long as the Instance follows the Secret.
        return _too_large(name) if len(value) > MAX_PARAMETER_BYTES else ([], value)

    found = await cluster.read_watched(SECRET, ref.name, ("key", ref.key), extract)
    if found is None:
        return _waiting(name, f'Secret "{ref.name}" to be created.')
    if isinstance(found, Blocker):
        return found
    keys, value = found
    place = f'key "{ref.key}" of Secret "{ref.name}"'
    if value is None:
        return _waiting(name, f"{place}. {suggest(ref.key, keys)}")
    try:
        return value.decode()
    except UnicodeDecodeError:
        message = f'Parameter "{name}" needs UTF-8 text, and {place} is binary. Store it as base64.'
        return Blocker(INVALID_SPEC, message)


async def _from_output(cluster: Cluster, name: str, ref: OutputRef) -> object:
    def extract(body: Json | None) -> Json | None:
        return body.get("status", {}).get("outputs", {}) if body else None

    outputs = await cluster.read_watched(INSTANCES, ref.instance, "outputs", extract)
    if outputs is None:
        return _waiting(name, f'Instance "{ref.instance}" to be created.')
    if outputs.get(ref.name) is None:
        hint = f" {suggest(ref.name, outputs)}" if outputs and ref.name not in outputs else ""
        return _waiting(name, f'output "{ref.name}" of Instance "{ref.instance}".{hint}')
    return outputs[ref.name]


def _too_large(name: str) -> Blocker:
    return Blocker(
        INVALID_SPEC,
        f'With "{name}" from parametersFrom, the parameters are over the limit of '
        f"{MAX_PARAMETER_BYTES // 1024} KiB. Pass the name of the Secret, and mount it instead.",
    )


def _waiting(name: str, what: str) -> Blocker:
    return Blocker(_MISSING, f'Parameter "{name}" waits for {what}', stalled=False)
