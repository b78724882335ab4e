"""Packages with `.star` templates: what is loaded, rendered and verified."""

import pytest

from kudo_py import kyaml
from kudo_py.packages import load_package
from tests.support.samples.package import PUBLISHABLE, with_parameter, write_package

IN_STARLARK = PUBLISHABLE, ("[config.yaml]", "[config.star]"), ("[server.yaml]", "[server.star]")
UNNAMED = "templateEngine: jinja\n", ""
FILES = {
    "templates/config.yaml": None,
    "templates/server.yaml": None,
    "templates/lib/objects.star": """\
def config_map(ctx, role, **data):
    metadata = {"name": ctx.name + role, "labels": ctx.params.labels}
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}
""",
    "templates/config.star": """\
load("lib/objects.star", "config_map")

def main(c):
    return config_map(c, "-config", greeting = c.params.get("greeting"), state = c["params"].state)
""",
    "templates/server.star": """\
load("lib/objects.star", "config_map")

def main(ctx):
    image = ctx.params["image"].split(":")[0]
    return [config_map(ctx, "-%d" % n, image = image) for n in range(ctx.params.replicas)]
""",
}


@pytest.fixture
def package(tmp_path):
    def write(*edits, more="", files=None):
        """`more` goes into the `main` of server.star, from line 4, in a branch that never runs."""
        branch = f"    if not ctx.name: {more}\n" if more else ""
        server = FILES["templates/server.star"].replace("    image =", f"{branch}    image =")
        files = FILES | {"templates/server.star": server} | (files or {})
        return write_package(tmp_path / "web", *IN_STARLARK, *edits, files=files)

    return write


@pytest.fixture
def findings(kudo, package):
    def verify(*edits, **options):
        result = kudo("package", "verify", package(*edits, **options))
        return [line for line in (result.out + result.err).splitlines() if "/web/" in line]

    return verify


def test_starlark_alone_has_jinjas_defaults(package):
    assert load_package(package(UNNAMED)).parsed_version("default").conventions.engine == "jinja"


def test_values_are_typed_beside_go_templates_which_get_text(kudo, package):
    go = "{apiVersion: v1, kind: Secret, metadata: {name: {{ printf `%T` .Params.replicas }} }}"
    edits = UNNAMED, ("[config.star]", "[config.star, go.yaml]")
    folder = package(*edits, files={"templates/go.yaml": go})

    result = kudo("package", "render", folder, "--instance", "db", "-p", "replicas=2")

    names = [each["metadata"]["name"] for each in kyaml.load_all(result.out, source="the output")]
    assert names == ["db-config", "string", "db-0", "db-1"]


@pytest.mark.parametrize("engine", ["jinja", "go"])
def test_a_sound_package_has_no_findings(findings, engine):
    assert findings(("Engine: jinja", f"Engine: {engine}")) == []


@pytest.mark.parametrize(
    ("more", "problem"),
    [
        ("ctx.params.imag", 'declares no parameter "imag". Did you mean "image"?'),
        ("ctx.inputs['to']", 'no plan declares the input "to"'),
        ("ctx.outputs.url", 'nothing declares or sets the output "url"'),
        ("ctx.pipes.cert", 'no Pipe task makes the key "cert"'),
        ("ctx.namespce", 'Did you mean "namespace"?'),
        ("ctx.operator.versio", 'Did you mean "version"?'),
        ("config_mp()", 'Did you mean "config_map"?'),
    ],
)
def test_a_wrong_name_is_found_in_any_branch(findings, more, problem):
    (finding,) = findings(more=more)
    assert "server.star:4: " in finding
    assert problem in finding


def test_what_is_unused_is_found(findings):
    stray = {"templates/old.star": "OLD = 1"}
    found = "\n".join(findings(with_parameter("{name: spare, default: a}"), files=stray))
    assert found.count("is not used") == 2
    assert 'Parameter "spare"' in found
    assert "old.star" in found


@pytest.mark.parametrize(
    "more",
    [
        "params = ctx.params; params.spare",
        "ctx.params['spa' + 're']",
        "ctx.params.items()",
        "ctx.get('params').spare",
        "(lambda other: other.params.spare)(ctx)",
        "(lambda other: other.params.unheard_of)({}); ctx.previous.spare",
        "(lambda params, **rest: params.spare)(**ctx)",
        "to_json(ctx)",
    ],
)
def test_a_parameter_that_may_be_read_is_not_called_unused(findings, more):
    assert findings(with_parameter("{name: spare, default: a}"), more=more) == []


def test_a_fault_in_a_loaded_file_is_reported_once(findings):
    lib = FILES["templates/lib/objects.star"].replace("+ role", "+ rol")
    (finding,) = findings(files={"templates/lib/objects.star": lib})
    assert 'lib/objects.star:2: "rol" is not defined.' in finding
