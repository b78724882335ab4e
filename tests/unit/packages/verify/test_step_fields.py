"""`with`, `need`, `itemTimeout`, `until` and Jinja durations in `verify` and `render`."""

import pytest

from kudo_py import render_package, verify_package
from kudo_py.errors import KudoError
from tests.support.samples.package import PUBLISHABLE, with_task, write_package

ASK = "kind: Exec, spec: {pod: 'web-{{ item }}', command: [role]MORE}"
APPLY = "kind: Apply, spec: {resources: [FILE]}"
FILES = {
    "each.yaml": """\
apiVersion: v1
kind: ConfigMap
metadata: {name: "{{ args.name }}"}
data: {size: "{{ args.sizes[0] + 1 }}"}
""",
    "each.star": """\
def main(ctx):
    data = {"size": str(ctx.args.sizes[0] + 1)}
    metadata = {"name": ctx.args.name}
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}
""",
}
GIVEN = "forEach: [1, 2], with: {name: 'map-{{ item }}', sizes: ['{{ params.replicas * item }}']}"


def package(folder, step, more="", *edits, file=""):
    task = APPLY.replace("FILE", file) if file else ASK.replace("MORE", more and f", {more}")
    files = {f"templates/{file}": FILES[file]} if file else {}
    return write_package(folder, PUBLISHABLE, *with_task(task, step), *edits, files=files)


def findings(folder):
    report = verify_package(folder)
    marked = [*(f"E {each}" for each in report.errors), *(f"W {each}" for each in report.warnings)]
    return [line.replace(f"{folder}/", "") for line in marked]


@pytest.mark.parametrize("file", FILES)
def test_arguments_are_typed_and_see_the_item(tmp_path, file):
    assert findings(package(tmp_path, GIVEN, file=file)) == []
    made = {each["metadata"]["name"]: each.get("data") for each in render_package(tmp_path)}
    assert (made["map-1"], made["map-2"]) == ({"size": "2"}, {"size": "3"})


@pytest.mark.parametrize("file", FILES)
def test_a_misspelt_argument_is_found_at_both_ends(tmp_path, file):
    error, warning = findings(package(tmp_path, GIVEN.replace("sizes", "size"), file=file))
    assert error.startswith(f"E templates/{file}:") and 'no step gives "sizes"' in error
    assert 'Did you mean "size"?' in error
    assert warning.startswith("W operator.yaml:") and "reads `args.size`" in warning


def test_an_argument_that_only_another_step_gives_is_missed(tmp_path):
    other = "  relabel:", "          - {name: bare, tasks: [queue]}\n  relabel:"
    (error,) = findings(package(tmp_path, GIVEN, "", other, file="each.yaml"))
    assert error.startswith("E templates/each.yaml:3") and 'no "name" in args' in error


def test_an_argument_from_a_simulated_output_is_not_blamed(tmp_path):
    ask = "  - {name: ask, kind: Exec, spec: {pod: web, command: [sizes], output: sizes}}\n"
    edits = [
        ("  - {name: queue,", f"{ask}  - {{name: queue,"),
        ("- {name: queues,", "- {name: ask, tasks: [ask]}\n          - {name: queues,"),
    ]
    given = "with: {name: map, sizes: '{{ outputs.sizes }}'}"
    assert findings(package(tmp_path, given, "", *edits, file="each.yaml")) == []
    assert len(render_package(tmp_path)) == 2


def test_a_broken_argument_for_a_template_that_has_already_failed_is_no_crash(tmp_path):
    again = "          - {name: again, tasks: [queue], with: {name: '{{ 1 // 0 }}', sizes: []}}\n"
    given = "with: {name: map, sizes: []}"
    edit = "  relabel:", f"{again}  relabel:"
    (error,) = findings(package(tmp_path, given, "", edit, file="each.yaml"))
    assert error.startswith("E templates/each.yaml:4")


EACH = "forEach: range(3)"


