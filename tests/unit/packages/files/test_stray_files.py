"""What else lies in templates/ does not block a package, and is not dropped in silence."""

import pytest

from kudo_py import kyaml
from kudo_py.packages import load_package
from tests.support.samples.package import FILES, write_package


def template_names(folder):
    return load_package(folder).operator_version.spec.templates.keys()


@pytest.mark.parametrize(
    "name", [".DS_Store", "Thumbs.db", "config.yaml.bak", "config.yaml.orig", "#config.yaml#"]
)
@pytest.mark.parametrize("content", [b"\xff", "{% fi %}"])
def test_litter_is_left_out(kudo, tmp_path, name, content):
    result = kudo(
        "package", "render", write_package(tmp_path, files={f"templates/{name}": content})
    )
    assert (result.code, result.err) == (0, "")
    assert template_names(tmp_path) == {"config.yaml", "server.yaml"}


@pytest.mark.parametrize("name", ["NOTES.txt", "config copy.yaml"])
@pytest.mark.parametrize("content", [b"\xff", "{% fi %}"])
def test_a_broken_file_blocks_only_when_something_names_it(kudo, tmp_path, name, content):
    files = {f"templates/{name}": content}
    stray = kudo("install", write_package(tmp_path, files=files), "--dry-run", "-o", "yaml")
    _, version, _ = kyaml.load_all(stray.out, source="the output")
    assert version["spec"]["templates"].keys() == {"config.yaml", "server.yaml"}
    assert stray.err.startswith(f"Warning: {tmp_path}/templates/{name}:1: ")

    files["templates/server.yaml"] = "{% if false %}{% include 'part.old' %}{% endif %}"
    files["templates/part.old"] = f'{{% include "{name}" %}}'
    used = kudo("package", "render", write_package(tmp_path, files=files))
    assert used.err.startswith(f"Error: {tmp_path}/templates/{name}:1: ")


def test_a_linked_folder_inside_the_package_is_read(tmp_path):
    write_package(tmp_path, files={"common/a.yaml": FILES["templates/config.yaml"]})
    (tmp_path / "templates/common").symlink_to("../common")
    (tmp_path / "common/back").symlink_to("../templates")

    assert template_names(tmp_path) == {"config.yaml", "server.yaml", "common/a.yaml"}
    [loop] = load_package(tmp_path).warnings
    assert loop.file == tmp_path / "templates/common/back"


def test_a_linked_folder_outside_the_package_is_named_and_not_read(kudo, tmp_path):
    other, folder = write_package(tmp_path / "other"), write_package(tmp_path / "web")
    (folder / "templates/common").symlink_to(other / "templates")
    problem = f"{folder}/templates/common: It is a link that leads out"

    assert template_names(folder) == {"config.yaml", "server.yaml"}
    assert kudo("package", "render", folder).err.startswith(f"Warning: {problem}")
    write_package(folder, ("[config.yaml]", "[common/config.yaml]"))
    assert kudo("package", "render", folder).err.startswith(f"Error: {problem}")


@pytest.mark.parametrize("name", ["params.YAML", "Params.yml", "params.yaml.txt"])
def test_a_misnamed_main_file_is_named_even_where_none_is_needed(kudo, tmp_path, name):
    write_package(tmp_path / "web")
    flavour = "name: mine\noperatorVersion: 1.0.0\nextends: {package: ../web}\n"
    files = dict.fromkeys(FILES) | {"operator.yaml": flavour, name: FILES["params.yaml"]}
    result = kudo("package", "render", write_package(tmp_path / "mine", files=files))
    assert (result.code, f"{name} is not read. Rename that." in result.err) == (255, True)
