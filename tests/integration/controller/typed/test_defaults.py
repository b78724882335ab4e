"""What a typed object does not set follows its version."""

import json

import pytest

from kudo_py.api import well_known
from kudo_py.cli import main
from tests.support.cluster import eventually
from tests.support.manifests import config_map, resource
from tests.support.samples.typed import (
    CRD,
    apply,
    comes_to,
    path_of,
    typed,
    version_for,
    wait_ready,
    wait_verdict,
)

REQUEST = {"columns": ["image", "size"], "scale": {"parameter": "size"}}


def serve(space, kind, number):
    parameters = [
        {"name": "image", "default": f"app:{number}"},
        {"name": "disk", "default": f"disk-{number}", "immutable": True},
        {"name": "size", "value-type": "integer", "default": 1},
    ]
    templates = {"c": config_map(value="{{ params.image }} {{ params.disk }} {{ params.size }}")}
    space.apply(
        version_for(kind, number, request=REQUEST, templates=templates, parameters=parameters)
    )
    wait_verdict(space, f"{kind.lower()}-{number}")


def upgraded(space, kind, name, number):
    version = {"name": f"{kind.lower()}-{number}"}
    space.patch(path_of(kind), name, {"spec": {"kudo": {"operatorVersion": version}}})
    wait_ready(space, kind, name)
    return space.value(name)


def test_a_newer_default_arrives_and_the_columns_and_an_autoscaler_work(space):
    serve(space, "Mill", "1")
    apply(space, typed("Mill"))
    apply(space, typed("Mill", "pinned", image="app:1"))
    wait_ready(space, "Mill")
    wait_ready(space, "Mill", "pinned")
    serve(space, "Mill", "2")
    assert upgraded(space, "Mill", "db", "2") == "app:2 disk-1 1"
    assert upgraded(space, "Mill", "pinned", "2") == "app:1 disk-1 1"
    row = space.kubectl("get", "mill/db", "--no-headers").stdout.split()
    assert row[:4] == ["db", "mill-2", "app:2", "1"]

    target = {"apiVersion": "operators.kudo.dev/v1beta1", "kind": "Mill", "name": "db"}
    bounds = {"scaleTargetRef": target, "minReplicas": 2, "maxReplicas": 3}
    space.apply(resource("HorizontalPodAutoscaler", "db", "autoscaling/v1", spec=bounds))
    space.wait_value("app:2 disk-1 2")

    apply(space, typed("Mill", "young", "2"))  # The versions disagree, so no disk is stored.
    wait_ready(space, "Mill", "young")
    serve(space, "Mill", "3")
    assert upgraded(space, "Mill", "young", "3") == "app:3 disk-2 1"


def test_defaults_that_are_already_stored_run_no_plan_and_then_follow_too(cluster, space):
    serve(space, "Barn", "1")
    names = ("server-side", "client-side", "pinned")
    with cluster.controller.down():
        field = "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/image"
        default = [{"op": "add", "path": f"{field}/default", "value": "app:1"}]
        space.kubectl(
            "patch", CRD, "barns.operators.kudo.dev", "--type=json", "-p", json.dumps(default)
        )
        dry_run = ("create", "-f", "-", "--dry-run=server", "-o", "json")
        eventually(lambda: "app:1" in comes_to(space, *dry_run, manifest=typed("Barn")), "defaults")
        apply(space, typed("Barn", "server-side"), "--server-side")
        apply(space, typed("Barn", "client-side"))
        apply(space, typed("Barn", "pinned", image="app:1"))

    for name in names[:2]:
        space.wait_for("Instance", name, lambda got: "image" not in got["spec"]["parameters"])
    for name in names:
        body = wait_ready(space, "Barn", name)
        assert (body["spec"]["image"], space.wait_ready(name).run.number) == ("app:1", 1)
    serve(space, "Barn", "2")
    images = [upgraded(space, "Barn", name, "2").split()[0] for name in names]
    assert images == ["app:2", "app:2", "app:1"]

    apply(space, typed("Barn", "client-side", "2", image="app:1"))
    space.wait_value("app:1 disk-1 1", "client-side")
    place = ["-n", space.name, "--kubeconfig", str(cluster.kubeconfig)]
    with pytest.raises(SystemExit) as exited:
        main(["update", "--instance", "server-side", "-p", "image=app:1", *place])
    assert not exited.value.code
    space.wait_value("app:1 disk-1 1", "server-side")
    space.wait_for(
        path_of("Barn"),
        "server-side",
        lambda got: well_known.IGNORED_DEFAULTS not in got["metadata"].get("annotations", {}),
    )
