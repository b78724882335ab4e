"""Checks in a flavour of a KUDO package, and on a typed object."""

from tests.support.automation import wait_ready_reason
from tests.support.cli import WAIT
from tests.support.manifests import config_map
from tests.support.samples.package import write_flavour, write_package
from tests.support.samples.typed import apply, path_of, typed, version_for, wait_verdict

GO = {
    "operator.yaml": """\
name: web
operatorVersion: 1.0.0
kubernetesVersion: 1.16.0
tasks: [{name: all, kind: Apply, spec: {resources: [config.yaml]}}]
plans: {deploy: {phases: [{name: p, steps: [{name: all, tasks: [all]}]}]}}
""",
    "templates/server.yaml": None,
    "params.yaml": "parameters: [{name: SIZE, type: integer, default: 2}]",
    "templates/config.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: {{ .Name }}}\n",
}


def test_a_jinja_flavour_of_a_go_package_checks_typed_values(space, kudo, tmp_path):
    write_package(tmp_path / "web", files=GO)
    check = "checks: [{name: big, ok: params.SIZE > 1, message: '{{ params.SIZE + 1 }} at least.'}]"
    kudo(f"install --instance db {WAIT}", write_flavour(tmp_path / "checked", check))
    assert space.status().checks[0].state == "Passed"
    kudo("update --instance db -p SIZE=1")
    assert wait_ready_reason(space, "CheckFailed").condition("Ready").message == "2 at least."


def test_a_typed_object_shows_a_failed_check(space):
    check = {"name": "never", "ok": False, "message": "It is not there yet."}
    space.apply(version_for("Vault", templates={"c": config_map()}, checks=[check]))
    wait_verdict(space, "vault-1")
    apply(space, typed("Vault"))
    body = space.wait_for(path_of("Vault"), "db", lambda got: "CheckFailed" in str(got))
    assert body["status"]["checks"][0]["message"] == "It is not there yet."
