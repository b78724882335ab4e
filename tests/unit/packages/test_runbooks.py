"""Plans with inputs, items, commands and outputs, under `verify`, `render` and `list`."""

import asyncio

import pytest

from kudo_py import kyaml
from kudo_py.packages.files.folder import Folder
from kudo_py.packages.verify import verify
from kudo_py.render import Renderer
from tests.support.samples.package import FILES, write_package

OPERATOR = """\
name: db
operatorVersion: 1.0.0
kubernetesVersion: 1.30.0
templateEngine: jinja
tasks:
  - {name: config, kind: Apply, spec: {resources: [config.yaml]}}
  - {name: copy, kind: Apply, spec: {resources: [copy.yaml]}}
  - {name: user, kind: Apply, spec: {resources: [user.yaml]}}
  - name: ask
    kind: Exec
    spec:
      pod: "{{ outputs.primary }}"
      command: [ask, "{{ params.flag }}", "{{ params.password | upper }}", 5]
      stdin: "{% include 'ask.sql' %}"
      output: token
  - {name: pause, kind: Wait, spec: {apiVersion: v1, kind: Pod, name: a, condition: inputs.deep}}
outputs:
  - {name: primary, default: "{{ name }}-0"}
  - {name: endpoint, value: "{{ name }}:{{ params.port }}"}
plans:
  deploy:
    phases:
      - name: main
        steps:
          - {name: ask, tasks: [ask]}
          - {name: config, tasks: [config]}
          - {name: users, tasks: [user], forEach: params.users, when: params.managed and item.on}
  backup:
    description: Copies the data.
    inputs:
      - {name: label, description: Its name.}
      - {name: copies, type: integer, default: 2}
      - {name: deep, type: boolean, required: false}
    phases:
      - name: main
        steps:
          - {name: copy, tasks: [copy, pause], forEach: range(inputs.copies) | list}
"""
PARAMS = """\
parameters:
  - {name: users, type: array, default: []}
  - {name: managed, type: boolean, default: true}
  - {name: flag, default: -v}
  - {name: port, type: integer, default: 80}
  - {name: password, generate: true, immutable: true, required: false}
"""


def config_map(name, value):
    return f"apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\ndata:\n  a: {value}\n"


TEXTS = {
    "operator.yaml": OPERATOR,
    "params.yaml": PARAMS,
    "templates/ask.sql": "SELECT 1",
    "templates/config.yaml": config_map("config", '"{{ outputs.primary }} {{ outputs.token }}"'),
    "templates/copy.yaml": config_map(
        "{{ inputs.label }}-{{ item }}", "{{ outputs.endpoint }}/{{ item + 1 }}"
    ),
    "templates/user.yaml": config_map("{{ item.name }}", "x"),
}
NEEDS_A_REAL_OUTPUT = "outputs.token }}", "(outputs.token | from_json).id }}"


@pytest.fixture
def package(tmp_path):
    def write(old="", new=""):
        assert any(old in text for text in TEXTS.values())
        files = {name: text.replace(old, new) for name, text in TEXTS.items()}
        return write_package(tmp_path / "db", files=dict.fromkeys(FILES) | files)

    return write


@pytest.fixture(scope="module")
def findings():
    def run(folder):
        report = runner.run(verify(Folder(folder), renderer))
        marked = [*(f"E {each}" for each in report.errors), *(f"W {w}" for w in report.warnings)]
        return [line.replace(f"{folder}/", "") for line in marked]

    with asyncio.Runner() as runner:
        renderer = Renderer()
        yield run
        runner.run(renderer.__aexit__())


@pytest.mark.parametrize("edit", [(), NEEDS_A_REAL_OUTPUT, ("array, default: []", "array")])
def test_a_sound_package_has_no_finding(findings, package, edit):
    assert findings(package(*edit)) == []


