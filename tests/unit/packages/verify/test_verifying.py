"""What the linter finds beyond loading, in Jinja and in Go templates."""

import asyncio
import re

import pytest

from kudo_py.packages import load_package
from kudo_py.packages.files.findings import PackageError
from kudo_py.packages.files.folder import Folder
from kudo_py.packages.sources.resolver import PackageResolver
from kudo_py.packages.verify import verify
from kudo_py.render import Renderer
from tests.support.paths import REPOSITORY
from tests.support.samples.package import FILES, with_parameter, write_package

COMPLETE = ("appVersion: 1.10", "kubernetesVersion: 1.30.0")
IN_GO = [
    ("Engine: jinja", "Engine: go"),
    ("{{ params.labels }}", "{{ toJson .Params.labels }}"),
    ("{{ params.", "{{ .Params."),
    ("{{ name }}", "{{ .Name }}"),
]
POD = """\
apiVersion: v1
kind: Pod
spec:
  volumes: [{name: out, emptyDir: {}}]
  initContainers: [{name: make, image: busybox, volumeMounts: [{name: out, mountPath: /out}]}]
"""
PIPE = (
    "{name: cert, kind: Pipe, spec: {pod: pod.yaml, pipe: [{file: /out/a, kind: Secret, key: a}]}}"
)


@pytest.fixture(scope="module")
def report_on(tmp_path_factory):
    with asyncio.Runner() as runner:
        renderer, bases = Renderer(), PackageResolver(tmp_path_factory.mktemp("home"))
        yield lambda folder, checks=(): runner.run(verify(Folder(folder), renderer, checks, bases))
        runner.run(renderer.__aexit__())


@pytest.fixture
def lint(report_on, tmp_path):
    """The findings in the edited sample, as `E file:line: message`, or with W."""

    def run(*edits, files=None, checks=()):
        report = report_on(write_package(tmp_path, COMPLETE, *edits, files=files), checks)
        marked = [*(f"E {each}" for each in report.errors), *(f"W {w}" for w in report.warnings)]
        return [line.replace(f"{tmp_path}/", "") for line in marked]

    return run


@pytest.fixture(params=["jinja", "go"])
def either(request, lint):
    first = IN_GO if request.param == "go" else ()
    return lambda *edits, **rest: lint(*first, *edits, **rest)


def in_config(text):
    """An edit that adds to config.yaml's data, from line 7."""
    return "\ndata:\n", f"\ndata:\n{text}\n"


def with_task(declaration):
    return "\ntasks:\n", f"\ntasks:\n  - {declaration}\n"


def used_parameter(settings, name="p"):
    return with_parameter(f"{{name: {name}, trigger: deploy, {settings}}}")


def check(found, *expected):
    """Each expectation is the start of a finding and a part of it, with ` ... ` between."""
    assert len(found) == len(expected), found
    for finding, wanted in zip(found, expected, strict=True):
        start, _, part = wanted.partition(" ... ")
        assert finding.startswith(start) and part in finding, found


@pytest.mark.parametrize("name", ["password", "PGPASSWORD", "admin-pass", "apiKey", "clientSecret"])
def test_a_name_like_a_secrets_needs_a_decision(lint, name):
    unmarked = used_parameter("default: a", name)
    check(lint(unmarked), "E params.yaml:2: ... is named like a secret")
    check(lint(*IN_GO, unmarked), "W params.yaml:2: ... is named like a secret")
    for decision in ("secret: true", "secret: false", "generate: true"):
        assert lint(used_parameter(decision, name)) == []


@pytest.mark.parametrize("name", ["passwordFile", "tlsSecret", "topologyKey", "bypass", "useToken"])
def test_a_name_that_is_only_about_a_secret_needs_none(lint, name):
    assert lint(used_parameter("default: a", name)) == []


