import json

import pytest

from kudo_py import kyaml
from tests.support.cli import Kudo
from tests.support.manifests import instance, operator_version, resource

WIDGETS = """
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.fields.example.org}
spec:
  group: fields.example.org
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {scale: {specReplicasPath: .spec.size, statusReplicasPath: .status.size}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                note: {type: string}
                size: {type: integer}
                token: {type: string}
                tuning: {type: object, properties: {a: {type: string}, b: {type: string}}}
                source:
                  type: object
                  properties: {git: {type: string}, oci: {type: string}, note: {type: string}}
                  x-kubernetes-validations: [{rule: "has(self.git) != has(self.oci)"}]
                peers:
                  type: array
                  items:
                    type: object
                    properties:
                      {name: {type: string}, key: {type: string}, caBundle: {type: string}}
                listeners:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [port, scheme]
                  items:
                    type: object
                    required: [port]
                    properties:
                      port: {type: integer}
                      scheme: {type: string, default: http}
                      path: {type: string}
"""


class App:
    """An Instance whose every version is a list of plain objects, each in a step of its own."""

    def __init__(self, space, folder):
        self.space = space
        self._folder = folder
        self._version = 0

    def release(self, *objects, **fields):
        """Return the manifests of the next version."""
        self._version += 1
        templates = {f"t{index}": kyaml.dump(body) for index, body in enumerate(objects)}
        version = str(self._version)
        return operator_version(templates, version=version, **fields), instance(version=version)

    def deploy(self, *objects, **fields):
        self.space.apply(*self.release(*objects, **fields))
        return self.space.wait_ready()

    def preview(self, *objects, code=1, **fields):
        file = self._folder / "next.yaml"
        file.write_text("---\n".join(map(kyaml.dump, self.release(*objects, **fields))))
        return "".join(Kudo(self.space).run("diff", "-f", file, code=code))

    def live(self, body):
        return self.space.get(f"{body['apiVersion']}/{body['kind']}", body["metadata"]["name"])

    def wait(self, body, holds):
        kind = f"{body['apiVersion']}/{body['kind']}"
        return self.space.wait_for(kind, body["metadata"]["name"], holds)

    def edit(self, body, change, manager="kubectl-edit"):
        """`change` is a merge patch, in which a list is replaced whole."""
        group, _, version = body["apiVersion"].rpartition("/")
        # In full, since other tests define kinds of the same name.
        kind, name = f"{body['kind']}.{version}.{group}", body["metadata"]["name"]
        patch = ["--type=merge", "-p", json.dumps(change), f"--field-manager={manager}"]
        self.space.kubectl("patch", kind, name, *patch)

    def drift(self):
        """Return what has been said of drift, once the controller has seen all that was done."""
        self.space.cluster.settle()
        events = self.space.list("Event")
        said = [each["message"] for each in events if each["reason"].startswith("Drift")]
        return said + [
            each.message for each in self.space.status().conditions if each.type == "Drifted"
        ]


@pytest.fixture
def app(space, tmp_path):
    return App(space, tmp_path)


@pytest.fixture
def widget(space):
    """Return a function that makes a custom resource of a spec."""
    space.apply(WIDGETS)
    space.kubectl("wait", "--for=condition=Established", "crd/widgets.fields.example.org")
    return lambda **spec: resource("Widget", "db", "fields.example.org/v1", spec=spec)
