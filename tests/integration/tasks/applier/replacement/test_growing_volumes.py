"""A larger claim template enlarges the claims, and restarts no pod."""

import pytest

from tests.integration.tasks.applier.replacement.helpers import (
    CLAIM,
    FAILS_AT_2,
    SET,
    claim_template,
    held_in_deletion,
    install,
    package,
    refusal,
    rolled_back,
    stateful_set,
    uid,
    uids,
    update,
    with_account,
)
from tests.support.cluster import PATIENCE
from tests.support.manifests import (
    FAIL,
    HOLD,
    POD_STATE,
    READY,
    claim,
    config_map,
    instance,
    operator_version,
    resource,
    workload,
)

WAIT = f"--wait --wait-time {PATIENCE}"
PLAIN = claim("data").replace("1Gi", '"{{ params.v }}Gi"')
USER = workload(
    "Deployment", pod_spec="volumes: [{name: d, persistentVolumeClaim: {claimName: data}}]"
)


def capacities(space):
    claims = space.list(CLAIM)
    return {each["metadata"]["name"]: each["status"]["capacity"]["storage"] for each in claims}


def template_size(space):
    return space.get(SET)["spec"]["volumeClaimTemplates"][0]["spec"]["resources"]["requests"]


def enlarge_by_hand(space, name, size):
    change = f'{{"spec": {{"resources": {{"requests": {{"storage": "{size}"}}}}}}}}'
    space.kubectl("patch", "pvc", name, "-p", change)
    space.wait_for(CLAIM, name, lambda got: got["status"]["capacity"]["storage"] == size)


def test_every_claim_grows_and_no_pod_restarts(kudo, space):
    spec = """ordinals: {start: 5}
          persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}"""
    same = claim_template("logs", '{{ "1Gi" if params.v == 1 else "1024Mi" }}')
    install(space, stateful_set(claim_template(), same, claim_template("wal"), spec=spec))
    space.kubectl("rollout", "restart", "statefulset/db")
    for replicas in (3, 2):
        space.kubectl("scale", "statefulset/db", f"--replicas={replicas}")
        space.kubectl("rollout", "status", "statefulset/db")
    space.wait_gone("Pod", "db-7")
    enlarge_by_hand(space, "wal-db-5", "3Gi")
    pods, claims = uids(space, "Pod"), uids(space, CLAIM)

    preview = "".join(kudo.run("diff --instance db -p v=2", code=1))
    assert "replace: StatefulSet db" in preview
    assert "change: PersistentVolumeClaim data-db-7" in preview
    assert "No workload would restart its pods." in preview
    assert capacities(space)["data-db-5"] == "1Gi"

    update(space)
    sizes = {"data": "2Gi", "logs": "1Gi", "wal": "2Gi"}
    grown = {f"{name}-db-{ordinal}": sizes[name] for name in sizes for ordinal in (5, 6, 7)}
    assert capacities(space) == grown | {"wal-db-5": "3Gi"}
    assert template_size(space) == {"storage": "2Gi"}
    update(space, other="a later plan")
    assert (uids(space, "Pod"), uids(space, CLAIM)) == (pods, claims)
    assert space.get(SET)["spec"]["replicas"] == 2


def test_the_step_waits_for_the_capacity_and_a_refused_size_can_be_corrected(space):
    install(space, stateful_set())
    space.annotate(CLAIM, "data-db-0", POD_STATE, HOLD)
    space.apply(instance(v=900))
    space.wait_message("data-db-0: it has 1Gi of 900Gi, and its file system is next")
    space.annotate(CLAIM, "data-db-0", POD_STATE, FAIL)
    assert "cannot grow from 1Gi to 900Gi: The resize was told" in space.wait_stalled().message
    space.annotate(CLAIM, "data-db-0", POD_STATE, HOLD)
    space.wait_for(CLAIM, "data-db-0", lambda got: "NodeResizePending" in str(got["status"]))
    space.apply(instance(v=2))
    space.wait_message("it has 1Gi of 2Gi")
    space.annotate(CLAIM, "data-db-0", POD_STATE, READY)
    space.wait_ready()
    assert capacities(space) == {"data-db-0": "2Gi"}


@pytest.mark.parametrize("template", [stateful_set(), f"{PLAIN}---{USER}"], ids=["set", "claim"])
@pytest.mark.parametrize("size", [1, 3], ids=["shrinking", "fixed class"])
def test_what_cannot_be_resized_is_refused_before_anything_is_written(kudo, space, template, size):
    fields = {"provisioner": "simulated.sandbox.kudo.dev"}
    space.apply(resource("StorageClass", space.name, "storage.k8s.io/v1", **fields))
    modes, of_class = "accessModes: [ReadWriteOnce]", f"storageClassName: {space.name}"
    template = template.replace(f"{modes},", f"{modes}, {of_class},")
    template = template.replace(f"{modes}\n", f"{modes}\n          {of_class}\n")
    space.apply(package(config_map(value="{{ params.v }}"), template), instance(v=2))
    space.wait_ready()
    before = uids(space, SET), capacities(space)
    advice = "Ask for at least 2Gi" if size == 1 else "cannot expand volumes. Go back to 2Gi"
    assert advice in kudo.run(f"diff --instance db -p v={size}", code=255)[0]
    assert advice in refusal(space, size)
    assert (uids(space, SET), capacities(space), space.value()) == (*before, "2")


