"""Each mistake in a package is reported with its file, its line and a fix."""

import pytest

from kudo_py.errors import KudoError
from kudo_py.packages import PackageError, load_package
from kudo_py.packages.files.folder import MAX_BYTES
from tests.support.samples.package import FILES, with_parameter, write_package


def findings(folder, *edits, files=None):
    with pytest.raises(PackageError) as caught:
        load_package(write_package(folder, *edits, files=files))
    return [str(finding).removeprefix(f"{folder}/") for finding in caught.value.findings]


@pytest.mark.parametrize(
    ("edit", "place", "advice"),
    [
        (("appVersion", "appversion"), "operator.yaml:3", 'Did you mean "appVersion"?'),
        (("strategy:", "stratgy:"), "operator.yaml:24", 'Did you mean "strategy"?'),
        (("parallel", "paralel"), "operator.yaml:24", 'Did you mean "parallel"?'),
        (("[server]", "[sever]"), "operator.yaml:22", 'Did you mean "server"?'),
        (("[server.yaml]", "[server.yml]"), "operator.yaml:10", 'Did you mean "server.yaml"?'),
        (("[server]", "server"), "operator.yaml:22", "steps[1].tasks` must be a list"),
        (("Engine: jinja", "Engine: helm"), "operator.yaml:4", '"jinja" or "go", not "helm"'),
        (("name: web\no", "name: My_App\no"), "operator.yaml:1", "lower-case letters"),
        (("name: web\no", "o"), "operator.yaml:1", "`name` is missing"),
        (("1.0.0", "latest"), "operator.yaml:2", "must be a semantic version"),
        (("  deploy:", "  install:"), "operator.yaml:14", 'no "deploy" plan'),
        (("  deploy:", "\tdeploy:"), "operator.yaml:15", "Indent with spaces"),
        (("appVersion: 1.10", "name: again"), "operator.yaml:3", "already in this map"),
        (("trigger: relabel", "trigger: relable"), "params.yaml:10", 'Did you mean "relabel"?'),
        (("type: integer", "type: int"), "params.yaml:4", 'Did you mean "integer"?'),
        (("default: 1\n", "default: one\n"), "params.yaml:4", "must be an integer"),
        (("default: ready", "default: idle"), "params.yaml:13", "Choose from"),
        (("default: hello", "defualt: hello"), "params.yaml:3", 'Did you mean "default"?'),
        (("default: 1\n", "default: 0644\n"), "params.yaml:6", "0o644 for octal (420)"),
        (("    default: hello", "\xa0 \xa0 default: hello"), "params.yaml:3", "no-break space"),
        (with_parameter("name: on"), "params.yaml:2", "Quote it"),
        (with_parameter("just a word"), "params.yaml:2", "must be a map"),
        (with_parameter("{name: a, required: maybe}"), "params.yaml:2", "must be true or false"),
        (with_parameter("name: image"), "params.yaml:12", '"image" is declared twice'),
    ],
)
def test_a_mistake_is_traced_to_its_line(tmp_path, edit, place, advice):
    [finding] = findings(tmp_path, edit)
    assert finding.startswith(f"{place}: ")
    assert advice in finding


@pytest.mark.parametrize(
    ("files", "start"),
    [
        ({"operator.yaml": None}, "operator.yaml: The file is missing."),
        ({"params.yaml": None}, "params.yaml: The file is missing. Create it"),
        ({"params.yml": ""}, "params.yaml: There is also params.yml."),
        ({"params.yaml": "- name: a"}, "params.yaml:1: The file must be a map"),
        ({"params.yaml": "a: 1\n---\nb: 2"}, "params.yaml:3: a second document"),
        ({"params.yaml": FILES["params.yaml"].encode("utf-16")}, "params.yaml:1: The file is not"),
        ({"templates/server.yaml": b"\ncaf\xe9"}, "templates/server.yaml:2: The file is not UTF-8"),
        (
            {"templates/server.yaml": "#" * (MAX_BYTES + 1)},
            "templates/server.yaml: The file is la",
        ),
    ],
)
def test_a_file_that_cannot_be_used_is_named(tmp_path, files, start):
    [finding] = findings(tmp_path, files=files)
    assert finding.startswith(start)


def test_mistakes_are_reported_together(tmp_path):
    edits = ("appVersion", "appVerison"), ("[server]", "[sever]"), ("type: map", "type: dict")
    places = [finding.partition(": ")[0] for finding in findings(tmp_path, *edits)]
    assert places == ["operator.yaml:3", "operator.yaml:22", "params.yaml:7"]


def test_a_wrong_or_missing_value_hides_no_other_mistake(tmp_path):
    edits = ("operatorVersion: 1.0.0", "#"), ("[server]", "[sever]"), ("trigger:", "required:")
    places = [finding.partition(": ")[0] for finding in findings(tmp_path, *edits)]
    assert places == ["operator.yaml:1", "operator.yaml:22", "params.yaml:10"]


def test_unreadable_files_are_reported_together(tmp_path):
    assert len(findings(tmp_path / "a", files={"operator.yaml": "[", "params.yaml": None})) == 2
    files = {"params.yaml": None, "templates/config.yaml": b"\xff"}
    assert len(findings(tmp_path / "b", files=files)) == 2


def test_a_package_too_large_to_store_is_refused(tmp_path):
    files = {f"templates/{number}.yaml": "#" * (MAX_BYTES // 2) for number in range(2)}
    [finding] = findings(tmp_path, files=files)
    assert "The package is larger than 1024 KiB" in finding


def test_a_link_cannot_pull_in_a_file_from_outside(tmp_path):
    (tmp_path / "private").write_text("token: secret")
    folder = write_package(tmp_path / "package")
    (folder / "templates/inside.yaml").symlink_to("config.yaml")
    (folder / "templates/outside.yaml").symlink_to(tmp_path / "private")

    [finding] = findings(folder, ("[server.yaml]", "[inside.yaml, outside.yaml]"))
    assert finding.startswith("templates/outside.yaml: It is a link that leads out")


@pytest.mark.parametrize("name", ["absent", "operator.yaml"])
def test_the_path_must_be_a_folder(tmp_path, name):
    with pytest.raises(KudoError, match=r"Give the path of a folder that holds operator\.yaml"):
        load_package(write_package(tmp_path) / name)


@pytest.mark.parametrize("given", ["web", "."])
def test_a_folder_of_versions_points_at_them(tmp_path, given):
    first, second = (write_package(tmp_path / "web" / version) for version in ("1.0.0", "1.1.0"))
    with pytest.raises(KudoError) as caught:
        load_package(tmp_path / given)
    assert str(caught.value).endswith(f"Give one of the packages in it: {first}, {second}.")
