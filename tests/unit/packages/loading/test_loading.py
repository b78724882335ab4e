"""What a sound package becomes."""

from itertools import pairwise

import pytest

from kudo_py.api.operator_version import operator_version_name
from kudo_py.packages import load_package
from kudo_py.packages.versions import parse_version
from tests.support.samples.package import FILES, with_parameter, write_package

KUDO_STYLE = {"templates/config.yaml": "name: {{ .Name }}", "templates/server.yaml": ""}
NO_ENGINE = ("templateEngine: jinja\n", "")


def spec_of(folder, *edits, files=None):
    package = load_package(write_package(folder, *edits, files=files))
    return package.operator_version.manifest()["spec"]


def test_a_folder_becomes_an_operator_and_a_version(tmp_path):
    package = load_package(write_package(tmp_path, ("name: web\no", "name: web\nurl: here\no")))

    assert package.operator.manifest() == {
        "apiVersion": "kudo.dev/v1beta1",
        "kind": "Operator",
        "metadata": {"name": "web"},
        "spec": {"url": "here"},
    }
    version = package.operator_version.manifest()
    assert version["metadata"] == {"name": "web-1.10-1.0.0"}
    assert version["spec"]["operator"] == {"name": "web", "kind": "Operator"}
    assert version["spec"]["appVersion"] == "1.10"
    assert version["spec"]["templates"]["config.yaml"] == FILES["templates/config.yaml"]
    assert version["spec"]["parameters"][1] == {
        "name": "replicas",
        "value-type": "integer",
        "default": 1,
        "required": True,
    }
    assert package.warnings == []


@pytest.mark.parametrize(
    "saved",
    [
        pytest.param(lambda text: text.replace("\n", "\r\n"), id="CRLF"),
        pytest.param(lambda text: "\ufeff" + text, id="byte-order mark"),
    ],
)
def test_files_saved_on_windows_give_the_same_resource(tmp_path, saved):
    files = {name: saved(text) for name, text in FILES.items()}
    assert spec_of(tmp_path / "windows", files=files) == spec_of(tmp_path / "clean")


def test_yml_endings_and_empty_documents_give_the_same_resource(tmp_path):
    files = {"operator.yaml": None, "params.yaml": None} | {
        f"{stem}.yml": f"# a note\n---\n---\n{FILES[f'{stem}.yaml']}---\n# the end\n"
        for stem in ("operator", "params")
    }
    assert spec_of(tmp_path / "yml", files=files) == spec_of(tmp_path / "clean")


@pytest.mark.parametrize("text", ["", "# none yet\n", "parameters:\n", "parameters: []\n"])
def test_there_may_be_no_parameters(tmp_path, text):
    assert "parameters" not in spec_of(tmp_path, files={"params.yaml": text})


@pytest.mark.parametrize(
    ("declaration", "default"),
    [
        ("default: 1.10", "1.10"),
        ("default: 0755", "0755"),
        ("default: no", "no"),
        ("default: True", "True"),
        ("type: string, default: ON, enum: [ON, off]", "ON"),
        ("type: integer, default: 0o644", 420),
        ("type: map, default: {on: true}", {"on": True}),
        ("default: 1000000", "1000000"),
        ('default: ""', ""),
        ("default: null", None),
        ("type: integer, default: '3'", 3),
        ("type: integer, default: 0", 0),
        ("type: number, default: 1.10", 1.1),
        ("type: boolean, default: no", False),
        ("type: array, default: [80, '443', {weight: 0.5}]", [80, "443", {"weight": 0.5}]),
        ("type: map, default: 'a: 1'", {"a": 1}),
        ("type: map", None),
    ],
)
def test_a_default_is_stored_as_its_declared_type(tmp_path, declaration, default):
    spec = spec_of(tmp_path, with_parameter(f"{{name: it, {declaration}}}"))
    stored = spec["parameters"][0].get("default")
    assert (stored, type(stored)) == (default, type(default))


def test_members_of_an_enum_keep_their_text(tmp_path):
    spec = spec_of(tmp_path, with_parameter("{name: it, default: 1.10, enum: [1.1, 1.10]}"))
    assert spec["parameters"][0]["enum"] == ["1.1", "1.10"]


