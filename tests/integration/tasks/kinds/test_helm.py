"""An imported chart, through the life of an Instance."""

import base64
import json

import pytest

from kudo_py.api.progress import State
from kudo_py.packages.files.chart import read_chart
from kudo_py.packages.importers.helm.conversion import import_chart
from kudo_py.packages.importers.writing import write_package
from kudo_py.sandbox.download import helm_program
from tests.support.manifests import FAIL, HOLD, READY, plan_run, resource
from tests.support.samples.charts import SHOP, write_chart

BASKET = "shop.example.com/v1/Basket"


@pytest.fixture(scope="module")
def shop(tmp_path_factory):

    helm_program()
    folder = tmp_path_factory.mktemp("imported") / "shop"
    write_package(folder, import_chart(read_chart(SHOP, SHOP), None).files)
    return folder


def shop_instance(**parameters):
    spec = {"operatorVersion": {"name": "shop-1.10-1.0.0"}, "parameters": parameters}
    return resource("Instance", "db", spec=spec)


def secret(space, name="db"):
    data = space.wait_for("Secret", name)["data"]
    return {key: base64.b64decode(text).decode() for key, text in data.items()}


def uid(space, kind, name):
    return space.get(kind, name)["metadata"]["uid"]


def test_values_and_a_random_password_through_updates_repairs_and_a_reinstall(kudo, space, shop):
    kudo(f"install {shop} --instance db -p image.tag=2 -p cache.enabled=true")
    space.wait_ready()
    settings, first = space.get("ConfigMap")["data"], secret(space)
    assert settings["release"] == "true false 1"
    assert settings["kubernetes"].startswith("v1.34.")
    assert space.get(BASKET), "the chart asks for its own CRD among the capabilities"
    assert first["url"] == f"sql://shop:{first['password']}@db:5432"

    with space.cluster.controller.down():
        space.delete("Secret")
    assert secret(space) == first

    change = "-p port=6000 -p image.repository=store -p resources.limits.cpu=null -p global.zone=a"
    preview = "\n".join(kudo(f"update --instance db {change} --dry-run"))
    assert "url: (hidden, changed)" in preview
    assert "password: (hidden)\n" in preview
    kudo(f"update --instance db {change}")
    space.wait_ready()
    moved = first | {"url": first["url"].replace(":5432", ":6000")}
    assert secret(space) == moved
    assert space.get("ConfigMap")["data"]["release"] == "false true 2"
    assert space.value("db-cache") == "1 red a 2"
    [container] = space.get("Deployment")["spec"]["template"]["spec"]["containers"]
    assert (container["image"], container["resources"]) == (
        "store:2",
        {"limits": {"memory": "64Mi"}},
    )

    # With its records gone, the Secret itself still knows the password.
    for name in ("db-kudo-kept", "db-kudo-chart"):
        space.delete("Secret", name)
    space.patch("Instance", "db", {"spec": {"parameters": {"cache": {"enabled": False}}}})
    space.wait_ready()
    assert secret(space) == moved
    space.wait_gone("ConfigMap", "db-cache")

    space.patch("Instance", "db", {"spec": {"parameters": {"auth": {"lookUp": True}}}})
    space.wait_ready()
    assert secret(space)["password"] == first["password"]

    space.delete()
    space.wait_gone()
    space.wait_gone("Secret", "db")
    assert space.get("ConfigMap"), "its resource-policy is keep"
    space.apply(shop_instance())
    space.wait_ready()
    assert secret(space) == first

    space.patch("Secret", "db-kudo-kept", {"data": {"kudo.chart.Secret.db": ""}})
    space.apply(plan_run("update"))
    assert space.wait_plan_run().status is State.COMPLETE
    assert secret(space)["password"] != first["password"]

    with space.cluster.controller.down():
        for name in ("db", "db-kudo-kept", "db-kudo-chart"):
            space.delete("Secret", name)
    space.wait_message("what it made at random for Secret db is no longer kept")
    assert not space.get("Secret")


