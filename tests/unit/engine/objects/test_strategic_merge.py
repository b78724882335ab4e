import pytest

from kudo_py import kyaml
from kudo_py.engine.objects.strategic_merge import PatchError, patched
from tests.support.samples.patch_cases import POD, SET, SIDECAR, in_template, load, made


def pod_after(patch):
    return patched(SET, in_template(load(patch)))["spec"]["template"]["spec"]


@pytest.mark.parametrize(
    ("patch", "order"),
    [
        ("[{name: new, image: i}]", "db proxy new"),
        ("[{name: proxy}, {name: db}]", "db proxy"),
        ("[{name: new, image: i}, {name: proxy}, {name: last, image: i}]", "db new proxy last"),
        ("[{name: new, image: i}, {name: new, image: j}]", "db proxy new"),
    ],
)
def test_old_entries_keep_their_order(patch, order):
    containers = pod_after(f"containers: {patch}")["containers"]
    assert [each["name"] for each in containers] == order.split()


def test_a_port_is_also_known_by_its_name():
    ports = "[{name: sql, containerPort: 3307}, {name: dns, $patch: delete}]"
    db, _ = pod_after(f"containers: [{{name: db, ports: {ports}}}]")["containers"]
    assert db["ports"] == [{"name": "sql", "containerPort": 3307}]


def test_the_object_keeps_its_identity_and_the_original_is_untouched():
    before = kyaml.dump(SET)
    patch = made("v9", "Other", metadata={"name": "other"}, **in_template(SIDECAR))
    result = patched(SET, patch)
    assert (result["apiVersion"], result["kind"]) == ("apps/v1", "StatefulSet")
    assert result["metadata"] == patched(SET, {"metadata": None})["metadata"] == {"name": "db"}
    assert kyaml.dump(SET) == before


@pytest.mark.parametrize(
    ("patch", "message"),
    [
        ("containers: [{name: dbs, args: []}]", 'has no "dbs" to change. Did you mean "db"?'),
        ("containers: [{name: db, ports: [{name: web}]}]", "give its `containerPort`"),
        ("containers: [{image: i}]", "each entry of spec.template.spec.containers needs a `name`"),
        ("volumes: [data]", "needs a `name`"),
        ("containers: [{name: db, volumeMounts: [{name: data}]}]", "needs a `mountPath`"),
        ("tolerations: [{key: a, $patch: delete}]", "tolerations is replaced whole"),
        ("nodeSelector: {$patch: delte}", 'Did you mean "delete"?'),
        ("$retainKeys: [a]", '"$retainKeys" is not supported'),
    ],
)
def test_a_patch_that_cannot_mean_what_it_says_is_refused(patch, message):
    with pytest.raises(PatchError) as caught:
        pod_after(patch)
    assert message in str(caught.value)


def test_containers_or_volumes_at_another_kinds_depth_are_refused():
    with pytest.raises(PatchError, match=r"no spec.containers. Write spec.template.spec.contai"):
        patched(SET, {"spec": SIDECAR})
    cron = made("batch/v1", "CronJob", spec={"jobTemplate": in_template(POD)})
    with pytest.raises(PatchError, match=r"Write spec.jobTemplate.spec.template.spec.volumes"):
        patched(cron, in_template({"volumes": [{"name": "more"}]}))


@pytest.mark.parametrize("patch", ["[{op: remove, path: /a}]", "metadata: {labels: [a]}"])
def test_a_patch_of_the_wrong_shape_is_refused(patch):
    with pytest.raises(PatchError, match="must be a map"):
        patched(SET, load(patch))
