import random
import re

from kudo_py.engine.kudo_compat.duplicates import DuplicateMerge, with_port_numbers
from tests.support.manifests import resource


def pod(**container):
    body = resource("Pod", "p", "v1", spec={"containers": [{"name": "c", **container}]})
    body["metadata"]["labels"] = {"app": "a"}
    return body


def as_the_kubelet_reads(entries):
    values = {}
    for entry in entries:
        values[entry["name"]] = re.sub(
            r"\$\$|\$\((\w+)\)",
            lambda found: values.get(found[1], found[0]) if found[1] else "$",
            entry["value"],
        )
    return values


def test_every_variable_ends_with_the_value_that_it_had():
    chance = random.Random(1)
    parts = ["x", "y", "$(A)", "$(B)", "$(C)", "$$(A)"]
    for _ in range(500):
        env = [
            {"name": chance.choice("ABC"), "value": "".join(chance.choices(parts, k=2))}
            for _ in range(chance.randint(1, 7))
        ]
        merged = DuplicateMerge(pod(env=env)).body["spec"]["containers"][0]["env"]
        values = as_the_kubelet_reads(merged)
        assert len(values) == len(merged)
        assert as_the_kubelet_reads(env).items() <= values.items()


def test_what_is_distinct_or_cannot_be_merged_is_left_alone():
    for ports in (
        [{"containerPort": 53}, {"containerPort": 53, "protocol": "UDP"}],
        [{"containerPort": 80, "hostPort": 1}, {"containerPort": 80, "hostPort": 2}],
        ["80", "80"],
    ):
        merge = DuplicateMerge(pod(ports=ports))
        assert (merge.body, merge.notes) == (pod(ports=ports), [])


def test_only_a_service_of_those_pods_gets_the_number():
    lost = DuplicateMerge(
        pod(ports=[{"containerPort": 80, "name": name} for name in "ab"])
    ).lost_names
    for app, targets in (("a", ["a", 80]), ("other", ["a", "b"])):
        spec = {"selector": {"app": app}, "ports": [{"targetPort": name} for name in "ab"]}
        service = with_port_numbers(resource("Service", "s", "v1", spec=spec), lost)
        assert [port["targetPort"] for port in service["spec"]["ports"]] == targets
