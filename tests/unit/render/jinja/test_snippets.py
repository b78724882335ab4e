"""The snippet library."""

import re
from pathlib import Path

import pytest

from kudo_py import kyaml
from kudo_py.engine.spec.detection import detect_engine
from kudo_py.render.jinja.snippets import VERSIONS, source_of
from tests.support.paths import REPOSITORY

IMPORT = '{% import "kudo/v2" as kudo %}\n'
FROZEN = Path(__file__).with_name("snippets")
SHELL = {"backup_functions"}  # What it does is tested, and its text may change.
MANUAL = (REPOSITORY / "docs/reference/snippets.md").read_text(encoding="utf-8")


def signatures(version):
    return re.findall(r"\{% macro ([a-z].*) %\}", source_of(version))


@pytest.mark.parametrize("version", VERSIONS)
def test_a_version_renders_what_it_always_has(author, version):
    """If this fails, undo the change and make it in a new version. Only `job` may be mended."""
    calls = FROZEN / VERSIONS[version]
    expected = kyaml.load(calls.with_suffix(".yaml").read_text(), source=version)
    assert author.document(calls.read_text(), item=7) == expected
    assert {each.partition("(")[0] for each in signatures(version)} - SHELL == expected.keys()


def test_the_second_version_has_all_of_the_first(author):
    calls = (FROZEN / "v1.j2").read_text()
    assert author.document(calls.replace("kudo/v1", "kudo/v2")) == author.document(calls)


def test_the_manual_has_each_macro_and_what_it_gives(author):
    macros = [each for version in VERSIONS for each in signatures(version)]
    assert re.findall(r"^## `(.*)`$", MANUAL, re.M) == macros
    examples = re.findall(r"```jinja\n([^`]*)```\n\n```yaml\n([^`]*)```", MANUAL)
    assert len(examples) == len(macros) - len(SHELL)
    for template, output in examples:
        assert author.document(IMPORT + template) == kyaml.load(output, source="the manual")
    opening = author.manifests({"t.yaml": re.findall(r"```jinja\n([^`]*)```", MANUAL)[0]})
    assert [each.body["kind"] for each in opening] == ["Service", "PodDisruptionBudget"]


@pytest.mark.parametrize("text", ["no", "1.10", "a: b\n---\nc: 'd", '"}] #', "{{ x }}"])
def test_a_value_stays_a_value(author, text):
    got = author.fields(
        IMPORT
        + "{% set script %}echo: {{ params.p }}\n- [{% endset %}\n"
        + "probe: {{ kudo.probe([params.p, script]).exec.command }}\n"
        + "service: {{ kudo.headless_service(params.p, {params.p: params.p}, {params.p: 1}) }}\n"
        + "peers: {{ kudo.peers(params.p, 1, 's') }}\n"
        + "job: {% call kudo.job() %}containers: [{image: {{ params.p }}}]{% endcall %}",
        p=text,
    )
    assert got["probe"] == [text, f"echo: {text}\n- ["]
    assert got["service"]["metadata"] == {"name": text}
    assert got["service"]["spec"]["selector"] == {text: text}
    assert got["service"]["spec"]["ports"] == [{"name": text, "port": 1}]
    assert got["peers"] == [f"{text}-0.s.prod.svc"]
    assert got["job"]["spec"]["template"]["spec"]["containers"][0]["image"] == text


def test_a_result_can_be_changed_like_any_map(author):
    got = author.fields(
        '{% from "kudo/v1" import pod_security, probe %}\n'
        "a:\n  <<: {{ pod_security(999) }}\n  fsGroup: 5\n"
        "b: {{ dict(probe(port=80), initialDelaySeconds=9) }}"
    )
    assert (got["a"]["runAsUser"], got["a"]["fsGroup"]) == (999, 5)
    assert (got["b"]["periodSeconds"], got["b"]["initialDelaySeconds"]) == (2, 9)


