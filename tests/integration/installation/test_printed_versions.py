"""Packages that are printed for Git, as docs/guides/gitops.md says to."""

from tests.support.cli import Kudo
from tests.support.samples.package import write_package


def test_two_versions_stand_in_one_kustomization(space, tmp_path):
    for version in ("1.0.0", "1.1.1"):
        file = write_package(tmp_path / version) / "operator.yaml"
        file.write_text(file.read_text().replace("1.0.0", version))
        line = f"install {file.parent} --skip-instance --dry-run -o yaml"
        (tmp_path / f"{version}.yaml").write_text("\n".join(Kudo(space)(line)) + "\n")
    (tmp_path / "kustomization.yaml").write_text("resources: [1.0.0.yaml, 1.1.1.yaml]")
    built = space.kubectl("kustomize", tmp_path).stdout
    space.kubectl("apply", "--server-side", "-f", "-", text=built)
    assert [name[-5:] for name in sorted(space.names("OperatorVersion"))] == ["1.0.0", "1.1.1"]
