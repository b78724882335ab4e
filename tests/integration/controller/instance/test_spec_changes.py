"""Which plans a change of spec runs, and what happens to a run that it overtakes."""

import pytest

from tests.support.manifests import (
    HOLD,
    READY,
    config_map,
    instance,
    operator_version,
    plan,
    workload,
)

RECORD = {"record": config_map(value="{{ plan }} {{ params.a }}")}
PARAMETERS = [
    {"name": "a", "default": "0"},
    {"name": "b", "default": "0", "trigger": "resize"},
    {"name": "c", "default": "0", "trigger": "rotate"},
]
PLANS = {name: plan("record") for name in ("deploy", "update", "upgrade", "rotate", "resize")}


def ran(status):
    return [(run.plan, run.reason or run.status) for run in reversed(status.runs)]


def value(space):
    return space.get("ConfigMap")["data"]["value"]


@pytest.fixture
def installed(space):
    space.apply(operator_version(RECORD, PLANS, PARAMETERS), instance())
    space.wait_ready()
    return space


def test_one_edit_runs_every_plan_it_needs_with_update_last(installed):
    installed.apply(instance(c="1", a="1", b="1"))
    assert [name for name, _ in ran(installed.wait_ready())] == [
        "deploy",
        "resize",
        "rotate",
        "update",
    ]
    assert value(installed) == "update 1"


def test_spelling_out_a_default_runs_nothing(installed):
    installed.apply(instance(a=0))
    assert ran(installed.wait_ready()) == [("deploy", "COMPLETE")]


def test_an_upgrade_stands_in_for_update_and_is_followed_by_triggers(installed):
    installed.apply(operator_version(RECORD, PLANS, PARAMETERS, version="2"))
    installed.apply(instance(version="2", a="1", b="1"))
    assert ran(installed.wait_ready())[1:] == [("upgrade", "COMPLETE"), ("resize", "COMPLETE")]
    assert value(installed) == "resize 1"


def test_an_operator_version_edited_in_place_is_an_upgrade(installed):
    installed.apply(operator_version({"record": config_map(value="new")}, PLANS, PARAMETERS))
    installed.wait_status(lambda status: ran(status)[1:] == [("upgrade", "COMPLETE")])
    assert value(installed) == "new"


def test_for_a_kudo_package_an_edit_in_place_does_nothing(cluster, space):
    space.apply(operator_version({"c": config_map("db", "old")}, engine=None), instance())
    space.wait_ready()
    space.apply(operator_version({"c": config_map("db", "new")}, engine=None))
    cluster.settle()
    assert (len(space.status().runs), value(space)) == (1, "old")


def test_templates_see_typed_and_previous_parameters(space):
    template = config_map(
        value="{{ previous.n if previous else 'none' }} {{ params.n + 1 }} "
        "{{ params.ports | sum }} {{ 'on' if params.tls else 'off' }} run {{ run }}"
    )
    parameters = [
        {"name": "n", "value-type": "integer"},
        {"name": "ports", "value-type": "array", "default": "[1, 2]"},
        {"name": "tls", "value-type": "boolean", "default": "false"},
    ]
    space.apply(operator_version({"c": template}, parameters=parameters), instance(n="1"))
    space.wait_ready()
    assert value(space) == "none 2 3 off run 1"
    space.apply(instance(n=5, ports=[80, 443], tls=True))
    space.wait_ready()
    assert value(space) == "1 6 523 on run 2"


def test_a_newer_spec_supersedes_a_stuck_run(space):
    app = workload("Deployment", image="{{ params.image }}")
    space.apply(operator_version({"app": app}, parameters=[{"name": "image"}]))
    space.apply(instance(image="registry.invalid/app:1"))
    space.wait_message("ImagePullBackOff")
    space.apply(instance(image="app:1"))
    assert ran(space.wait_ready()) == [("deploy", "Superseded"), ("deploy", "COMPLETE")]


def test_going_back_after_a_failure_runs_a_plan(space):
    templates = RECORD | {"check": "{{ fail('too big') if params.a == '9' else '' }}"}
    plans = {"deploy": plan("record"), "update": plan("record", "check")}
    space.apply(operator_version(templates, plans, PARAMETERS[:1]), instance())
    space.wait_ready()
    space.apply(instance(a="9"))
    assert "too big" in space.wait_stalled().message
    space.apply(instance())
    assert ran(space.wait_ready())[1:] == [("update", "TaskRenderingError"), ("update", "COMPLETE")]
    assert value(space) == "update 0"


def test_undoing_a_guarded_parameter_runs_nothing(space):
    plans = PLANS | {"resize": plan("never")}
    space.apply(operator_version(RECORD, plans, PARAMETERS), instance())
    space.wait_ready()
    space.apply(instance(b="1"))
    space.wait_message("never finishes")
    space.apply(instance())
    assert ran(space.wait_ready()) == [("deploy", "COMPLETE"), ("resize", "Superseded")]


