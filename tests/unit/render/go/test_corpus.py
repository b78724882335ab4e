"""KUDO's community packages, against what KUDO itself made of them."""

import json
from dataclasses import replace
from unittest.mock import Mock

import pytest

from kudo_py.packages import load_package
from kudo_py.render import Context
from kudo_py.render.cache import SizedCache
from kudo_py.render.go import GoTemplates, program, syntax
from tests.support.samples.render_context import CONTEXT


def context_of(recorded, params):
    return Context(
        name=recorded["Name"],
        namespace=recorded["Namespace"],
        params=params,
        previous=None,
        operator_name=recorded["OperatorName"],
        operator_version=recorded["OperatorVersion"],
        app_version=recorded["AppVersion"],
        plan=recorded["PlanName"],
        phase=recorded["PhaseName"],
        step=recorded["StepName"],
        run=1,
        pipes=recorded["Pipes"] or {},
    )


def test_every_render_of_kudo_comes_out_byte_for_byte(corpus):
    files = sorted((corpus / "renders").glob("*.json"))
    assert files
    for file in files:
        record = json.loads(file.read_bytes())
        folder = corpus / "packages" / file.name.partition(".")[0] / "templates"
        for name, expected in record["templates"].items():
            templates = GoTemplates({name: (folder / name).read_bytes().decode()})
            output = templates.output(name, context_of(expected["context"], record["params"]))
            assert output.text == expected["text"], (file.name, name)
            list(output.documents())


def test_defaults_reach_templates_as_they_did_in_kudo(corpus):
    files = sorted((corpus / "renders").glob("*.defaults.json"))
    assert files
    for file in files:
        folder = corpus / "packages" / file.name.partition(".")[0]
        parsed_version = load_package(folder).parsed_version("default")
        theirs = json.loads(file.read_bytes())["params"]
        assert theirs.keys() == parsed_version.defaults.keys()
        for name, parameter in parsed_version.parameters.items():
            if parameter.default is not None:
                assert parsed_version.defaults[name] == theirs[name], (file.name, name)


@pytest.fixture
def parse(monkeypatch):
    """The real parser, counted, behind an empty cache of the real size."""
    monkeypatch.setattr(program, "_programs", SizedCache(program.CACHE_BYTES))
    monkeypatch.setattr(syntax, "parse", Mock(wraps=syntax.parse))
    return syntax.parse


def test_only_the_first_instance_of_kafka_parses_its_templates(corpus, parse):
    record = json.loads((corpus / "renders" / "kafka.defaults.json").read_bytes())
    files = load_package(corpus / "packages" / "kafka").parsed_version("default").spec.templates
    with_actions = sum("{{" in files[name] for name in record["templates"])
    assert with_actions > 20
    for number in range(3):
        templates = GoTemplates(files)
        for name, expected in record["templates"].items():
            context = context_of(expected["context"], record["params"])
            list(templates.render(name, replace(context, name=f"kafka-{number}")))
        assert parse.call_count == with_actions


def test_a_template_is_parsed_again_only_when_it_changes(parse):
    def render(source, name):
        (document,) = GoTemplates({"t": source}).render("t", replace(CONTEXT, name=name))
        return document.data, parse.call_count

    assert render("a: {{ .Name }}", "one") == ({"a": "one"}, 1)
    assert render("a: {{ .Name }}", "two") == ({"a": "two"}, 1)
    assert render("b: {{ .Name }}", "two") == ({"b": "two"}, 2)
