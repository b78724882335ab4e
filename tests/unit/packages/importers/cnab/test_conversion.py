"""`kudo package import cnab`, judged by what the package renders and refuses."""

import base64
import json
from pathlib import Path

import pytest

import kudo_py
from kudo_py.engine.parameters.values import BadValueError
from tests.support.samples.cnab import (
    MINIMAL,
    assert_sound,
    defining,
    invocation,
    parameter,
    parsed_version,
)

DIGEST = "sha256:" + "a" * 64
AWKWARD = (
    "{{ 7 * 7 }} {% endraw %} {%# {# x #} $(HOME) $$ \\{{ \"a\": 'b' #\n"
    "---\n\t\x7f\x85\u2028\ufeff é 😀 "
)


def test_text_from_the_bundle_stays_text(importer):
    result = importer(
        name=AWKWARD,
        description=AWKWARD,
        actions={AWKWARD: {"description": AWKWARD}},
        definitions={"text": {"type": "string", "default": AWKWARD, "description": AWKWARD}},
        parameters={AWKWARD: {"definition": "text", "destination": {"env": "X", "path": AWKWARD}}},
        outputs={AWKWARD: {"definition": "text", "path": "/cnab/app/outputs/{{ x }}"}},
    )
    assert_sound(result)
    plan = "7-7-endraw-x-home-a-b"
    given, _ = invocation(plan)
    for place in ("X", f"/{AWKWARD}", "CNAB_ACTION", "CNAB_BUNDLE_NAME"):
        assert given[place] == AWKWARD
    assert json.loads(given["/cnab/bundle.json"]) == json.loads(Path("bundle.json").read_text())
    assert parsed_version().plans[plan].description == AWKWARD
    assert parsed_version().tasks["install"].spec.outputs[1].default == AWKWARD


def test_each_action_gets_what_applies_to_it(importer):
    result = importer(
        invocationImages=[
            {"imageType": "qcow", "image": "disk"},
            {"imageType": "docker", "image": "shop:1", "contentDigest": DIGEST},
        ],
        actions={"backup": {}, "io.cnab.help": {"stateless": True}},
        definitions={
            "text": {"type": "string"},
            "no": {"type": "string", "default": "no"},
            "off": {"type": "boolean", "default": False},
            "map": {"type": "object", "default": {"a": [1, None, "1.10"]}},
            "any": {"default": {"a": 1}},
            "hidden": {"allOf": [{"$ref": "#/definitions/pin"}]},
            "pin": {"type": "integer", "writeOnly": True},
        },
        parameters={
            **{name: parameter(name, name.upper()) for name in ("text", "no", "off", "map", "any")},
            "pin": parameter("hidden", "PIN", required=True, applyTo=["install"]),
            "label": parameter(env="LABEL", required=True, applyTo=["backup"]),
        },
        credentials={
            "key": {"path": "root/.ssh//key"},
            "store": {"env": "STORE", "required": True, "applyTo": ["backup", "io.cnab.help"]},
        },
    )
    assert_sound(result)
    given, job = invocation(pin=918273, key="top-secret\n")
    assert {key: each for key, each in given.items() if "cnab" not in key.lower()} == {
        "image": f"shop:1@{DIGEST}",
        "TEXT": "",
        "NO": "no",
        "OFF": "false",
        "MAP": '{"a":[1,null,"1.10"]}',
        "ANY": '{"a":1}',
        "PIN": "918273",
        "/root/.ssh/key": "top-secret\n",
    }
    assert "918273" not in str(job)
    assert "top-secret" not in str(job)
    assert job["spec"]["backoffLimit"] == 0

    given, _ = invocation("backup", pin=1, label="monday", store="s3")
    assert (given["LABEL"], given["STORE"]) == ("monday", "s3")
    assert not given.keys() & {"PIN", "/root/.ssh/key"}
    assert "STORE" not in invocation("help", pin=1)[0]
    with pytest.raises(kudo_py.KudoError, match="backup needs the parameter store"):
        invocation("backup", pin=1, label="monday")
    with pytest.raises(kudo_py.KudoError, match='"pin"'):
        invocation()
    triggers = {name: each.trigger for name, each in parsed_version().parameters.items()}
    assert (triggers["text"], triggers["pin"], "label" in triggers) == ("", "record", False)


