"""The three-level example, through an Instance's life."""

import shutil
from pathlib import Path

from tests.integration.cli.test_preview import WAIT, diff
from tests.support.cluster import PATIENCE

EXAMPLE = Path(__file__).parents[3] / "examples" / "flavours"
POLICY = "networking.k8s.io/v1/NetworkPolicy"


def containers(body):
    return [each["name"] for each in body["spec"]["template"]["spec"]["containers"]]


def test_the_company_flavour_is_installed_repaired_upgraded_and_rolled_back(kudo, space, tmp_path):
    company = shutil.copytree(EXAMPLE, tmp_path / "flavours") / "company"
    kudo(f"install {company} --instance db -p team=shop {WAIT}")
    assert space.names("OperatorVersion") == {"mariadb-company-1.0.0"}
    server = space.get("StatefulSet")
    assert containers(server) == ["mariadb", "exporter"]
    assert server["spec"]["template"]["metadata"]["labels"]["team"] == "shop"
    [clients, _] = space.get(POLICY)["spec"]["ingress"]
    assert clients["from"] == [{"podSelector": {"matchLabels": {"team": "shop"}}}]

    kudo(f"plan trigger --instance db --name check-backups --wait --wait-time {PATIENCE}")
    [job] = space.list("Job")
    assert job["spec"]["template"]["metadata"]["labels"]["team"] == "shop"
    claim = space.get("PersistentVolumeClaim", "db-backups")
    assert claim["spec"]["resources"]["requests"] == {"storage": "50Gi"}

    space.patch("Service", "db", {"spec": {"ports": [{"name": "mysql", "port": 3306}]}})
    space.wait_for("Service", "db", lambda body: len(body["spec"]["ports"]) == 2)

    # A patch to the Secret that the pods mount changes their dependencies hash.
    file = company / "operator.yaml"
    patches = "patches:\n  - {template: motd.yaml, target: {kind: Secret}}\n"
    text = file.read_text().replace("patches:\n", patches)
    file.write_text(text.replace("\noperatorVersion: 1.0.0", "\noperatorVersion: 1.1.0"))
    (company / "templates/motd.yaml").write_text("stringData: {motd: hello}")
    assert "motd" in diff(kudo, f"{company} --instance db")
    kudo(f"upgrade {company} --instance db {WAIT}")
    assert "motd" in space.get("Secret")["data"]
    hashes = [
        body["spec"]["template"]["metadata"]["annotations"]["kudo.dev/dependencies-hash"]
        for body in (server, space.get("StatefulSet"))
    ]
    assert hashes[0] != hashes[1]

    kudo(f"rollback --instance db {WAIT}")
    assert "motd" not in space.get("Secret")["data"]
    assert containers(space.get("StatefulSet")) == ["mariadb", "exporter"]
