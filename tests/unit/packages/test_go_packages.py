"""What the offline commands make of a package that was written for KUDO."""

import json

import pytest

from tests.support.samples.package import PUBLISHABLE, with_parameter, write_package

GUESSED = ("templateEngine: jinja", "kubernetesVersion: 1.16.0")
POD = "apiVersion: v1\nkind: Pod\nmetadata: {name: a}\n"


def static(folder, text, *edits):
    files = {"templates/config.yaml": text, "templates/server.yaml": ""}
    return write_package(folder, GUESSED, *edits, files=files)


def test_verify_warns_of_a_duplicate(kudo, tmp_path):
    text = POD + "spec: {containers: [{name: c, env: [{name: A}, {name: A}]}]}"
    result = kudo("package", "verify", static(tmp_path, text))
    assert result.code == 0
    assert result.out.count('In Pod a, container "c" sets the variable "A" twice') == 1


def test_advice_is_in_the_packages_own_language(kudo, tmp_path):
    result = kudo("package", "render", static(tmp_path, POD.replace("name", "generateName")))
    assert "{{ .Name }}-job" in result.err


@pytest.mark.parametrize("command", ["render", "verify"])
@pytest.mark.parametrize("text", ["{% if name %}", "{% if item.theirs %}{% endif %}"])
def test_an_error_owns_up_to_a_guessed_engine(kudo, tmp_path, command, text):
    guessed = kudo("package", command, static(tmp_path, text))
    assert "set templateEngine: go" in guessed.out + guessed.err
    write_package(tmp_path, PUBLISHABLE, files={"templates/config.yaml": text})
    named = kudo("package", command, tmp_path)
    assert named.code == 255
    assert "templateEngine" not in named.out + named.err


def test_install_writes_immutable_defaults_for_go_alone(kudo, tmp_path):
    def parameters(folder, *flags):
        printed = kudo("install", folder, "--dry-run", "-o=json", *flags).out
        return json.loads(printed)["items"][-1]["spec"].get("parameters")

    disk = with_parameter("{name: disk, default: 5, immutable: true}")
    assert parameters(static(tmp_path / "go", POD, disk)) == {"disk": "5"}
    assert parameters(tmp_path / "go", "-p=disk=6") == {"disk": "6"}
    assert parameters(write_package(tmp_path / "jinja", disk)) is None