def test_names_that_clash_are_told_apart(importer):
    result = importer(
        actions={name: {} for name in ("io.cnab.status", "status", "Status", "deploy", "a.b")},
        parameters={"key": parameter(env="A"), "KEY": parameter(env="B")},
        credentials={"key": {"env": "C"}},
    )
    assert_sound(result)
    assert 'Action "deploy" is called "cnab-deploy"' in result.out
    plans = {"status": "status", "cnab-status": "Status", "cnab-status-2": "io.cnab.status"}
    plans |= {"cnab-deploy": "deploy", "a-b": "a.b", "update": "upgrade", "cleanup": "uninstall"}
    assert {plan: invocation(plan)[0]["CNAB_ACTION"] for plan in plans} == plans
    given, _ = invocation(**{"KEY": "b", "key-2": "a", "key-credential": "c"})
    assert [given[name] for name in "ABC"] == ["a", "b", "c"]


def from_porter(manifest="name: shop\n", sources=(), **parameters):
    """With what `porter build` adds to every bundle."""
    state = {"definition": "file", "destination": {"path": "/porter/state.tgz"}}
    return {
        "definitions": {
            "text": {"type": "string"},
            "file": {"type": "string", "contentEncoding": "base64", "$comment": "porter-internal"},
        },
        "parameters": {"porter-state": state, **parameters},
        "outputs": {
            "porter-state": {"definition": "file", "path": "/cnab/app/outputs/porter-state"}
        },
        "requiredExtensions": ["sh.porter.file-parameters", "io.cnab.parameter-sources"],
        "custom": {
            "sh.porter": {"manifest": base64.b64encode(manifest.encode()).decode()},
            "io.cnab.parameter-sources": {
                name: {"priority": ["output"], "sources": {"output": {"name": name}}}
                for name in ("porter-state", *sources)
            },
        },
    }


def test_a_porter_bundle_that_uses_no_extension_needs_none(importer):
    assert_sound(importer(**from_porter(p=parameter())))
    given, _ = invocation(p="a")
    assert (given["X"], given["PORTER_INSTALLATION_NAME"]) == ("a", "db")
    assert "/porter/state.tgz" not in given
    outputs = [each.name for each in parsed_version().tasks["install"].spec.outputs]
    assert outputs == ["cnabRevision", "porterInstallationId"]


def test_a_thick_bundle_is_told_from_a_wrong_encoding(kudo, tmp_path):
    (tmp_path / "shop.tgz").write_bytes(b"\x1f\x8b")
    assert "Unpack it" in kudo("package", "import", "cnab", str(tmp_path / "shop.tgz")).err


TREE = {"type": "object", "additionalProperties": {"$ref": "#/definitions/d"}, "$id": "tree"}


@pytest.mark.parametrize(
    ("fields", "good", "bad"),
    [
        (defining({"$ref": "#/definitions/e"}, e={"type": "integer", "maximum": 9}), 9, 10),
        (defining({"type": "string", "minLength": 2, "format": "x", "x-ui": 1}), "ab", "a"),
        (defining({"type": ["number", "null"], "exclusiveMinimum": 0}), 0.5, 0),
        (defining({"enum": ["on", "1.10", None]}), "1.10", "1.1"),
        (defining({"type": "string", "enum": ["a", 1.5]}), "a", "b"),
        (defining({"type": "string", "pattern": "^a", "minimum": 3}), "a", "b"),
        (defining(TREE), {"a": {"b": {}}}, {"a": {"b": 1}}),
        (defining({"type": "array", "items": [{}], "additionalItems": False}), [1], [1, 2]),
        (defining({"type": "object", "dependencies": {"a": ["b"]}}), {"b": 1}, {"a": 1}),
        (
            defining(
                {
                    "type": "array",
                    "items": {"$ref": "#/definitions/a~1b"},
                    "definitions": {"a/b": {"type": "string"}},
                }
            ),
            ["1"],
            [1],
        ),
    ],
)
def test_a_definition_checks_values(importer, fields, good, bad):
    result = importer(**fields)
    assert (result.code, result.err) == (0, "")
    package = parsed_version()
    assert package.value(package.parameters["p"], good) == good
    with pytest.raises(BadValueError):
        package.value(package.parameters["p"], bad)


