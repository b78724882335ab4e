"""A chart's `lookup`, against what the cluster holds."""

import base64
import json
from textwrap import dedent

import pytest

from kudo_py.api.progress import State
from kudo_py.packages.files.chart import read_chart
from kudo_py.packages.importers.helm.conversion import import_chart
from kudo_py.packages.importers.writing import write_package
from kudo_py.sandbox.download import helm_program
from tests.support.manifests import FAIL, HOLD, READY, plan_run, resource, workload
from tests.support.samples.charts import write_chart

GUARDED = """\
{{- $old := lookup "v1" "Secret" .Release.Namespace "db" }}
{{- if and .Release.IsUpgrade .Values.insists (not $old) }}{{ fail "no password" }}{{ end }}
apiVersion: v1
kind: Secret
metadata: {name: db}
data:
  password: {{ dig "data" "password" (randAlpha 20 | b64enc) $old }}
"""
CHECKSUM = '{{ include "tiny/templates/secret.yaml" . | sha256sum }}'
SERVER = dedent(workload("Deployment", "db")).replace(
    "annotations:", f"annotations:\n        checksum/secret: {CHECKSUM}"
)


@pytest.fixture
def chart(tmp_path):
    def write(template="a: b", values="size: 1", **templates):
        helm_program()
        files = {f"templates/{name}.yaml": dedent(text) for name, text in templates.items()}
        folder = write_chart(tmp_path / "chart", template, files | {"values.yaml": values})
        write_package(tmp_path / "tiny", import_chart(read_chart(folder, folder), None).files)
        return tmp_path / "tiny"

    return write


def settings(name, **data):
    return resource("ConfigMap", name, "v1", data=data)


def password(space):
    return base64.b64decode(space.wait_for("Secret")["data"]["password"]).decode()


def tiny(**spec):
    return resource("Instance", "db", spec={"operatorVersion": {"name": "tiny-1.0.0"}, **spec})


def test_lookup_gives_objects_and_lists_also_in_a_value_for_tpl(kudo, space, chart):
    template = """\
{{- $ns := .Release.Namespace }}
  {{- $site := lookup "v1" "ConfigMap" $ns "site" }}
  chained: {{ ($site.data.next | lookup "v1" "ConfigMap" $ns).data.text | quote }}
  missing: {{ lookup "v1" "ConfigMap" $ns "none" | toJson | quote }}
  listed: "{{ range (lookup "v1" "Service" $ns "").items }}{{ .kind }} {{ .metadata.name }}
    {{- range .spec.ports }} {{ eq .port 80 }}{{ end }}{{ end }}"
  number: {{ ((lookup "v1" "Service" $ns "web").spec.ports | first).port | kindOf }}
  global: {{ (lookup "v1" "Namespace" "" $ns).status.phase }}
  inValue: {{ tpl .Values.text . | quote }}
  notCalled: {{ .Values.text | quote }}"""
    text = '{{ (lookup "v1" "ConfigMap" .Release.Namespace "site").data.next }}'
    package = chart(template, f"text: '{text}'")
    odd = '{{ fail "x" }} \\ \x7f \t é 😀\n'
    service = resource("Service", "web", "v1", spec={"ports": [{"port": 80}]})
    space.apply(settings("site", next="other"), settings("other", text=odd), service)

    kudo(f"install {package} --instance db")
    space.wait_ready()
    assert space.get("ConfigMap", "tiny")["data"] == {
        "chained": odd,
        "missing": "{}",
        "listed": "Service web true",
        "number": "int64",
        "global": "Active",
        "inValue": "other",
        "notCalled": text,
    }


def test_repair_rollback_and_delete_hooks_keep_the_answer_that_was_applied(kudo, space, chart):
    port = '{{ (lookup "v1" "ConfigMap" .Release.Namespace "site").data.port | quote }}'
    hook = (
        "apiVersion: v1\nkind: ConfigMap\n"
        "metadata: {name: last, annotations: {helm.sh/hook: pre-delete, kudo.dev/keep: 'true'}}\n"
        f"data: {{value: {port} }}"
    )
    server = workload("Deployment", "db", state="{{ .Values.state }}")
    package = chart(f"value: {port}", f"state: {READY}", hook=hook, server=server)
    operator = package / "operator.yaml"
    operator.write_text(
        operator.read_text().replace(
            "  update:\n", "  update:\n    onFailure: rollback\n    timeout: 2s\n"
        )
    )
    space.apply(settings("site", port="1"))
    kudo(f"install {package} --instance db")
    space.wait_ready()

    with space.cluster.controller.down():
        space.apply(settings("site", port="2"))
        space.delete("ConfigMap", "tiny")
    space.wait_value("1", "tiny")
    assert "no object differs" in "\n".join(kudo("diff --instance db"))

    kudo(f"update --instance db -p state={HOLD}")
    space.wait_value("2", "tiny")
    space.wait_stalled()
    space.wait_value("1", "tiny")

    space.delete("ConfigMap", "site")
    space.delete()
    space.wait_gone()
    assert space.value("last") == "1"


