"""What is done next for a typed object, and what its status says."""

import json
from datetime import UTC, datetime

import pytest

from kudo_py.api import well_known
from kudo_py.api.instance import PlanExecution
from kudo_py.api.revisions import Revision
from kudo_py.api.status import InstanceStatus
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.engine.typed.actions import (
    Annotate,
    DeleteInstance,
    NoAction,
    SetFinalizer,
    next_action,
)
from kudo_py.engine.typed.mapping import Catalogue, TypedObject
from kudo_py.engine.typed.status import status_of
from kudo_py.tasks.registry import KINDS
from tests.support.manifests import plan
from tests.support.samples.typed import typed, version_for

NOW = datetime(2026, 1, 1, tzinfo=UTC)
TRUE = {"status": "True", "reason": "", "message": "", "lastTransitionTime": ""}


def served(namespace, kind="Shop", default=1, version="1"):
    size = {"name": "size", "value-type": "integer", "default": default}
    body = version_for(
        kind, version, operator="shop", parameters=[size], plans={"deploy": plan("done")}
    )
    body["metadata"]["namespace"] = namespace
    return ParsedVersion(body | {"status": {"conditions": [TRUE | {"type": "KindServed"}]}}, KINDS)


def catalogue(*versions):
    return Catalogue({each.key: each for each in versions}, frozenset({"a", "b"}))


def shop(kudo=None, metadata=None, **parameters):
    body = typed("Shop", kudo=kudo, **parameters)
    own = {
        "namespace": "team",
        "uid": "u",
        "generation": 5,
        "finalizers": [well_known.TYPED_FINALIZER],
    }
    body["metadata"] |= own | (metadata or {})
    return TypedObject.parse(body)


def move(owner, instance=None, *versions, kind_is_going=False):
    known = catalogue(*versions or [served("a")])
    return next_action(owner, instance, known, kind_is_going=kind_is_going)


def changed(instance, annotations=None, **metadata):
    notes = instance.metadata.annotations if annotations is None else annotations
    return instance.replace(metadata=instance.metadata.replace(annotations=notes, **metadata))


def with_status(instance):
    return instance.replace(status=InstanceStatus(observed_generation=1))


def test_the_version_is_found_in_a_shared_namespace_and_then_kept():
    instance = move(shop(), None, served("team"), served("b")).wanted
    assert instance.operator_version_key == ("b", "shop-1")
    assert move(shop(), instance, served("a")) == NoAction()
    differing = move(shop(), None, served("a"), served("b", default=2))
    assert "differs between the namespaces a, b" in differing.blocker.message
    assert "not for the kind Shop" in move(shop(), None, served("a", "Bank")).blocker.message


def test_a_private_version_gets_the_same_answer_as_none():
    asking = shop({"operatorVersion": {"name": "shop-1", "namespace": "private"}})
    assert move(asking, None, served("private")) == move(asking)
    assert "is not shared" in move(asking).blocker.message


def test_a_stored_default_gives_way_to_a_source():
    source = {"name": "size", "outputRef": {"instance": "other", "name": "size"}}
    assert move(shop({"parametersFrom": [source]}, size=1)).wanted.spec.parameters == {}


def test_a_request_is_passed_on_when_it_changes_and_the_instances_own_is_otherwise_left():
    asking = shop({"planExecution": {"planName": "backup", "uid": "1"}})
    instance = move(asking).wanted
    assert instance.spec.plan_execution.uid == "1"
    direct = instance.replace(
        spec=instance.spec.replace(plan_execution=PlanExecution(plan_name="check"))
    )
    assert move(asking, direct) == NoAction()
    assert move(shop(), instance).wanted.spec.plan_execution == PlanExecution()


def test_an_instance_with_another_owner_is_neither_adopted_nor_deleted():
    bank = {"apiVersion": "example.com/v1", "kind": "Bank", "name": "db", "uid": "other"}
    theirs = changed(move(shop()).wanted, {well_known.ADOPT: "true"}, owner_references=(bank,))
    assert 'belongs to Bank "db"' in move(shop(), theirs).blocker.message
    assert move(shop(metadata={"deletionTimestamp": "x"}), theirs) == SetFinalizer(present=False)


def test_during_a_deletion_a_corrected_parameter_reaches_the_instance():
    going, instance = {"deletionTimestamp": "x"}, move(shop()).wanted
    assert move(shop(metadata=going), instance) == DeleteInstance()
    instance = instance.replace(metadata=instance.metadata.replace(deletion_timestamp="x"))
    assert move(shop(metadata=going, size=2), instance).wanted.spec.parameters == {"size": 2}


def test_ready_is_shown_only_for_the_spec_that_the_instance_has_seen():
    def status(observed):
        seen = {"observedGeneration": observed, "conditions": [TRUE | {"type": "Ready"}]}
        made = move(shop()).wanted
        instance = made.replace(
            metadata=made.metadata.replace(generation=2), status=InstanceStatus.model_validate(seen)
        )
        return status_of(shop(), instance, None, catalogue(), (), NOW)

    assert status(1) is None
    assert status(2)["observedGeneration"] == status(2)["conditions"][0]["observedGeneration"] == 5


def test_a_restored_instance_is_taken_up_and_a_hand_made_one_is_not():
    restored = changed(move(shop(size=2)).wanted, owner_references=())
    taken = move(shop(size=3), restored).wanted
    assert shop().owns(taken) and taken.spec.parameters == {"size": 3}
    for notes in ({}, {well_known.OWNER_KIND: "Bank", well_known.EDITOR: "x"}):
        assert "is left alone" in move(shop(size=2), changed(restored, notes)).blocker.message


