"""What is done next for a typed object, and what its status says."""

from datetime import UTC, datetime

from kudo_py.api import marks
from kudo_py.api.instance import PlanExecution
from kudo_py.api.status import InstanceStatus
from kudo_py.engine.blueprint import Blueprint
from kudo_py.engine.typed.mapping import Catalogue, TypedObject
from kudo_py.engine.typed.moves import DeleteInstance, Rest, SetFinalizer, next_move
from kudo_py.engine.typed.status import status_of
from tests.support.manifests import plan
from tests.support.typed import typed, version_for

NOW = datetime(2026, 1, 1, tzinfo=UTC)
TRUE = {"status": "True", "reason": "", "message": "", "lastTransitionTime": ""}


def served(namespace, kind="Shop", default=1):
    size = {"name": "size", "value-type": "integer", "default": default}
    body = version_for(kind, operator="shop", parameters=[size], plans={"deploy": plan("done")})
    body["metadata"]["namespace"] = namespace
    return Blueprint(body | {"status": {"conditions": [TRUE | {"type": "KindServed"}]}})


def catalogue(*versions):
    return Catalogue({each.key: each for each in versions}, frozenset({"a", "b"}))


def shop(kudo=None, metadata=None, **parameters):
    body = typed("Shop", kudo=kudo, **parameters)
    own = {"namespace": "team", "uid": "u", "generation": 5, "finalizers": [marks.TYPED_FINALIZER]}
    body["metadata"] |= own | (metadata or {})
    return TypedObject.of(body)


def move(owner, instance=None, *versions, kind_is_going=False):
    known = catalogue(*versions or [served("a")])
    return next_move(owner, instance, known, kind_is_going=kind_is_going)


def test_the_version_is_found_in_a_shared_namespace_and_then_kept():
    instance = move(shop(), None, served("team"), served("b")).wanted
    assert instance.operator_version_key == ("b", "shop-1")
    assert move(shop(), instance, served("a")) == Rest()
    differing = move(shop(), None, served("a"), served("b", default=2))
    assert "differs between the namespaces a, b" in differing.obstacle.message
    assert "not for the kind Shop" in move(shop(), None, served("a", "Bank")).obstacle.message


def test_a_private_version_gets_the_same_answer_as_none():
    asking = shop({"operatorVersion": {"name": "shop-1", "namespace": "private"}})
    assert move(asking, None, served("private")) == move(asking)
    assert "is not shared" in move(asking).obstacle.message


def test_a_stored_default_gives_way_to_a_source():
    source = {"name": "size", "outputRef": {"instance": "other", "name": "size"}}
    assert move(shop({"parametersFrom": [source]}, size=1)).wanted.spec.parameters == {}


def test_a_request_is_passed_on_when_it_changes_and_the_instances_own_is_otherwise_left():
    asking = shop({"planExecution": {"planName": "backup", "uid": "1"}})
    instance = move(asking).wanted
    assert instance.spec.plan_execution.uid == "1"
    direct = instance.but(spec=instance.spec.but(plan_execution=PlanExecution(plan_name="check")))
    assert move(asking, direct) == Rest()
    assert move(shop(), instance).wanted.spec.plan_execution == PlanExecution()


def test_an_instance_with_another_owner_is_neither_adopted_nor_deleted():
    theirs = move(shop(metadata={"uid": "earlier"})).wanted
    theirs = theirs.but(metadata=theirs.metadata.but(annotations={marks.ADOPT: "true"}))
    assert 'belongs to an earlier Shop "db"' in move(shop(), theirs).obstacle.message
    assert move(shop(metadata={"deletionTimestamp": "x"}), theirs) == SetFinalizer(present=False)


def test_during_a_deletion_a_corrected_parameter_reaches_the_instance():
    going, instance = {"deletionTimestamp": "x"}, move(shop()).wanted
    assert move(shop(metadata=going), instance) == DeleteInstance()
    instance = instance.but(metadata=instance.metadata.but(deletion_timestamp="x"))
    assert move(shop(metadata=going, size=2), instance).wanted.spec.parameters == {"size": 2}


def test_ready_is_shown_only_for_the_spec_that_the_instance_has_seen():
    def status(observed):
        seen = {"observedGeneration": observed, "conditions": [TRUE | {"type": "Ready"}]}
        made = move(shop()).wanted
        instance = made.but(
            metadata=made.metadata.but(generation=2), status=InstanceStatus.model_validate(seen)
        )
        return status_of(shop(), instance, None, catalogue(), (), NOW)

    assert status(1) is None
    assert status(2)["observedGeneration"] == status(2)["conditions"][0]["observedGeneration"] == 5
