"""What it takes to use an Instance's kept data, in a Secret that outlives it: generated passwords,
and the outputs that are declared `keep`."""

import secrets
import string

from kudo_py.api.base import Json
from kudo_py.api.status import InstanceStatus
from kudo_py.controller.values.own_secrets import OwnSecret
from kudo_py.decoding import decode
from kudo_py.engine.base.canonical import canonical, same
from kudo_py.engine.secrets.sealing import is_sealed
from kudo_py.engine.spec.external_values import (
    GENERATED_LENGTH,
    KEPT_OUTPUTS,
    kept_key,
    value_in_use,
)
from kudo_py.errors import KudoError

_ALPHABET = string.ascii_letters + string.digits


class LostError(KudoError):
    """Something that was kept is gone or spoilt, and must not be made up again."""


async def generated(kept: OwnSecret, names: list[str], status: InstanceStatus) -> Json:
    """Each value is in the Secret before anything can use it."""
    values = {name: _value(kept, name, status) for name in names}
    await kept.write(kept.data | {kept_key(name): text.encode() for name, text in values.items()})
    return values


def differs(kept: OwnSecret, status: InstanceStatus) -> bool:
    """Return whether the Secret holds another password or output than the one in use."""
    data, outputs = kept.data, outputs_in(kept)
    return any(
        isinstance(value, str) and data.get(kept_key(name), value.encode()) != value.encode()
        for name, value in status.generated.items()
    ) or any(not same(value, status.outputs.get(name, value)) for name, value in outputs.items())


def outputs_in(kept: OwnSecret) -> Json:
    try:
        return dict(decode(kept.data.get(KEPT_OUTPUTS, b"{}")))
    except (ValueError, TypeError):
        place = f'Key "{KEPT_OUTPUTS}" of Secret "{kept.name}"'
        raise LostError(f"{place} is not a JSON map. Correct it, or remove it.") from None


async def keep_outputs(kept: OwnSecret, outputs: Json) -> None:
    await kept.write(kept.data | {KEPT_OUTPUTS: canonical(outputs_in(kept) | outputs).encode()})


def _value(kept: OwnSecret, name: str, status: InstanceStatus) -> str:
    place = f'key "{kept_key(name)}" of Secret "{kept.name}"'
    try:
        value = kept.data.get(kept_key(name), b"").decode() or value_in_use(status, name)
    except UnicodeDecodeError:
        raise LostError(f'Parameter "{name}" needs UTF-8 text. Correct {place}.') from None
    if is_sealed(value):
        raise LostError(
            f'The generated value of parameter "{name}" is lost: {place} is gone. A new one would '
            "not open the existing data, so none is made. Restore the Secret from a backup, or "
            "give the value in spec.parametersFrom."
        )
    return value or "".join(secrets.choice(_ALPHABET) for _ in range(GENERATED_LENGTH))