def test_an_instance_of_an_old_backup_is_taken_up_if_its_values_are_the_same():
    restored = changed(move(shop(size=2)).wanted, {well_known.EDITOR: "x"}, owner_references=())
    assert shop().owns(move(shop(size=2), restored).wanted)
    assert move(shop(size=2), restored, served("b")).wanted.operator_version_key[0] == "b"
    assert "Copy its values of: size" in move(shop(size=3), restored).blocker.message


def test_a_restored_instance_keeps_its_version_unless_that_is_gone():
    restored = changed(move(shop(), None, served("b")).wanted, owner_references=())
    assert move(shop(), restored, served("a"), served("b")).wanted.operator_version_key[0] == "b"
    assert move(shop(), restored, served("a")).wanted.operator_version_key[0] == "a"


def test_an_instance_with_its_owners_old_uid_is_replaced_unless_it_has_run():
    stale = changed(move(shop(metadata={"uid": "old"})).wanted, {well_known.CHECKPOINT: "c"})
    assert move(shop(), stale) == Annotate({well_known.CHECKPOINT: "c"})
    assert (
        move(shop(metadata={"annotations": {well_known.CHECKPOINT: "c"}}), stale)
        == DeleteInstance()
    )
    assert not move(shop(), changed(stale, deletion_timestamp="x")).blocker.stalled
    completed = Revision(digest="", namespace="", operator_version="", content="", parameters={})
    running = stale.replace(status=InstanceStatus(completed=completed))
    assert [each["uid"] for each in move(shop(), running).wanted.metadata.owner_references] == ["u"]


def test_an_orphaned_instance_loses_its_mark_unless_the_whole_kind_is_going():
    going = shop(metadata={"deletionTimestamp": "x", "finalizers": ["orphan"]})
    instance = move(shop()).wanted
    for each in (instance, changed(instance, owner_references=())):
        assert "is left alone" in move(shop(), move(going, each).wanted).blocker.message
    freed = move(going, instance, kind_is_going=True).wanted
    assert move(going, freed, kind_is_going=True) == NoAction()
    assert shop().owns(move(shop(), freed).wanted)


def test_the_checkpoint_goes_to_a_new_instance_and_comes_from_one_that_has_a_status():
    owner = shop(metadata={"annotations": {well_known.CHECKPOINT: "old"}})
    instance = move(owner).wanted
    assert instance.metadata.annotations[well_known.CHECKPOINT] == "old"
    newer = changed(instance, {well_known.CHECKPOINT: "new"})
    assert move(owner, newer) == NoAction()
    assert move(owner, with_status(newer)) == Annotate({well_known.CHECKPOINT: "new"})
    assert move(owner, with_status(changed(instance, {}))) == Annotate(
        {well_known.CHECKPOINT: None}
    )


def manager(name, operation, *fields):
    owned = {f"f:{field}": {} for field in ("kudo", *fields)}
    return {"manager": name, "operation": operation, "fieldsV1": {"f:spec": owned}}


def last_applied(**spec):
    return {well_known.KUBECTL_LAST_APPLIED: json.dumps({"spec": spec})}


UNOWNED = {"managedFields": [manager("flux", "Apply")]}
CLIENT_SIDE = {"managedFields": [manager("kubectl-client-side-apply", "Update", "size")]}
CREATED = {"managedFields": [manager("kubectl-create", "Update", "size")]}


@pytest.mark.parametrize(
    ("metadata", "is_ignored"),
    [
        (UNOWNED, True),
        (CLIENT_SIDE | {"annotations": last_applied()}, True),
        (CLIENT_SIDE | {"annotations": last_applied(size=1)}, False),
        (UNOWNED | {"annotations": last_applied(size=1)}, False),
        (CREATED | {"annotations": last_applied()}, False),
        ({"managedFields": [manager("flux", "Apply", "size")]}, False),
        ({}, False),
    ],
)
def test_a_stored_default_is_ignored_if_nobody_set_it(metadata, is_ignored):
    owner = shop(metadata=metadata, size=1)
    assert isinstance(move(owner, move(owner).wanted), Annotate) == is_ignored


def test_an_ignored_default_stays_so_in_a_backup_until_someone_sets_it():
    owner = shop(metadata=UNOWNED, size=1)
    notes = move(owner, move(owner).wanted).changes

    def parameters(metadata, size=1, more=None):
        return shop(
            metadata=metadata | {"annotations": notes | (more or {})}, size=size
        ).spec.parameters

    copy = json.dumps({"metadata": {"annotations": notes}, "spec": {"size": 1}})
    assert (
        parameters(CREATED)
        == parameters(CLIENT_SIDE, 1, {well_known.KUBECTL_LAST_APPLIED: copy})
        == {}
    )
    assert parameters(CREATED, 2) == {"size": 2}
    assert parameters(UNOWNED, 1, last_applied(size=1)) == {"size": 1}
    assert parameters({"managedFields": [manager("flux", "Apply", "size")]}) == {"size": 1}


def test_an_earlier_versions_default_is_ignored_only_at_the_next_upgrade():
    versions = [served("a", default=number, version=str(number)) for number in (1, 2, 3)]

    def naming(number, size):
        return shop({"operatorVersion": {"name": f"shop-{number}"}}, UNOWNED, size=size)

    instance = move(naming(2, 1), None, *versions).wanted
    assert move(naming(2, 1), instance, *versions) == NoAction()
    assert isinstance(move(naming(3, 1), instance, *versions), Annotate)
    assert move(naming(3, 7), instance, *versions).wanted.spec.parameters == {"size": 7}
