"""Keys that a pod has made are used again with the data that they may have locked."""

import pytest

from tests.support import backup
from tests.support.manifests import instance, operator_version, plan, resource
from tests.support.samples.pipes import ARTIFACT, piping
from tests.support.samples.restoring import CLAIM, TEMPLATES, among, checkpoint, ready

FACTS = "db.deploy.main.makekey.makekey.facts"
KEY = {"tls.key": "b2xk"}
JOB = """
    apiVersion: batch/v1
    kind: Job
    metadata: {name: maker}
    spec:
      template:
        spec:
          restartPolicy: Never
          volumes: [{name: out, emptyDir: {}}]
          containers: [{name: make, image: app:1, volumeMounts: [{name: out, mountPath: /out}]}]
    """


@pytest.fixture
def db(space):
    """Its key is one that the simulated node would never make."""
    version = piping("ready", {"file": "/out/facts", "kind": "ConfigMap", "key": "facts"})
    spec, stateful = version["spec"], operator_version(TEMPLATES)["spec"]
    spec["templates"] |= stateful["templates"]
    spec["tasks"] += [each for each in stateful["tasks"] if each["name"] in ("claim", "server")]
    spec |= {"plans": {"deploy": plan("make-key", "user", ["claim", "server"])}, "drift": "report"}
    space.apply(version, instance())
    space.wait_ready()
    checkpoint(space, '"claims"')
    space.patch("Secret", ARTIFACT, {"data": KEY})
    return space


@pytest.mark.parametrize("style", backup.STYLES)
def test_a_restored_instance_waits_for_the_files_of_its_pipe_and_uses_them(cluster, db, style):
    objects, copy = backup.take(db), cluster.space()
    backup.restore(copy, among(objects, "OperatorVersion", "Instance", CLAIM), style)
    copy.wait_message(f"waits for Secret {ARTIFACT}, ConfigMap {FACTS}")
    backup.restore(copy, among(objects, "Secret", "ConfigMap"), style)
    status = ready(copy)
    secret = copy.get("Secret", ARTIFACT)
    assert (secret["data"], secret["metadata"].get("ownerReferences")) == (KEY, None)
    assert {ARTIFACT, FACTS} <= {each.name for each in status.inventory}


def test_the_files_stay_with_the_claim_for_a_reinstall_and_a_later_run_makes_new_ones(db):
    db.delete()
    db.wait_gone()
    db.apply(instance())
    ready(db)
    assert db.get("Secret", ARTIFACT)["data"] == KEY
    db.apply(instance(request={"planName": "deploy", "uid": "again"}))
    assert ready(db).run.uid == "again"
    assert db.get("Secret", ARTIFACT)["data"] != KEY


def test_an_install_that_finds_the_secret_outputs_of_a_job_does_not_run_it(space):
    earlier = resource("Secret", "db-output-key", "v1", data={"value": "b2xk"})
    earlier["metadata"]["labels"] = {"heritage": "kudo", "kudo.dev/instance": "db"}
    outputs = [{"name": "key", "file": "/out/key", "secret": True}]
    task = {
        "name": "make",
        "kind": "Apply",
        "spec": {"resources": ["job.yaml"], "outputs": outputs},
    }
    version = operator_version({"job": JOB}, {"deploy": plan("make")}, tasks=[task])
    space.apply(earlier, version, instance())
    assert space.wait_ready().outputs == {"key": "db-output-key"}
    assert not space.names("Job")
    assert space.get("Secret", "db-output-key")["data"] == earlier["data"]
    checkpoint(space, "db-output-key")
    space.delete()
    space.wait_gone("Secret", "db-output-key")  # No claim stays.


def test_the_advice_for_a_deleted_file_is_to_restore_it(db):
    db.patch("Instance", "db", {"spec": {"drift": "repair"}})
    ready(db)
    db.delete("Secret", ARTIFACT)
    db.wait_message("Restore it from a backup")
