"""Installing from a repository or the cluster, with dependencies, and into a new namespace."""

import pytest

from tests.support.samples.package import PUBLISHABLE, write_needing, write_package

NAMESPACE = """\
apiVersion: v1
kind: Namespace
metadata:
  labels: {team: "{{ .Params.team }}", tier: "{{ .Params.tier }}", for: "{{ .Name }}"}
"""


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("KUDO_HOME", str(tmp_path / "home"))


def serve(kudo, site, *folders):
    for folder in folders:
        kudo("package create", folder, "-d", site.folder)
    kudo(f"repo index --url {site.url}", site.folder)
    kudo(f"repo add ours {site.url}")


def everything(space):
    return space.names("Operator") | space.names("OperatorVersion") | space.names("Instance")


def test_a_family_from_a_repository_installs_and_upgrades(kudo, space, site, package, tmp_path):
    parents = [
        write_needing(
            tmp_path / version,
            {"package": "web", "operatorVersion": version},
            name="shop",
            version=version,
        )
        for version in ("1.0.0", "2.0.0")
    ]
    serve(kudo, site, package(PUBLISHABLE), package(PUBLISHABLE, ("1.0.0", "2.0.0")), *parents)

    here = space.name
    assert kudo("install shop --instance a --operator-version 1.0.0 --wait")[:5] == [
        f"operator {here}/web created",
        f"operatorversion {here}/web-1.10-1.0.0 created",
        f"operator {here}/shop created",
        f"operatorversion {here}/shop-1.0.0 created",
        f"instance {here}/a created",
    ]
    assert space.status("a-web").completed.operator_version == "web-1.10-1.0.0"
    kudo("upgrade shop --instance a --wait")
    assert space.status("a-web").completed.operator_version == "web-1.10-2.0.0"

    site.stop()
    assert kudo("install shop --in-cluster --instance b --operator-version 1.0.0")[:2] == [
        f"operatorversion {here}/shop-1.0.0 already installed",
        f"instance {here}/b created",
    ]
    space.wait_ready("b")
    kudo("upgrade shop --in-cluster --instance b --wait")
    assert space.status("b-web").completed.operator_version == "web-1.10-2.0.0"
    assert f"  namespace: {here}" in kudo("package render web --in-cluster")
    assert len(kudo("install shop --in-cluster --dry-run")) == 1
    assert 'Did you mean "shop"?' in kudo.error("install shops --in-cluster")


def test_a_bad_dependency_leaves_nothing_half_installed(kudo, space, site, package, tmp_path):
    serve(kudo, site, package(PUBLISHABLE))
    write_needing(tmp_path / "sound")
    write_needing(tmp_path / "loop", {"package": "../top"})
    write_needing(tmp_path / "future", more="kubernetesVersion: 99.1.0")
    (tmp_path / "cut.tgz").write_bytes(next(site.folder.glob("*.tgz")).read_bytes()[:99])

    def error(reference):
        top = write_needing(tmp_path / "top", {"package": "../sound"}, {"package": reference})
        return kudo.error("install", top)

    assert "form a cycle" in error("../loop")
    assert "future 1.0.0 needs Kubernetes 99.1 or later" in error("../future")
    assert "is corrupt" in error("../cut.tgz")
    next(site.folder.glob("*.tgz")).write_bytes(b"changed")
    assert "SHA-256 digest" in error("web")
    (site.folder / "index.yaml").write_text("<html>")
    assert "web page" in error("web")
    site.stop()
    assert "no connection" in error("web")
    assert not everything(space)


def test_nothing_is_written_if_a_later_member_cannot_be(kudo, space, tmp_path):
    kudo("install", write_needing(tmp_path / "top"))
    before = everything(space)
    write_package(tmp_path / "web")
    top = write_needing(tmp_path / "top", {"package": "../web"})
    assert "with other content" in kudo.error("install --instance second", top)
    assert everything(space) == before


@pytest.mark.parametrize("plural", ["operatorversions", "instances"])
def test_nothing_is_written_if_the_server_would_refuse_a_part(kudo, space, package, plural):
    space.kubectl("create", "quota", "none", f"--hard=count/{plural}.kudo.dev=0")
    counts = {f"count/{plural}.kudo.dev": "0"}
    space.patch("ResourceQuota", "none", {"status": {"hard": counts, "used": counts}}, "status")
    assert "quota" in kudo.error("install", package())
    assert not everything(space)


def test_a_new_namespace_comes_from_the_packages_manifest(kudo, space, tmp_path):
    def needing(manifest):
        return write_needing(
            tmp_path / "app",
            params="[{name: team}, {name: tier, default: front}]",
            files={"templates/ns.yaml": manifest},
            more="namespaceManifest: ns.yaml",
        )

    def metadata(name):
        return space.cluster.run(space.cluster.client.find(f"/api/v1/namespaces/{name}")) or {}

    line, new = "install --create-namespace --instance db", f"{space.name}-new"
    wrong = needing(NAMESPACE.replace("Namespace", "Secret"))
    assert "must hold one Namespace" in kudo.error(line, wrong, "-p", "team=a", "-n", new)
    assert not metadata(new)

    kudo(line, needing(NAMESPACE), "-p", "team=a", "-n", new)
    made = metadata(new)["metadata"]
    assert made["labels"].items() >= {"team": "a", "tier": "front", "for": "db"}.items()
    assert made["annotations"] == {"created-by": "kudo-cli"}

    kudo(line, needing(NAMESPACE), "--skip-instance", "-n", f"{new}2")
    assert metadata(f"{new}2")["metadata"]["labels"]["team"] == ""


def test_a_package_from_a_registry_installs_and_upgrades(kudo, space, registry, package):
    repository = registry.reference(f"{space.name}/web")
    [pinned] = kudo("package push", package(PUBLISHABLE), repository)
    kudo("package push", package(PUBLISHABLE, ("1.0.0", "2.0.0")), repository)
    kudo(f"install {pinned} --instance a --wait")
    assert space.status("a").completed.operator_version == "web-1.10-1.0.0"
    kudo(f"upgrade {repository} --instance a --wait")
    assert space.status("a").completed.operator_version == "web-1.10-2.0.0"
