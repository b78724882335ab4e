"""What an Instance and a PlanRun know when they come back with no status."""

import pytest

from kudo_py.api import well_known
from kudo_py.api.base import Metadata
from kudo_py.api.instance import Instance
from kudo_py.api.plan_run import PlanRun
from kudo_py.api.status import ClaimStatus, InstanceStatus
from kudo_py.engine.data import checkpoints
from kudo_py.engine.runs.plan_execution import has_new_request
from tests.support.manifests import instance, plan_run

WIPE = {"planName": "wipe", "uid": "once"}
RESTORE = PlanRun.model_validate(plan_run("restore"))
STATUS = InstanceStatus(claims=(ClaimStatus(name="data", uid="1"),), retained="1")


def checkpoint():
    body = instance(request=WIPE) | {"metadata": {"name": "db", "namespace": "old"}}
    return checkpoints.instance_annotation(
        Instance.model_validate(body).replace(status=STATUS), {}, [RESTORE], []
    )


def restored(text, name="db", request=WIPE, labels=None):
    notes = {well_known.CHECKPOINT: text}
    metadata = Metadata(name=name, namespace="new", annotations=notes, labels=labels or {})
    copy = Instance.model_validate(instance(request=request)).replace(metadata=metadata)
    return copy.replace(status=checkpoints.first_status(copy))


def test_it_waits_for_its_data_and_knows_its_requests():
    copy = restored(checkpoint())
    assert checkpoints.awaited_objects(copy.metadata) == (["data"], ["db-kudo-kept"], [])
    assert not has_new_request(copy)
    assert checkpoints.original_of(RESTORE, copy.status)
    other = PlanRun.model_validate(plan_run("restore", "other"))
    assert checkpoints.original_of(other, copy.status) is None


def test_a_request_that_was_changed_since_the_backup_runs():
    assert has_new_request(restored(checkpoint(), request=WIPE | {"uid": "again"}))


def test_a_copy_under_another_name_waits_for_nothing():
    copy = restored(checkpoint(), name="other")
    assert checkpoints.awaited_objects(copy.metadata) == ([], [], [])
    assert not has_new_request(copy)


def test_what_velero_restored_with_no_checkpoint_does_not_run_either():
    labels = {well_known.VELERO_RESTORE: "monday"}
    assert not has_new_request(restored("", labels=labels))
    labelled = RESTORE.replace(metadata=RESTORE.metadata.replace(labels=labels))
    assert checkpoints.original_of(labelled, InstanceStatus())


@pytest.mark.parametrize("text", ["{", "[]", '{"claims": 7}', '{"name": "db", "claims": ["../x"]}'])
def test_an_annotation_that_makes_no_sense_is_ignored(text):
    assert checkpoints.awaited_objects(restored(text).metadata) == ([], [], [])
