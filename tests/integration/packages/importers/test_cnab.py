"""What an imported CNAB bundle's Jobs are given, and when they run. No file is read here."""

import base64
import json
import re

import kudo_py
from kudo_py.packages.importers.cnab.conversion import import_bundle
from kudo_py.packages.importers.writing import write_package
from tests.support.manifests import plan_run, resource

BUNDLE = {
    "name": "shop",
    "version": "1.0.0",
    "invocationImages": [{"image": "shop:1"}],
    "actions": {"io.cnab.status": {}, "migrate": {"modifies": True}},
    "definitions": {"size": {"type": "integer", "default": 1}, "flag": {"type": "boolean"}},
    "parameters": {
        "size": {"definition": "size", "destination": {"env": "SIZE", "path": "/etc/size"}},
        "purge": {
            "definition": "flag",
            "destination": {"env": "PURGE"},
            "applyTo": ["uninstall"],
            "required": True,
        },
    },
    "credentials": {"token": {"env": "TOKEN"}},
    "outputs": {"size": {"definition": "size", "path": "/cnab/app/outputs/size"}},
}
TOKEN = "open-sesame-1234"


def shop(**parameters):
    spec = {"operatorVersion": {"name": "shop-1.0.0"}, "parameters": {"token": TOKEN, **parameters}}
    return resource("Instance", "db", spec=spec)


def jobs(space):
    return {job["metadata"]["uid"]: job for job in space.list("Job")}


def environment(job):
    variables = job["spec"]["template"]["spec"]["containers"][0]["env"]
    return {each["name"]: each.get("value", "") for each in variables}


def test_each_action_runs_once_with_its_revision(cluster, space, tmp_path):
    (tmp_path / "bundle.json").write_text(json.dumps(BUNDLE))
    write_package(tmp_path / "shop", import_bundle(tmp_path / "bundle.json").files)
    version = kudo_py.load_package(tmp_path / "shop").operator_version
    templates = version["spec"]["templates"]
    templates["runtime.j2"] = templates["runtime.j2"].replace(
        "  template:\n",
        "  template:\n    metadata:\n      annotations:\n"
        "        sandbox.kudo.dev/state: {{ 'fail' if params.size == 13 else 'ready' }}\n",
    )

    def action_of(*manifests, wait=space.wait_ready):
        before = jobs(space)
        space.apply(*manifests)
        wait()
        [job] = (job for uid, job in jobs(space).items() if uid not in before)
        assert TOKEN not in json.dumps(job)
        given = environment(job)
        return given["CNAB_ACTION"], given["CNAB_REVISION"], given["CNAB_LAST_REVISION"]

    def requested(plan):
        return action_of(plan_run(plan, plan), wait=lambda: space.wait_plan_run(plan))

    action, failed, last = action_of(version, shop(size=13), wait=space.wait_stalled)
    assert (action, last) == ("install", "")
    assert re.fullmatch("[0-7][0-9A-HJKMNP-TV-Z]{25}", failed)
    action, first, last = action_of(shop())
    assert (action, last) == ("install", failed)
    assert requested("status") == ("io.cnab.status", first, first)
    action, second, last = action_of(shop(size=2))
    assert (action, last) == ("upgrade", first)
    action, third, _ = requested("migrate")
    assert action == "migrate"
    action, fourth, _ = requested("deploy")
    assert action == "upgrade"
    assert failed < first < second < third < fourth == space.wait_ready().outputs["cnabRevision"]

    space.kubectl("create", "serviceaccount", "installer")
    before = jobs(space).keys() - {space.get("Job", "db-install")["metadata"]["uid"]}
    space.apply(shop(size=2, jobServiceAccount="installer"))
    assert space.wait_ready().run.plan == "record"
    space.delete("Job", "db-install")
    space.delete("Secret", "db-cnab")
    values = space.wait_for("Secret", "db-cnab")["data"].values()
    assert sorted(base64.b64decode(each).decode() for each in values) == ["2", TOKEN]
    cluster.settle()
    assert jobs(space).keys() == before

    space.delete()
    space.wait_message("The action uninstall needs the parameter purge")
    space.apply(shop(size=13, purge=True, jobServiceAccount="installer"))
    job = space.wait_for("Job", "db-uninstall")
    assert environment(job)["PURGE"] == "true"
    assert job["spec"]["template"]["spec"]["serviceAccountName"] == "installer"
    space.apply(shop(purge=True))
    space.wait_gone()


def test_porter_gets_one_id_for_each_instance_and_a_read_only_value_stays(space, tmp_path):
    bundle = BUNDLE | {
        "custom": {"sh.porter": {}},
        "definitions": BUNDLE["definitions"] | {"flag": {"type": "boolean", "readOnly": True}},
        "parameters": BUNDLE["parameters"]
        | {"purge": {"definition": "flag", "destination": {"env": "PURGE"}}},
        "credentials": {"token": {"path": "/token"}},
    }
    (tmp_path / "bundle.json").write_text(json.dumps(bundle))
    write_package(tmp_path / "shop", import_bundle(tmp_path / "bundle.json").files)
    other = shop() | {"metadata": {"name": "other"}}
    space.apply(kudo_py.load_package(tmp_path / "shop").operator_version, shop(), other)
    first, second = (space.wait_ready(name).outputs for name in ("db", "other"))
    assert first["porterInstallationId"] != second["porterInstallationId"]
    install = space.get("Job", "db-install")
    space.apply(shop(size=2))
    space.wait_ready()
    for given in map(environment, (install, space.get("Job", "db-upgrade"))):
        assert given["PORTER_INSTALLATION_ID"] == first["porterInstallationId"]
        assert given["PORTER_INSTALLATION_NAMESPACE"] == space.name

    space.apply(shop(size=2, purge=True))
    assert '"purge" is immutable' in space.wait_stalled().message
