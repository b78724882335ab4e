"""What `-p` and `-P` store in an Instance, and what they say about it."""

import json

import pytest

from kudo_py import kyaml
from tests.support.samples.package import with_parameter, write_package

KUDO_PACKAGE = ("templateEngine: jinja", "templateEngine: go")
NO_SYNTAX = {"templates/config.yaml": "", "templates/server.yaml": ""}


@pytest.fixture
def give(kudo, tmp_path):
    """Gives the parameter `it` a value, which in a file is on line 2."""

    def run(flag, kind, text, *edits, files=None):
        declaration = with_parameter(f"{{name: it, type: {kind}}}")
        folder = write_package(tmp_path / "web", declaration, *edits, files=files)
        file = tmp_path / "values.yaml"
        file.write_text(f"replicas: 2\nit: {text}\n")
        value = file if flag == "-P" else f"it={text}"
        return kudo("install", folder, "--dry-run", "-o", "yaml", flag, value)

    return run


def stored(result):
    assert result.code == 0, result.err
    return kyaml.load_all(result.out, source="the output")[-1]["spec"]["parameters"]


@pytest.mark.parametrize("flag", ["-p", "-P"])
@pytest.mark.parametrize(
    ("kind", "text", "value"),
    [
        ("string", "no", "no"),
        ("string", "True", "True"),
        ("string", "0644", "0644"),
        ("integer", "0o644", 420),
        ("integer", "1_000", 1000),
        ("integer", "08", 8),
        ("number", "0.50", 0.5),
        ("array", "[True, 0.5, '1.10', a:b]", [True, 0.5, "1.10", "a:b"]),
        ("map", "{on: a, 1.10: b}", {"on": "a", "1.10": "b"}),
    ],
)
def test_a_flag_and_a_file_agree(give, flag, kind, text, value):
    result = give(flag, kind, text)
    assert (stored(result)["it"], result.err) == (value, "")


def test_a_kudo_package_gets_true_or_false_from_a_file(give):
    assert stored(give("-P", "string", "off", KUDO_PACKAGE, files=NO_SYNTAX))["it"] == "false"


@pytest.mark.parametrize("flag", ["-p", "-P"])
@pytest.mark.parametrize("kind", ["integer", "number"])
def test_a_leading_zero_is_refused(give, flag, kind):
    result = give(flag, kind, "0644")
    assert result.code == 255
    assert "Write 644 for decimal, or 0o644 for octal (420)." in result.err


@pytest.mark.parametrize(("flag", "place"), [("-p", "Warning:"), ("-P", "values.yaml:2:")])
@pytest.mark.parametrize(
    ("kind", "text", "value", "doubt"),
    [
        ("array", "[1.10, 01234]", [1.1, 668], "reads 1.10 as 1.1, 01234 as 668."),
        ("map", "{a: [se, no]}", {"a": ["se", False]}, "reads no as false."),
        ("map", "{a:b}", {"a:b": None}, 'the key "a:b" with no value'),
        ("map", "{a=b}", {"a=b": None}, 'the key "a=b" with no value'),
    ],
)
def test_a_surprise_in_a_list_or_map_draws_a_warning(give, flag, place, kind, text, value, doubt):
    result = give(flag, kind, text)
    assert stored(result)["it"] == value
    assert f'{place} Parameter "it" ' in result.err
    assert doubt in result.err


@pytest.mark.parametrize(
    ("kind", "text", "problem"),
    [
        ("integer", "two", 'Parameter "it" must be an integer'),
        ("string", "[a]", 'Parameter "it" must be a string'),
        ("string", '""', 'Parameter "it" is required'),
    ],
)
def test_a_bad_value_is_traced_to_its_line(give, tmp_path, kind, text, problem):
    assert give("-P", kind, text).err.startswith(f"Error: {tmp_path}/values.yaml:2: {problem}")


def test_an_unknown_name_is_traced_to_its_line(give):
    message = give("-P", "string", "a\nreplica: 3").err
    assert 'values.yaml:3: OperatorVersion "web-1.10-1.0.0" has no parameter "replica"' in message


def test_a_json_file_may_hold_an_emoji(kudo, tmp_path):
    file = tmp_path / "values.json"
    file.write_text(json.dumps({"greeting": "hi 😀"}))
    result = kudo("install", write_package(tmp_path), "--dry-run", "-o", "yaml", "-P", file)
    assert stored(result) == {"greeting": "hi 😀"}


@pytest.mark.parametrize("command", ["package render", "install --dry-run"])
@pytest.mark.parametrize("name", ["Bad_NS", "a.b", "x" * 64])
def test_a_namespace_must_have_a_valid_name(kudo, tmp_path, command, name):
    result = kudo(*command.split(), write_package(tmp_path), "-n", name)
    assert result.code == 255
    assert "cannot name a namespace" in result.err
