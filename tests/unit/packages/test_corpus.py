"""KUDO's community packages, from the folder that $KUDO_CORPUS names."""

import os
from pathlib import Path

import pytest

from kudo_py.packages import PackageError, load_package

CORPUS = os.environ.get("KUDO_CORPUS")
pytestmark = pytest.mark.skipif(not CORPUS, reason="KUDO_CORPUS does not name KUDO's packages")


@pytest.mark.parametrize(
    ("folder", "name"),
    [
        ("confluent-rest-proxy", "confluent-rest-proxy-5.3.2-0.3.0"),
        ("first-operator", "first-operator-0.2.0"),
        ("flink", "flink-1.7.2-0.2.1"),
        ("mysql", "mysql-5.7-0.3.0"),
        ("redis", "redis-5.0.1-0.2.0"),
        ("spark", "spark-3.0.0-1.1.0"),
        ("zookeeper", "zookeeper-3.6.2-0.3.3"),
    ],
)
def test_a_community_package_loads(folder, name):
    blueprint = load_package(Path(CORPUS, "packages", folder)).blueprint("default")
    assert (blueprint.name, blueprint.conventions.engine) == (name, "go")


@pytest.mark.parametrize("folder", ["cowsay", "kafka"])
def test_one_with_a_pipe_task_has_no_other_fault(folder):
    with pytest.raises(PackageError) as caught:
        load_package(Path(CORPUS, "packages", folder))
    [finding] = caught.value.findings
    assert "KUDO's kind Pipe" in finding.message
