"""What an Instance does after `kudo adopt helm` has made it."""

import json

import pytest

from kudo_py.api.status import ClaimState
from tests.support.releases import Helm, uids
from tests.support.samples.charts import write_chart

CLAIM = "PersistentVolumeClaim"
VALUES = "size: 1Gi\nmembers: 1\nnote: a\nenv: []\nlimits: {cpu: '1', memory: 1Gi}\ndb: {host: h}\n"
STORE = """
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: store}
spec:
  replicas: {{ .Values.members }}
  selector: {matchLabels: {app: store}}
  template:
    metadata: {labels: {app: store, heritage: Helm}}
    spec:
      containers:
        - name: main
          image: store
          env: {{ toJson .Values.env }}
          envFrom: [secretRef: {name: key}]
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: {{ .Values.size }} }}}
"""
HOOKS = """
apiVersion: v1
kind: Secret
metadata: {name: key, annotations: {helm.sh/hook: pre-install}}
stringData: {key: {{ randAlphaNum 20 | quote }}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: first, annotations: {helm.sh/hook: pre-install}}
data: {value: {{ .Values.note }} }
"""
SETTINGS = 'value: "{{ .Release.IsInstall }} {{ keys .Values.limits | sortAlpha }}"'


@pytest.fixture
def helm(space, tmp_path):
    return Helm(space, tmp_path)


@pytest.fixture
def chart(tmp_path):
    files = {"values.yaml": VALUES, "templates/store.yaml": STORE, "templates/hooks.yaml": HOOKS}
    return write_chart(tmp_path / "tiny", SETTINGS, files)


def test_volumes_grow_with_no_restart_and_their_loss_is_noticed(kudo, space, helm, chart):
    helm("install db --wait", chart)
    before = uids(space, "Pod")
    kudo("adopt helm db --wait")

    kudo("update --instance db -p members=2 --wait")
    space.wait_status(lambda status: len(status.claims) == 2)
    old = space.get(CLAIM, "data-store-1")["metadata"]["uid"]
    space.delete(CLAIM, "data-store-1")
    space.delete("Pod", "store-1")
    space.wait_for(
        CLAIM,
        "data-store-1",
        lambda body: "volumeName" in body["spec"] and body["metadata"]["uid"] != old,
    )
    space.wait_for(CLAIM, "data-store-1", lambda body: "heritage" in body["metadata"]["labels"])
    status = space.wait_status(lambda status: status.claims[1].state is ClaimState.LOST)
    assert status.claims[1].uid == old
    assert status.condition("Ready").status == "False"
    space.annotate("Instance", "db", "kudo.dev/accept-loss", "data-store-1")
    space.wait_status(lambda status: status.condition("Ready").status == "True")

    kudo("update --instance db -p size=2Gi --wait")
    assert space.get(CLAIM, "data-store-0")["status"]["capacity"]["storage"] == "2Gi"
    kudo("update --instance db -p note=b --wait")
    assert before.items() <= uids(space, "Pod").items()


def test_install_hooks_are_taken_over_and_a_copy_runs_them(kudo, space, helm, chart):
    helm("install db", chart)
    helm("upgrade db --wait --set note=b,limits.cpu=null", chart)
    key, pods = space.get("Secret", "key")["data"], uids(space, "Pod")
    assert "  adopt: Secret key" in kudo("adopt helm db --wait")
    assert space.value("first") == "a"  # The chart would now give another value.

    space.delete("Secret", "key")
    space.wait_event("DriftRepaired", "Secret key")
    assert space.get("Secret", "key")["data"] == key

    live = space.get("Instance")
    notes = {"kudo.dev/helm-release": live["metadata"]["annotations"]["kudo.dev/helm-release"]}
    exported = {key: live[key] for key in ("apiVersion", "kind", "spec")}
    exported = json.dumps(exported | {"metadata": {"name": "db", "annotations": notes}})
    space.kubectl("apply", "-f-", text=exported)
    kudo("update --instance db -p note=c --wait")
    assert (space.value("tiny"), uids(space, "Pod")) == ("false [memory]", pods)

    assert "Secret sh.helm.release.v1.db.v2" in kudo("uninstall --instance db --wait")[-1]
    assert "owner=helm --overwrite" in kudo.run("adopt helm db", code=255)[1]
    space.delete("ConfigMap", "first")
    space.kubectl("apply", "-f-", text=exported)
    space.wait_ready()
    assert (space.value("tiny"), space.value("first")) == ("true [memory]", "b")
    assert space.get("Secret", "key")["data"] == key


def test_a_variable_that_is_set_twice_cannot_be_accepted(kudo, space, helm, chart):
    twice = 'env=[{"name": "A", "value": "1"}, {"name": "A", "value": "2"}]'
    helm("install db --server-side=false --set-json", twice, chart)
    assert 'the name "A" twice' in kudo.error("adopt helm db --accept-differences")
    assert helm("list --short") == "db\n"


def test_a_change_to_a_value_in_the_secret_is_sent_there(kudo, space, helm, chart):
    helm("install db --set db.pin=Tr0ub4dor", chart)
    kudo("adopt helm db")
    for change in ("-p db.host=other", "--unset db"):
        error = kudo.error(f"update --instance db {change}")
        assert 'the key "db" of Secret "db-helm-values"' in error
