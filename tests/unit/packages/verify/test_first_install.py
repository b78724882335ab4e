"""`first_install` without a cluster."""

import pytest

from kudo_py import KudoError, render_package, verify_package
from kudo_py.api import well_known
from kudo_py.api.instance import Instance
from kudo_py.engine.data.first_install import earlier_life, holds_earlier_data
from tests.support.manifests import resource
from tests.support.samples.package import PUBLISHABLE, write_package

IN_CONFIG = "{{ params.greeting }}", '"{{ params.greeting }} {{ first_install }}"'
IN_POD = "{{ params.image }}", '"{{ params.image }}{{ first_install }}"'
READ_BY_POD = (
    "- name: web\n",
    "- name: web\n          envFrom: [configMapRef: {name: {{ name }}}]\n",
)
EXEMPT = (
    "  labels: {{ params",
    f"  annotations: {{{well_known.SKIP_HASH}: ''}}\n  labels: {{{{ params",
)


def test_render_takes_only_deploy_to_be_a_first_install(tmp_path):
    write_package(tmp_path, IN_CONFIG)
    greetings = [
        render_package(tmp_path, plan=plan)[0]["data"]["greeting"] for plan in ("deploy", "relabel")
    ]
    assert greetings == ["hello true", "hello false"]


@pytest.mark.parametrize(
    ("edits", "file"), [([IN_POD], "server.yaml"), ([IN_CONFIG, READ_BY_POD], "config.yaml")]
)
def test_it_may_not_restart_pods(tmp_path, edits, file):
    (error,) = verify_package(write_package(tmp_path, PUBLISHABLE, *edits)).errors
    assert error.file.name == file and "would restart pods" in error.message
    with pytest.raises(KudoError, match="would restart pods"):
        render_package(tmp_path)


def test_pods_may_read_it_from_a_config_map_that_restarts_nothing(tmp_path):
    folder = write_package(tmp_path, PUBLISHABLE, IN_CONFIG, READ_BY_POD, EXEMPT)
    assert verify_package(folder).errors == []


@pytest.mark.parametrize(
    ("metadata", "status", "is_new"),
    [
        ({}, {}, True),
        ({"annotations": {well_known.HELM_RELEASE: "{}"}}, {}, False),
        ({"labels": {well_known.VELERO_RESTORE: "r"}}, {}, False),
        ({"annotations": {well_known.CHECKPOINT: '{"name": "db"}'}}, {}, False),
        ({"annotations": {well_known.CHECKPOINT: '{"name": "other"}'}}, {}, True),
        (
            {"annotations": {well_known.CHECKPOINT: '{"name": "db"}'}},
            {"observedGeneration": 1},
            True,
        ),
        ({}, {"restoredFrom": "shop", "observedGeneration": 1}, False),
    ],
)
def test_a_restored_or_adopted_instance_is_not_new(metadata, status, is_new):
    instance = Instance.model_validate({"metadata": {"name": "db", **metadata}, "status": status})
    assert (earlier_life(instance) == "") == is_new


@pytest.mark.parametrize(
    ("name", "owner", "counts"),
    [
        ("any", "db", True),
        ("any", "db-cache", True),
        ("any", "db-cache-disk", True),
        ("any", "db-other", False),
        ("data-db-7", "", True),
        ("data-db-other-0", "", False),
        ("logs", "", True),
    ],
)
def test_which_claims_hold_earlier_data(name, owner, counts):
    templates = {"volumeClaimTemplates": [{"metadata": {"name": "data"}}]}
    planned = [
        resource("StatefulSet", "db", "apps/v1", spec=templates),
        resource("PersistentVolumeClaim", "logs", "v1"),
        resource("Instance", "db-cache"),
    ]
    claim = resource("PersistentVolumeClaim", name, "v1")
    labels = {well_known.HERITAGE: well_known.HERITAGE_VALUE, well_known.INSTANCE: owner}
    claim["metadata"] |= {"namespace": "shop", "labels": labels if owner else {}}
    instance = Instance.model_validate({"metadata": {"name": "db", "namespace": "shop"}})
    assert holds_earlier_data(claim, instance, planned) == counts
