"""KUDO's community packages, from the folder that $KUDO_CORPUS names."""

import pytest

from kudo_py.packages import load_package


@pytest.mark.parametrize(
    ("folder", "name"),
    [
        ("confluent-rest-proxy", "confluent-rest-proxy-5.3.2-0.3.0"),
        ("cowsay", "cowsay-0.2.0"),
        ("first-operator", "first-operator-0.2.0"),
        ("flink", "flink-1.7.2-0.2.1"),
        ("kafka", "kafka-2.5.1-1.3.2"),
        ("mysql", "mysql-5.7-0.3.0"),
        ("redis", "redis-5.0.1-0.2.0"),
        ("spark", "spark-3.0.0-1.1.0"),
        ("zookeeper", "zookeeper-3.6.2-0.3.3"),
    ],
)
def test_a_community_package_loads(corpus, folder, name):
    parsed_version = load_package(corpus / "packages" / folder).parsed_version("default")
    assert (parsed_version.name, parsed_version.conventions.engine) == (name, "go")
