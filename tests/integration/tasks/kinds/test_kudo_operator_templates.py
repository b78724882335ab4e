"""Children whose names and `parametersFrom` are templates."""

from tests.support.cli import diff
from tests.support.manifests import (
    config_map,
    instance,
    needs,
    operator_version,
    plan,
    resource,
    step,
)

NAMES = "{% macro shard(index) %}{{ name }}-{{ index }}{% endmacro %}"
SOURCE = {"name": "pw", "secretKeyRef": {"name": "{{ name }}-auth", "key": "s{{ item }}"}}


def child(version):
    return operator_version(
        {"app": config_map(value=f"{version} {{{{ params.pw | length }}}}")},
        parameters=[{"name": "pw", "default": ""}],
        version=version,
        outputs=[{"name": "host", "value": "{{ name }}.svc"}],
    )


def parent(version, child_version, **spec):
    spec = {"instanceName": "{{ names.shard(item) }}", "parametersFrom": [SOURCE]} | spec
    return operator_version(
        {"_names": NAMES},
        {"deploy": plan(step("dep", forEach="range(params.shards)"))},
        [{"name": "shards", "value-type": "integer", "default": 2}],
        [needs(child_version, **spec)],
        version,
        imports={"names": "_names.yaml"},
    )


def test_a_child_for_each_item_is_installed_upgraded_and_pruned(space, kudo):
    auth = resource("Secret", "db-auth", "v1", stringData={"s0": "x" * 10, "s1": "y" * 11})
    space.apply(auth, child("c1"), child("c2"), parent("1", "c1"), parent("2", "c2"), instance())
    space.wait_ready()
    assert (space.value("db-0"), space.value("db-1")) == ("c1 10", "c1 11")
    assert space.status().outputs == {
        "dep": {"db-0": {"host": "db-0.svc"}, "db-1": {"host": "db-1.svc"}}
    }
    assert "└── Instance db-1 [Healthy]" in kudo("composition instance db")
    assert "Instance db-1" in diff(kudo, "--instance db -p shards=1")
    space.apply(instance(version="2", shards=1))
    space.wait_gone("Instance", "db-1")
    space.wait_ready()
    assert space.value("db-0") == "c2 10"
    assert space.status().outputs == {"dep": {"db-0": {"host": "db-0.svc"}}}


def test_two_items_cannot_share_a_child(space):
    clash = parent("1", "c1", instanceName="shard-{{ item // 2 }}", parametersFrom=[])
    space.apply(child("c1"), clash, instance())
    space.wait_stalled()
    space.wait_message('gives the children of two items the name "shard-0"')
