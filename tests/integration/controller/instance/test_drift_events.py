"""Whom a drift event names, and what it says that they did."""

import pytest

from tests.support.manifests import config_map, instance, operator_version


def edit(space, manager, change):
    space.kubectl(
        "patch", "configmap", "db", "--type=merge", "-p", change, "--field-manager", manager
    )


@pytest.mark.parametrize(
    ("mode", "change", "message"),
    [
        ("repair", '{"data": {"value": "y"}}', "was edited by anna, and has been put back."),
        ("report", '{"data": {"value": "y"}}', "was edited by anna: data.value."),
        ("repair", '{"data": null}', "was edited, and has been put back."),
        ("repair", '{"metadata": {"labels": null}}', "was edited, and has been put back."),
    ],
    ids=["changed", "reported", "removed", "unlabelled"],
)
def test_only_who_changed_our_field_is_named(space, mode, change, message):
    space.apply(operator_version({"map": config_map()}, drift=mode), instance())
    space.wait_ready()
    space.patch("Instance", "db", {"spec": {"suspend": True}})
    space.wait_ready()
    edit(space, "anna", change)
    edit(space, "bystander", '{"metadata": {"annotations": {"seen": "yes"}}}')
    space.patch("Instance", "db", {"spec": {"suspend": False}})
    event = space.wait_event("DriftRepaired" if mode == "repair" else "DriftDetected")
    assert event["message"] == f"ConfigMap db {message}"
