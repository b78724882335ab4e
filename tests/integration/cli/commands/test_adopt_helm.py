"""`kudo adopt helm`, on releases that the real helm has made."""

import json

import pytest

from kudo_py.cli.commands.adopt import command, transfer
from kudo_py.errors import KudoError
from tests.support.manifests import resource
from tests.support.releases import BANK, Helm, uids
from tests.support.samples.charts import HEADING, write_chart

RECORD = "sh.helm.release.v1.db.v{}"
FLUX = """
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: helmreleases.helm.toolkit.fluxcd.io}
spec:
  group: helm.toolkit.fluxcd.io
  scope: Namespaced
  names: {kind: HelmRelease, plural: helmreleases}
  versions: [{name: v2, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
"""


@pytest.fixture
def helm(space, tmp_path):
    return Helm(space, tmp_path)


def templates(space):
    workloads = (*space.list("Deployment"), *space.list("StatefulSet"))
    return {each["metadata"]["name"]: each["spec"]["template"] for each in workloads}


def contents(space):
    secret = space.get("Secret")["data"]
    return secret, space.get("ConfigMap", "settings")["data"], space.get("Service", "web")["spec"]


def assert_untouched(space):
    assert not space.list("Operator")
    assert {each["metadata"]["labels"]["owner"] for each in space.list("Secret")} == {"helm"}


def test_a_release_keeps_its_pods_passwords_and_claims(kudo, space, helm):
    values = "auth.password=Tr0ub4dor,users.ann.pin=80417,users.ann.team=quartz,note=first"
    helm("install db --wait --wait-for-jobs", BANK, "--set", values)
    kinds = "Pod", "Job", "PersistentVolumeClaim"
    before = uids(space, *kinds), templates(space), contents(space)

    lines = kudo("adopt helm db --dry-run")
    assert {"  adopt: StatefulSet store", "No pod would restart."} <= set(lines)
    assert not space.list("Operator")
    assert helm("list --short") == "db\n"

    kudo("adopt helm db --wait")
    assert (uids(space, *kinds), templates(space), contents(space)) == before
    assert {each.name for each in space.status().claims} == {"data", "data-store-0", "data-store-1"}
    assert space.get("ConfigMap", "about")["data"]["release"] == "true 1"
    assert space.get("Instance")["spec"]["parameters"] == {"note": "first"}
    readable = ("Instance", "OperatorVersion", "ControllerRevision", "Event")
    shown = json.dumps([space.list(kind) for kind in readable]) + "".join(lines)
    assert "Tr0ub4dor" not in shown
    assert '"80417"' not in shown

    assert "not found" in helm.run("uninstall db").stderr
    assert helm.run("upgrade --install db", BANK).returncode
    assert uids(space, *kinds) == before[0]

    for kind, name in (("StatefulSet", "store"), ("Deployment", "web")):
        space.kubectl("label", kind, name, "kudo.dev/operator-")
        space.wait_event("DriftRepaired", f"{kind} {name}")
    kudo("update --instance db -p note=second --wait")
    assert (templates(space), contents(space)) == before[1:]
    assert space.get("ConfigMap", "about")["data"] == {"note": "second", "release": "false 2"}
    jobs = uids(space, "Job")
    assert jobs["Job", "seed"] == before[0]["Job", "seed"]
    assert jobs["Job", "migrate"] != before[0]["Job", "migrate"]

    # The StatefulSet mounts this setting, and has no checksum of it.
    kudo("update --instance db -p greeting=welcome -p image=bank:2 --wait")
    labels = {name: each["metadata"]["labels"] for name, each in templates(space).items()}
    assert (labels["store"]["heritage"], labels["web"]["heritage"]) == ("kudo", "Helm")
    assert contents(space)[0] == before[2][0]


def test_it_resumes_and_can_be_undone(kudo, space, helm, tmp_path, monkeypatch):
    chart = write_chart(tmp_path / "tiny", 'value: "{{ .Values.note }} {{ .Release.Revision }}"')
    helm("install db --set note=a", chart)
    helm("upgrade db --set note=b", chart)
    helm("upgrade db --set note=c", chart)
    helm("rollback db 2")

    async def interrupt(*_):
        raise KudoError("The connection was lost.")

    for module, step in ((command, "retire"), (transfer, "mark_adoptable")):
        with monkeypatch.context() as patch:
            patch.setattr(module, step, interrupt)
            assert "lost" in kudo.error("adopt helm db")
    space.patch("Secret", RECORD.format(4), {"metadata": {"labels": {"owner": "helm"}}})
    *_, orphan, relabel = kudo("adopt helm db")
    space.wait_ready()
    assert space.value("tiny") == "b 2"
    assert "already" in kudo("adopt helm db")[0]
    kudo("update --instance db -p note=d --wait")
    assert space.value("tiny") == "d 5"

    for line in (orphan, relabel):
        space.kubectl(*line.split()[1:])
    helm("upgrade db --force-conflicts --set note=e", chart)
    assert space.value("tiny") == "e 5"
    helm("uninstall db")
    assert not space.get("ConfigMap", "tiny")


