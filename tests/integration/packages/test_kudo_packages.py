"""Packages written for KUDO install as they are."""

import pytest

OPERATOR = """
name: old
operatorVersion: 1.0.0
kubernetesVersion: 1.15.0
tasks: [{name: app, kind: Apply, spec: {resources: [app.yaml]}}]
plans:
  deploy: {phases: [{name: main, steps: [{name: app, tasks: [app]}]}]}
"""
PARAMS = """
parameters:
  - {name: TLS, type: boolean, default: no}
  - {name: RATIO, type: number, default: 1.0}
  - {name: PORTS, type: array, default: [80]}
  - {name: HOSTS, type: array}
  - {name: LABELS, type: map}
  - {name: NOTE, required: false}
"""
TEMPLATE = """
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Name }}}
data:
{{- range $name, $value := .Params }}
  {{ $name }}: {{ quote $value }}
{{- end }}
"""
COMMUNITY = "confluent-rest-proxy cowsay first-operator flink kafka mysql redis spark zookeeper"
SERVICE_MONITORS = """
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: servicemonitors.monitoring.coreos.com}
spec:
  group: monitoring.coreos.com
  names: {kind: ServiceMonitor, plural: servicemonitors}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
"""


def test_values_are_stored_and_rendered_as_text(space, kudo, tmp_path):
    (tmp_path / "templates").mkdir()
    files = {"operator.yaml": OPERATOR, "params.yaml": PARAMS, "templates/app.yaml": TEMPLATE}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    kudo("install --instance db --wait", tmp_path)
    stored = space.get("OperatorVersion", "old-1.0.0")["spec"]["parameters"]
    assert [each.get("default") for each in stored] == [
        "false",
        "1",
        "- 80\n",
        *["null\n"] * 2,
        None,
    ]
    rendered = {
        "TLS": "false",
        "RATIO": "1",
        "PORTS": "[80]",
        "HOSTS": "[]",
        "LABELS": "map[]",
        "NOTE": "",
    }
    assert space.get("ConfigMap")["data"] == rendered

    (tmp_path / "values").write_text("LABELS: {b: 1000000, a: yes}\n")
    kudo(
        "update --instance db --wait -p TLS=True -p RATIO=1.50 -p PORTS=[1,2]",
        "-P",
        tmp_path / "values",
    )
    given = {"TLS": "True", "RATIO": "1.50", "PORTS": "[1,2]", "LABELS": "a: true\nb: 1000000\n"}
    assert space.get("Instance")["spec"]["parameters"] == given
    parsed = {"PORTS": "[1 2]", "LABELS": "map[a:true b:1e+06]"}
    assert space.get("ConfigMap")["data"] == rendered | given | parsed


@pytest.mark.parametrize("name", COMMUNITY.split())
def test_a_community_package_completes_deploy(corpus, space, kudo, name):
    kudo("install --instance db", corpus / "packages" / name)
    status = space.wait_ready()
    assert [(run.plan, run.status) for run in status.runs] == [("deploy", "COMPLETE")]


def test_kafka_completes_deploy_with_a_certificate_and_a_monitor(corpus, space, kudo):
    space.apply(SERVICE_MONITORS)
    space.kubectl(
        "wait", "--for=condition=Established", "crd/servicemonitors.monitoring.coreos.com"
    )
    switches = ("ADD_SERVICE_MONITOR", "TRANSPORT_ENCRYPTION_ENABLED", "USE_AUTO_TLS_CERTIFICATE")
    flags = (f"-p{name}=true" for name in switches)
    kudo("install --instance db", corpus / "packages" / "kafka", *flags)
    assert "ServiceMonitor" in {entry.kind for entry in space.wait_ready().inventory}
    volumes = space.get("StatefulSet", "db-kafka")["spec"]["template"]["spec"]["volumes"]
    mounted = {each["secret"]["secretName"] for each in volumes if "secret" in each}
    assert mounted
    assert mounted <= space.names("Secret")
