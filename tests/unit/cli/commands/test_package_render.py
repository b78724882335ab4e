"""`kudo package render`, and through it how parameters are read."""

import pytest

from kudo_py import kyaml
from tests.support.paths import REPOSITORY
from tests.support.samples.package import FILES, with_parameter, write_package

VALKEY = REPOSITORY / "operators/valkey/2.0.0"


@pytest.fixture
def folder(tmp_path):
    return write_package(tmp_path / "web")


@pytest.fixture
def render(kudo):
    def run(*arguments):
        result = kudo("package", "render", *arguments)
        assert (result.code, result.err) == (0, "")
        return kyaml.load_all(result.out, source="the output")

    return run


@pytest.fixture
def refusal(kudo):
    def run(*arguments):
        result = kudo("package", "render", *arguments)
        assert (result.code, result.out) == (255, "")
        return result.err

    return run


def test_it_prints_the_objects_of_a_plan_in_order(render, folder):
    config, server = render(folder, "--instance", "shop", "--namespace", "prod", "-p", "replicas=3")

    assert config["data"] == {"greeting": "hello", "page": "above\n---\nbelow\n"}
    assert (server["metadata"]["name"], server["metadata"]["namespace"]) == ("shop", "prod")
    assert server["metadata"]["labels"]["kudo.dev/instance"] == "shop"
    assert server["spec"]["replicas"] == 3
    assert [each["kind"] for each in render(folder, "--plan", "relabel")] == ["ConfigMap"]


@pytest.mark.parametrize("text", ["1.10", "no", "null", "a=b", "a: b", "[x]", " x\n---\ny ", "é"])
def test_text_on_the_command_line_stays_text(render, folder, text):
    config, _ = render(folder, "-p", f"greeting={text}")
    assert config["data"]["greeting"] == text


def test_later_files_win_and_flags_beat_them(render, folder, tmp_path):
    first, second = tmp_path / "first.yaml", tmp_path / "second.yml"
    first.write_text("greeting: hi\nreplicas: 2\nlabels: {a: one}\n")
    second.write_bytes(b"\xef\xbb\xbfgreeting: 1.10\r\nlabels: {b: two}\r\n")

    config, server = render(folder, "-p", "replicas=5", "-P", first, "-P", second)

    assert config["data"]["greeting"] == "1.10"
    assert config["metadata"]["labels"].keys() & {"a", "b", "tier"} == {"b"}
    assert server["spec"]["replicas"] == 5


def test_yml_templates_partials_and_empty_documents_give_the_same_objects(render, folder, tmp_path):
    files = {
        "templates/config.yaml": None,
        "templates/config.yml": '---\n# nothing\n---\n{% include "parts/_config.j2" %}\n---\n',
        "templates/parts/_config.j2": FILES["templates/config.yaml"].replace("\n", "\r\n"),
    }
    other = write_package(tmp_path / "other", ("config.yaml", "config.yml"), files=files)
    assert render(other) == render(folder)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("-p replica=2", 'no parameter "replica". Did you mean "replicas"?'),
        ("-p replicas=two", 'Parameter "replicas" must be an integer'),
        ("-p labels=[a]", 'Parameter "labels" must be a map'),
        ("-p state=busy", 'Choose from: "ready", "hold", "fail".'),
        ("--plan deplyo", 'Did you mean "deploy"?'),
        ("--instance My_DB", "cannot name an Instance"),
    ],
)
def test_a_bad_request_is_refused(refusal, folder, arguments, message):
    assert message in refusal(folder, *arguments.split())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("- replicas", ":1: A parameter file is a map."),
        ("replicas: 2\ngreeting:\n", ':2: "greeting" has no value.'),
        ("replicas: 2\ngreeting: a: b\n", ":2: not valid YAML"),
    ],
)
def test_a_bad_parameter_file_is_refused(refusal, folder, tmp_path, text, message):
    file = tmp_path / "values.yaml"
    file.write_text(text)
    assert f"Error: {file}{message}" in refusal(folder, "-P", file)


def test_a_parameter_with_no_default_is_required(refusal, tmp_path):
    write_package(tmp_path, with_parameter("name: token"))
    assert 'Parameter "token" is required' in refusal(tmp_path)


def test_a_misspelt_name_in_a_template_is_traced_to_its_file(refusal, tmp_path):
    message = refusal(write_package(tmp_path, ("params.replicas", "params.replics")))
    assert message.startswith(f"Error: {tmp_path}/templates/server.yaml:6: ")
    assert 'Did you mean "replicas"?' in message


def test_syntax_errors_are_found_in_templates_that_the_plan_does_not_use(refusal, tmp_path):
    files = {"templates/a.yaml": "a: 1\nb: {{ name }\n", "templates/b.yaml": "{% fi %}"}
    task = "\ntasks:\n  - {name: later, kind: Apply, spec: {resources: [a.yaml, b.yaml]}}\n"
    message = refusal(write_package(tmp_path, ("\ntasks:\n", task), files=files))
    assert f"{tmp_path}/templates/a.yaml:2: " in message
    assert f"{tmp_path}/templates/b.yaml:1: " in message


@pytest.mark.parametrize(("plan", "count"), [("deploy", 7), ("scale", 1), ("upgrade", 9)])
def test_the_example_renders_valid_names_for_the_longest_instance(render, plan, count):
    values = "-p", "password=it's: #1", "-p", "metrics=true"
    objects = render(VALKEY, "--instance", "x" * 63, "--plan", plan, *values)

    assert len({(each["kind"], each["metadata"]["name"]) for each in objects}) == count
    for each in objects:
        assert len(each["metadata"]["name"]) <= (52 if each["kind"] == "StatefulSet" else 63)