def test_an_object_is_not_repaired_from_a_new_answer_when_the_old_one_is_lost(kudo, space, chart):
    package = chart('value: "{{ lookup "v1" "ConfigMap" .Release.Namespace "site" | len }}"')
    kudo(f"install {package} --instance db")
    space.wait_ready()
    with space.cluster.controller.down():
        space.delete("Secret", "db-kudo-chart")
        space.delete("ConfigMap", "tiny")
    space.wait_message("what it looked up for that run is no longer kept")
    assert not space.get("ConfigMap", "tiny")


def test_a_run_from_before_lookups_is_repaired_as_it_was_applied(kudo, space, chart):
    package = chart('value: "{{ lookup "v1" "ConfigMap" .Release.Namespace "site" | len }}"')
    kudo(f"install {package} --instance db")
    space.wait_ready()
    with space.cluster.controller.down():
        space.patch("Instance", "db", {"status": {"run": {"lookups": None}}}, "status")
        space.delete("Secret", "db-kudo-chart")
        space.apply(settings("site"))
        space.delete("ConfigMap", "tiny")
    space.wait_value("0", "tiny")


def test_only_a_service_account_with_the_right_looks_into_other_namespaces(kudo, space, chart):
    template = (
        'value: "{{ range (lookup "v1" "Service" "" "").items }}{{ .metadata.name }} {{ end }}"'
    )
    package = chart(template)
    advice = "to one that has rights in all namespaces"
    assert advice in kudo.error(f"install {package} --instance db")
    kudo(f"install {package} --skip-instance")
    space.apply(tiny())
    space.wait_message('lookup "v1" "Service" "" ""')
    space.wait_message(advice)

    account = f"--serviceaccount={space.name}:reader"
    space.kubectl("create", "serviceaccount", "reader")
    space.kubectl("create", "role", "own", "--verb=*", "--resource=secrets,configmaps")
    space.kubectl("create", "rolebinding", "own", "--role=own", account)
    space.apply(tiny(serviceAccountName="reader"))
    space.wait_message('cannot list resource "services"')
    assert not space.get("ConfigMap", "tiny")

    space.kubectl("create", "clusterrole", space.name, "--verb=list", "--resource=services")
    space.kubectl(
        "create", "clusterrolebinding", space.name, f"--clusterrole={space.name}", account
    )
    space.wait_ready()
    assert "kubernetes" in space.value("tiny").split()


def test_a_secret_that_was_looked_up_is_not_shown(kudo, space, chart):
    template = """\
{{- $token := (lookup "v1" "Secret" .Release.Namespace "site").data.token | b64dec }}
  {{- if eq (int .Values.size) 3 }}{{ fail (print "bad " $token) }}{{ end }}
  size: "{{ .Values.size }}"
  hash: {{ sha1sum $token }}
  url: https://{{ $token }}@site
  {{ if eq (int .Values.size) 4 }}{{ $token }} !: a{{ end }}"""
    old, new = "Quartz81Owl", "Velvet27Fox"

    def site(token):
        return resource("Secret", "site", "v1", stringData={"token": token, "user": "tiny"})

    space.apply(site(old))
    kudo(f"install {chart(template)} --instance db")
    space.wait_ready()
    assert space.get("ConfigMap", "tiny")["data"]["url"] == f"https://{old}@site"

    space.apply(site(new))
    shown = "\n".join(kudo("update --instance db -p size=2 --dry-run"))
    assert 'size: "2"' in shown.replace("'", '"')
    assert "url: (hidden, changed)" in shown and "hash: (hidden, changed)" in shown
    shown += kudo.error("update --instance db -p size=3")
    for size, complaint in ((3, "bad [redacted]"), (4, "was rejected")):
        space.patch("Instance", "db", {"spec": {"parameters": {"size": size}}})
        space.wait_message(complaint)
        shown += json.dumps([space.get("Instance")["status"], space.list("Event")])
    assert old not in shown and new not in shown


