"""Jinja flavours of a KUDO package."""

import json
from pathlib import Path

import pytest

import kudo_py
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.tasks.registry import KINDS
from tests.support.samples.package import write_flavour

A, B = Path("a"), Path("b")
GO = """\
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Name }}}
data:
  size: '{{ printf "%q" .Params.SIZE }}'
  tls: '{{ eq .Params.TLS "true" }}'
"""
OWN = """\
apiVersion: v1
kind: ConfigMap
metadata: {name: own}
data:
  {% include "part.yaml" %}
  note: {{ params.note }}
  tls: "{{ 'on' if params.TLS else 'off' }}"
"""
MORE = """\
tasks: [{name: own, kind: Apply, spec: {resources: [own.yaml]}}]
insert: [{plan: deploy, after: all, steps: [{name: own, tasks: [own], when: params.SIZE > 1}]}]
patches: [{template: patch.yaml, target: {kind: ConfigMap, name: own}}]
plans: {again: {phases: [{name: p, steps: [{name: s, tasks: [own]}]}]}}
"""


@pytest.fixture(autouse=True)
def base(web):
    operator = """\
name: web
operatorVersion: 1.0.0
kubernetesVersion: 1.16.0
unknown: to KUDO too
tasks: [{name: all, kind: Apply, spec: {resources: [config.yaml]}}]
plans: {deploy: {phases: [{name: p, steps: [{name: all, tasks: [all], when: params.SIZE == "2"}]}]}}
"""
    params = "parameters: [{name: SIZE, type: integer, default: 2}, {name: TLS, type: boolean}]"
    files = {"operator.yaml": operator, "params.yaml": params, "templates/config.yaml": GO}
    web(files=files)
    Path("web/templates/server.yaml").unlink()
    write_flavour(
        A,
        MORE,
        params="- {name: note, default: 1.10}\n- {name: TLS, default: no}",
        own=OWN,
        part='next: "{{ params.SIZE + 1 }}"',
        patch='data: {twice: "{{ params.SIZE * 2 }}"}',
    )


def test_its_jinja_gets_typed_values_and_the_base_gets_text(render, verify):
    objects = render(A)
    assert objects["ConfigMap own"]["data"] == {
        "next": "3",
        "twice": "4",
        "note": "1.10",
        "tls": "off",
    }
    assert objects["ConfigMap db"]["data"] == {"size": '"2"', "tls": "false"}
    assert render(A, "-p", "note=a: b\n---")["ConfigMap own"]["data"]["note"] == "a: b\n---"
    assert verify(A) == ([], [])
    write_flavour(B, base="../a", params="- {name: note, default: no}")
    assert render(B)["ConfigMap own"]["data"]["note"] == "no"


def test_its_steps_give_typed_arguments_and_settings(render, verify):
    fields = "forEach: [1], need: params.SIZE - 1, itemTimeout: '{{ params.SIZE * 5 }}'"
    given = f"{fields}, with: {{next: '{{{{ params.SIZE + item }}}}'}}"
    more = MORE.replace("when: params.SIZE > 1", given).partition("patches:")[0]
    own = OWN.replace("params.note", "args.next * 2").replace("note: {{", "six: x{{")
    write_flavour(B, more, params="- {name: TLS, default: no}", own=own, part="")
    assert render(B)["ConfigMap own"]["data"]["six"] == "x6"
    assert verify(B) == ([], [])


def test_the_package_keeps_kudos_conventions_but_for_its_own_plans(spec):
    got = spec(A)
    assert (got["templateEngine"], got["templates"]["config.yaml"]) == ("go", GO)
    again = got["plans"]["again"]
    assert (again["strategy"], again["phases"][0]["strategy"]) == ("serial", "serial")


def test_go_templates_keep_the_name_of_the_deepest_base(render, spec):
    config = Path("web/templates/config.yaml")
    config.write_text(GO.replace("{{ .Name }}", "{{ .Name }}-{{ .OperatorName }}"))
    write_flavour(B, base="../a", patch="data: {of: '{{ operator.name }}'}")
    objects = render(B)
    assert objects["ConfigMap db-web"]["metadata"]["labels"]["kudo.dev/operator"] == "b"
    assert objects["ConfigMap own"]["data"]["of"] == "b"
    assert "baseName" not in spec("web")


def test_a_flavour_may_be_go_again(render):
    write_flavour(B, base="../a", patch='data: {random: "{{ randAlpha 5 }}", was: {{ .Name }}}')
    assert render(B)["ConfigMap own"]["data"]["was"] == "db"
    parsed_version = ParsedVersion(kudo_py.load_package(B).operator_version, KINDS)
    assert "own.yaml" in parsed_version.unrepeatable_templates


@pytest.mark.parametrize("name", ["kafka", "zookeeper"])
def test_a_community_package_renders_as_before(printed, corpus, name):
    base = corpus / "packages" / name
    versions = kudo_py.load_package(base).operator_version["spec"]["version"]
    write_flavour(
        B,
        "patches: [{template: p.yaml, target: {kind: StatefulSet}}]",
        base=base,
        p="metadata: {annotations: {mark: '{{ name }}'}}",
    )
    file = B / "operator.yaml"
    file.write_text(file.read_text().replace("2.0.0", versions, 1))
    before, after = (
        printed("package", "render", each, "--instance", "db") for each in (base, "./b")
    )
    [patched] = (each for each in after if each["kind"] == "StatefulSet")
    assert patched["metadata"]["annotations"].pop("mark") == "db"
    label = '"kudo.dev/operator": "{}"'.format
    assert json.loads(json.dumps(after).replace(label("b"), label(name))) == before
