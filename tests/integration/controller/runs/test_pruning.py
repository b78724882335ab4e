"""Objects that the plans no longer render."""

import pytest

from tests.support.manifests import (
    claim,
    cluster_role,
    config_map,
    dummy,
    instance,
    operator_version,
    plan,
    plan_run,
    step,
)

OLD = {
    "stays": config_map("stays"),
    "goes": config_map("goes"),
    "role": cluster_role(),
    "kept": config_map("kept", annotations='{kudo.dev/keep: "true"}'),
    "data": claim("data"),
}


def install(space):
    plans = {"deploy": plan(*OLD), "backup": plan("backup")}
    space.apply(operator_version(OLD | {"backup": config_map("backup")}, plans), instance())
    space.apply(plan_run("backup"))
    space.wait_plan_run()


def test_an_upgrade_deletes_what_it_drops_but_no_data_and_no_backup(space):
    install(space)
    space.apply(operator_version({"stays": OLD["stays"]}, version="2"), instance(version="2"))
    space.wait_ready()
    assert space.names("ConfigMap") == {"stays", "kept", "backup"}
    assert space.names("PersistentVolumeClaim") == {"data"}
    assert not space.get("ClusterRole", f"{space.name}-db")
    space.wait_event("Pruned", "ConfigMap goes")


@pytest.mark.parametrize(
    "fields",
    [
        {"prune": False},
        {"engine": "go"},
        {"plans": {"upgrade": plan("stays", "fails")}},
        {"plans": {"upgrade": plan("stays"), "deploy": plan("broken")}},
    ],
    ids=["switched off", "a KUDO package", "a failed run", "a plan that cannot be rendered"],
)
def test_nothing_is_pruned(cluster, space, fields):
    install(space)
    templates = {"stays": OLD["stays"]} | ({"broken": "{{ typo }}"} if "plans" in fields else {})
    fails = dummy("fails", wantErr=True, fatal=True)
    space.apply(operator_version(templates, tasks=[fails], version="2", **fields))
    space.apply(instance(version="2"))
    space.wait_status(lambda status: status.run.number == 3 and not status.active_run)
    cluster.settle()
    assert space.get("ConfigMap", "goes")


def test_a_parameter_takes_items_away_but_not_what_only_an_install_makes(space):
    templates = {
        "each": config_map("each-{{ item }}"),
        "extra": config_map("extra"),
        "first": config_map("first"),
        "seed": "{% if previous is none %}" + config_map("seed") + "{% endif %}",
        "other": config_map("other-{{ run }}"),
    }
    deploy = plan(
        step("each", forEach="params.names"),
        step("extra", when="params.names | length > 1"),
        step("first", when="previous is none"),
        "seed",
    )
    parameters = [
        {"name": "names", "value-type": "array", "default": ["a", "b"]},
        {"name": "knob", "trigger": "other"},
    ]
    plans = {"deploy": deploy, "other": plan("other")}
    space.apply(operator_version(templates, plans, parameters))
    for values in ({}, {"knob": "1"}, {"knob": "1", "names": ["b"]}):
        space.apply(instance(**values))
        space.wait_ready()
    assert space.names("ConfigMap") == {"each-b", "first", "seed", "other-2"}


def test_a_snapshot_goes_when_nothing_can_need_it(cluster, space, clock):
    install(space)
    [snapshot] = (name for name in space.names("ControllerRevision") if "snapshot" in name)
    space.delete("OperatorVersion", "app-1")
    space.delete()
    space.wait_gone()
    with clock.racing(minutes=11):
        space.wait_gone("ControllerRevision", snapshot)