def test_an_idle_instance_looks_nothing_up(kudo, space, chart):
    package = chart('value: "{{ lookup "v1" "ConfigMap" .Release.Namespace "site" | len }}"')
    kudo(f"install {package} --instance db")
    space.wait_ready()
    space.cluster.settle()
    before = space.cluster.requests(space.name)
    space.apply(settings("site"))
    space.annotate("Instance", "db", "touched", "yes")
    space.cluster.settle()
    assert space.cluster.requests(space.name) == before


def test_a_password_that_lookup_finds_restarts_no_pod_and_outlives_the_instance(kudo, space, chart):
    package = chart(values="{size: 1, insists: false}", secret=GUARDED, server=SERVER)
    kudo(f"install {package} --instance db")
    space.wait_ready()
    first, pods = password(space), space.get("Deployment")["spec"]["template"]
    assert "checksum/secret" in pods["metadata"]["annotations"]

    for change in ("size=2", "insists=true"):
        kudo(f"update --instance db -p {change}")
        space.wait_ready()
        assert (password(space), space.get("Deployment")["spec"]["template"]) == (first, pods)

    space.delete()
    space.wait_gone()
    space.wait_gone("Secret", "db")
    space.apply(tiny())
    space.wait_ready()
    assert password(space) == first

    space.patch("Secret", "db-kudo-kept", {"data": {"kudo.chart.Secret.db": ""}})
    space.apply(plan_run("update"))
    assert space.wait_plan_run().status is State.COMPLETE
    assert password(space) != first


def test_a_certificate_that_lookup_finds_is_still_renewed_for_a_new_host(kudo, space, chart):
    secret = GUARDED.replace("randAlpha 20", "(genSelfSignedCert .Values.host nil nil 30).Cert")
    seen = []
    for command in (
        f"install {chart(values='{size: 1, host: a}', secret=secret)}",
        "update -p size=2",
        "update -p host=b",
    ):
        kudo(f"{command} --instance db")
        space.wait_ready()
        seen.append(password(space))
    assert seen[0] == seen[1] != seen[2]


def test_pruning_follows_lookups_but_spares_what_is_made_only_while_missing(kudo, space, chart):
    def unless_found(looked_up, name):
        return (
            f'{{{{ if not (lookup "v1" "ConfigMap" .Release.Namespace "{looked_up}") }}}}\n'
            f"{json.dumps(settings(name))}\n{{{{ end }}}}"
        )

    package = chart(once=unless_found("once", "once"), fallback=unless_found("site", "fallback"))
    kudo(f"install {package} --instance db")
    space.wait_ready()
    space.wait_for("ConfigMap", "fallback")
    space.apply(settings("site"))
    kudo("update --instance db -p size=2")
    space.wait_ready()
    space.wait_gone("ConfigMap", "fallback")
    assert space.get("ConfigMap", "once")


def test_hooks_of_one_weight_run_by_name_and_only_jobs_are_awaited(kudo, space, chart):
    def hook(kind, name, state):
        marked = "metadata:\n  annotations: {helm.sh/hook: pre-install}\n"
        return dedent(workload(kind, name, state)).replace("metadata:\n", marked, 1)

    late = resource("ConfigMap", "c", "v1")
    late["metadata"]["annotations"] = {"helm.sh/hook": "pre-install"}
    hooks = {"a": hook("Deployment", "a", FAIL), "b": hook("Job", "b", HOLD), "c": json.dumps(late)}
    kudo(f"install {chart(**hooks)} --instance db")
    space.wait_message("Job b")
    assert space.get("Deployment", "a") and not space.get("ConfigMap", "c")
    space.steer("b", READY)
    space.wait_ready()
    assert space.get("ConfigMap", "c")


def test_extra_keys_and_integers_follow_each_update(kudo, space, chart, tmp_path):
    package = chart('value: "{{ .Values.size }} {{ get .Values `stage` }}"')
    (file := tmp_path / "values.yaml").write_text("stage: prod")
    (large := tmp_path / "large.yaml").write_text("size: 10485760")
    for command, value in (
        (f"install {package} -P {file} -p size=10485760", "10485760 prod"),
        ("update -p stage=dev", "10485760 dev"),
        ("update --unset stage", "10485760 "),
        (f"update -P {large}", "1.048576e+07 "),
    ):
        kudo(f"{command} --instance db")
        space.wait_ready()
        assert space.value("tiny") == value
    assert space.get("Instance")["spec"]["parameters"] == {"size": 10485760}
