"""Checking the Secret of retained values before an Instance uses it or writes to it."""

from kudo_py.api import marks
from kudo_py.api.base import Json
from kudo_py.api.instance import Instance
from kudo_py.controller.own_secrets import OwnSecret
from kudo_py.controller.world import World
from kudo_py.engine import retained
from kudo_py.engine.target import Obstacle
from kudo_py.errors import KudoError
from kudo_py.kube import ApiError
from kudo_py.kube.kinds import CLAIM


class RetainedValuesError(KudoError):
    """The Instance must wait until someone restores, removes or hands over something."""

    def __init__(self, obstacle: Obstacle) -> None:
        super().__init__(obstacle.message)
        self.obstacle = obstacle


async def take_up(
    world: World,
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
    is_unmarked = secret and not retained.creator_of(secret) and instance.status.run is None
    claims = await _claims(world, instance) if is_lacking or is_unmarked else []
    if obstacle := retained.objection(
        instance, operator, secret, claims, is_lacking=is_lacking, differs=differs
    ):
        raise RetainedValuesError(obstacle)
    identity = retained.identity(instance, secret)
    # Not labels, which count in the hash of a pod that mounts the Secret.
    kept.annotations = {marks.CREATED_BY: identity, marks.OPERATOR: operator}
    return identity


async def _claims(world: World, instance: Instance) -> list[Json]:
    """From the server, since a restore may have created them a moment ago."""
    metadata = instance.metadata
    labels = f"{marks.HERITAGE}={marks.HERITAGE_VALUE},{marks.INSTANCE}={metadata.name}"
    try:
        await world.objects.of(CLAIM)  # Its watch wakes the Instance when they are deleted.
        listed = await world.client.get(CLAIM.path(metadata.namespace), {"labelSelector": labels})
    except ApiError as error:
        if not (error.forbidden or error.invalid):  # Then no Instance can have claims.
            raise
        return []
    typed = {"apiVersion": CLAIM.api_version, "kind": CLAIM.name}
    return [each | typed for each in listed["items"] if "deletionTimestamp" not in each["metadata"]]