def test_a_sound_package_has_no_finding(either):
    assert either() == []


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (("kubernetesVersion: 1.30.0", "#"), "E operator.yaml:1: `kubernetesVersion` is missing"),
        (("1.30.0", "new"), "E operator.yaml:3: `kubernetesVersion` must be a semantic"),
        (("\ntasks:", "\nappVersion: new\ntasks:"), "E operator.yaml:5: `appVersion` must be"),
        (("\ntasks:", "\nkudoVersion: x\ntasks:"), "E operator.yaml:5: `kudoVersion` must be"),
        (("\ntasks:", "\nnamespaceManifest: a\ntasks:"), "E operator.yaml:5: ... unknown template"),
        (("trigger: relabel", "trigger: x"), "E params.yaml:10: ... cannot run"),
        (used_parameter("default: a", "IMAGE"), "E params.yaml:12: ... only in case"),
        (used_parameter("default: a", "image"), "E params.yaml:12: ... declared twice"),
        (used_parameter("default: a", '"a,b"'), 'E params.yaml:2: ... has ";" or ","'),
        (used_parameter("type: integer, default: a"), "E params.yaml:2: ... must be an integer"),
        (used_parameter("type: integer, enum: [1, a]"), "E params.yaml:2: ... must be an integer"),
        (used_parameter("default: c, enum: [a, b]"), "E params.yaml:2: ... Choose from"),
        (used_parameter("enum: []"), "E params.yaml:2: ... empty `enum`"),
        (used_parameter("immutable: true, required: false"), "E params.yaml:2: ... is immutable"),
        (used_parameter("advanced: true"), "E params.yaml:2: ... is advanced"),
        (used_parameter("group: net"), 'E params.yaml:2: ... unknown group "net"'),
        (("parameters:", "groups: [{name: a/b}]\nparameters:"), 'E params.yaml:1: ... has "/"'),
        (("parameters:", "groups: [{name: a}, {name: a}]\nparameters:"), "E params.yaml:1: Group"),
        (in_config("   a: b"), "E templates/config.yaml:8:"),
        (("kind: Deployment", "#"), "E templates/server.yaml:1: ... has no kind"),
        (in_config("  a: {{ ( }}"), "E templates/config.yaml:7:"),
        (with_parameter("name: idle"), 'W params.yaml:2: Parameter "idle" is not used'),
        (with_task("{name: idle, kind: Dummy}"), 'W operator.yaml:6: Task "idle" is not used'),
        (("templateEngine:", "#"), "W operator.yaml:1: ... Add `templateEngine: "),
    ],
)
def test_a_fault_is_found_once_at_its_line(either, edit, expected):
    check(either(edit), expected)


@pytest.mark.parametrize("mark", ["kudo.dev/keep", "kudo.dev/replace"])
def test_our_annotations_say_true_or_false(either, mark):
    def annotated(value):
        return "\ndata:\n", f"\n  annotations:\n    {mark}: {value}\ndata:\n"

    check(either(annotated("ture")), f'E templates/config.yaml ... {mark} must be "true" or')
    assert either(annotated('"true"')) == []


def test_an_unused_task_is_checked_too(either):
    found = either(with_task("{name: idle, kind: Aply}"))
    check(found, 'E operator.yaml:6: ... Did you mean "Apply"?', "W operator.yaml:6:")


def test_findings_of_every_sort_come_together(lint):
    found = lint(
        ("[server]", "[server, sever]"),
        used_parameter("enum: []"),
        in_config("  a: {{ params.greting }}\n   b: ["),
        ("[server.yaml]", "[server.yaml, binary.yaml]"),
        ("{{ params.image }}", "{{ params.image"),
        files={"templates/binary.yaml": b"\xff"},
    )
    places = [finding.partition(": ")[0].removeprefix("E ") for finding in found]
    assert places == [
        "operator.yaml:22",
        "params.yaml:2",
        "templates/binary.yaml:1",
        "templates/config.yaml:7",
        "templates/config.yaml:8",
        "templates/server.yaml:17",
    ]


@pytest.mark.parametrize(
    ("hidden", "problem"),
    [
        ("{{ params.greting }}", 'Did you mean "greeting"?'),
        ("{{ params['greting'] | default(1) }}", 'Did you mean "greeting"?'),
        ("{{ params.get('greting') }}", 'Did you mean "greeting"?'),
        ("{{ namespce }}", 'Did you mean "namespace"?'),
        ("{{ operator.appVersion }}", 'Did you mean "app_version"?'),
        ("{{ pipes.cert }}", 'no Pipe task makes the key "cert"'),
        ("{% include 'sever.yaml' %}", 'Did you mean "server.yaml"?'),
    ],
)
def test_jinja_is_read_in_branches_that_the_defaults_skip(lint, hidden, problem):
    found = lint(in_config(f"{{% if false %}}\n{hidden}{{% endif %}}"))
    check(found, f"E templates/config.yaml:8: ... {problem}")


