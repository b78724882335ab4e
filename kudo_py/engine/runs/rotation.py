"""Handles secret values that change while a plan runs.

The plan may already have given the application the earlier values, and then nothing else can log
in.
"""

from dataclasses import replace

from kudo_py.api.status import InstanceStatus
from kudo_py.engine.base.canonical import same
from kudo_py.engine.secrets.sealing import is_sealed
from kudo_py.engine.spec.desired_state import Blocker, DesiredState, public_digest

# After one failure the later attempts tend to fail at logging in, so the oldest count most.
_OLDEST_KEPT = 4


def with_secrets_in_use(status: InstanceStatus, target: DesiredState) -> InstanceStatus:
    """Record in `status.engaged` the secret and external values that a plan is about to apply."""
    revision = target.revision
    if not revision.secret or any(each.digest == revision.digest for each in status.engaged):
        return status
    names = {*revision.secret, *target.supplied}
    values = {name: value for name, value in revision.parameters.items() if name in names}
    record = revision.replace(parameters=values, explicit=())
    return status.replace(engaged=(*status.engaged[:_OLDEST_KEPT], record))


def defer_secret_changes(
    status: InstanceStatus, desired: DesiredState | Blocker
) -> DesiredState | Blocker:
    """Return the state to work towards. A change only to Secrets waits for the attempt to end."""
    attempt = status.attempted
    if isinstance(desired, Blocker) or attempt is None or attempt.failure:
        return desired
    wanted = desired.revision
    begun = next((each for each in status.engaged if each.digest == attempt.digest), None)
    if begun is None or public_digest(begun.digest) != public_digest(wanted.digest):
        return desired
    values = begun.parameters
    changed = {name for name in values if not same(values[name], wanted.parameters.get(name))}
    if not changed or changed - desired.from_secrets or any(map(is_sealed, values.values())):
        return desired
    revision = wanted.replace(digest=begun.digest, parameters=wanted.parameters | values)
    return replace(desired, revision=revision)
