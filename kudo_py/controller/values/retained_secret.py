"""Checking the Secret of retained values before an Instance uses it or writes to it."""

from kudo_py.api import well_known
from kudo_py.api.base import Json
from kudo_py.api.instance import Instance
from kudo_py.controller.manager import Manager
from kudo_py.controller.values.own_secrets import OwnSecret
from kudo_py.engine.data import retained_values
from kudo_py.engine.spec.desired_state import Blocker
from kudo_py.errors import KudoError
from kudo_py.kube import ApiError
from kudo_py.kube.kinds import CLAIM


class RetainedValuesError(KudoError):
    """The Instance must wait until someone restores, removes or hands over something."""

    def __init__(self, blocker: Blocker) -> None:
        super().__init__(blocker.message)
        self.blocker = blocker


async def take_up(
    manager: Manager,
    instance: Instance,
    operator: str,
    kept: OwnSecret,
    *,
    is_lacking: bool,
    differs: bool = False,
) -> str:
    """Return the Secret's identity, which its next write records; or raise if it is not usable.

    `is_lacking`: a first install would have to make up values. `differs`: the Secret holds other
    values than those in use.
    """
    secret = kept.body
    is_unmarked = secret and not retained_values.creator_of(secret) and instance.status.run is None
    claims = await _claims(manager, instance) if is_lacking or is_unmarked else []
    if blocker := retained_values.blocker_for(
        instance, operator, secret, claims, is_lacking=is_lacking, differs=differs
    ):
        raise RetainedValuesError(blocker)
    identity = retained_values.identity(instance, secret)
    # Not labels, which count in the hash of a pod that mounts the Secret.
    kept.annotations = {well_known.CREATED_BY: identity, well_known.OPERATOR: operator}
    return identity


async def _claims(manager: Manager, instance: Instance) -> list[Json]:
    """From the server, since a restore may have created them a moment ago."""
    metadata = instance.metadata
    labels = (
        f"{well_known.HERITAGE}={well_known.HERITAGE_VALUE},{well_known.INSTANCE}={metadata.name}"
    )
    try:
        await manager.objects.of(CLAIM)  # Its watch wakes the Instance when they are deleted.
        listed = await manager.client.get(CLAIM.path(metadata.namespace), {"labelSelector": labels})
    except ApiError as error:
        if not (error.forbidden or error.invalid):  # Then no Instance can have claims.
            raise
        return []
    typed = {"apiVersion": CLAIM.api_version, "kind": CLAIM.name}
    return [each | typed for each in listed["items"] if "deletionTimestamp" not in each["metadata"]]
