import click
import pytest

from kudo_py.cli.commands.composition import flowchart, tree_node
from kudo_py.discovery.composition import nodes, tree
from kudo_py.discovery.composition.children import ChildrenByOwner, child_refs, selector_for
from kudo_py.discovery.kinds import KindIndex
from kudo_py.discovery.query import RouteError
from kudo_py.kube import Kind
from kudo_py.kube.discovery import ServedKind
from kudo_py.kube.kinds import CONFIG_MAP, EVENT, POD

OURS = {"kudo.dev/instance": "db"}


@pytest.mark.parametrize(
    ("labels", "selector"),
    [
        ([{"a": "1", "b": "2"}, {"a": "3", "c": "4"}], "a in (1,3)"),
        ([{"a": "1"}, {}], ""),
        ([{"a": "1),b in (2"}], ""),
        ([{"a": "x" * 64}], ""),
        ([{"a": str(number), "b": "2"} for number in range(101)], "b in (2)"),
    ],
)
def test_one_selector_covers_every_lead(labels, selector):
    assert selector_for([ChildrenByOwner(POD, "uid", each) for each in labels]) == selector


@pytest.mark.parametrize(("updated", "labels"), [(2, {"app": "x"} | OURS), (1, {"app": "x"})])
def test_pods_from_before_an_adoption_are_not_selected_away(updated, labels):
    template = {"metadata": {"labels": {"app": "x", "version": "2"} | OURS}}
    (ref,) = child_refs(
        {
            "apiVersion": "apps/v1",
            "kind": "StatefulSet",
            "metadata": {"name": "db", "uid": "1"},
            "spec": {"selector": {"matchLabels": {"app": "x"}}, "template": template},
            "status": {"replicas": 2, "updatedReplicas": updated},
        }
    )
    assert ref.labels == labels


def test_the_fallback_spares_events_metrics_and_dead_servers():
    verbs = ("list", "watch", "delete")
    served = [
        ServedKind(CONFIG_MAP, (), verbs),
        ServedKind(EVENT, (), verbs),
        ServedKind(Kind("metrics.k8s.io/v1beta1", "PodMetrics", "pods"), (), ("get", "list")),
        ServedKind(Kind("dead.test/v1", "Dodo", "dodos"), (), verbs, stale=True),
    ]
    assert KindIndex(served).ownable() == [CONFIG_MAP]


def test_a_containers_last_words_are_not_repeated():
    death = {"terminated": {"exitCode": 1, "message": "bad password: hunter2"}}
    status = {"phase": "Failed", "containerStatuses": [{"name": "main", "state": death}]}
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "db"}, "status": status}
    assert nodes.present(POD, pod).status == "Failed: container main exited with code 1"


@pytest.mark.parametrize(
    ("status", "told"),
    [
        ({"status": "READY"}, "Healthy"),
        ({"phase": "Failed"}, "Failed: status.phase is Failed"),
        ({"state": "pending", "conditions": [None]}, "Waiting: status.state is pending"),
        ({"phase": "Moulting"}, "Unknown: status.phase is Moulting"),
        ({"phase": "Moulting", "conditions": [{"type": "Ready", "status": "True"}]}, "Healthy"),
        ({"state": {"a": 1}, "conditions": 3}, "Healthy"),
        ("Failed", "Healthy"),
    ],
)
def test_an_operator_that_sets_no_conditions_is_taken_at_its_word(status, told):
    kind = Kind("school.test/v1", "Moodle", "moodles")
    body = {"apiVersion": kind.api_version, "kind": kind.name, "metadata": {"name": "a"}}
    assert nodes.present(kind, body | {"status": status}).status == told


def layers(depth, width):
    """A root, and then layers in which every object owns all of the next."""
    rows = [
        [nodes.TreeNode(CONFIG_MAP, f"{row}-{at}", nodes.HEALTHY, {"x": 1}) for at in range(width)]
        for row in range(depth)
    ]
    below = {
        part.key: next_ for row, next_ in zip(rows, [*rows[1:], []], strict=True) for part in row
    }
    return tree.build_response(rows[0][:1], below, "default")


def test_a_tree_has_limits_and_a_natural_order():
    assert layers(tree.MAX_LEVELS, 1)
    assert [each["Name"] for each in layers(2, 11)[0]["Children"]][-2:] == ["1-9", "1-10"]
    with pytest.raises(RouteError, match="more than 32 levels"):
        layers(tree.MAX_LEVELS + 1, 1)
    with pytest.raises(RouteError, match="more than 20,000 objects"):
        layers(30, 2)


def test_names_stay_text_and_health_has_a_colour():
    node = {"Kind": "Role", "Name": 'a"]\n<b>\x1b', "Status": "Failed: x: \x07", "Children": []}
    badge = click.style("[Failed]", fg="red")
    assert tree_node(node).label == rf'Role a"] <b>\x1b {badge} (x: \x07)'
    assert next(flowchart([node])) == 'n0["Role a#34;#93;#10;#60;b#62;#27;<br>Failed"]:::Failed'
