"""A map parameter with `merge: true`."""

import pytest

from kudo_py import KudoError, render_package, verify_package
from kudo_py.cli.arguments import changes
from kudo_py.cli.commands.rollback.revisions import explicit_values
from kudo_py.engine.typed.fields import field_of
from kudo_py.packages import load_package
from kudo_py.packages.values.parameters import read_parameter_files
from tests.support.samples.package import PUBLISHABLE, with_parameter, write_flavour, write_package

DEFAULT = {"log": {"level": "info", "slow": 1}, "ports": [1, 2]}
DECLARED = with_parameter(
    f"{{name: conf, type: map, merge: true, default: {DEFAULT}, schema: {{required: [log]}}}}"
)
USED = "{{ params.greeting }}", "{{ params.conf }}"


@pytest.fixture
def version(tmp_path):
    return load_package(write_package(tmp_path, DECLARED, USED)).parsed_version("shop")


def installed(version, given):
    return changes.prepare_install("db", version, given)


def value(change):
    return change[1].revision.parameters["conf"]


@pytest.mark.parametrize(
    ("given", "result"),
    [
        ("{}", DEFAULT),
        ("{log: {level: debug}}", {"log": {"level": "debug", "slow": 1}, "ports": [1, 2]}),
        ("{ports: [3], new: {a: null}}", DEFAULT | {"ports": [3], "new": {}}),
        ("{log: {slow: null}, ports: null}", {"log": {"level": "info"}}),
        ("{log: false}", DEFAULT | {"log": False}),
    ],
)
def test_it_merges_and_a_rollback_gives_the_same_value(version, given, result):
    change = installed(version, {"conf": given})
    assert value(change) == result
    assert value(installed(version, explicit_values(change[1].revision, version, set()))) == result


def test_constraints_apply_to_the_result(version):
    with pytest.raises(KudoError, match="log"):
        installed(version, {"conf": "{log: null}"})
    assert "required" not in field_of(version.parameters["conf"])


def test_a_flag_sets_removes_and_unsets_one_key(version):
    instance, _ = installed(version, {"conf.log.level": "debug", "conf.ports": "null"})
    change = changes.prepare_update(instance, version, {"conf.log.slow": "5"})
    assert value(change) == {"log": {"level": "debug", "slow": 5}}
    change = changes.prepare_update(change[0], version, {}, ["conf.ports", "conf.log.level"])
    assert change[0].spec.parameters == {"conf": {"log": {"slow": 5}}}


def test_files_merge_in_order(version, tmp_path):
    (tmp_path / "a").write_text("conf: {log: {level: debug}, ports: [3]}")
    (tmp_path / "b").write_text("conf: {ports: null}")
    given = read_parameter_files([tmp_path / "a", tmp_path / "b"])
    assert value(installed(version, given)) == {"log": {"level": "debug", "slow": 1}}


def test_a_flavours_default_merges_with_its_bases(tmp_path):
    write_package(tmp_path / "web", DECLARED, USED)
    params = "  - {name: conf, default: {log: {level: warn}, ports: null}}"
    objects = render_package(write_flavour(tmp_path / "quiet", params=params), {"conf.a": "1"})
    assert objects[0]["data"]["greeting"] == {"a": 1, "log": {"level": "warn", "slow": 1}}


def test_only_a_map_can_merge(tmp_path):
    edit = with_parameter("{name: conf, merge: true, default: a}")
    (error,) = verify_package(write_package(tmp_path, PUBLISHABLE, edit, USED)).errors
    assert error.line == 2 and "has `merge`, which needs the type map" in error.message
