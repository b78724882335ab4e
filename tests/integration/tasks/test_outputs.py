"""The outputs that an OperatorVersion declares, and those of a child."""

from tests.support.manifests import (
    config_map,
    exec_task,
    instance,
    operator_version,
    plan,
    plan_run,
    workload,
)

PORT = [{"name": "port", "value-type": "integer", "default": 5432}]


def test_outputs_follow_the_spec_and_what_a_command_set_stays(space):
    declared = [
        {"name": "primary", "default": "{{ name }}-0"},
        {"name": "port", "value": "{{ params.port }}"},
        {"name": "endpoint", "value": {"url": "{{ outputs.primary }}:{{ outputs.port }}"}},
    ]
    templates = {"map": config_map(value="{{ outputs.primary }}"), "app": workload("Deployment")}
    # The simulated node prints nothing.
    tasks = [exec_task("elect", "true", selector={}, stdin="x", output="primary")]
    plans = {"deploy": plan("map", "app"), "elect": plan("elect")}
    space.apply(operator_version(templates, plans, PORT, tasks, outputs=declared), instance())
    expected = {"primary": "db-0", "port": 5432, "endpoint": {"url": "db-0:5432"}}
    assert space.wait_ready().outputs == expected
    assert space.value() == "db-0"

    space.apply(plan_run("elect"))
    expected = {"primary": "", "port": 5432, "endpoint": {"url": ":5432"}}
    assert space.wait_plan_run().outputs == expected

    later = [{"name": "port", "default": 1}]
    space.apply(operator_version(version="2", outputs=later), instance(version="2"))
    assert space.wait_ready().outputs == {"primary": "", "port": 1}


def test_a_bad_one_fails_the_run_and_leaves_the_rest(space):
    declared = [{"name": "port", "value": "{{ params.port if params.port else params.prot }}"}]
    plans = {"deploy": plan("done", onFailure="rollback")}
    version = operator_version(None, plans, PORT, outputs=declared)
    space.apply(version, instance())
    space.wait_ready()
    space.apply(instance(port=0))
    status = space.wait_status(lambda got: got.attempted and got.attempted.rolled_back)
    assert 'Output "port"' in status.attempted.failure
    assert 'Did you mean "port"' in status.attempted.failure
    assert status.outputs == {"port": 5432}


def test_a_parent_uses_the_outputs_of_its_children(space):
    child = operator_version(version="2", outputs=[{"name": "host", "value": "{{ name }}.svc"}])
    spec = {"package": "app", "operatorVersion": "2"}
    tasks = [
        {"name": "cache", "kind": "KudoOperator", "spec": spec},
        {"name": "b", "kind": "KudoOperator", "spec": spec | {"instanceName": "b", "output": "q"}},
    ]
    templates = {"map": config_map(value="{{ outputs.cache.host }} {{ outputs.q.host }}")}
    plans = {"deploy": plan(["cache", "b"], "map")}
    space.apply(child, operator_version(templates, plans, tasks=tasks), instance())
    space.wait_ready()
    assert space.value() == "db-app.svc b.svc"
