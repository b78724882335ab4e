"""A step's `with`, and durations that are Jinja."""

from kudo_py import kyaml
from tests.support.cli import diff
from tests.support.manifests import (
    config_map,
    dummy,
    exec_task,
    instance,
    operator_version,
    plan,
    plan_run,
    step,
)

MAP = {"map": config_map("{{ args.name }}", "{{ args.size + 1 }}")}
GIVEN = {"with": {"name": "map-{{ item }}", "size": "{{ params.size * item }}"}}
PARAMETERS = [
    {"name": "size", "value-type": "integer", "default": 10},
    {"name": "count", "value-type": "integer", "default": 2},
]


def test_repair_rollback_and_pruning_render_with_the_same_arguments(space):
    there = {"apiVersion": "v1", "kind": "ConfigMap", "name": "{{ args.name }}"}
    condition = "int(self.data.value) == args.size + 1"
    tasks = [{"name": "wait", "kind": "Wait", "spec": there | {"condition": condition}}]
    steps = [
        step(["map", "wait"], forEach="range(1, params.count + 1)", **GIVEN),
        step("map", when="params.count > 9", **{"with": {"name": "{{ fail('not reached') }}"}}),
        step("refuse", when="params.size > 99"),
    ]
    plans = {"deploy": plan(*steps, onFailure="rollback")}
    tasks.append(dummy("refuse", wantErr=True, fatal=True))
    space.apply(operator_version(MAP, plans, PARAMETERS, tasks), instance())
    space.wait_ready()
    assert (space.value("map-1"), space.value("map-2")) == ("11", "21")
    space.delete("ConfigMap", "map-2")
    space.wait_value("21", "map-2")

    space.apply(instance(size=100))
    space.wait_status(lambda got: got.attempted and got.attempted.rolled_back)
    assert (space.value("map-1"), space.value("map-2")) == ("11", "21")
    space.apply(instance(size=20, count=1))
    space.wait_gone("ConfigMap", "map-2")
    assert space.value("map-1") == "21"


def test_a_diff_shows_the_settings_and_hides_a_secret_argument(kudo, space, tmp_path):
    password = {"name": "password", "secret": True, "default": "hunter2hunter2"}
    tasks = [
        exec_task("ask", "ask", "{{ args.key }}", "{{ args.size }}", pod="db-0", until="result"),
        {"name": "pause", "kind": "Wait", "spec": {"duration": "{{ params.size }}"}},
    ]
    asking = {"with": {"key": "{{ params.password | b64encode }}", "size": "{{ params.size }}"}}
    steps = [
        step("map", forEach=[3], **GIVEN),
        step("ask", forEach=[0, 1], need="params.count", **asking),
        step("ask", forEach=[0], need="params.count", **asking),
        step("pause"),
        step("done", timeout="{{ params.size }} s"),
    ]
    version = operator_version(MAP, {"deploy": plan(*steps)}, [*PARAMETERS, password], tasks)
    (file := tmp_path / "db.yaml").write_text("---\n".join(map(kyaml.dump, (version, instance()))))
    shown = diff(kudo, "", "-f", file, code=255)
    assert "ConfigMap map-3" in shown
    assert "2 of its 2 items must succeed" in shown
    assert "It needs 2 items to succeed, but only 1 would run" in shown
    assert " 10 (in Pod db-0, until `result`)" in shown and "aHVudGVy" not in shown
    assert "for 10s" in shown
    assert 'this gives "10 s", which is not a duration' in shown


def test_durations_come_from_jinja(space, clock):
    inputs = [{"name": "length", "required": False}]
    length = "{{ inputs.length }}"
    plans = {
        "deploy": plan("done"),
        "whole": plan("never", timeout=length, inputs=inputs),
        "part": plan(step("never", timeout=length), inputs=inputs),
        "pause": plan("pause", timeout=length, inputs=inputs) | {"timeout": "{{ none }}"},
    }
    pause = {"name": "pause", "kind": "Wait", "spec": {"duration": length}}
    space.apply(operator_version({}, plans, tasks=[pause]), instance())
    space.wait_ready()
    for name, said in (("whole", "The plan did not"), ("part", '"never" did not'), ("pause", "")):
        space.apply(plan_run(name, name, inputs={"length": "3600"}))
        space.wait_plan_run(name, lambda got: "IN_PROGRESS" in str(got.status.phases))
        clock.advance(minutes=61)
        message = space.wait_plan_run(name).message
        assert f"{said} finish within 3600s" in message if said else not message
        space.apply(plan_run(name, f"{name}-wrong", inputs={"length": "soon"}))
        refusal = space.wait_reason("TaskRenderingError", f"{name}-wrong").message
        assert 'this gives "soon", which is not a duration' in refusal
    space.apply(plan_run("pause", inputs={"length": "0"}))
    assert space.wait_plan_run().status == "COMPLETE"
