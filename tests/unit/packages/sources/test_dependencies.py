"""What KudoOperator tasks bring with them."""

import json

from kudo_py import kyaml
from kudo_py.api.operator_version import OperatorVersion
from tests.support.samples.package import write_needing, write_package


def dry_run(kudo, folder):
    result = kudo("install", folder, "--dry-run", "-o", "json")
    assert result.code == 0, result.err
    return json.loads(result.out)["items"]


def test_each_comes_once_and_first_and_tasks_name_what_was_found(kudo, tmp_path):
    write_package(tmp_path / "shared/web")
    write_needing(tmp_path / "top/left", {"package": "../../shared/web"})
    specs = {"package": "./left"}, {"package": "../shared/web", "instanceName": "w"}
    objects = dry_run(kudo, write_needing(tmp_path / "top", *specs))
    versions = [each for each in objects if each["kind"] == "OperatorVersion"]
    assert [each["spec"]["operator"]["name"] for each in versions] == ["web", "left", "top"]
    assert [task["spec"] for task in versions[-1]["spec"]["tasks"][1:]] == [
        {"package": "left", "operatorVersion": "1.0.0"},
        {"package": "web", "appVersion": "1.10", "operatorVersion": "1.0.0", "instanceName": "w"},
    ]
    assert "name: top-instance-left" in kudo("package", "render", tmp_path / "top").out


def test_two_versions_of_a_name_share_an_operator(kudo, tmp_path):
    newer = write_package(tmp_path / "newer") / "operator.yaml"
    newer.write_text(newer.read_text().replace("1.0.0", "1.1.0"))
    write_package(tmp_path / "older")
    specs = {"package": "../older"}, {"package": "../newer"}
    result = kudo(
        "install", write_needing(tmp_path / "top", *specs), "--dry-run", "--skip-instance"
    )
    kinds = [line.split()[0] for line in result.out.splitlines() if "web" in line]
    assert kinds == ["operator", "operatorversion", "operatorversion"]


def test_a_cycle_is_refused_with_its_chain(kudo, tmp_path):
    for name, needs in ["ab", "bc", "cb"]:
        write_needing(tmp_path / name, {"package": f"../{needs}"})
    assert "cycle: a-1.0.0 -> b-1.0.0 -> c-1.0.0 -> b-1.0.0." in kudo("install", tmp_path / "a").err


def test_a_missing_one_is_named_with_the_way_to_it(kudo, tmp_path):
    write_needing(tmp_path / "b", {"package": "absent"})
    said = kudo("install", write_needing(tmp_path / "a", {"package": "../b"})).err
    assert 'Task "t0" of a-1.0.0 -> b-1.0.0 needs the package "absent"' in said


def test_two_different_packages_cannot_be_one_version(kudo, tmp_path):
    write_package(tmp_path / "one")
    write_package(tmp_path / "two", ("hello", "hi"))
    top = write_needing(tmp_path / "top", {"package": "../one"}, {"package": "../two"})
    assert "are both web-1.10-1.0.0, and they differ" in kudo("install", top).err


def test_children_are_preflighted_with_the_values_that_they_will_get(kudo, tmp_path):
    write_needing(tmp_path / "leaf", params="[{name: size}]")
    write_needing(tmp_path / "mid", {"package": "../leaf"})
    top = write_needing(tmp_path / "top", {"package": "../mid"})
    said = kudo("install", top, "--dry-run").err
    assert 'as "top-instance-mid-leaf". Parameter "size" is required' in said

    spec = {"package": "../leaf", "parameterFile": "leaf.yaml"}
    write_needing(tmp_path / "mid", spec, files={"templates/leaf.yaml": "size: {{ .Name }}"})
    assert dry_run(kudo, top)[-1]["kind"] == "Instance"

    write_needing(tmp_path / "mid", spec, files={"templates/leaf.yaml": "size: {{ .Name"})
    assert "mid/templates/leaf.yaml:1" in kudo("install", top, "--dry-run").err


def test_a_family_is_stored_as_kudo_stored_it(kudo, corpus):
    """Or installing it once more, after a migration, would be refused for its other content."""
    path = corpus / "stored/05-dependency-child/operatorversions.yaml"
    stored = kyaml.load_all(path.read_text(), source=path.name)
    ours = dry_run(kudo, corpus / "kuttl/integration/operator-with-dependencies/parent-operator")

    def specs(bodies):
        versions = (each for each in bodies if each["kind"] == "OperatorVersion")
        return {v.metadata.name: v.spec for v in map(OperatorVersion.model_validate, versions)}

    assert len(specs(ours)) == 2
    assert specs(ours) == specs(item for body in stored for item in body.get("items", [body]))