def test_hooks_run_in_order_and_go_as_their_policies_say(kudo, space, shop):
    jobs = {
        "a-late": {"events": "pre-install,pre-upgrade", "weight": 10},
        "b-early": {
            "events": "pre-install",
            "weight": 2,
            "state": HOLD,
            "policy": "hook-succeeded",
        },
        "twice": {"events": "pre-upgrade,post-upgrade"},
        "plain": {},
        "before": {"events": "pre-delete", "state": HOLD},
        "after": {"events": "post-delete", "state": HOLD},
    }
    given = {"auth": {"password": "given"}}
    kudo(f"install {shop} --skip-instance")
    space.apply(shop_instance(jobs=jobs, **given))
    space.wait_message("Job b-early")
    assert (space.names("Job"), space.names("ConfigMap")) == ({"b-early"}, {"scripts"})
    space.steer("b-early", READY)
    space.wait_ready()
    assert (space.names("Job"), space.names("ConfigMap")) == ({"a-late", "plain"}, {"db"})
    assert not space.names("Secret") & {"db-kudo-chart", "db-kudo-kept"}, "nothing is random"
    assert secret(space)["password"] == "given"
    assert '"given"' not in json.dumps(space.get("Instance")["status"])

    hook, plain = uid(space, "Job", "a-late"), uid(space, "Job", "plain")
    space.apply(shop_instance(jobs=jobs, replicas=2, **given))
    space.wait_ready()
    assert uid(space, "Job", "a-late") != hook
    assert uid(space, "Job", "plain") == plain
    assert space.get("Job", "twice")["metadata"]["annotations"]["kudo.dev/step"] == "post-upgrade"

    space.apply(plan_run("test"))
    assert space.wait_plan_run().status is State.COMPLETE
    assert len([name for name in space.names("Pod") if name.startswith("db-test-")]) == 1

    broken = {"events": "pre-upgrade", "state": FAIL, "policy": "hook-failed"}
    space.apply(shop_instance(jobs=jobs | {"broken": broken}, replicas=3, **given))
    assert "Job broken failed" in space.wait_stalled().message
    space.wait_gone("Job", "broken")
    assert space.get("Deployment")["spec"]["replicas"] == 2

    # The delete hooks are those of what was released, whatever the spec has become.
    space.apply(shop_instance(replicas=99))
    space.wait_message("/replicas")
    space.delete()
    space.wait_for("Job", "before")
    assert space.get("Deployment")
    space.steer("before", READY)
    space.wait_for("Job", "after")
    assert not space.get("Deployment")
    space.steer("after", READY)
    space.wait_gone()


def test_with_an_account_an_object_goes_to_the_namespace_that_it_names(cluster, kudo, space, shop):
    other, account = cluster.space(), f"--serviceaccount={space.name}:installer"
    space.kubectl(
        "create", "clusterrolebinding", space.name, "--clusterrole=cluster-admin", account
    )
    kudo(f"install {shop} --instance db -p elsewhere={other.name} --service-account installer")
    space.wait_ready()
    assert other.names("ConfigMap") == {"db"}


def test_an_instance_that_could_not_be_installed_says_why_and_can_be_deleted(kudo, space, shop):
    kudo(f"install {shop} --skip-instance")
    space.apply(shop_instance(elsewhere="kube-system"))
    assert 'ConfigMap db in namespace "kube-system"' in space.wait_stalled().message
    assert not space.names("ConfigMap") | space.names("Deployment")
    space.delete()
    space.wait_gone()


def test_a_certificate_follows_its_host_and_a_default_password_may_be_in_a_name(
    kudo, space, tmp_path
):
    template = (
        "apiVersion: v1\nkind: Secret\nmetadata: {name: db-admin}\nstringData:\n"
        "  cert: {{ (genSelfSignedCert .Values.host nil nil 30).Cert | quote }}\n"
        "  seed: {{ randAlpha 16 }}\n"
    )
    files = {"templates/map.yaml": template, "values.yaml": "{host: a, size: 1, password: admin}"}
    chart = write_chart(tmp_path / "chart", files=files)
    write_package(tmp_path / "tiny", import_chart(read_chart(chart, chart), None).files)

    def after(command):
        kudo(f"{command} --instance db")
        space.wait_ready()
        return secret(space, "db-admin")

    first = after(f"install {tmp_path / 'tiny'}")
    assert after("update -p size=2") == first
    renewed = after("update -p host=b")
    assert renewed["seed"] == first["seed"] and renewed["cert"] != first["cert"]
