"""Reads, writes and checks retained values, which are in a Secret that outlives the Instance.

They are what it takes to use the Instance's kept data: its generated passwords, and the outputs
that are declared `keep`.
"""

import secrets
import string

from kudo_py.api import well_known
from kudo_py.api.base import Json
from kudo_py.api.instance import Instance
from kudo_py.api.status import InstanceStatus
from kudo_py.controller.manager import Manager
from kudo_py.controller.values.own_secrets import OwnSecret
from kudo_py.decoding import decode
from kudo_py.engine.base.canonical import canonical, same
from kudo_py.engine.data.retained_values import blocker_for, creator_of, identity
from kudo_py.engine.secrets.sealing import is_sealed
from kudo_py.engine.spec.desired_state import Blocker
from kudo_py.engine.spec.external_values import (
    GENERATED_LENGTH,
    RETAINED_OUTPUTS_KEY,
    retained_key,
    value_in_use,
)
from kudo_py.errors import KudoError
from kudo_py.kube import ApiError
from kudo_py.kube.kinds import CLAIM

_ALPHABET = string.ascii_letters + string.digits


class RetainedValuesError(KudoError):
    """The Instance must wait until someone restores, removes or hands over something."""

    def __init__(self, blocker: Blocker) -> None:
        super().__init__(blocker.message)
        self.blocker = blocker


class ValueLostError(KudoError):
    """A retained value is gone or corrupt, and must not be generated again."""


async def ensure_generated(kept: OwnSecret, names: list[str], status: InstanceStatus) -> Json:
    """Return the generated parameters. A new one is stored before anything can use it."""
    values = {name: _value(kept, name, status) for name in names}
    await kept.write(
        kept.data | {retained_key(name): text.encode() for name, text in values.items()}
    )
    return values


def differs(kept: OwnSecret, status: InstanceStatus) -> bool:
    """Return whether the Secret holds another password or output than the one in use."""
    data, outputs = kept.data, outputs_in(kept)
    return any(
        isinstance(value, str) and data.get(retained_key(name), value.encode()) != value.encode()
        for name, value in status.generated.items()
    ) or any(not same(value, status.outputs.get(name, value)) for name, value in outputs.items())


def outputs_in(kept: OwnSecret) -> Json:
    try:
        return dict(decode(kept.data.get(RETAINED_OUTPUTS_KEY, b"{}")))
    except (ValueError, TypeError):
        place = f'Key "{RETAINED_OUTPUTS_KEY}" of Secret "{kept.name}"'
        raise ValueLostError(f"{place} is not a JSON map. Correct it, or remove it.") from None


async def keep_outputs(kept: OwnSecret, outputs: Json) -> None:
    await kept.write(
        kept.data | {RETAINED_OUTPUTS_KEY: canonical(outputs_in(kept) | outputs).encode()}
    )


async def check_secret(
    manager: Manager,
    instance: Instance,
    operator: str,
    kept: OwnSecret,
    *,
    is_lacking: bool,
    differs: bool = False,
) -> str:
    """Return the Secret's identity, which its next write records; or raise if it is not usable.

    `is_lacking`: a first install would have to generate values. `differs`: the Secret holds
    other values than those in use.
    """
    secret = kept.body
    is_unmarked = secret and not creator_of(secret) and instance.status.run is None
    claims = await _claims(manager, instance) if is_lacking or is_unmarked else []
    if blocker := blocker_for(
        instance, operator, secret, claims, is_lacking=is_lacking, differs=differs
    ):
        raise RetainedValuesError(blocker)
    creator = identity(instance, secret)
    # Not labels, which count in the hash of a pod that mounts the Secret.
    kept.annotations = {well_known.CREATED_BY: creator, well_known.OPERATOR: operator}
    return creator


async def _claims(manager: Manager, instance: Instance) -> list[Json]:
    """List the Instance's claims from the server, since a restore may have just created them."""
    metadata = instance.metadata
    labels = (
        f"{well_known.HERITAGE}={well_known.HERITAGE_VALUE},{well_known.INSTANCE}={metadata.name}"
    )
    try:
        await manager.caches.objects.informer(
            CLAIM
        )  # Its watch wakes the Instance when they are deleted.
        listed = await manager.client.get(CLAIM.path(metadata.namespace), {"labelSelector": labels})
    except ApiError as error:
        if not (error.forbidden or error.invalid):  # Then no Instance can have claims.
            raise
        return []
    typed = {"apiVersion": CLAIM.api_version, "kind": CLAIM.name}
    return [each | typed for each in listed["items"] if "deletionTimestamp" not in each["metadata"]]


def _value(kept: OwnSecret, name: str, status: InstanceStatus) -> str:
    place = f'key "{retained_key(name)}" of Secret "{kept.name}"'
    try:
        value = kept.data.get(retained_key(name), b"").decode() or value_in_use(status, name)
    except UnicodeDecodeError:
        raise ValueLostError(f'Parameter "{name}" needs UTF-8 text. Correct {place}.') from None
    if is_sealed(value):
        raise ValueLostError(
            f'The generated value of parameter "{name}" is lost: {place} is gone. A new one would '
            "not open the existing data, so none is made. Restore the Secret from a backup, or "
            "give the value in spec.parametersFrom."
        )
    return value or "".join(secrets.choice(_ALPHABET) for _ in range(GENERATED_LENGTH))
