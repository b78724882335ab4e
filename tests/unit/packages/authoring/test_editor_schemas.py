"""The JSON Schemas of a package's files, and how an editor comes to find them."""

import json
import re
import tarfile
from functools import cache
from pathlib import Path

import pytest
from jsonschema import Draft7Validator

from kudo_py import kyaml
from kudo_py.packages.authoring.editor_schemas import MODELS, schema_text
from tests.support.paths import REPOSITORY
from tests.support.samples.package import FILES, with_parameter, write_package


@cache
def validator(stem):
    return Draft7Validator(json.loads(schema_text(stem)))


def complaints(*folders):
    paths = [path for folder in folders for stem in MODELS for path in folder.rglob(f"{stem}.yaml")]
    assert paths
    return {
        f"{path.parent.name}: {error.message}"
        for path in paths
        for error in validator(path.stem).iter_errors(
            kyaml.load(path.read_text(), source=path.name, allow_duplicates=True)
        )
    }


def undescribed(schema, at):
    for key, field in schema.get("properties", {}).items():
        yield from [f"{at}.{key}"] * ("description" not in field)
        yield from undescribed(field, f"{at}.{key}")
    for inner in ("items", "additionalProperties"):
        yield from undescribed(schema[inner], at) if schema.get(inner) else ()


def schema_for(path):
    """As an editor finds it."""
    [named] = re.findall(r"^# yaml-language-server: \$schema=(\S+)", path.read_text("utf-8-sig"))
    return (path.parent / named).read_text()


@pytest.mark.parametrize("stem", MODELS)
def test_it_is_a_schema_that_explains_every_key(stem):
    Draft7Validator.check_schema(validator(stem).schema)
    assert list(undescribed(validator(stem).schema, stem)) == []


def test_our_own_packages_fit():
    assert complaints(*(REPOSITORY / each for each in ("operators", "examples", "tests"))) == set()


def test_kudos_packages_fit_but_for_a_real_typo(corpus):
    typo = "spark: Additional properties are not allowed ('desription' was unexpected)"
    assert complaints(corpus) == {typo}


@pytest.mark.parametrize(
    "edit",
    [
        ("appVersion: 1.10", "appVersion: 2\ndescription:\nprune: 'no'\nmaintainers:"),
        ("  relabel:\n", "  relabel:\n    timeout: 90\n    inputs: [{name: a, default: 1}]\n"),
        with_parameter("{name: size, type: integer, default: 1, minimum: 0, required: 'false'}"),
        (FILES["params.yaml"], f"{FILES['params.yaml']}groups:\n"),
        (
            "tasks: [server]",
            "tasks: [server]\n          - {forEach: [0], need: 1, itemTimeout: 5, with: {b: 1}}",
        ),
    ],
)
def test_what_loads_is_not_flagged(kudo, tmp_path, edit):
    folder = write_package(tmp_path, edit)
    assert (kudo("package", "render", folder).code, complaints(folder)) == (0, set())


@pytest.mark.parametrize(
    ("edit", "word"),
    [
        (("plans:", "plan:"), "'plan'"),
        (("tasks: [server]", "task: [server]"), "'task'"),
        (("resources: [server.yaml]", "resources: server.yaml"), "array"),
        (("kind: Apply", "kind: apply"), "'Apply'"),
        (("strategy: parallel", "strategy: paralel"), "'parallel'"),
        (("templateEngine: jinja", "templateEngine: jinja\nprune: never"), "'never'"),
        (("operatorVersion: 1.0.0", ""), "'operatorVersion'"),
        (("type: integer", "type: int"), "'integer'"),
        (("trigger:", "triger:"), "'triger'"),
    ],
)
def test_what_does_not_load_is_flagged(kudo, tmp_path, edit, word):
    folder = write_package(tmp_path, edit)
    assert kudo("package", "render", folder).code == 255
    assert word in "".join(complaints(folder))


def test_a_new_package_names_schemas_that_its_archive_leaves_out(kudo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    kudo("package", "new", "site")
    for stem in MODELS:
        printed = kudo("package", "schema", "--print", stem).out
        assert schema_for(Path(f"operator/{stem}.yaml")) == printed == schema_text(stem)
    assert complaints(Path("operator")) == set()
    kudo("package", "create", "operator")
    with tarfile.open("site-0.1.0.tgz") as archive:
        assert not [name for name in archive.getnames() if name.endswith(".json")]


def test_an_older_package_gains_one_line_and_keeps_the_rest(kudo, tmp_path):
    before = b"\xef\xbb\xbf---\r\n" + FILES["operator.yaml"].replace("\n", "\r\n").encode()
    own = f"# yaml-language-server: $schema=../mine.json\n{FILES['params.yaml']}"
    files = {"operator.yaml": None, "operator.yml": before, "params.yaml": own}
    folder = write_package(tmp_path, files=files)
    (operator := folder / "operator.yml").chmod(0o600)
    line = b"# yaml-language-server: $schema=./.kudo/operator.schema.json\r\n"
    for _ in range(2):
        assert "names the schema ../mine.json" in kudo("package", "schema", folder).err
        assert operator.read_bytes() == before[:3] + line + before[3:]
        assert schema_for(operator) == schema_text("operator")
        (folder / ".kudo/operator.schema.json").write_text("stale")
    assert ((folder / "params.yaml").read_text(), operator.stat().st_mode & 0o777) == (own, 0o600)
    assert kudo("package", "render", folder).code == 0


def test_nothing_is_written_through_a_link_or_where_there_is_no_package(kudo, tmp_path):
    folder = write_package(tmp_path / "web")
    (elsewhere := tmp_path / "elsewhere").mkdir()
    (folder / ".kudo").symlink_to(elsewhere)
    assert "Remove the link" in kudo("package", "schema", folder).err
    assert "Is this a package's folder?" in kudo("package", "schema", elsewhere).err
    assert list(elsewhere.iterdir()) == []


def test_a_flavour_gives_only_what_it_changes(kudo, tmp_path):
    write_package(tmp_path / "web")
    operator = """\
name: mine
operatorVersion: 1.0.0
extends: {package: ../web, operatorVersion: 1.0.0}
plans: {deploy: {timeout: 1h}}
insert: [{plan: deploy, after: server, steps: [{name: again, tasks: [config]}]}]
"""
    folder = write_package(
        tmp_path / "mine", files=dict.fromkeys(FILES) | {"operator.yaml": operator}
    )
    assert kudo("package", "schema", folder).code == 0
    assert schema_for(folder / "operator.yaml") == schema_text("operator")
    (folder / "params.yaml").write_text("parameters: [{name: replicas, default: 2}]")
    assert (kudo("package", "render", folder).code, complaints(folder)) == (0, set())
