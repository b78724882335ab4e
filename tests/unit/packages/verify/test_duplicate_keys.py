"""`verify` finds the list keys that server-side apply refuses to have twice."""

import json

import pytest

from kudo_py.engine.objects.duplicate_keys import why_rejected
from tests.support.manifests import resource
from tests.support.samples.duplicate_keys import TWICE, pod


def service(*ports):
    return resource("Service", "web", "v1", spec={"ports": list(ports)})


@pytest.mark.parametrize(
    ("body", "problem"),
    [
        (pod(env=TWICE), 'spec.containers[main].env has the name "MODE" twice'),
        (pod(volumeMounts=[{"mountPath": "/a"}] * 2), 'the mountPath "/a" twice'),
        (pod(resources={"claims": TWICE}), "resources.claims has"),
        (service({"port": 53}, {"port": 53, "protocol": "TCP"}), "the port 53 and the protocol"),
        (service({"port": 53}, {"port": 53, "protocol": "UDP"}), ""),
        (pod(args=["-v", "-v"], envFrom=TWICE), ""),
    ],
)
def test_only_a_list_with_keys_can_have_one_twice(body, problem):
    assert problem in why_rejected(body) if problem else not why_rejected(body)


def test_a_custom_resource_is_judged_by_its_crd():
    keyed = {"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"]}
    version = {"name": "v1", "schema": {"openAPIV3Schema": {"properties": {"spec": keyed}}}}
    crd = {"spec": {"group": "a.io", "names": {"kind": "Gate"}, "versions": [version]}}
    body = resource("Gate", "web", "a.io/v1", spec=TWICE)
    assert 'spec has the name "MODE" twice' in why_rejected(body, [crd])
    assert not why_rejected(body)


@pytest.mark.parametrize(
    ("engine", "name", "text"),
    [
        ("jinja", "a.yaml", json.dumps(pod(env=TWICE), indent=1)),
        ("jinja", "a.star", f"def main(ctx):\n    return [{pod(env=TWICE)!r}]\n"),
        ("go", "a.yaml", json.dumps(service({"port": 53}, {"port": 53}), indent=1)),
    ],
    ids=["jinja", "starlark", "go"],
)
def test_verify_finds_it_in_every_language(kudo, tmp_path, engine, name, text):
    operator = {
        "apiVersion": "kudo.dev/v1beta1",
        "name": "web",
        "operatorVersion": "1.0.0",
        "kubernetesVersion": "1.30.0",
        "templateEngine": engine,
        "tasks": [{"name": "a", "kind": "Apply", "spec": {"resources": [name]}}],
        "plans": {"deploy": {"phases": [{"name": "a", "steps": [{"name": "a", "tasks": ["a"]}]}]}},
    }
    (tmp_path / "templates").mkdir()
    (tmp_path / "templates" / name).write_text(text)
    (tmp_path / "operator.yaml").write_text(json.dumps(operator))
    (tmp_path / "params.yaml").write_text("apiVersion: kudo.dev/v1beta1\nparameters: []")
    done = kudo("package", "verify", tmp_path)
    assert done.code and "twice. Keep one" in done.out + done.err
