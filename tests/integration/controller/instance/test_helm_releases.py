"""An object that is adopted by annotation is out of its Helm release's reach."""

import pytest

from kudo_py.api import well_known
from tests.support.manifests import config_map, instance, operator_version
from tests.support.releases import Helm
from tests.support.samples.charts import write_chart

RECORD = "sh.helm.release.v1.old.v1"
FILES = {
    "templates/other.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: other}",
    "templates/hook.yaml": (
        "apiVersion: v1\nkind: ConfigMap\n"
        "metadata: {name: hook, annotations: {helm.sh/hook: 'pre-delete,pre-rollback'}}"
    ),
}


@pytest.fixture
def chart(tmp_path):
    return write_chart(tmp_path / "tiny", "value: helms", FILES)


def adopt(space, db=None):
    space.annotate("ConfigMap", "tiny", well_known.ADOPT, "true")
    space.apply(operator_version({"map": config_map("tiny")}), db or instance())


@pytest.mark.parametrize("driver", ["secret", "configmap"])
def test_helm_can_no_longer_change_or_delete_it(space, chart, tmp_path, driver):
    helm = Helm(space, tmp_path, HELM_DRIVER=driver)
    helm("install old", chart)
    helm("upgrade old", chart)
    uid = space.get("ConfigMap", "tiny")["metadata"]["uid"]
    adopt(space)
    space.wait_ready()

    with space.cluster.controller.down():  # So that no repair hides what Helm does.
        assert "invalid ownership metadata" in helm.run("upgrade old", chart).stderr
        helm("rollback old 1")
        helm("uninstall old")
        assert space.names("ConfigMap") == {"tiny"}
        assert space.get("ConfigMap", "tiny")["metadata"]["uid"] == uid
        assert space.value("tiny") == "x"


def test_it_waits_until_the_release_can_be_changed(space, chart, tmp_path):
    Helm(space, tmp_path)("install old", chart)
    space.patch("Secret", RECORD, {"metadata": {"labels": {"status": "pending-upgrade"}}})
    space.kubectl("create", "serviceaccount", "app")
    space.kubectl("create", "role", "app", "--verb=*", "--resource=configmaps")
    space.kubectl(
        "create", "rolebinding", "app", "--role=app", f"--serviceaccount={space.name}:app"
    )
    db = instance()
    db["spec"]["serviceAccountName"] = "app"
    adopt(space, db)
    assert "list and patch the release's Secrets" in space.wait_stalled().message
    space.patch("Instance", "db", {"spec": {"serviceAccountName": None}})
    space.wait_message("The release is pending-upgrade")
    assert space.value("tiny") == "helms"


def test_an_object_that_was_adopted_before_is_taken_out_too(cluster, space, chart, tmp_path):
    space.apply(operator_version({"map": config_map("tiny", "helms")}), instance())
    space.wait_ready()
    helm = Helm(space, tmp_path)
    with cluster.controller.down():  # It is now in both, as earlier controllers left it.
        helm("install old --take-ownership", chart)
    live = space.wait_for(
        "ConfigMap", "tiny", lambda got: well_known.HELM_NAME not in got["metadata"]["annotations"]
    )
    helm("uninstall old")
    assert space.get("ConfigMap", "tiny")["metadata"]["uid"] == live["metadata"]["uid"]
    assert space.status().run.number == 1