def test_a_plain_claim_grows_and_one_enlarged_by_hand_is_left_so(space):
    install(space, f"{PLAIN}---{USER}")
    update(space)
    assert capacities(space) == {"data": "2Gi"}
    enlarge_by_hand(space, "data", "5Gi")
    update(space, 3)
    assert space.get(CLAIM, "data")["spec"]["resources"]["requests"] == {"storage": "5Gi"}
    assert not space.status().condition("Drifted")


def test_a_claim_that_a_new_stateful_set_finds_is_enlarged(space):
    space.apply(package(stateful_set()), instance(v=1))
    space.wait_ready()
    space.delete()
    space.wait_gone(SET)
    space.apply(instance(v=2))
    space.wait_ready()
    assert capacities(space) == {"data-db-0": "2Gi"}


@pytest.mark.parametrize("interruption", ["crash", "cancel", "broken spec"])
def test_the_stateful_set_is_never_left_deleted(cluster, kudo, space, interruption):
    install(space, stateful_set())
    pods, before = uids(space, "Pod"), uid(space, SET)
    with held_in_deletion(space, SET) as release:
        space.apply(instance(v=2))
        space.wait_for(SET, "db", lambda got: "deletionTimestamp" in got["metadata"])
        if interruption == "crash":
            with cluster.controller.down():
                release()
                space.wait_gone(SET)
                space.apply(instance(v="many"))
        elif interruption == "cancel":
            kudo("plan cancel --instance db")
            space.wait_status(lambda got: not got.active_run)
        else:
            refusal(space, "many")
    space.wait_for(SET, "db", lambda got: got["metadata"]["uid"] != before)
    assert template_size(space) == {"storage": "2Gi"}
    update(space, 3)
    assert (capacities(space), uids(space, "Pod")) == ({"data-db-0": "3Gi"}, pods)


def test_an_instance_that_is_deleted_meanwhile_leaves_no_pod(space):
    install(space, stateful_set())
    with held_in_deletion(space, SET):
        space.apply(instance(v=2))
        space.wait_for(SET, "db", lambda got: "deletionTimestamp" in got["metadata"])
        space.delete()
        space.wait_message("Waiting for StatefulSet db")
    space.wait_gone("Pod", "db-0")


@pytest.mark.parametrize("operator", ["postgres", "etcd", "mariadb", "valkey"])
def test_a_bundled_database_grows(kudo, space, operator):
    password = "-p password=test" if operator == "valkey" else ""
    kudo(f"install {operator} --instance db {password} {WAIT}")

    def members():
        return {name: each for name, each in uids(space, "Pod").items() if name.endswith("-0")}

    before = members()
    kudo(f"update --instance db -p storage=20Gi {WAIT}")
    assert (set(capacities(space).values()), members()) == ({"20Gi"}, before)


def test_kudo_rollback_returns_to_a_version_with_a_smaller_size(kudo, space):
    for number in "12":
        template = stateful_set(claim_template(size=f"{number}Gi"))
        space.apply(operator_version({"set": template}, version=number), instance(version=number))
        space.wait_ready()
    kudo(f"rollback --instance db {WAIT}")
    assert (template_size(space), capacities(space)) == ({"storage": "1Gi"}, {"data-db-0": "2Gi"})
    space.wait_event("CannotResize", "data-db-0 keeps 2Gi")


def test_a_stateful_set_in_another_namespace_grows(cluster, space):
    there = cluster.space()
    space.apply(resource("ServiceAccount", "tenant", "v1"))
    account = f"--serviceaccount={space.name}:tenant"
    there.kubectl("create", "rolebinding", "tenant", "--clusterrole=admin", account)
    space.apply(package(stateful_set(metadata=f"namespace: {there.name}")))
    for size in (1, 2):
        space.apply(with_account(instance(v=size), "tenant"))
        space.wait_ready()
    assert capacities(there) == {"data-db-0": "2Gi"}


def test_a_rollback_leaves_the_volumes_grown_and_later_plans_run(space):
    install(
        space,
        stateful_set(),
        f"{PLAIN}---{USER}".replace("{{ name }}", "user"),
        FAILS_AT_2,
        rollback=True,
    )
    pod = uid(space, "Pod", "db-0")
    rolled_back(space)
    assert template_size(space) == {"storage": "1Gi"}
    update(space, 1, other="a later plan")
    assert capacities(space) == {"data-db-0": "2Gi", "data": "2Gi"}
    assert uid(space, "Pod", "db-0") == pod
