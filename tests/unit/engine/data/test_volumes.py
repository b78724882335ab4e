"""What becomes of the record of a claim."""

import pytest

from kudo_py.api import well_known
from kudo_py.api.base import Metadata
from kudo_py.api.inventory import InventoryEntry
from kudo_py.api.status import ClaimState, ClaimStatus, InstanceStatus
from kudo_py.engine.data import volumes
from kudo_py.engine.objects import storage
from kudo_py.engine.objects.observed import observe

INSTANCE = Metadata(name="db", namespace="shop", uid="instance")
LABELS = {well_known.HERITAGE: well_known.HERITAGE_VALUE, well_known.INSTANCE: "db"}
RECORD = ClaimStatus(name="data", uid="old")
ENTRY = InventoryEntry(
    api_version="v1", kind="PersistentVolumeClaim", name="data", uid="old", run=1
)
BOUND, LOST, TERMINATING = ClaimState.BOUND, ClaimState.LOST, ClaimState.TERMINATING


def claim(uid="new", spec=None, phase="Bound", **metadata):
    known = {"name": "data", "namespace": "shop", "uid": uid, "resourceVersion": "1"}
    return observe(
        {
            "apiVersion": "v1",
            "kind": "PersistentVolumeClaim",
            "metadata": known | {"labels": LABELS} | metadata,
            "spec": spec or {},
            "status": {"phase": phase},
        }
    )


def judged(seen, record=RECORD, entry=ENTRY):
    demand = volumes.NeededClaims(InstanceStatus(inventory=(entry,)), {})
    return volumes.updated_record(record, seen, demand, INSTANCE)


@pytest.mark.parametrize(
    ("seen", "state"),
    [
        (claim("old"), BOUND),
        (None, LOST),
        (claim("old", phase="Lost"), LOST),
        (claim("old", deletionTimestamp="2026-01-01T00:00:00Z"), TERMINATING),
        (claim(), LOST),
        (claim(annotations={well_known.BOUND: "true"}), BOUND),
        (claim(labels={}), BOUND),
        (claim(spec={"dataSource": {"kind": "VolumeSnapshot", "name": "nightly"}}), BOUND),
        (claim(spec={"volumeName": "pv"}), BOUND),
        (
            claim(
                spec={"volumeName": "pv"},
                annotations={"pv.kubernetes.io/bound-by-controller": "yes"},
            ),
            LOST,
        ),
    ],
)
def test_only_the_same_claim_or_a_restored_one_counts_as_bound(seen, state):
    assert judged(seen).state is state


def test_a_claim_is_forgotten_once_it_is_gone_and_was_released_or_is_not_needed():
    released = RECORD.replace(state=ClaimState.RELEASED)
    assert judged(claim("old", deletionTimestamp="2026-01-01T00:00:00Z"), released) == released
    assert judged(None, released) is None
    assert judged(None, entry=ENTRY.replace(optional=True)) is None


def test_a_stateful_set_calls_for_the_claims_of_its_ordinals_and_its_volumes():
    mounted = {"volumes": [{"persistentVolumeClaim": {"claimName": "shared"}}, {"emptyDir": {}}]}
    spec = {
        "replicas": 2,
        "ordinals": {"start": 5},
        "volumeClaimTemplates": [{"metadata": {"name": "data"}}],
        "template": {"spec": mounted},
    }
    body = {"metadata": {"name": "db"}, "spec": spec}
    assert storage.claims_of(storage.STATEFUL_SET, body) == ("shared", "data-db-5", "data-db-6")


def test_losses_are_accepted_however_the_list_is_spaced():
    typed = INSTANCE.replace(annotations={well_known.ACCEPT_LOSS: " a, b,c\n"})
    assert volumes.accepted_losses(typed) == {"a", "b", "c"}