@pytest.mark.parametrize(
    ("hidden", "problem"),
    [
        ("é{{ .Params.greting }}", 'Did you mean "greeting"?'),
        ("{{ range until 2 }}{{ .x }}{{ $.Params.greting }}{{ end }}", '"greting"'),
        ("{{ with .Params }}{{ .greting }}{{ end }}", '"greting"'),
        ("{{ $p := .Params }}{{ eq ($p).greting 1 }}", '"greting"'),
        ('{{ block "b" .Params }}{{ .greting }}{{ template "b" . }}{{ end }}', '"greting"'),
        ("{{ .Namespce }}", 'Did you mean ".Namespace"?'),
        ("{{ .Pipes.cert }}", 'no Pipe task makes the key "cert"'),
        ('{{ template "absent" }}', 'defines no template "absent"'),
    ],
)
def test_go_is_read_in_branches_that_the_defaults_skip(lint, hidden, problem):
    found = lint(*IN_GO, in_config(f"{{{{ if false }}}}\n{hidden}{{{{ end }}}}"))
    check(found, f"E templates/config.yaml:8: ... {problem}")


def test_a_lookup_that_go_lets_pass_is_a_warning(lint):
    found = lint(*IN_GO, in_config('  a: "{{ index .Params "greting" }}"'))
    check(found, 'W templates/config.yaml:7: ... Did you mean "greeting"?')


@pytest.mark.parametrize(
    ("first", "use"),
    [
        ((), "{{ params | length }}"),
        ((), "{% for key, value in params.items() %}{{ key }}{% endfor %}"),
        ((), "{{ previous and previous.idle }}"),
        (IN_GO, "{{ range $key, $value := .Params }}{{ $key }}{{ end }}"),
        (IN_GO, '{{ index .Params "idle" }}'),
        (IN_GO, "{{ $p := 1 }}{{ $p = .Params }}{{ $p.idle }}"),
    ],
)
def test_a_parameter_that_is_read_indirectly_is_used(lint, first, use):
    assert lint(*first, with_parameter("{name: idle, default: a}"), in_config(f"  a: a{use}")) == []


def test_partials_are_used_and_see_the_variables_of_their_callers(lint):
    files = {
        "templates/_a.yaml": "  a: {{ own }}{{ twice(params.idle) }}\n",
        "templates/_m.j2": "{% macro double(x) %}{{ x }}{{ x }}{% endmacro %}",
    }
    caller = "{% from '_m.j2' import double as twice %}{% set own = 1 %}{% include '_a.yaml' %}"
    assert lint(with_parameter("name: idle"), in_config(caller), files=files) == []


def test_a_stray_manifest_is_checked_and_any_other_stray_file_only_warns(lint):
    files = {"templates/old.yaml": "{{ params.gone }}", "templates/README.md": "{{ .Name }}"}
    check(
        lint(files=files),
        'E templates/old.yaml:1: ... "gone"',
        "W templates/README.md: The template is not used",
        "W templates/README.md:1:",
        "W templates/old.yaml: The template is not used",
    )


def test_a_toggle_that_is_off_is_rendered(either):
    toggle = ("Apply\n    spec:\n      resources: [s", "Toggle\n    spec:\n      resources: [s")
    switch = ("[server.yaml]", "[server.yaml]\n      parameter: lit")
    declared = with_parameter("{name: lit, type: boolean, default: false}")
    found = either(toggle, switch, declared, ("kind: Deployment", "#"))
    check(found, "E templates/server.yaml:1:")


def test_each_template_of_a_task_is_tried_and_then_all_together(lint):
    both = ("[config.yaml]", "[config.yaml, copy.yaml]")
    found = lint(both, in_config("  ["), files={"templates/copy.yaml": "kind: Pod"})
    check(found, "E templates/config.yaml:", "E templates/copy.yaml:1:")
    found = lint(both, files={"templates/copy.yaml": FILES["templates/config.yaml"]})
    check(found, "E templates/copy.yaml: ... twice")


def test_a_pipe_is_known_only_in_the_plans_that_make_it(lint):
    edits = with_task(PIPE), ("tasks: [server]", "tasks: [cert, server]")
    files = {"templates/pod.yaml": POD}
    assert lint(*edits, ("{{ params.image }}", "{{ params.image ~ pipes.a }}"), files=files) == []
    found = lint(*edits, in_config("  a: {{ pipes.a }}"), files=files)
    check(found, 'E templates/config.yaml:7: ... (In plan "relabel".)')
    found = lint(*edits, files={"templates/pod.yaml": POD.replace("emptyDir", "secret")})
    check(found, "E templates/pod.yaml: ... emptyDir")


def test_a_parameter_file_is_a_map_and_not_an_object(either):
    task = with_task("{name: db, kind: KudoOperator, spec: {package: db, parameterFile: db.yaml}}")
    edits = task, ("tasks: [server]", "tasks: [db, server]")
    assert either(*edits, files={"templates/db.yaml": "size: 1"}) == []
    check(either(*edits, files={"templates/db.yaml": "[1]"}), "E templates/db.yaml: ... a map")


