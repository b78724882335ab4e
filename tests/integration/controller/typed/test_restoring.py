"""A typed object and its Instance come back from a backup in either order."""

import json

import pytest

from kudo_py.api import well_known
from tests.support import backup
from tests.support.manifests import config_map, plan
from tests.support.samples.typed import (
    CRD,
    apply,
    comes_to,
    path_of,
    typed,
    version_for,
    wait_ready,
    wait_told,
    wait_verdict,
)

SIZE = {"name": "size", "value-type": "integer", "default": 1}
TEMPLATES = {"c": config_map(value="{{ params.size }}")}


def assert_taken_up(space, kind):
    owner = wait_ready(space, kind)["metadata"]["uid"]
    owners = space.get("Instance")["metadata"]["ownerReferences"]
    assert ([each["uid"] for each in owners], space.value()) == ([owner], "4")
    assert "ObjectNotOwned" not in {each["reason"] for each in space.list("Event")}


@pytest.fixture(scope="module")
def backed_up(cluster):
    """The Instance, and the typed object."""
    space = cluster.space()
    space.apply(version_for("Dock", templates=TEMPLATES, parameters=[SIZE]))
    wait_verdict(space, "dock-1")
    apply(space, typed("Dock", size=4))
    wait_ready(space, "Dock")
    return backup.take(space, ["Instance", path_of("Dock")])


@pytest.mark.parametrize("style", backup.STYLES)
@pytest.mark.parametrize("order", [1, -1], ids=["instance first", "typed object first"])
def test_a_typed_object_takes_up_its_instance(space, backed_up, style, order):
    backup.restore(space, backed_up[::order], style)
    assert_taken_up(space, "Dock")


def test_an_instance_that_has_only_its_editor_noted_is_taken_up(space, backed_up):
    instance, owner = json.loads(json.dumps(backed_up))
    del instance["metadata"]["annotations"][well_known.OWNER_KIND]
    backup.restore(space, [instance], backup.VELERO)
    space.wait_ready()
    backup.restore(space, [owner], backup.VELERO)
    assert_taken_up(space, "Dock")
    assert space.status().run.number == 1


def test_a_restored_crd_takes_the_objects_of_a_version_that_is_yet_to_come(cluster, space):
    source = cluster.space()
    for number, parameters in (("1", []), ("2", [SIZE])):
        source.apply(version_for("Quay", number, templates=TEMPLATES, parameters=parameters))
        wait_verdict(source, f"quay-{number}")
    apply(source, typed("Quay", version="2", size=4))
    wait_ready(source, "Quay")
    kinds = ["OperatorVersion", "Instance", path_of("Quay")]
    objects = [source.get(CRD, "quays.operators.kudo.dev"), *backup.take(source, kinds)]
    # Under another name, the kind is as new to this cluster as to any.
    renamed = json.dumps(objects).replace("Quay", "Pier").replace("quay", "pier")
    crd, older, newer, instance, owner = json.loads(renamed)

    backup.restore(space, [crd, older], backup.VELERO)
    wait_verdict(space, "pier-1")
    restored = backup.as_restored(owner, space.name, backup.VELERO)
    backup.restore(space, [instance], backup.VELERO)
    comes_to(space, "create", "-f", "-", manifest=restored)
    backup.restore(space, [newer], backup.VELERO)
    assert_taken_up(space, "Pier")


@pytest.fixture(scope="module")
def with_a_past(cluster):
    """The Secret of its password, its Instance, and a typed object whose request has run."""
    space = cluster.space()
    parameters = [SIZE, {"name": "password", "generate": True}]
    plans = {"deploy": plan("c"), "wipe": plan("c")}
    space.apply(version_for("Wharf", templates=TEMPLATES, parameters=parameters, plans=plans))
    wait_verdict(space, "wharf-1")
    apply(space, typed("Wharf", size=4))
    wait_ready(space, "Wharf")
    request = {"planExecution": {"planName": "wipe", "uid": "once"}}
    space.patch(path_of("Wharf"), "db", {"spec": {"kudo": request}})
    space.wait_status(lambda got: (got.run.plan, got.run.status) == ("wipe", "COMPLETE"))

    def checkpoint(body):
        return json.loads(body["metadata"].get("annotations", {}).get(well_known.CHECKPOINT, "{}"))

    space.wait_for(path_of("Wharf"), "db", lambda got: checkpoint(got).get("requests"))
    objects = backup.take(space, ["Secret", "Instance", path_of("Wharf")])
    return [each for each in objects if each["metadata"]["name"] != "db-kudo-values"]


@pytest.mark.parametrize("style", backup.STYLES)
@pytest.mark.parametrize("order", [1, -1], ids=["instance first", "typed object first"])
def test_it_waits_for_its_password_and_repeats_no_request(space, with_a_past, style, order):
    kept, *pair = with_a_past
    backup.restore(space, pair[::order], style)
    wait_told(space, "Wharf", "db-kudo-kept")
    backup.restore(space, [kept], style)
    assert_taken_up(space, "Wharf")
    assert space.get("Secret", "db-kudo-kept")["data"] == kept["data"]
    assert (space.status().run.number, space.status().run.plan) == (1, "deploy")
