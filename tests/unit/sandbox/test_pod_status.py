import pytest

from kudo_py.engine.objects.pods import pod_trouble
from kudo_py.sandbox.pods import STATE_ANNOTATION, awaits_removal, next_status

NOW, LATER = "2030-01-01T00:00:00Z", "2030-01-01T01:00:00Z"


def pod(state="ready", restart="Always", image="web:1", **spec):
    return {
        "metadata": {
            "uid": "0b0e7d3c-52f1-4d0c-9a53-6f6c1f3f7a11",
            "generation": 1,
            "annotations": {STATE_ANNOTATION: state},
        },
        "spec": {"restartPolicy": restart, "containers": [{"name": "web", "image": image}], **spec},
        "status": {"phase": "Pending"},
    }


def settled(pod):
    return pod | {"status": next_status(pod, NOW)}


def is_ready(status):
    return {each["type"]: each["status"] for each in status["conditions"]}["Ready"] == "True"


@pytest.mark.parametrize(
    ("state", "restart", "phase", "ready", "trouble"),
    [
        ("ready", "Always", "Running", True, ""),
        ("ready", "Never", "Succeeded", False, ""),
        ("ready", "OnFailure", "Succeeded", False, ""),
        ("hold", "Always", "Running", False, ""),
        ("hold", "Never", "Running", False, ""),
        ("fail", "Always", "Running", False, "CrashLoopBackOff"),
        ("fail", "Never", "Failed", False, "exited with code 1"),
        ("fail", "OnFailure", "Failed", False, "exited with code 1"),
        ("hodl", "Always", "Pending", False, 'Did you mean "hold"?'),
    ],
)
def test_the_annotation_decides_once_and_for_all(state, restart, phase, ready, trouble):
    after = settled(pod(state, restart))
    assert (after["status"]["phase"], is_ready(after["status"])) == (phase, ready)
    seen = pod_trouble(after["status"])
    assert trouble in seen if trouble else not seen
    assert next_status(after, LATER) is None


@pytest.mark.parametrize(
    ("image", "pulled"),
    [
        ("registry.invalid/web:1", False),
        ("a.b.invalid:5000/team/web", False),
        ("web.invalid", True),
        ("example.com/web.invalid", True),
        ("web:1.invalid", True),
    ],
)
def test_only_the_registry_host_makes_an_image_invalid(image, pulled):
    assert is_ready(next_status(pod(image=image), NOW)) == pulled


def test_an_init_containers_image_counts_too():
    status = next_status(pod(initContainers=[{"name": "first", "image": "x.invalid/a"}]), NOW)
    assert pod_trouble(status) == "ImagePullBackOff (x.invalid/a)"


def test_init_containers_finish_and_sidecars_run():
    first = {"name": "first", "image": "a"}
    sidecar = {"name": "sidecar", "image": "b", "restartPolicy": "Always"}
    status = next_status(pod(initContainers=[first, sidecar]), NOW)
    states = [name for each in status["initContainerStatuses"] for name in each["state"]]
    assert states == ["terminated", "running"]


def test_a_readiness_gate_is_left_to_its_owner():
    gated = settled(pod(readinessGates=[{"conditionType": "example.com/balanced"}]))
    assert not is_ready(gated["status"])
    gated["status"]["conditions"].append({"type": "example.com/balanced", "status": "True"})
    assert is_ready(next_status(gated, LATER))


def test_a_finished_pod_stays_finished():
    finished = settled(pod("fail", "Never"))
    finished["metadata"]["annotations"][STATE_ANNOTATION] = "ready"
    assert next_status(finished, LATER) is None


def test_a_one_shot_pod_deleted_midway_has_failed():
    held = settled(pod("hold", "Never"))
    held["metadata"]["deletionTimestamp"] = LATER
    assert next_status(held, LATER)["phase"] == "Failed"


@pytest.mark.parametrize(
    ("metadata", "expected"),
    [
        ({}, False),
        ({"deletionGracePeriodSeconds": 30}, True),
        ({"deletionGracePeriodSeconds": 30, "finalizers": ["a.example/b"]}, True),
        ({"deletionGracePeriodSeconds": 0, "finalizers": ["a.example/b"]}, False),
        ({"deletionGracePeriodSeconds": 0}, True),
    ],
)
def test_the_node_ends_a_deletion_that_the_api_server_left_half_done(metadata, expected):
    assert awaits_removal({"metadata": metadata}) is expected
