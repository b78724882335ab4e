"""A parent's secret values reach its child in a Secret."""

import pytest

from tests.support.manifests import config_map, dummy, instance, needs, operator_version, plan, step
from tests.support.samples.secret_values import reading, secret

HOLDER = "db-app-kudo-parameters"
VALUES = {
    "jinja": 'url: "db://{{ params.password | urlencode }}"\nsize: {{ params.size }}',
    "go": 'url: "db://{{ .Params.password }}"\nsize: {{ .Params.size }}',
}


def leaf():
    templates = {"settings": config_map(value="{{ params.url }} {{ params.size }}")}
    parameters = [{"name": "url"}, {"name": "size"}]
    return operator_version(templates, parameters=parameters, version="child")


def parent(engine="jinja", values=None, version="1", plans=None, **password):
    parameters = [{"name": "password", **password}, {"name": "size", "default": "1"}]
    tasks = [needs("child", parameterFile="values.yaml"), dummy("fails", wantErr=True, fatal=True)]
    templates = {"values": values or VALUES[engine]}
    plans = plans or {"deploy": plan("dep")}
    return operator_version(templates, plans, parameters, tasks, version, engine)


def given(space):
    return space.get("ConfigMap", "db-app")["data"]["value"]


def shown(space):
    return space.kubectl("get", "instances,events", "-o", "yaml").stdout


@pytest.mark.parametrize("engine", VALUES)
def test_the_child_has_each_value_before_the_parent_is_ready_and_shows_none(space, engine):
    space.apply(leaf(), parent(engine), secret(password="first/word"), reading("password"))
    space.wait_ready()
    assert given(space) == "db://first/word 1"
    space.apply(secret(password="second/word"))
    space.wait_status(lambda got: got.completed.number == 2)
    assert given(space) == "db://second/word 1"
    assert "/word" not in shown(space)
    assert "ParameterSourceMissing" not in shown(space)
    assert space.get("Instance", "db-app")["spec"]["parameters"] == {"size": "1"}
    space.delete()
    space.wait_gone("Secret", HOLDER)


def test_the_secret_is_rolled_back_and_repaired(space):
    steps = "dep", step("fails", when="params.size == '9'")
    version = parent(plans={"deploy": plan(*steps, onFailure="rollback")}, secret=True)
    space.apply(leaf(), version, instance(password="first-word"))
    space.wait_ready()
    space.apply(instance(password="second-word", size="9"))
    space.wait_for("Instance", "db-app", lambda got: got["status"]["run"]["number"] > 2)
    space.wait_for("ConfigMap", "db-app", lambda got: got["data"]["value"] == "db://first-word 1")
    space.wait_stalled()

    before = space.get("Secret", HOLDER)["data"]
    space.delete("Secret", HOLDER)
    space.wait_for("Secret", HOLDER, lambda got: got and got["data"] == before)


def test_a_value_in_the_childs_spec_moves_out_and_stays_when_kudos_file_drops_it(space):
    versions = [
        parent("go"),
        parent("go", version="2", secret=True),
        parent("go", "size: 2", version="3", secret=True),
    ]
    space.apply(leaf(), *versions)
    for version in "123":
        space.apply(instance(version=version, password="swordfish"))
        space.wait_ready()
        child = space.get("Instance", "db-app")
        assert ("swordfish" in str(child)) is (version == "1")
    assert given(space) == "db://swordfish 2"


def test_the_secret_is_not_pruned_while_the_child_may_read_it(space):
    plans = {"deploy": plan("dep"), "other": plan(step("fails", when="false"))}
    version = parent(plans=plans, secret=True, trigger="other", default="", required=False)
    space.apply(leaf(), version, instance(password="swordfish"))
    space.wait_ready()
    space.apply(instance(password=""))
    assert space.wait_ready().run.plan == "other"
    assert space.get("Secret", HOLDER)