def test_ready_does_not_need_what_the_new_version_no_longer_renders(space):
    space.apply(operator_version({"old": config_map("old")}), instance())
    space.wait_ready()
    space.apply(operator_version({"new": config_map("new")}, version="2", prune=False))
    space.apply(instance(version="2"))
    space.wait_ready()
    assert space.names("ConfigMap") == {"old", "new"}
    space.delete("ConfigMap", "old")
    status = space.wait_status(lambda status: len(status.inventory) == 1)
    assert status.condition("Ready").status == "True"


@pytest.mark.parametrize(
    ("given", "complaint"),
    [
        ({}, 'Parameter "owner" is required'),
        ({"owner": 1.10}, "quote it"),
        ({"owner": "x", "replicas": "three"}, 'Parameter "replicas" must be an integer'),
        ({"owner": "x", "mode": "quick"}, 'Choose from: "fast", "safe"'),
        ({"owner": "x", "replcas": 1}, 'Did you mean "replicas"?'),
    ],
)
def test_a_bad_parameter_stalls_the_instance_until_it_is_fixed(space, given, complaint):
    parameters = [
        {"name": "owner", "required": True},
        {"name": "replicas", "value-type": "integer", "default": 1},
        {"name": "mode", "enum": ["fast", "safe"], "default": "safe"},
    ]
    space.apply(operator_version({"c": config_map()}, parameters=parameters), instance(**given))
    assert complaint in space.wait_stalled().message
    assert space.names("ConfigMap") == set()
    space.apply(instance(owner="x"))
    space.wait_ready()


def test_an_immutable_parameter_holds_through_edits_and_upgrades(space):
    def package(version, default):
        parameters = [{"name": "a", "default": default, "immutable": True}]
        return operator_version(RECORD, parameters=parameters, version=version)

    space.apply(package("1", "small"), instance())
    space.wait_ready()
    space.apply(instance(a="large"))
    assert 'is immutable. Set it back to "small"' in space.wait_stalled().message
    space.apply(package("2", "medium"), instance(version="2"))
    assert len(space.wait_ready().runs) == 2
    assert value(space) == "deploy small"


class TestRequests:
    @pytest.fixture
    def installed(self, space):
        templates = RECORD | {"job": workload("Job", "backup", HOLD)}
        plans = {"deploy": plan("record"), "backup": plan("job"), "check": plan("done")}
        space.apply(operator_version(templates, plans, PARAMETERS[:1]), instance())
        space.wait_ready()
        return space

    def test_one_without_a_uid_is_cleared_and_can_be_made_again(self, installed):
        for count in (2, 3):
            installed.patch("Instance", "db", {"spec": {"planExecution": {"planName": "check"}}})
            installed.wait_for("Instance", "db", lambda body: not body["spec"]["planExecution"])
            assert len(installed.wait_ready().runs) == count

    def test_one_with_a_uid_runs_once_and_stays(self, installed):
        request = {"planName": "check", "uid": "once"}
        installed.apply(instance(request=request))
        assert installed.wait_ready().plan_status["check"].uid == "once"
        installed.apply(instance(request=request, a="1"))
        assert [name for name, _ in ran(installed.wait_ready())] == ["deploy", "check", "deploy"]
        assert installed.get("Instance")["spec"]["planExecution"] == request

    def test_a_newer_spec_waits_for_it(self, installed):
        request = {"planName": "backup", "uid": "1"}
        installed.apply(instance(request=request))
        assert installed.wait_message("Job backup").condition("Ready").status == "True"
        installed.apply(instance(request=request, a="1"))
        installed.wait_message('Plan "deploy" waits its turn')
        assert value(installed) == "deploy 0"
        installed.steer("backup", READY)
        assert ran(installed.wait_ready())[1:] == [("backup", "COMPLETE"), ("deploy", "COMPLETE")]

    def test_removing_it_cancels_the_run(self, installed):
        installed.apply(instance(request={"planName": "backup", "uid": "1"}))
        installed.wait_message("Job backup")
        installed.apply(instance())
        assert ran(installed.wait_ready())[1:] == [("backup", "Cancelled")]
        installed.wait_gone("Job", "backup")

    def test_one_behind_a_stuck_plan_says_that_it_waits(self, space):
        package = operator_version(plans={"deploy": plan("never"), "repair": plan("done")})
        space.apply(package, instance(request={"planName": "repair"}))
        assert space.wait_message('Plan "repair" waits its turn').run.plan == "deploy"

    def test_an_unknown_plan_gets_the_nearest_name(self, installed):
        installed.apply(instance(request={"planName": "bakup", "uid": "1"}))
        assert 'Did you mean "backup"?' in installed.wait_ready().run.message
        installed.wait_event("InvalidPlan", "bakup")