def test_a_namespace_belongs_in_the_namespace_manifest(lint):
    namespace = "apiVersion: v1\nkind: Namespace\nmetadata: {name: a}\n"
    named = ("\ntasks:", "\nnamespaceManifest: ns.yaml\ntasks:")
    applied = ("[server.yaml]", "[server.yaml, ns.yaml]")
    files = {"templates/ns.yaml": namespace}
    assert lint(named, in_config("  kind: Namespace"), files=files) == []
    check(lint(applied, files=files), "W templates/ns.yaml:2:")
    check(lint(*IN_GO, applied, files=files), "E templates/ns.yaml:2:")
    in_flow = {"templates/ns.yaml": "\n{apiVersion: v1, kind: Namespace, metadata: {name: a}}"}
    check(lint(*IN_GO, applied, files=in_flow), "E templates/ns.yaml:2:")
    for wrong in (f"{namespace}---\n{namespace}", POD, ""):
        check(lint(named, files={"templates/ns.yaml": wrong}), "E templates/ns.yaml")


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("  a: {{ params.p | int(none) + 1 }}", []),
        ("  a: {{ params.p.split('://')[1] }}", ["W templates/config.yaml:7: ... made-up value"]),
        ("{% if params.p | length < 20 %}\n{{ fail('short') }}{% endif %}", ["W templates/co"]),
        ("  a: {{ params.p }}\n  b: {{ 1 / 0 }}", ["E templates/config.yaml:8:"]),
    ],
)
def test_a_made_up_value_never_makes_a_package_invalid(lint, line, expected):
    check(lint(with_parameter("name: p"), in_config(line)), *expected)


@pytest.mark.parametrize(
    ("checks", "problems"),
    [
        (["display"], ["`displayName` that starts in lower", '`displayName` that ends in ":"']),
        (["desc"], ["`description` that does not end"]),
        (["hint", "type", "hasgroup"], ["no `hint`", "no `type`", "no `group`"]),
        (["groups"], ['Group "g" has no `description`']),
    ],
)
def test_param_checks_look_at_the_texts_for_forms(lint, checks, problems):
    edits = [
        used_parameter("displayName: 'size:', description: How big"),
        ("parameters:", "groups: [{name: g, displayName: General}]\nparameters:"),
    ]
    found = [each for each in lint(*edits, checks=checks) if re.match(r"W params.yaml:[13]:", each)]
    assert len(found) == len(problems)
    assert all(any(problem in each for each in found) for problem in problems)
    assert set(found) < set(lint(*edits, checks=["all"]))


def test_a_kudo_package_still_loads_with_what_kudo_would_install(tmp_path):
    package = load_package(write_package(tmp_path, *IN_GO, ("trigger: relabel", "trigger: x")))
    assert "cannot run" in package.warnings[0].message


def test_a_kudo_package_has_keys_in_any_case_and_twice(tmp_path):
    edits = ("default: hello", "Default: hello"), ("default: 1\n", "default: 1\n    default: 2\n")
    package = load_package(write_package(tmp_path, *IN_GO, *edits))
    defaults = package.parsed_version("").defaults
    assert (defaults["greeting"], defaults["replicas"]) == ("hello", "2")
    assert [(each.file.name, each.line) for each in package.warnings] == [
        ("params.yaml", 3),
        ("params.yaml", 7),
    ]


def test_unreadable_parameters_hide_no_syntax_error(either):
    found = either(in_config("  a: {{ ( }}"), files={"params.yaml": "parameters: none"})
    check(found, "E params.yaml:1:", "E templates/config.yaml:7:")


def test_the_bundled_operators_have_no_finding(report_on):
    folders = [file.parent for file in REPOSITORY.glob("operators/*/*/operator.yaml")]
    reports = [report_on(folder) for folder in folders]
    assert reports
    assert [report.errors + report.warnings for report in reports] == [[]] * len(reports)


def test_kudos_packages_are_valid(report_on, corpus):
    folders = [file.parent for file in corpus.glob("**/operator.yaml")]
    assert folders
    assert [error for folder in folders for error in report_on(folder).errors] == []


def test_a_bad_expression_is_an_error_at_its_line_of_operator_yaml(lint, tmp_path):
    rule = "health: [{apiVersion: v1, kind: Pod, healthy: 'self.'}]\ntasks:\n"
    (found,) = [each for each in lint(("\ntasks:\n", f"\n{rule}")) if each.startswith("E ")]
    assert re.match(r"E operator.yaml:\d+: In health\[0\].healthy: this is not valid CEL", found)

    async def load():
        async with Renderer() as renderer:
            await load_package(tmp_path).check_templates(renderer)

    with pytest.raises(PackageError, match="not valid CEL"):
        asyncio.run(load())