@pytest.mark.parametrize(
    ("step", "more", "expected"),
    [
        (f"{EACH}, need: 0", "", "neither a whole number of at least 1 nor"),
        (f"{EACH}, need: true", "", "neither a whole number of at least 1 nor"),
        ("forEach: [0], need: 2", "", "needs 2 items to succeed, but its `forEach` has 1"),
        (f"{EACH}, need: params.replicas - 1", "", "need: this gives 0, and `need` takes"),
        (f"{EACH}, need: params.replica", "", 'declares no parameter "replica"'),
        ("forEach: [0, 0], need: 1", "", "has 0 twice in its `forEach`"),
        ("forEach: '[0] * 2', need: 1", "", "gives 0 twice"),
        ("need: 1", "", "has a `need` and no `forEach`"),
        ("itemTimeout: 5s", "", "has an `itemTimeout` and no `forEach`"),
        (f"{EACH}, itemTimeout: soon", "", 'the itemTimeout "soon", which is not a duration'),
        (f"{EACH}, itemTimeout: '{{{{ item }}}}'", "", "this gives 0, which is not a duration"),
        (f"{EACH}, timeout: '{{{{ params.greeting }}}}'", "", 'this gives "hello", which is not'),
        (f"{EACH}, when: args.on", "", "only a step's tasks and their templates have `args`"),
        (f"{EACH}, warning: Careful", "", "has a `warning`, which only an `approval` shows"),
        (EACH, "every: 5s", "has `every` and no `until`"),
        (EACH, "until: result, every: 10ms", 'is too short. The least is "500ms"'),
        (EACH, "until: result, every: '{{ params.greeting }}'", 'this gives "hello"'),
        (EACH, "until: reslt == 'ok'", 'Did you mean "result"?'),
        (EACH, "until: result ==", "not valid Jinja"),
        (EACH, "stdin: '{{ result }}'", '"result" is not defined'),
    ],
)
def test_a_mistake_is_an_error_with_its_line(tmp_path, step, more, expected):
    found = findings(package(tmp_path, step, more))
    assert any(each.startswith("E operator.yaml:") and expected in each for each in found), found


def test_what_only_these_fields_read_is_in_use(tmp_path):
    names = ("quorum", "whole", "part", "each", "pause", "goal")
    declared = "".join(f"  - {{name: {name}, type: integer, default: 2}}\n" for name in names)
    step = "need: params.quorum, timeout: '{{ params.part }}', itemTimeout: '{{ params.each }}m'"
    more = "until: result | int > params.goal, every: '{{ params.pause }}', output: answers"
    edits = [
        ("parameters:\n", f"parameters:\n{declared}"),
        ("  deploy:\n", "  deploy:\n    timeout: '{{ params.whole }}h'\n"),
        (
            "plans:",
            "outputs: [{name: best, value: '{{ outputs.answers.values() | max }}'}]\nplans:",
        ),
    ]
    assert findings(package(tmp_path, f"{EACH}, {step}", more, *edits)) == []
    assert render_package(tmp_path)
    for name in names[:4]:
        with pytest.raises(KudoError, match="this gives"):
            render_package(tmp_path, {name: 0})


def test_a_later_task_of_a_sequential_step_may_read_an_earlier_ones_output(tmp_path):
    tell = "  - {name: tell, kind: Exec, spec: {pod: web, command: ['{{ outputs.said[item] }}']}}\n"
    edits = [("  - {name: queue,", f"{tell}  - {{name: queue,"), ("[queue]", "[queue, tell]")]
    step = f"{EACH}, need: 2, sequential: true, itemTimeout: 5"
    assert findings(package(tmp_path, step, "output: said", *edits)) == []


def test_need_in_a_serial_phase_should_have_an_item_timeout(tmp_path):
    (warning,) = findings(package(tmp_path, f"{EACH}, need: 2"))
    assert warning.startswith("W operator.yaml:") and "`strategy: parallel`" in warning
