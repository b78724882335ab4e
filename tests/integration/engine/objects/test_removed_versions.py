"""The API server's verdict on converted objects."""

import json
from pathlib import Path

import pytest

from kudo_py import kyaml
from kudo_py.engine.objects.conversion import converted
from kudo_py.kube import ApiError

REMOVED = kyaml.load(Path(__file__).with_name("removed.yaml").read_text(), source="removed.yaml")
LOOSE_SCHEMA = """
properties:
  kind: {description: No type.}
  metadata:
    description: More than v1 allows.
    properties: {name: {maxLength: 10}, labels: {type: object}}
  spec:
    required: [size]
    oneOf: [{required: [port]}, {required: [socket]}]
    properties:
      size: {type: integer, minimum: 1}
      port: {anyOf: [{type: string}, {type: integer}]}
      either: {anyOf: [{type: boolean}, {properties: {deep: {type: string}}}]}
      anything: {}
      list: {type: array}
      open: {type: object, additionalProperties: true}
      byName: {type: object, additionalProperties: {type: object}}
      ports:
        type: array
        x-kubernetes-list-type: map
        x-kubernetes-list-map-keys: [port, protocol]
        items:
          type: object
          required: [port]
          properties: {port: {type: integer}, protocol: {type: string}}
"""
UNDECLARED = {"undeclared": {"deep": [{"deeper": 1}]}}


def dry_run(cluster, body):
    """What the server would store."""
    kind = cluster.run(cluster.discovery.find(body["apiVersion"], body["kind"]))
    return cluster.run(
        cluster.client.request(
            "PATCH",
            kind.path("default", body["metadata"]["name"]),
            body,
            query={"fieldManager": "test", "dryRun": "All", "force": "true"},
            content_type="application/apply-patch+yaml",
        )
    )


def old_definition(group, **spec):
    return {
        "apiVersion": "apiextensions.k8s.io/v1beta1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"boxes.{group}"},
        "spec": {"group": group, "names": {"kind": "Box", "plural": "boxes"}, **spec},
    }


@pytest.fixture
def store(space):
    """Installs a converted CRD, and returns what the server keeps of an object of it."""
    group = f"{space.name}.example.com"

    def stored(content, **spec):
        space.apply(converted(old_definition(group, version="v1", **spec)))
        space.kubectl("wait", "--for=condition=Established", f"crd/boxes.{group}")
        box = {"apiVersion": f"{group}/v1", "kind": "Box", "metadata": {"name": "box"}}
        kept = space.kubectl(
            "create", "--validate=false", "--dry-run=server", "-ojson", "-f-",
            text=json.dumps(box | content), check=False,
        )  # fmt: skip
        if kept.returncode:
            return kept.stderr
        return {key: value for key, value in json.loads(kept.stdout).items() if key not in box}

    return stored


@pytest.mark.parametrize("old", REMOVED, ids=lambda old: f"{old['apiVersion']}/{old['kind']}")
def test_the_server_takes_what_it_no_longer_serves(cluster, old):
    assert not cluster.run(cluster.discovery.find(old["apiVersion"], old["kind"]))
    stored = dry_run(cluster, converted(old | {"metadata": {"name": "old"}}))
    assert stored["kind"] == old["kind"]


def test_a_definition_without_a_schema_keeps_everything(store):
    content = {"spec": UNDECLARED, "extra": UNDECLARED}
    assert store(content) == content


def test_a_loose_schema_prunes_nothing_and_still_validates(store):
    validation = {"openAPIV3Schema": kyaml.load(LOOSE_SCHEMA, source="the test")}
    spec = UNDECLARED | {
        "size": 1,
        "port": "http",
        "either": UNDECLARED,
        "anything": None,
        "list": [UNDECLARED, 1, None],
        "open": UNDECLARED,
        "byName": {"first": UNDECLARED},
        "ports": [{"port": 80} | UNDECLARED],
    }
    content = {"spec": spec} | UNDECLARED
    assert store(content, validation=validation) == content
    refusal = store({"spec": {"size": 0}}, validation=validation)
    assert "greater than or equal to 1" in refusal
    assert "oneOf" in refusal


def test_a_definition_that_asked_for_pruning_still_prunes(store):
    schema = {"type": "object", "properties": {"size": {"type": "integer", "default": 3}}}
    kept = store(UNDECLARED, preserveUnknownFields=False, validation={"openAPIV3Schema": schema})
    assert kept == {"size": 3}


def test_shared_settings_move_into_each_version(cluster):
    column = {"name": "Size", "type": "integer"}
    hook = {"service": {"namespace": "default", "name": "converter"}}
    old = old_definition(
        "storage.example.k8s.io",
        version="v2",
        versions=[
            {"name": "v2", "served": True, "storage": True},
            {"name": "v1", "served": False, "storage": False},
        ],
        preserveUnknownFields=False,
        validation={"openAPIV3Schema": {"type": "object"}},
        subresources={"status": {}},
        additionalPrinterColumns=[column | {"JSONPath": ".spec.size"}],
        conversion={"strategy": "Webhook", "webhookClientConfig": hook},
    )
    spec = dry_run(cluster, converted(old))["spec"]
    shared = {
        "schema": {"openAPIV3Schema": {"type": "object"}},
        "subresources": {"status": {}},
        "additionalPrinterColumns": [column | {"jsonPath": ".spec.size"}],
    }
    assert spec["versions"] == [version | shared for version in old["spec"]["versions"]]
    assert spec["scope"] == "Namespaced"
    assert spec["conversion"]["webhook"]["conversionReviewVersions"] == ["v1beta1"]


def test_the_server_has_the_word_on_a_malformed_object(cluster):
    with pytest.raises(ApiError, match="versions") as refusal:
        dry_run(cluster, converted(old_definition("example.com", versions="v1")))
    assert refusal.value.invalid


def test_the_definitions_of_kudos_packages(cluster, corpus):
    files = [*corpus.glob("packages/**/templates/*"), *corpus.glob("kuttl/**/templates/*")]
    texts = [file.read_text() for file in files]
    definitions = [
        body
        for text in texts
        if "kind: CustomResourceDefinition" in text
        for body in kyaml.load_all(
            "\n".join(line for line in text.split("\n") if not line.startswith("{{")), source="it"
        )
    ]
    assert len(definitions) >= 4
    for old in definitions:
        stored = dry_run(cluster, converted(old))
        assert stored["spec"]["versions"][0]["name"] == old["spec"]["version"]
