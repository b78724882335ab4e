"""Whether an Instance may use, and write to, the Secret of retained values that has its name."""

from collections.abc import Sequence

from kudo_py.api import well_known
from kudo_py.api.base import Json, Metadata
from kudo_py.api.instance import Instance
from kudo_py.engine.data import volumes
from kudo_py.engine.objects.ownership import (
    AWAITING_RESTORE,
    NOT_OWNED,
    left_by_another,
    ownership_of,
)
from kudo_py.engine.spec import external_values
from kudo_py.engine.spec.desired_state import Blocker
from kudo_py.errors import listing

REPLACED = "RetainedValuesReplaced"


def creator_of(secret: Json | None) -> str:
    """Return the UID of the Instance that first created the Secret."""
    return _notes(secret).get(well_known.CREATED_BY, "")


def identity(instance: Instance, secret: Json | None) -> str:
    """Return what identifies the Secret's content, through every restore and reinstall."""
    known = instance.status.retained if instance.status.run else ""
    return known or creator_of(secret) or instance.metadata.uid


def blocker_for(
    instance: Instance,
    operator: str,
    secret: Json | None,
    claims: Sequence[Json],
    *,
    is_lacking: bool,
    differs: bool,
) -> Blocker | None:
    """Return why the Instance must not go on with this Secret, or with none.

    `claims` are those of its name that were there before it. `is_lacking`: it would have to make up
    values. `differs`: the Secret holds other values than those that it is using.
    """
    metadata, status = instance.metadata, instance.status
    name = external_values.retained_secret_name(metadata.name)
    owners = [(each["metadata"]["name"], ownership_of(each)) for each in claims]
    own = [each for each, claim in owners if not left_by_another(claim, operator)]
    if secret and not (status.retained and creator_of(secret) == status.retained):
        # One that does not name its operator goes with the claims beside it.
        beside = owners[0][1].operator if owners and not own else operator
        theirs = _notes(secret).get(well_known.OPERATOR, beside)
        if theirs != operator and not ownership_of(secret).adoptable:
            return Blocker(NOT_OWNED, other_operator_message(f"Secret {name}", theirs))
        if status.run and status.retained and differs:
            return _replaced(name)
    if is_lacking and own and name not in volumes.accepted_losses(metadata):
        return _data_without_values(metadata, name, own)
    return None


def other_operator_message(subject: str, operator: str) -> str:
    """Return the error for something that an Instance of another operator has kept."""
    return (
        f'{subject} was kept by an Instance of this name, of the operator "{operator}". Give this '
        "Instance another name. Or delete what was kept, or hand it over with the annotation "
        f'{well_known.ADOPT}="true".'
    )


def _replaced(name: str) -> Blocker:
    return Blocker(
        REPLACED,
        f"Secret {name} has been replaced by one from another installation, with other values, and "
        "is left as it is. To use it with the data that it belongs to, delete this Instance, "
        "restore that data and create the Instance again. To keep the present values, delete the "
        "Secret, and it is written anew.",
    )


def _data_without_values(instance: Metadata, name: str, claims: list[str]) -> Blocker:
    return Blocker(
        AWAITING_RESTORE,
        f"PersistentVolumeClaim {listing(claims, 5)} holds the data of an earlier Instance of this "
        f"name, and the passwords and outputs that go with it are not in Secret {name}. Restore "
        "that Secret, and the install goes on. To start afresh, delete the claims. To keep them "
        f"and make new values, run {volumes.how_to_accept(instance, [name])}.",
    )


def _notes(secret: Json | None) -> dict[str, str]:
    notes: dict[str, str] = secret["metadata"].get("annotations", {}) if secret else {}
    return notes
