import pytest

from kudo_py.engine.objects.workloads import rollout_of


def stateful_set(strategy=None, **status):
    known = {"observedGeneration": 2, "currentRevision": "old", "updateRevision": "new"}
    spec = {"replicas": 3, "updateStrategy": {"type": "RollingUpdate", **(strategy or {})}}
    return {"metadata": {"generation": 2}, "spec": spec, "status": known | status}


@pytest.mark.parametrize(
    ("revision", "pods", "in_trouble", "stuck"),
    [
        ("abandoned", 3, False, True),
        ("new", 1, True, False),
        ("old", 3, True, False),
        ("old", 1, False, False),
        ("old", 1, True, True),
    ],
)
def test_which_unready_pod_is_stuck(revision, pods, in_trouble, stuck):
    rollout = rollout_of(stateful_set(replicas=pods))
    assert rollout.is_stuck_on(revision, in_trouble=in_trouble) is stuck


def test_only_pods_that_kubernetes_means_to_update_count():
    assert rollout_of(stateful_set({"type": "OnDelete"})) is None
    assert rollout_of(stateful_set(observedGeneration=1)) is None
    assert list(rollout_of(stateful_set({"rollingUpdate": {"partition": 2}})).ordinals) == [2]
