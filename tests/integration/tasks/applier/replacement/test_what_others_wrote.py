"""A replacement does not lose what others have written, nor leave pods that nobody owns."""

import json

import pytest

from tests.integration.tasks.applier.replacement.helpers import (
    CLAIM,
    SET,
    held_in_deletion,
    install,
    package,
    refusal,
    stateful_set,
    uid,
    uids,
    update,
)
from tests.support.manifests import instance

OPEN_SET = stateful_set().replace(
    'spec: {containers: [{name: main, image: "app:1"}]}',
    'spec: {tolerations: [], containers: [{name: main, image: "app:1", env: '
    '[{name: A, value: a}, {name: TOKEN, value: ""}, {name: B, value: b}]}]}',
)
ON_REQUEST = 'annotations: {kudo.dev/replace: {{ "true" if params.other else none }} }'
INJECTED = """
    apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: db, annotations: {backup: daily}}
    spec:
      minReadySeconds: 1
      template:
        spec:
          tolerations: [{operator: Exists}]
          containers:
            - {name: proxy, image: "proxy:1", ports: [{containerPort: 15001}]}
            - {name: main, env: [{name: TOKEN, value: filled}]}
    """
SECRET = """
    apiVersion: v1
    kind: Secret
    metadata:
      name: db
      annotations: {kudo.dev/replace: {{ "true" if params.other else none }} }
    stringData: {token: "", v: "{{ params.v }}"}
    """


def apply_as(space, manager, text):
    options = ("--server-side", "--force-conflicts", f"--field-manager={manager}")
    space.kubectl("apply", *options, "-f", "-", text=text)


def test_growing_keeps_what_others_added_so_no_pod_restarts(cluster, kudo, space):
    install(space, OPEN_SET)
    apply_as(space, "injector", INJECTED)
    first = {"op": "add", "path": "/spec/template/spec/containers/1/env/0", "value": {"name": "Z"}}
    space.kubectl("patch", "statefulset/db", "--type=json", "-p", json.dumps([first]))
    space.kubectl("set", "resources", "statefulset/db", "-c", "main", "--limits=cpu=1")
    space.kubectl("rollout", "status", "statefulset/db")
    pods, before = uids(space, "Pod"), space.get(SET)

    preview = "".join(kudo.run("diff --instance db -p v=2", code=1))
    assert "No workload would restart its pods." in preview
    assert [line.split()[1] for line in preview.splitlines() if line.startswith("      - ")] == [
        "storage:",
        "storage:",
    ]

    with held_in_deletion(space, SET) as release:
        space.apply(instance(v=2))
        space.wait_message("waits for the finalizer")
        with cluster.controller.down():
            release()
            space.wait_gone(SET)
    space.wait_ready()
    update(space, 3)
    update(space, 3, other="a later plan")
    after = space.get(SET)
    assert after["spec"]["template"] == before["spec"]["template"]
    assert after["spec"]["minReadySeconds"] == 1
    assert after["metadata"]["annotations"]["backup"] == "daily"
    assert uids(space, "Pod") == pods

    # They are still the injector's to take back.
    apply_as(space, "injector", "{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}}")
    containers = space.get(SET)["spec"]["template"]["spec"]["containers"]
    assert [each["name"] for each in containers] == ["main"]


def test_an_immutable_secret_that_another_has_filled_is_replaced_only_on_request(kudo, space):
    install(space, SECRET)
    sealed = {"stringData": {"token": "root", "unseal": "key"}, "immutable": True}
    space.patch("Secret", "db", sealed)
    before = space.get("Secret")["data"]
    assert "would fail" in "".join(kudo.run("diff --instance db -p v=2", code=255))
    assert "what others have written to it is lost (token, unseal)" in refusal(space)
    assert space.get("Secret")["data"] == before
    update(space, other="replace it")
    assert space.get("Secret")["data"] == {"token": "", "v": "Mg=="}


def test_an_uninstall_deletes_the_pods_of_a_stateful_set_that_got_no_successor(cluster, space):
    install(space, stateful_set(spec="replicas: 2"))
    kept = uid(space, CLAIM, "data-db-0")
    space.wait_status(lambda got: len(got.claims) == 2)
    with held_in_deletion(space, SET) as release:
        space.apply(instance(v=2))
        space.wait_for(SET, "db", lambda got: "deletionTimestamp" in got["metadata"])
        with cluster.controller.down():
            release()
            space.wait_gone(SET)
            space.delete("Pod", "db-1")
            space.delete(CLAIM, "data-db-1")
            space.wait_gone(CLAIM, "data-db-1")
    space.wait_event("ReplaceFailed")
    space.delete()
    space.wait_gone()
    space.wait_gone("Pod", "db-0")
    assert uid(space, CLAIM, "data-db-0") == kept


def assert_untouched(space, before):
    assert uid(space, SET) == before
    assert space.get(CLAIM, "data-db-0")["spec"]["resources"]["requests"]["storage"] == "1Gi"


def test_growing_is_refused_if_what_others_added_cannot_be_kept(space):
    version = package(stateful_set(metadata=ON_REQUEST))
    version["spec"]["parameters"].append({"name": "word", "secret": True, "default": "open-sesame"})
    space.apply(version, instance(v=1))
    space.wait_ready()
    space.kubectl("set", "env", "statefulset/db", "WORD=open-sesame")
    before = uid(space, SET)
    message = refusal(space)
    assert "what others have added" in message and "kudo.dev/replace" in message
    assert "open-sesame" not in json.dumps(space.get("Instance")["status"])
    assert_untouched(space, before)

    update(space, other="replace it")
    space.wait_event("FieldsLost")
    assert "env" not in space.get(SET)["spec"]["template"]["spec"]["containers"][0]


@pytest.mark.parametrize("is_under_way", [True, False])
def test_growing_is_refused_if_a_partition_would_lose_its_revision(space, is_under_way):
    spec = "replicas: 2\n          updateStrategy: {rollingUpdate: {partition: 1}}"
    install(space, stateful_set(spec=spec).replace("app:1", "app:1{{ params.other }}"))
    if is_under_way:
        update(space, 1, other=".1")
    before = uid(space, SET)
    space.apply(instance(v=2, other=".1"))
    assert "partition" in space.wait_stalled().message
    assert_untouched(space, before)


def test_a_partition_that_holds_nothing_back_lets_volumes_grow(space):
    install(space, stateful_set(spec="updateStrategy: {rollingUpdate: {partition: 1}}"))
    pods = uids(space, "Pod")
    update(space)
    assert space.get(CLAIM, "data-db-0")["status"]["capacity"]["storage"] == "2Gi"
    assert uids(space, "Pod") == pods
