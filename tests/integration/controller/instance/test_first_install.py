"""`first_install` is true only for an install from nothing, and until that completes."""

import json

import pytest

from kudo_py import kyaml
from tests.support.cli import diff
from tests.support.manifests import claim, config_map, instance, operator_version, plan, step

KEEP = '{kudo.dev/keep: "true"}'
SEEN = "{{ first_install }} {{ params.note }}"
GATE = {
    "name": "gate",
    "kind": "Wait",
    "spec": {"apiVersion": "v1", "kind": "ConfigMap", "name": "gate"},
}


def version(*steps, kept=None, parameters=()):
    templates = {"app": config_map(value=SEEN), "seed": config_map("seed", SEEN)}
    return operator_version(
        templates | {"kept": kept or claim(annotations=KEEP)},
        {"deploy": plan("kept", step("seed", when="first_install"), "app", *steps)},
        [{"name": "note", "default": "a"}, *parameters],
        [GATE],
    )


def test_it_holds_until_the_install_completes_and_in_repairs(cluster, space):
    space.apply(version("gate"), instance())
    space.wait_value("true a")
    with cluster.controller.down():
        space.apply(instance(note="b"))
    space.wait_value("true b")
    space.apply(kyaml.load(config_map("gate"), source=""))
    space.wait_ready()
    space.apply(instance(note="c"))
    space.wait_value("false c")
    space.wait_ready()
    space.patch("ConfigMap", "seed", {"data": {"value": "edited"}})
    space.wait_value("true b", "seed")


@pytest.mark.parametrize(
    ("options", "kind", "name"),
    [
        ({}, "PersistentVolumeClaim", "db"),
        ({"kept": config_map("state", annotations=KEEP)}, "ConfigMap", "state"),
        (
            {"kept": config_map("state"), "parameters": [{"name": "pw", "generate": True}]},
            "Secret",
            "db-kudo-kept",
        ),
    ],
)
def test_it_is_false_over_what_an_earlier_instance_has_kept(
    space, kudo, tmp_path, options, kind, name
):
    space.apply(version(**options), instance())
    space.wait_ready()
    assert space.value() == "true a"
    space.delete(cascade="Foreground")
    space.wait_gone()
    (tmp_path / "db.json").write_text(json.dumps(instance()))
    why = f"`first_install` is false, since {kind} {name} is there already."
    shown = diff(kudo, f"-f {tmp_path}/db.json")
    assert why in shown and "false a" in shown
    space.apply(instance())
    space.wait_value("false a")
    space.wait_event("NotFirstInstall", why)


def test_a_claim_that_is_made_while_the_instance_waits_counts(space):
    suspended = instance()
    suspended["spec"]["suspend"] = True
    space.apply(version(), suspended)
    space.wait_status(lambda status: status.first_install)
    space.apply(kyaml.load(claim("db", '{kudo.dev/adopt: "true"}'), source=""))
    space.patch("Instance", "db", {"spec": {"suspend": False}})
    space.wait_value("false a")
