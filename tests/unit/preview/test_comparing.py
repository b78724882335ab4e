import pytest

from kudo_py.engine.base.trees import differing
from kudo_py.preview.comparing import unified
from kudo_py.preview.restarts import restarted
from tests.support.manifests import resource


def pod_with(password, *more_env):
    env = [*more_env, {"name": "PASSWORD", "value": password}]
    container = {"name": "main", "env": env, "args": ["--password", password]}
    return resource("Pod", "db", "v1", spec={"containers": [container]})


def test_a_secret_field_is_hidden_on_both_sides_even_if_it_moves():
    secret = set(differing(pod_with("new"), pod_with("decoy")))
    text = "\n".join(
        unified(pod_with("old", {"name": "A", "value": "shown"}), pod_with("new"), secret)
    )
    assert "shown" in text
    assert text.count("(hidden, changed)") == 2
    assert "old" not in text
    assert "new" not in text


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ({"replicas": 3}, ("db-0", "db-1", "db-2")),
        ({"replicas": 2}, ("db-0", "db-1")),
        ({"replicas": 3, "updateStrategy": {"rollingUpdate": {"partition": 2}}}, ("db-2",)),
        ({"replicas": 3, "updateStrategy": {"type": "OnDelete"}}, ()),
    ],
)
def test_a_stateful_set_restarts_only_the_pods_that_it_rolls(spec, expected):
    owners = [{"kind": "StatefulSet", "name": "db", "controller": True}]
    pods = [{"metadata": {"name": f"db-{n}", "ownerReferences": owners}} for n in range(3)]
    assert restarted(resource("StatefulSet", "db", "apps/v1", spec=spec), pods) == expected
