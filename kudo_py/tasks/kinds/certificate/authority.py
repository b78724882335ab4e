"""The Instance's certificate authority, which is made once and never silently replaced."""

import base64
from datetime import UTC, datetime, timedelta

from kudo_py import pki
from kudo_py.api import well_known
from kudo_py.api.base import Json, Metadata
from kudo_py.api.inventory import InventoryEntry
from kudo_py.engine.base.outcome import Blocked
from kudo_py.engine.data import certificates, volumes
from kudo_py.engine.objects.ownership import NOT_OWNED, left_by_another, ownership_of
from kudo_py.engine.secrets.contents import decoded_data
from kudo_py.kube import ApiError
from kudo_py.kube.kinds import SECRET
from kudo_py.tasks.context import InstanceContext

LOST = "AuthorityLost"

# It outlasts every certificate, and is valid whatever the clock said when it was made.
_VALID_FROM, _LIFETIME = datetime(2020, 1, 1, tzinfo=UTC), timedelta(days=36525)


async def load(ctx: InstanceContext, operator: str) -> pki.KeyPair | Blocked:
    """Return the authority. Create it, unless certificates from an earlier one are in use."""
    metadata = ctx.state.metadata
    ref = certificates.authority_ref(metadata.name)
    live = await ctx.cluster.read(SECRET, ref.name)
    pair = key_pair_in(live)
    trusted = {each.authority for each in ctx.state.status.certificates} - {""}
    if trusted and (pair is None or trusted != {pair.fingerprint}):
        if ref.name not in volumes.accepted_losses(metadata):
            return _lost(ref.name, metadata, exists=live is not None)
        ctx.state.update(certificates.without_authority)
        ctx.events.inform("LossAccepted", f"Going on without the authority that was in {ref}.")
    if live is None:
        live = await _create(ctx, operator)
    owner, pair = ownership_of(live), key_pair_in(live)
    is_ours = owner.instance == (metadata.namespace, metadata.name)
    if pair is None or not is_ours or (not trusted and left_by_another(owner, operator)):
        problem = f"This Instance needs the name of {ref} for its certificate authority"
        return Blocked(NOT_OWNED, f"{problem}, and that Secret is something else. Delete it.")
    _record(ctx, live["metadata"]["uid"])
    return pair


def key_pair_in(secret: Json | None) -> pki.KeyPair | None:
    data = decoded_data(secret)
    return pki.KeyPair.read(data.get("tls.crt", b""), data.get("tls.key", b""))


def encoded(pair: pki.KeyPair, authority: pki.KeyPair) -> dict[str, str]:
    """Return the `data` of a TLS Secret."""
    files = {
        "tls.crt": pair.certificate_pem,
        "tls.key": pair.key_pem,
        "ca.crt": authority.certificate_pem,
    }
    return {name: base64.b64encode(content).decode() for name, content in files.items()}


async def _create(ctx: InstanceContext, operator: str) -> Json:
    """Create the Secret, and return it; or the one that a step beside this has just created."""
    instance = ctx.state.metadata
    name = certificates.authority_ref(instance.name).name
    subject = pki.subject(instance.name, ["kudo-py", instance.namespace])
    pair = pki.new_authority(subject, (_VALID_FROM, ctx.clock.now() + _LIFETIME))
    labels = {
        well_known.HERITAGE: well_known.HERITAGE_VALUE,
        well_known.OPERATOR: operator,
        well_known.INSTANCE: instance.name,
    }
    body = {
        "apiVersion": SECRET.api_version,
        "kind": SECRET.name,
        "metadata": {"name": name, "labels": labels},
        "type": "kubernetes.io/tls",
        "immutable": True,  # So that no change can go unnoticed: another one has another uid.
        "data": encoded(pair, pair),
    }
    _record(ctx, "")
    await ctx.store.flush()  # It has no owner, so only this record deletes it with the Instance.
    try:
        return await ctx.cluster.create(SECRET, body)
    except ApiError as error:
        if not (error.conflict and (live := await ctx.cluster.read(SECRET, name))):
            raise
        return live


def _record(ctx: InstanceContext, uid: str) -> None:
    """Add it to the inventory as an object that no repair, rollback or pruning touches."""
    ref = certificates.authority_ref(ctx.state.metadata.name)
    entry = ctx.state.inventory.get(ref.key) or InventoryEntry(**dict(ref), run=0, requested=True)
    ctx.state.record_object(entry.replace(uid=uid or entry.uid, optional=False, deleted=False))


def _lost(secret: str, instance: Metadata, *, exists: bool) -> Blocked:
    state = "no longer holds" if exists else "is gone, and with it"
    return Blocked(
        LOST,
        f"Secret {secret} {state} the authority that the application trusts, so no certificate "
        "can be issued or renewed. Restore it from a backup. To replace the authority and every "
        f"certificate instead, run {volumes.how_to_accept(instance, [secret])}.",
    )
