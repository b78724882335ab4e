"""The Set task, and the typed outputs of Exec that it computes with."""

from kudo_py import kyaml
from kudo_py.api.progress import State
from tests.support.cli import diff
from tests.support.manifests import (
    config_map,
    exec_task,
    instance,
    operator_version,
    plan,
    plan_run,
    step,
)
from tests.support.samples.exec_tasks import install, pod
from tests.support.scripts import script

EPOCH = {"name": "epoch", "default": 0, "keep": True}


def set_task(output, value):
    return {"name": output, "kind": "Set", "spec": {"output": output, "value": value}}


def counting(*steps, tasks=()):
    templates = {"after": config_map(value="{{ outputs.epoch }}")}
    plans = {"deploy": plan("epoch", "after"), "elect": plan(*steps or ["epoch"])}
    tasks = [set_task("epoch", "{{ outputs.epoch + 1 }}"), *tasks]
    return operator_version(templates, plans, tasks=tasks, outputs=[EPOCH])


def test_a_value_keeps_its_type_and_none_unsets_the_output(space):
    values = {"zero": 0, "text": "{{ name }}-0", "map": {"a": ["{{ 1 + 1 }}"]}, "gone": "x"}
    tasks = [set_task(*each) for each in values.items()]
    tasks.append(set_task("gone", "{{ none }}") | {"name": "unset"})
    plans = {"deploy": plan(*values, "unset")}
    space.apply(operator_version({}, plans, tasks=tasks), instance())
    assert space.wait_ready().outputs == {"zero": 0, "text": "db-0", "map": {"a": [2]}}


def test_a_counter_grows_once_a_run_though_its_step_is_retried_and_outlives_the_instance(space):
    fence = exec_task("fence", "fence", "{{ outputs.epoch }}", pod="db-0")
    both = step(["epoch", "fence"], sequential=True, retries=1)
    script(space, {"times": 1, "exitCode": 1})
    space.apply(pod("db-0"), counting(both, tasks=[fence]), instance())
    space.wait_ready()
    space.apply(plan_run("elect"))
    assert space.wait_plan_run().status is State.COMPLETE
    assert space.status().outputs == {"epoch": 2}

    space.delete()
    space.wait_gone()
    space.apply(instance())
    assert space.wait_ready().outputs == {"epoch": 3}


def test_a_secret_value_is_not_stored(space):
    password = {"name": "password", "secret": True, "default": "hunter2hunter2"}
    task = set_task("url", "db://{{ params.password }}")
    space.apply(operator_version({}, {"deploy": plan("url")}, [password], [task]), instance())
    assert "holds the value of a secret" in space.wait_stalled().message
    assert "hunter2" not in str(space.get("Instance")["status"])


def test_a_preview_shows_the_value_and_uses_it(kudo, tmp_path):
    file = tmp_path / "db.yaml"
    file.write_text("---\n".join(map(kyaml.dump, (counting(), instance()))))
    shown = diff(kudo, "", "-f", file)
    assert 'output "epoch" would be 1' in shown and 'value: "1"' in shown


def test_typed_answers_compare_as_numbers_and_nonsense_is_no_answer(space):
    tasks = [
        exec_task("ask", "ask", pod="db-0", stdin="{{ item }}", type="array", output="positions"),
        set_task("best", "{{ outputs.positions | dictsort(by='value') | last | first }}"),
    ]
    install(space, tasks, elect=plan(step("ask", forEach=["a", "b", "c", "d"], need=3), "best"))
    answers = {"a": [2, 9], "b": [2, 10], "c": [1, 500], "d": "ERROR: loading"}
    script(space, *({"stdin": item, "stdout": answer} for item, answer in answers.items()))
    space.apply(plan_run("elect"))

    asked = space.wait_plan_run().phases[0].steps[0]
    assert 'printed "ERROR: loading", and its `type` asks for a JSON array' in asked.message
    del answers["d"]
    assert space.status().outputs == {"positions": answers, "best": "b"}


def test_until_reads_a_typed_result_and_waits_through_nonsense(space):
    polling = {"until": "result.lag == 0", "every": "500ms"}
    task = exec_task("lag", "lag", pod="db-0", type="map", output="state", **polling)
    install(space, [task], wait=plan("lag"))
    script(space, {"times": 1, "stdout": "starting"}, {"stdout": {"lag": 0}})
    space.apply(plan_run("wait"))
    assert space.wait_plan_run().status is State.COMPLETE
    assert space.status().outputs == {"state": {"lag": 0}}