def test_a_subchart_must_be_given_and_differences_accepted(kudo, space, helm, tmp_path):
    part = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: part}\ndata: {value: %s}"
    files = {"charts/part/Chart.yaml": HEADING.replace("tiny", "part")}
    chart, other = (
        write_chart(
            tmp_path / name, "value: a", files | {"charts/part/templates/p.yaml": part % name}
        )
        for name in ("right", "wrong")
    )
    helm("install db --server-side=false", chart)
    assert "subchart part" in kudo.error("adopt helm db")
    out, _ = kudo.run("adopt helm db", "--chart", other, code=255)
    assert "ConfigMap part: the chart gives other values than Helm stored: data.value" in out

    space.patch("ConfigMap", "tiny", {"data": {"value": "by hand"}})
    out, err = kudo.run("adopt helm db", "--chart", chart, code=255)
    assert "ConfigMap tiny: it was edited, and would be put back: data.value" in out
    assert "--accept-differences" in err
    assert_untouched(space)

    kudo("adopt helm db --accept-differences --wait", "--chart", chart)
    assert (space.value("tiny"), space.value("part")) == ("a", "right")


def test_a_release_that_is_missing_unsettled_or_fluxs_is_refused(kudo, space, helm, tmp_path):
    labels = f"helm.toolkit.fluxcd.io/name: app, helm.toolkit.fluxcd.io/namespace: {space.name}"
    body = f"apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: tiny, labels: {{{labels}}}}}"
    helm("install db", write_chart(tmp_path / "tiny", files={"templates/map.yaml": body}))
    assert 'no Helm release "dbs"' in kudo.error("adopt helm dbs")
    for status in ("failed", "pending-upgrade", "uninstalled"):
        space.patch("Secret", RECORD.format(1), {"metadata": {"labels": {"status": status}}})
        assert f"is {status}" in kudo.error("adopt helm db")
    space.patch("Secret", RECORD.format(1), {"metadata": {"labels": {"status": "deployed"}}})

    assert "from another cluster" in kudo.error("adopt helm db")
    space.apply(FLUX)
    space.kubectl("wait", "--for=condition=Established", "-f-", text=FLUX)
    owner = json.dumps(resource("HelmRelease", "app", "helm.toolkit.fluxcd.io/v2"))
    space.kubectl("create", "-f-", text=owner)
    assert "Flux manages" in kudo.error("adopt helm db")
    space.kubectl("delete", "-f-", text=owner)
    assert "No pod would restart." in kudo("adopt helm db --dry-run")
    space.kubectl("delete", "-f-", text=FLUX)
    assert_untouched(space)


def test_objects_outside_the_namespace_need_an_account(kudo, cluster, space, helm, tmp_path):
    other = cluster.space()
    far = f"apiVersion: v1\nkind: Secret\nmetadata: {{name: far, namespace: {other.name}}}\n"
    far += "stringData: {key: {{ randAlphaNum 20 | quote }}}"
    helm("install db", write_chart(tmp_path / "tiny", "value: a", {"templates/far.yaml": far}))
    key = other.get("Secret", "far")["data"]["key"]
    error = kudo.error("adopt helm db")
    assert f"Secret {other.name}/far" in error
    assert "--service-account" in error

    space.kubectl("create", "serviceaccount", "owner")
    grant = "create", "rolebinding", "owner", "--clusterrole=admin"
    space.kubectl(*grant, f"--serviceaccount={space.name}:owner")
    assert f'get secrets in "{other.name}"' in kudo.error("adopt helm db --service-account owner")
    assert_untouched(space)

    other.kubectl(*grant, f"--serviceaccount={space.name}:owner")
    kudo("adopt helm db --service-account owner --wait")
    secret = other.get("Secret", "far")
    assert secret["metadata"]["labels"]["kudo.dev/instance"] == "db"
    assert secret["data"]["key"] == key


def test_numbers_and_undeclared_values_stay_as_helm_had_them(kudo, space, helm, tmp_path):
    text = 'value: "{{ .Values.filed }} {{ .Values.set }} {{ tpl .Values.text . | sha1sum }}"'
    chart, values = write_chart(tmp_path / "tiny", text), tmp_path / "values.yaml"
    values.write_text("filed: 10485760\ntext: '{{ .Values.own }}'\nown: Tr0ub4dor\n")
    helm("install db --set set=20971520", chart, "-f", values)
    before = space.value("tiny")
    assert before.startswith("1.048576e+07 20971520 ")
    kudo("adopt helm db --wait")
    assert space.value("tiny") == before
    assert "Tr0ub4dor" not in json.dumps(space.get("Instance"))
    assert kudo("diff --instance db")[0].startswith("No plan would run")
    kudo("update --instance db -p filed=1 --wait")
    assert space.value("tiny") == before.replace("1.048576e+07", "1")
