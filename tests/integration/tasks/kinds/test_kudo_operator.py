"""Operators that depend on operators, through the KudoOperator task."""

import json

import pytest

from kudo_py.api import well_known
from tests.support.manifests import (
    FAIL,
    HOLD,
    config_map,
    instance,
    needs,
    operator_version,
    plan,
    plan_run,
    workload,
)

SIZE = [{"name": "size", "default": "1"}]


def parent(version="1", child="child", values="size: {{ params.size }}", engine="jinja", **spec):
    templates = {"values": values, "after": config_map("after")}
    task = needs(child, parameterFile="values.yaml", **spec)
    return operator_version(
        templates, {"deploy": plan("dep", "after")}, SIZE, [task], version, engine
    )


def leaf(version="child", template=None):
    templates = {"settings": template or config_map(value="{{ params.size }}")}
    return operator_version(templates, parameters=SIZE, version=version)


def test_a_parent_waits_for_its_child_and_passes_it_values(space):
    space.apply(leaf(template=workload("Deployment", state=HOLD)), parent(), instance(size="a: b"))
    space.wait_message("Instance db-app: ")
    assert not space.get("ConfigMap", "after")
    space.steer("db-app", "ready")
    space.wait_ready()
    child = space.get("Instance", "db-app")
    assert child["spec"] == {
        "planExecution": {},
        "operatorVersion": {"name": "app-child"},
        "parameters": {"size": "a: b"},
    }
    [owner] = child["metadata"]["ownerReferences"]
    assert (owner["name"], owner.get("controller")) == ("db", None)
    assert child["metadata"]["labels"][well_known.OPERATOR] == "app"


def test_writing_status_takes_no_field_from_its_owner(space):
    """Or a parent would take each run of its child for an edit."""
    space.apply(leaf())
    for body in (instance(version="child"), plan_run("deploy")):
        body["metadata"]["labels"] = {"team": "a"}
        space.kubectl("apply", "--server-side", "-f", "-", text=json.dumps(body))
    space.wait_plan_run()
    for body in (space.get("Instance"), space.get("PlanRun", "run")):
        [share] = (e for e in body["metadata"]["managedFields"] if e["manager"] == "kubectl")
        assert share["fieldsV1"]["f:metadata"] == {"f:labels": {"f:team": {}}}


def test_changes_upgrades_and_deletion_reach_a_grandchild(space):
    space.apply(leaf("leaf1"), leaf("leaf2"), instance())
    for number in "12":
        middle = parent(f"middle{number}", f"leaf{number}", instanceName="leaf")
        middle["spec"]["plans"]["deploy"] = plan("dep")
        space.apply(middle, parent(number, f"middle{number}"))
    space.wait_ready()
    space.apply(instance(size="2"))
    space.wait_ready()
    assert space.get("ConfigMap", "leaf")["data"] == {"value": "2"}
    space.apply(instance(version="2", size="2"))
    space.wait_ready()
    assert space.status("leaf").completed.operator_version == "app-leaf2"
    space.delete()
    space.wait_gone("ConfigMap", "leaf")
    assert not space.names("Instance")


def test_a_failed_child_fails_its_parent(space):
    space.apply(
        leaf(template=workload("Job", state=FAIL, spec="backoffLimit: 0")), parent(), instance()
    )
    message = space.wait_stalled().message
    assert "Instance db-app failed" in message
    assert "Job db-app failed" in message
    assert not space.get("ConfigMap", "after")


def test_a_cycle_is_refused_before_anything_is_installed(space):
    space.apply(parent("1", "2"), parent("2", "1"), instance())
    assert "cycle: app-1 -> app-2 -> app-1" in space.wait_stalled().message
    space.wait_event("CircularDependency")
    assert space.names("Instance") == {"db"}


def test_nothing_starts_until_every_dependency_is_there(space):
    middle = parent("middle", "child")
    middle["spec"]["plans"]["deploy"] = plan("dep")
    space.apply(parent(child="middle"), middle, instance())
    space.wait_message('its dependency OperatorVersion "app-child" is not in')
    assert space.names("Instance") == {"db"}
    space.apply(leaf())
    space.wait_ready()


@pytest.mark.parametrize(
    ("engine", "values", "left"),
    [
        ("jinja", "{% if params.size != '1' %}size: {{ params.size }}{% endif %}", "1"),
        ("go", '{{ if ne .Params.size "1" }}size: {{ .Params.size }}{{ end }}', "5"),
    ],
)
def test_a_value_that_the_file_drops_stays_only_for_kudos_packages(space, engine, values, left):
    space.apply(leaf(), parent(values=values, engine=engine), instance(size="5"))
    space.wait_ready()
    space.apply(instance(size="1"))
    space.wait_ready()
    assert space.get("ConfigMap", "db-app")["data"] == {"value": left}


def test_a_child_acts_as_its_parents_account_and_uses_its_parents_catalogue(cluster, space):
    catalogue = cluster.space()
    catalogue.apply(leaf(), parent())
    space.kubectl(
        "create",
        "rolebinding",
        "db",
        "--clusterrole=cluster-admin",
        f"--serviceaccount={space.name}:default",
    )
    wanted = instance()
    wanted["spec"]["operatorVersion"]["namespace"] = catalogue.name
    wanted["spec"]["serviceAccountName"] = "default"
    space.apply(wanted)
    space.wait_ready()
    child = space.get("Instance", "db-app")["spec"]
    assert child["serviceAccountName"] == "default"
    assert child["operatorVersion"]["namespace"] == catalogue.name


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"values": "- a list"}, "must be a map"),
        ({"values": "size:"}, '"size" has no value'),
        ({"values": "sise: 1"}, 'no parameter "sise"'),
        ({"instanceName": "db"}, "this Instance's own name"),
        ({"operatorVersion": ""}, "has no `operatorVersion`"),
    ],
)
def test_a_mistake_is_named(space, changes, cause):
    space.apply(leaf(), parent(**changes), instance())
    assert cause in space.wait_stalled().message