def test_jinja_may_include_any_file_but_hidden_ones_and_backups(tmp_path):
    names = ["_macros.j2", "more/extra.yml", "start.sh", ".config.yaml.swp", "config.yaml~"]
    spec = spec_of(tmp_path, NO_ENGINE, files={f"templates/{name}": "" for name in names})

    assert spec["templateEngine"] == "jinja"
    assert spec["templates"].keys() == {"config.yaml", "server.yaml", *names[:3]}


def test_a_kudo_package_keeps_kudos_rules(tmp_path):
    edits = NO_ENGINE, with_parameter("{name: it, type: array, desription: oops}")
    files = KUDO_STYLE | {"templates/logo.png": b"\x89PNG"}
    package = load_package(write_package(tmp_path, *edits, files=files))

    spec = package.operator_version.spec
    assert spec.template_engine is None
    assert spec.templates.keys() == {"config.yaml", "server.yaml"}
    assert spec.parameters[0].default == "null\n"
    assert [str(warning) for warning in package.warnings] == [
        f'{tmp_path}/params.yaml:2: Unknown key "desription". Did you mean "description"?'
    ]


def test_a_boolean_default_for_a_string_draws_a_warning(tmp_path):
    package = load_package(write_package(tmp_path, with_parameter("{name: it, default: no}")))
    [warning] = package.warnings
    assert 'the text "no". Add `type: boolean`' in warning.message


@pytest.mark.parametrize(
    ("app_version", "version", "name"),
    [
        ("", "1.0.0", "web-1.0.0"),
        ("5.7", "0.3.0", "web-5.7-0.3.0"),
        ("8u402_B6", "1.0.0-RC.1+build.7", "web-8u402-b6-1.0.0-rc.1-build.7"),
        ("1..2.", "1.0.0", "web-1.2.1.0.0"),
    ],
)
def test_the_name_of_a_version_is_valid_in_kubernetes(app_version, version, name):
    assert operator_version_name("web", app_version, version) == name


def test_versions_are_ordered_as_numbers():
    versions = map(parse_version, ["1", "1.9.0", "1.10.0-rc.1", "v1.10", "2.0.0"])
    assert all(older < newer for older, newer in pairwise(versions))


@pytest.mark.parametrize(
    ("declaration", "default"),
    [
        ("default: no", "false"),
        ("default: ON, enum: [yes, no]", "true"),
        ("type: integer, default: 0644", "420"),
        ("type: map, default: {on: off}", '"true": false\n'),
    ],
)
def test_a_kudo_package_reads_a_default_as_kudo_does(tmp_path, declaration, default):
    edit = with_parameter(f"{{name: it, {declaration}}}")
    spec = spec_of(tmp_path, NO_ENGINE, edit, files=KUDO_STYLE)
    assert spec["parameters"][0]["default"] == default


def with_plan(plan):
    """An edit that adds a plan, on line 15 of operator.yaml."""
    return "plans:\n", f"plans:\n  {plan}\n"


PHASES = "{phases: [{name: a, steps: [{name: b, tasks: [config]}]}]}"


@pytest.mark.parametrize(
    ("edit", "place", "advice"),
    [
        (with_plan(f"upgarde: {PHASES}"), "operator.yaml:15", 'Did you mean "upgrade"?'),
        (with_plan(f"Update: {PHASES}"), "operator.yaml:15", 'Did you mean "update"?'),
        (with_plan(f"clean-up: {PHASES}"), "operator.yaml:15", 'Did you mean "cleanup"?'),
        (with_plan("backup: {}"), "operator.yaml:15", "has no phases"),
        (with_plan("backup: {phases: [{name: a}]}"), "operator.yaml:15", "has no steps"),
        (("tasks: [server]", "tasks: []"), "operator.yaml:22", 'plan "deploy" has no tasks'),
        (("{tier: front}", "\n      a: b\n      v: 1.10"), "params.yaml:11", "1.10 as 1.1"),
    ],
)
def test_what_is_probably_not_meant_draws_a_warning(tmp_path, edit, place, advice):
    [warning] = load_package(write_package(tmp_path, edit)).warnings
    assert str(warning).startswith(f"{tmp_path}/{place}: ")
    assert advice in warning.message


@pytest.mark.parametrize("name", ["update", "upgrade-db", "redeploy", "backup"])
def test_a_plan_with_a_name_of_its_own_draws_no_warning(tmp_path, name):
    assert load_package(write_package(tmp_path, with_plan(f"{name}: {PHASES}"))).warnings == []