@pytest.mark.parametrize(
    ("call", "problem"),
    [
        ("pod_security(0)", "in pod_security(), user must be an integer, 1 or more."),
        ("pod_security(usr=1)", 'there is no argument "usr". Did you mean "user"?'),
        ("pod_security(1, user=1)", "user is given twice."),
        ("pod_security(1, 2)", "not more than 1 argument"),
        ("pod_security(params.uid)", 'declares no parameter "uid"'),
        ("pod_securty()", 'there is no "pod_securty" in kudo. Did you mean "pod_security"?'),
        ("container_security('no')", "read_only must be true or false."),
        ("probe()", "give a command, or a port"),
        ("probe('ping -q')", "command must be a list"),
        ("probe(['a'], port=1)", "and not both"),
        ("probe(port=1, period='10s')", "period must be an integer"),
        ("headless_service(name, {'a': 'b'})", "ports must be a map"),
        ("headless_service(name, {'a': 'b'}, {'a': '80'})", "a port must be an integer"),
        ("headless_service(none, {'a': 'b'}, {})", "name must be text"),
        ("peers(name)", "replicas must be an integer"),
        ("disruption_budget(name, {})", "selector must be a map of labels"),
        ("disruption_budget(name, {'a': 'b'}, 1, 1)", "and not both"),
        ("disruption_budget(name, {'a': 'b'}, -1)", "a number of pods, or a share"),
        ("probe(port='80')", "the port's number is text"),
        ("job({'containers': [{}], 'securityContext': {}}, 5)", "would replace user"),
        ("placement({}, spread='zones')", "selector must be a map of labels"),
        ("placement(none, spread='zone')", 'spread must be "preferred", "nodes" or "zones"'),
        ("placement(none, ['a'])", "node_selector must be a map"),
        ("placement(none, tolerations={})", "tolerations must be a list"),
        ("network_policy(name, {'a': 'b'}, ['80'], [{}])", "ports must be numbers"),
        ("network_policy(name, {'a': 'b'}, [80], {})", "clients must be a list"),
        ("claim_spec('0')", "size must be more than nothing"),
        ("backup_name(run_id, 'auto-mine')", "marks what retention deletes"),
        ("job()", "give the spec of a pod"),
        ("job({'containers': ['a']})", "containers must be a list of containers."),
        ("job({'containers': 3})", "containers must be a list of containers."),
        ("job({'containers': [{}]}, user='me')", "in job(), user must be an integer"),
    ],
)
def test_a_wrong_call_is_an_error_at_its_own_line(author, call, problem):
    error = author.error(IMPORT + "\nv: {{ kudo." + call + " }}")
    assert (error.template, error.line) == ("t.yaml", 3)
    assert problem in error.problem


@pytest.mark.parametrize("fault", ["b: {{ params.nothing }}", "a: 2"])
def test_a_fault_in_the_body_of_a_call_is_at_its_own_line(author, fault):
    error = author.error(IMPORT + "{% call kudo.job() %}\na: 1\n" + fault + "\n{% endcall %}")
    assert (error.template, error.line) == ("t.yaml", 4)


@pytest.mark.parametrize("name", ["kudo/v3", "kudo", "kudo/v1.j2"])
def test_an_unknown_version_says_which_there_are(author, name):
    error = author.error(f'\n{{% import "{name}" as kudo %}}')
    assert error.line == 2
    known = "This kudo has: kudo/v1, kudo/v2."
    assert error.problem == f'there is no snippet library "{name}". {known}'


def test_no_file_can_take_the_place_of_a_version(author):
    files = {"kudo/v1": "", "kudo/v7": "", "kudo/values.j2": ""}
    errors = author.check(files)
    assert [each.template for each in errors] == ["kudo/v1", "kudo/v7"]
    assert "Rename the file" in errors[0].problem
    assert author.fields(IMPORT + "v: {{ kudo.peers('a', 0) }}", files) == {"v": []}


def test_importing_it_shows_that_a_package_is_jinja():
    job = IMPORT + "{% call kudo.job() %}\ncontainers: [{name: a, image: a}]\n{% endcall %}"
    assert detect_engine({"job.yaml": job}) == "jinja"
