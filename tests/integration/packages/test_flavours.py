"""The three-level example, through an Instance's life."""

from tests.support.cli import WAIT, diff
from tests.support.cluster import PATIENCE
from tests.support.paths import REPOSITORY
from tests.support.samples.package import FILES, write_package

COMPANY = REPOSITORY / "examples/flavours/company"
POLICY = "networking.k8s.io/v1/NetworkPolicy"
NEWER = {
    "operator.yaml": f"""\
name: mariadb-company
operatorVersion: 2.1.0
extends: {{package: "{COMPANY}"}}
patches:
  - {{template: motd.yaml, target: {{kind: ConfigMap}}}}
  - {{template: tty.yaml, target: {{kind: StatefulSet}}}}
tasks: [{{name: tidy, kind: Delete, spec: {{resources: [old.yaml]}}}}]
insert: [{{plan: deploy, before: server, steps: [{{name: tidy, tasks: [tidy]}}]}}]
""",
    "templates/motd.yaml": "data: {motd: hello}",
    "templates/tty.yaml": "spec: {template: {spec: {containers: [{name: mariadb, tty: true}]}}}",
    "templates/old.yaml": "{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: old}}",
}


def containers(body):
    return [each["name"] for each in body["spec"]["template"]["spec"]["containers"]]


def scripts(space):
    [name] = space.names("ConfigMap")
    return space.get("ConfigMap", name)["data"]


def test_the_company_flavour_is_installed_repaired_upgraded_and_rolled_back(kudo, space, tmp_path):
    kudo(f"install {COMPANY} --instance db -p team=shop {WAIT}")
    assert space.names("OperatorVersion") == {"mariadb-company-2.0.0"}
    server = space.get("StatefulSet")
    assert containers(server) == ["mariadb", "agent", "exporter"]
    assert server["spec"]["template"]["metadata"]["labels"]["team"] == "shop"
    [clients, *_] = space.get(POLICY)["spec"]["ingress"]
    assert clients["from"] == [{"podSelector": {"matchLabels": {"team": "shop"}}}]

    kudo(f"plan trigger --instance db --name check-backups --wait --wait-time {PATIENCE}")
    [job] = (job for job in space.list("Job") if "check" in job["metadata"]["name"])
    assert job["spec"]["template"]["metadata"]["labels"]["team"] == "shop"
    claim = space.get("PersistentVolumeClaim", "db-backups")
    assert claim["spec"]["resources"]["requests"] == {"storage": "50Gi"}

    space.patch("Service", "db", {"spec": {"ports": [{"name": "mysql", "port": 3306}]}})
    space.wait_for("Service", "db", lambda body: len(body["spec"]["ports"]) == 2)

    newer = write_package(tmp_path, files=dict.fromkeys(FILES) | NEWER)
    assert "motd" in diff(kudo, f"{newer} --instance db")
    kudo(f"upgrade {newer} --instance db {WAIT}")
    assert "motd" in scripts(space)
    assert space.get("StatefulSet")["spec"]["template"]["spec"]["containers"][0]["tty"]

    kudo(f"rollback --instance db {WAIT}")
    assert "motd" not in scripts(space)
    assert containers(space.get("StatefulSet")) == ["mariadb", "agent", "exporter"]
