"""A typed object shows its outputs in columns, and has its package's schedules."""

from tests.support.manifests import config_map, plan
from tests.support.samples.typed import apply, path_of, typed, version_for, wait_ready, wait_verdict


def test_kubectl_shows_outputs_whatever_their_names_and_types(space):
    outputs = {
        "primary": "{{ name }}-{{ params.size }}",
        "backup.last-id": "b1",
        "2nd": "{{ params.size > 1 }}",
        "members": "{{ range(params.size) | list }}",
        "size": "{{ params.size * 10 }}",
        "zone": "out",
        "unset": None,
    }
    columns = ["size", "outputs.size", "outputs.zone", *outputs.keys() - {"size", "zone"}]
    version = version_for(
        "Silo",
        request={"columns": columns},
        templates={"c": config_map()},
        parameters=[
            {"name": "size", "value-type": "integer", "default": 1},
            {"name": "zone", "default": "in"},
        ],
        outputs=[{"name": name, "value": value} for name, value in outputs.items()],
    )
    space.apply(version)
    wait_verdict(space, "silo-1")
    apply(space, typed("Silo", size=2))
    wait_ready(space, "Silo")
    heading, row = space.kubectl("get", "silo/db").stdout.splitlines()
    shown = {
        name: row[heading.index(f" {name} ") + 1 :].partition(" ")[0]
        for name in heading.split()[2:10]
    }
    assert shown == {
        "SIZE": "2",
        "OUTPUTS.SIZE": "20",
        "ZONE": "out",
        "PRIMARY": "db-2",
        "BACKUP.LAST-ID": "b1",
        "2ND": "true",
        "MEMBERS": "[0,1]",
        "UNSET": "",
    }


def test_it_has_its_packages_schedules_and_can_suspend_one(space):
    schedules = [{"name": name, "plan": "deploy", "cron": "@yearly"} for name in ("a", "b")]
    space.apply(version_for("Clock", plans={"deploy": plan("done")}, schedules=schedules))
    wait_verdict(space, "clock-1")
    apply(space, typed("Clock", kudo={"schedules": [{"name": "a", "suspend": True}]}))
    body = space.wait_for(
        path_of("Clock"),
        "db",
        lambda got: any("nextAt" in each for each in got["status"].get("schedules", ())),
    )
    found = {each["name"]: each.get("suspended") for each in body["status"]["schedules"]}
    assert found == {"a": True, "b": None}