@pytest.mark.parametrize(
    ("fields", "warning"),
    [
        (defining({"type": "string", "pattern": "(?=a)"}), "RE2"),
        (defining({"type": ["string", "integer"]}), "no single type"),
        (defining({"type": "object", "default": {}, "not": {"$ref": "a.json"}}), "not fetched"),
        ({"parameters": {"p": parameter(applyTo=["instal"])}}, "applies to no action"),
    ],
)
def test_what_does_not_carry_over_is_said(importer, fields, warning):
    result = importer(**fields)
    assert result.code == 0
    assert warning in result.err


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"text": "{\n,"}, "bundle.json:2: This is not JSON"),
        ({"text": "[]"}, "A bundle must be an object"),
        ({"text": "[" * 100_000}, "nests too deeply"),
        ({"text": '{"name": "a", "name": "b"}'}, '"name" appears twice'),
        ({"text": '{"name": 1e999}'}, "not finite"),
        ({"text": '{"name": "\\ud800"}'}, "surrogate"),
        (defining({"type": "string", "default": "x" * 600_000}), "larger than 1024 KiB"),
        ({"name": None}, "`name` is missing"),
        ({"parameters": []}, "`parameters` must be an object"),
        ({"schemaVersion": "2.0.0"}, "only 1.x"),
        ({"version": "latest"}, "semantic version"),
        ({"requiredExtensions": ["io.cnab.dependencies"]}, '"io.cnab.dependencies"'),
        (from_porter("state: [{name: tf, path: tfstate}]"), "would be lost"),
        (from_porter("state: [{name: tf}]") | {"requiredExtensions": []}, "would be lost"),
        (from_porter("{"), "would be lost"),
        (from_porter() | {"custom": {"sh.porter": None}}, "would be lost"),
        (from_porter(p=parameter("file")), '"p" is a file'),
        (from_porter(sources=["p"], p=parameter()), '"p" takes its value from an output'),
        ({"credentials": {"a": {"path": "/k/config"}, "b": {"path": "k"}}}, "both go to /k."),
        ({"invocationImages": []}, "must name an image"),
        ({"invocationImages": [{"image": "a", "contentDigest": "sha256:1"}]}, "hexadecimal"),
        ({"invocationImages": [{"image": "a@sha256:1", "contentDigest": DIGEST}]}, "another"),
        ({"actions": {"install": {}}}, "built in"),
        ({"parameters": {"p": parameter("txet")}}, 'Did you mean "text"'),
        ({"parameters": {"p": parameter(env="")}}, "neither an `env` nor a `path`"),
        ({"parameters": {"p": parameter(env="CNAB_ACTION")}}, "cannot go to the variable"),
        ({"parameters": {"p": parameter()}, "credentials": {"c": {"env": "X"}}}, "both go to X"),
        ({"credentials": {"c": {"path": "/cnab/app"}}}, "cannot go to the file"),
        ({"credentials": {"c": {"path": "/cnab/app/outputs/c"}}}, "cannot go to the file"),
        ({"outputs": {"o": {"definition": "text", "path": "/cnab/app/outputs/../o"}}}, "below"),
        (defining({"$ref": "#/definitions/d"}), "leads to itself"),
        (defining({"$ref": "#/definitions/e"}), "names nothing"),
        (defining({"type": "integer", "default": 1, "minimum": 2}), "must be at least 2"),
    ],
)
def test_a_bad_bundle_is_refused_and_nothing_is_written(importer, fields, message):
    result = importer(**fields)
    assert result.code != 0
    assert message in result.err
    assert not Path("out").exists()


def test_no_file_is_replaced(importer, kudo):
    Path("bundle.json").write_text("\ufeff" + json.dumps(MINIMAL, indent=1), newline="\r\n")
    assert kudo("package", "import", "cnab", ".").code == 0
    Path("shop/params.yaml").write_text("mine")
    assert "already exists" in kudo("package", "import", "cnab", ".").err
    assert Path("shop/params.yaml").read_text() == "mine"


def test_verify_finds_an_edit_that_breaks_the_package(importer):
    importer(
        parameters={"p": parameter(required=True, applyTo=["upgrade"])},
        outputs={"o": {"definition": "text", "path": "/cnab/app/outputs/o"}},
    )
    assert kudo_py.verify_package("out").valid
    for file, old, new, message in (
        ("operator.yaml", "/cnab/app/outputs/o", "/tmp/o", "none of the Job's volumes"),
        ("operator.yaml", "run_id", "runid", 'Did you mean "run_id"'),
        ("operator.yaml", "- install.yaml", "- upgrade.yaml", "needs the parameter p"),
    ):
        path = Path("out", file)
        text = path.read_text()
        path.write_text(text.replace(old, new))
        assert any(message in each.message for each in kudo_py.verify_package("out").errors)
        path.write_text(text)
