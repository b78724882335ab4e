"""Probes in `kudo package verify` and `render`."""

import pytest

from kudo_py import render_package, verify_package
from kudo_py.errors import KudoError
from tests.support.samples.package import PUBLISHABLE, with_parameter, write_flavour, write_package

PROBE = """\
probes:
  - name: state
    selector: {app: "{{ name }}"}
    command: [status, "--port={{ params.port }}"]
    type: map
    every: 10s
checks:
  - {name: answers, ok: "probes.state | length > 0"}
"""


def package(folder, *edits):
    port = with_parameter("{name: port, type: integer, default: 80}")
    return write_package(folder, PUBLISHABLE, port, ("\ntasks:\n", f"\n{PROBE}tasks:\n"), *edits)


def findings(folder):
    report = verify_package(folder)
    return [str(each).removeprefix(f"{folder}/") for each in (*report.errors, *report.warnings)]


def test_a_parameter_that_only_a_probe_reads_is_in_use(tmp_path):
    assert findings(package(tmp_path)) == []


@pytest.mark.parametrize(
    ("old", "new", "line", "expected"),
    [
        ("every: 10s", "pod: web-0", 11, "needs either `pod`"),
        ('{app: "{{ name }}"}', '{"a b": c}', 8, "cannot be the key of a label"),
        ('"{{ name }}"}\n    command', '"a,b"}\n    command', 8, "cannot be a value of the label"),
        ('params.port }}"]', 'params.prot }}"]', 9, 'Did you mean "port"?'),
        ('params.port }}"]', 'params.port // 0 }}"]', 9, "zero"),
        ('params.port }}"]', 'outputs.port }}"]', 9, "port"),
        ("    type: map\n    every", "    type: mapp\n    every", 10, 'Did you mean "map"?'),
        ("every: 10s", "every: often", 11, "is not a duration"),
        ("every: 10s", "every: 200ms", 11, "the minimum is 1s. To ask more often, use `stream"),
        ("every: 10s", "every: 10s\n    stream: true", 11, "Set a `timeout` of over 10s"),
        ("every: 10s", "timeout: 1ms", 11, "the minimum is 100ms"),
    ],
)
def test_a_mistake_has_its_line(tmp_path, old, new, line, expected):
    errors = verify_package(package(tmp_path, (old, new))).errors
    assert [(each.line, expected in each.message) for each in errors] == [(line, True)], errors


@pytest.mark.parametrize(
    ("loop", "warnings"), [("while sleep 1", 1), ("while true", 1), ("while read -r _", 0)]
)
def test_a_stream_that_could_never_end_gets_a_warning(tmp_path, loop, warnings):
    script = "[status, ", f'[sh, -c, "{loop}; do status $0; done", '
    found = findings(package(tmp_path, script, ("every: 10s", "every: 1s\n    stream: true")))
    assert [each.split(" would stay")[0] for each in found] == [
        'operator.yaml:9: Probe "state"'
    ] * warnings


def test_render_refuses_values_with_which_a_probe_cannot_run(tmp_path):
    package(tmp_path, ('{app: "{{ name }}"}', '{app: "{{ params.greeting }}"}'))
    assert render_package(tmp_path, {"greeting": "web"})
    with pytest.raises(KudoError, match=r'operator.yaml:8: .*"a,b=c" cannot be a value'):
        render_package(tmp_path, {"greeting": "a,b=c"})


def test_a_flavour_replaces_a_probe_by_name_and_gets_its_own_line(tmp_path):
    package(tmp_path / "web")
    own = "probes:\n  - {name: state, pod: '{{ params.port }} x', command: [status]}\n"
    (error,) = verify_package(write_flavour(tmp_path / "spicy", own)).errors
    assert str(error).endswith(
        'spicy/operator.yaml:5: In probes[0].pod: "80 x" cannot be the name of a pod.'
    )