@pytest.mark.parametrize(
    ("old", "new", "start", "message"),
    [
        ("inputs.label", "inputs.lable", "E templates/copy.yaml:4", 'Did you mean "label"?'),
        ("outputs.token", "outputs.tokn", "E templates/config.yaml:6", 'Did you mean "token"?'),
        ("outputs.token", "outputs.endpoint", "E templates/config.yaml:6", "endpoint"),
        ("outputs.token", "inputs.label", "E templates/config.yaml:6", "label"),
        ("item + 1", "item.name", "E templates/copy.yaml:6", '(In plan "backup".)'),
        ("params.flag", "params.flag + 1", "E operator.yaml:13", "command[1]"),
        ("params.flag", "outputs.token", "E operator.yaml:13", "token"),
        ("inputs.deep", "inputs.dep", "E operator.yaml:16", 'Did you mean "deep"?'),
        ("params.port", "params.port.number", "E operator.yaml:19", "outputs[1].value"),
        ("params.managed and", "params.manged and", "E operator.yaml:27", '"managed"?'),
        ("range(inputs.copies) | list", "inputs.copies", "E operator.yaml:37", "list"),
        ("description: Its name.", "trigger: deploy", "E operator.yaml:31", "only a parameter"),
        ("description: Its name.", "generate: true", "E operator.yaml:31", "only a parameter"),
        ("inputs.deep", "has(self.spec)", "W operator.yaml:33", "is not used"),
    ],
)
def test_a_mistake_is_found_at_its_line(findings, package, old, new, start, message):
    first, *rest = findings(package(old, new))
    assert (first.startswith(start), message in first) == (True, True), first
    assert not any(each.startswith("E") for each in rest), rest


def test_render_takes_inputs_and_shows_each_item(kudo, package):
    render = "package", "render", package(), "--instance", "a"

    def rendered(*flags):
        result = kudo(*render, *flags)
        assert (result.code, result.err) == (0, "")
        objects = kyaml.load_all(result.out, source="the output")
        return {each["metadata"]["name"]: each["data"]["a"] for each in objects}

    users = "users=[{name: ann, on: true}, {name: bob, on: false}]"
    assert rendered("-p", users) == {"config": "a-0 unknown", "ann": "x"}
    flags = "--plan", "backup", "-p", "label=mon", "-p", "port=81"
    assert rendered(*flags) == {"mon-0": "a:81/1", "mon-1": "a:81/2"}
    assert 'Input "label" of plan "backup" is required' in kudo(*render, *flags[:2]).err
    assert 'mean "label"?' in kudo(*render, *flags, "-p", "lable=x").err


def test_a_step_that_needs_a_real_output_does_not_stop_an_install(kudo, package):
    folder = package(*NEEDS_A_REAL_OUTPUT)
    result = kudo("package", "render", folder)
    assert (result.code, 'Step "config" is left out' in result.err) == (0, True), result.err
    assert kudo("install", folder, "--dry-run", "-o", "yaml").code == 0


def test_a_guard_on_an_output_that_the_plan_refreshes_does_not_stop_an_install(kudo, tmp_path):
    operator = """
        name: db
        operatorVersion: 1.0.0
        templateEngine: jinja
        outputs: [{name: quorum, default: false}]
        tasks:
          - {name: ask, kind: Exec, spec: {pod: db-0, command: [ask], output: quorum}}
          - {name: config, kind: Apply, spec: {resources: [config.yaml]}}
        plans:
          deploy:
            phases:
              - name: main
                steps:
                  - {name: ask, tasks: [ask]}
                  - {name: config, tasks: [config], when: outputs.quorum or fail("No quorum.")}
        """
    folder = write_package(
        tmp_path, files={"operator.yaml": operator, "params.yaml": "parameters: []"}
    )
    result = kudo("package", "render", folder)
    assert (result.code, 'Step "config" is left out' in result.err) == (0, True), result.err


def test_list_shows_descriptions_and_inputs(kudo, package):
    lines = kudo("package", "list", "plans", package()).out.splitlines()
    assert [each.partition("── ")[2] for each in lines[1:5]] == [
        "backup (serial): Copies the data.",
        "[input]  label (string, required): Its name.",
        "[input]  copies (integer, default 2)",
        "[input]  deep (boolean, optional)",
    ]
