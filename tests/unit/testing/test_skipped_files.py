"""No assertion is skipped: a template is rendered, and a file that no step reads is an error."""

import asyncio

import pytest

from kudo_py.errors import KudoError
from kudo_py.testing.steps import has_steps, load_steps
from tests.support.samples.kuttl import named, outline, script, step, write


@pytest.fixture
def warnings():
    return []


@pytest.fixture
def load(tmp_path, warnings):
    def run(files, **variables):
        folder = write(tmp_path, files)
        return asyncio.run(load_steps(folder, {"NAMESPACE": "ns"}, warnings.append, variables))

    return run


def test_templates_are_rendered_in_every_role(load, warnings):
    files = {
        "00-make.gotmpl.yaml": named("{{ .Namespace }}{{ $_ := set .Vars `size` 0 }}"),
        "01-assert.gotmpl.yaml": named("a{{ add .Vars.size 1 }}"),
        "01-errors.gotmpl.yaml": named('{{ .Vars.unset | default "b" }}'),
        "02-folder/assert.gotmpl.yaml": named("{{ upper .Namespace }}"),
        "02-go.yaml": step("error: [more.gotmpl.yaml]") + "---\n" + named("'{{ .Namespace }}'"),
        "more.gotmpl.yaml": named("'{{ .Namespace }}'"),
    }
    assert outline(load(files, size=2)) == {
        "0-make": [["ns"], [], []],
        "1": [[], ["a3"], ["b"]],
        "2-go": [["{{ .Namespace }}"], ["NS"], ["ns"]],
    }
    assert warnings == []


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (named("{{ .Vars.unset }}"), ":4: The template prints a value that is unset"),
        (named("{{ .Namspace }}"), ":4: The template prints a value that is unset"),
        (named("{{ nothing }}"), ": The Go template fails"),
        (b"{{ 1 }}\xe9", ":1: The file is not UTF-8"),
    ],
)
def test_a_bad_template_is_an_error(load, text, said):
    with pytest.raises(KudoError, match=f"00-errors.gotmpl.yaml{said}"):
        load({"00-errors.gotmpl.yaml": text})


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("01-assert.v2.yaml", named("a")),
        ("01-assert.yaml.gotmpl", named("a")),
        ("01-assert.json", "{}"),
        ("01_errors.yaml", named("a")),
        ("01assert.yaml", named("a")),
        ("01-v1.2/assert.yaml", named("a")),
        ("01-folder/assert.yam", named("a")),
        ("01-folder/deeper/assert.yaml", named("a")),
        ("01-to-v1.2.yaml", script("false")),
    ],
)
def test_a_check_that_no_step_reads_fails_the_case(load, tmp_path, name, text):
    with pytest.raises(KudoError, match=f"{name} is in no step"):
        load({name: text})
    assert has_steps(tmp_path)


def test_files_that_are_used_or_set_aside_are_no_error(load, warnings):
    files = {
        "00-go.yaml": step("assert: [01-assert.v2.yaml]"),
        "01-go.yaml": script("envsubst < ./01-assert.yaml.in"),
        **dict.fromkeys(("01-assert.v2.yaml", "01-assert.yaml.in"), named("a")),
        **dict.fromkeys(("01-assert.yaml.disabled", "01-assert.yaml.orig"), named("b")),
    }
    assert outline(load(files)) == {"0-go": [[], ["a"], []], "1-go": [[], [], []]}
    assert warnings == []


@pytest.mark.parametrize(
    ("name", "said"), [("assert.yaml", "is ignored"), ("01-asserts.yaml", "is applied")]
)
def test_a_doubtful_name_is_a_warning(load, warnings, name, said):
    load({name: named("a")})
    assert [f"{name} {said}" in each for each in warnings] == [True]


def test_a_reference_that_checks_nothing_is_an_error(load):
    with pytest.raises(KudoError, match=r'00-go\.yaml:3: "checks" has no object'):
        load({"00-go.yaml": step("assert: [checks]"), "checks/deeper/a.yaml": named("a")})
