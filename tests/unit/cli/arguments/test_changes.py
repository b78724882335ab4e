"""Which upgrades are allowed, and what they write."""

import pytest

from kudo_py.cli.arguments import changes
from kudo_py.errors import KudoError
from kudo_py.packages import load_package
from tests.support.samples.package import with_parameter, write_package


@pytest.fixture
def upgrade(tmp_path):
    def run(*edits):
        before = ("1.0.0", "1.9.0"), with_parameter("name: legacy")
        old = load_package(write_package(tmp_path / "old", *before)).parsed_version("default")
        new = load_package(write_package(tmp_path / "new", *edits)).parsed_version("default")
        instance, _ = changes.prepare_install("db", old, {"legacy": "x", "replicas": "2"})
        return changes.prepare_upgrade(instance, old, new, {"greeting": "hi"})[0].spec

    return run


def test_an_upgrade_keeps_values_and_drops_those_with_no_parameter(upgrade):
    spec = upgrade(("1.0.0", "1.10.0"))
    assert spec.operator_version.name == "web-1.10-1.10.0"
    assert spec.parameters == {"replicas": 2, "greeting": "hi"}


@pytest.mark.parametrize("version", ["1.9.0", "1.9", "1.9.0+rebuilt", "1.9.0-rc.1", "1.8.10"])
def test_the_version_must_be_higher(upgrade, version):
    with pytest.raises(KudoError, match="is not higher"):
        upgrade(("1.0.0", version))


def test_the_operator_must_be_the_same(upgrade):
    with pytest.raises(KudoError, match='runs the operator "web", and the package is "mail"'):
        upgrade(("1.0.0", "2.0.0"), ("name: web\no", "name: mail\no"))


def test_a_new_required_parameter_must_be_given(upgrade):
    with pytest.raises(KudoError, match='Parameter "token" is required'):
        upgrade(("1.0.0", "2.0.0"), with_parameter("name: token"))
