"""`imports` in `kudo package verify` and `render`."""

import pytest

from kudo_py import render_package, verify_package
from tests.support.samples.package import PUBLISHABLE, with_task, write_flavour, write_package

LIBRARY = """\
{% macro greeting() %}{{ params.greeting }}{% endmacro %}
{% macro members() %}{{ range(params.replicas) | list }}{% endmacro %}
{% macro role(answer) %}{{ (answer | from_json).role }}{% endmacro %}
{% macro answer() %}{{ outputs.answer }}{% endmacro %}
"""
ASK = "kind: Exec, spec: {pod: 'web-{{ item }}', command: [role], output: answer}"


def package(folder, *edits, imports="{lib: _lib.j2}", library=LIBRARY):
    return write_package(
        folder,
        PUBLISHABLE,
        ("\ntasks:\n", f"\nimports: {imports}\ntasks:\n"),
        ("{{ params.greeting }}", "{{ lib.greeting() }}"),
        *with_task(ASK, "forEach: lib.members()"),
        *edits,
        files={"templates/_lib.j2": library},
    )


def findings(folder):
    report = verify_package(folder)
    return [str(each).removeprefix(f"{folder}/") for each in (*report.errors, *report.warnings)]


def test_what_only_an_import_reads_is_in_use(tmp_path):
    assert findings(package(tmp_path)) == []
    assert render_package(tmp_path, {"greeting": "hi"})[0]["data"]["greeting"] == "hi"


@pytest.mark.parametrize(
    ("imports", "expected"),
    [
        ("{lib: _lib.j2, params: _lib.j2}", 'The import "params" would hide the variable `params`'),
        ("{lib: _lib.j2, range: _lib.j2}", "would hide Jinja's own `range`"),
        ("{lib: _lib.j2, my-lib: _lib.j2}", 'The import "my-lib" needs another name'),
        ("{lib: _lib.j2, b: lib.j2}", 'unknown template "lib.j2". Did you mean "_lib.j2"?'),
        ("{lib: _lib.j2, kudo: kudo/v1}", 'The import "kudo" is not used'),
    ],
)
def test_a_mistake_in_the_declaration_has_its_line(tmp_path, imports, expected):
    (found,) = findings(package(tmp_path, imports=imports))
    assert found.startswith("operator.yaml:6: ") and expected in found


def test_a_misspelt_macro_is_found_in_a_branch_that_does_not_run(tmp_path):
    edit = "lib.greeting()", "lib.greeting() if true else lib.gretting()"
    assert findings(package(tmp_path, edit)) == [
        'templates/config.yaml:7: there is no "gretting" in lib. Did you mean "greeting"?'
    ]


def test_a_cycle_is_found(tmp_path):
    (found,) = findings(package(tmp_path, library=LIBRARY + "{% set a = lib.greeting() %}"))
    assert found.startswith("templates/_lib.j2:5: ") and "(lib -> lib)" in found


@pytest.mark.parametrize("use", ["lib.role(outputs.answer)", "lib.answer().role"])
def test_an_output_that_only_a_real_run_has_is_no_error(tmp_path, use):
    later = [
        ("tasks:\n  - {name: q", "tasks:\n  - {name: act, kind: Exec, spec: SPEC}\n  - {name: q"),
        ("SPEC", f"{{pod: web, command: [echo, '{{{{ {use} }}}}']}}"),
        ("  relabel:", "          - {name: act, tasks: [act]}\n  relabel:"),
    ]
    assert findings(package(tmp_path, *later)) == []
    assert len(render_package(tmp_path)) == 2


def test_a_flavour_replaces_an_import(tmp_path):
    package(tmp_path / "web")
    own = LIBRARY.replace("{{ params.greeting }}", "{{ params.greeting }}!")
    flavour = write_flavour(tmp_path / "loud", "imports: {lib: _loud.yaml}", _loud=own)
    assert render_package(flavour)[0]["data"]["greeting"] == "hello!"


def test_a_jinja_flavour_of_a_go_package_imports_with_typed_values(tmp_path):
    write_package(
        tmp_path / "web",
        ("Engine: jinja", "Engine: go"),
        ("{{ params.labels }}", "{{ toJson .Params.labels }}"),
        ("{{ params.", "{{ .Params."),
        ("{{ name }}", "{{ .Name }}"),
    )
    flavour = write_flavour(
        tmp_path / "more",
        "templateEngine: jinja\nimports: {lib: _lib.yaml}",
        _lib="{% set more = params.replicas + 1 %}",
        config='{apiVersion: v1, kind: ConfigMap, metadata: {name: "c{{ lib.more }}"}}',
    )
    assert render_package(flavour)[0]["metadata"]["name"] == "c2"
