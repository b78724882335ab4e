import base64
import json
import re

from kudo_py.engine.kudo_compat.dependencies_hash import live_content_hash
from kudo_py.passwords import derive
from tests.support.manifests import (
    FAIL,
    HOLD,
    config_map,
    dummy,
    instance,
    operator_version,
    plan,
    plan_run,
    step,
    workload,
)
from tests.support.samples.secret_values import KEPT, VALUES, data, reading, secret

GENERATED = {"name": "password", "generate": True, "immutable": True}


def writes(cluster, space):
    made = cluster.requests(space.name)
    return [each for each in made if not re.match("get|list|watch|create events", each)]


def test_a_secret_is_awaited_rotated_repaired_and_rolled_back(cluster, space):
    shown = "{{ params.password }}/{{ params.port + 1 }}/{{ previous and previous.password }}"
    templates = {"config": config_map(value=shown)}
    plans = {
        "deploy": plan("config"),
        "rotate": plan("config", step("fails", when="params.port == 9"), onFailure="rollback"),
    }
    parameters = [
        {"name": "password", "trigger": "rotate"},
        {"name": "port", "value-type": "integer", "trigger": "rotate"},
    ]
    tasks = [dummy("fails", wantErr=True, fatal=True)]
    space.apply(operator_version(templates, plans, parameters, tasks), reading("password", "port"))
    space.wait_message('"password" waits for Secret "login" to be created')
    space.apply(secret(password="first-word"))
    space.wait_message('"port" waits for key "port" of Secret "login"')
    space.apply(secret(password="first-word", port="80\n"))
    (entry,) = space.wait_ready().inventory
    assert space.value().startswith("first-word/81/")
    assert entry.hash not in ("", live_content_hash(space.get("ConfigMap")))

    space.apply(secret(password="second-word", port="80\n"))
    space.wait_value("second-word/81/first-word")
    assert space.wait_status(lambda got: got.completed.number == 2).run.plan == "rotate"
    cluster.settle()
    before = writes(cluster, space)
    with cluster.controller.down():
        pass
    cluster.settle()
    assert writes(cluster, space) == before

    space.delete("ConfigMap")
    space.wait_value("second-word/81/first-word")  # So the new controller has read the values.
    space.delete("Secret", VALUES)
    space.wait_for("Secret", VALUES)
    space.delete("ConfigMap")
    space.wait_value("second-word/81/first-word")
    space.apply(secret(password="third-word", port="9"))
    space.wait_status(lambda got: got.attempted and got.attempted.rolled_back)
    assert space.value() == "second-word/81/first-word"
    cluster.settle()
    assert "third-word" in str(data(space, VALUES))
    assert "-word" not in json.dumps(space.get("Instance"))

    space.apply(reading("password", "port", port=1))
    space.wait_message("in both parameters and parametersFrom")


def test_a_password_is_generated_once_and_outlives_everything_but_its_last_copy(cluster, space):
    templates = {"config": config_map(value="{{ params.password | derive_password('app') }}")}
    space.apply(secret(KEPT, mine="untouched"))
    space.apply(operator_version(templates, parameters=[GENERATED]), instance())
    assert space.wait_stalled().reason == "SecretNameTaken"
    assert data(space, KEPT) == {"mine": "untouched"}
    space.delete("Secret", KEPT)
    space.wait_status(lambda got: got.completed)
    password = data(space, KEPT)["password"]
    assert re.fullmatch("[A-Za-z0-9]{32}", password)
    assert space.value() == derive(password, "app")
    assert "ownerReferences" not in space.get("Secret", KEPT)["metadata"]

    space.delete("Secret", KEPT)
    space.wait_for("Secret", KEPT)
    space.delete(cascade="Foreground")
    space.wait_gone()
    space.apply(instance())
    space.wait_ready()
    assert space.value() == derive(password, "app")

    with cluster.controller.down():
        space.delete("Secret", KEPT)
        space.delete("Secret", VALUES)
    assert "Restore the Secret" in space.wait_stalled().message
    assert space.get("Secret", KEPT) is None
    space.apply(secret(password=password), reading("password"))
    space.wait_ready()
    space.apply(secret(password="another one"))
    assert "immutable. Set it back to its earlier value" in space.wait_stalled().message


def test_a_restart_in_a_foreground_deletion_does_not_start_the_cleanup_again(cluster, space):
    plans = {"deploy": plan("done"), "cleanup": plan("farewell")}
    package = operator_version(
        {"farewell": workload("Job", state=HOLD, spec="backoffLimit: 0")},
        plans,
        [{"name": "token"}],
    )
    space.apply(package, secret(token="the first token"), reading("token"))
    space.wait_ready()
    space.delete(cascade="Foreground")
    space.wait_message("Job db")
    space.delete("Secret", VALUES)  # It is put back if its deletion is seen first.
    run = space.status().run.uid

    with cluster.controller.down():
        space.apply(plan_run("deploy"))
    space.wait_reason("InstanceDeleting")  # So the new controller has reconciled the Instance.
    assert space.status().run.uid == run

    space.steer("db", FAIL)
    space.wait_stalled()
    cluster.settle()
    assert space.status().run.uid == run
    space.apply(secret(token="a corrected token"))
    space.wait_status(lambda got: got.run.uid != run)


def test_outputs_reach_another_instance_and_kept_ones_a_successor(space):
    templates = {"config": config_map(value="{{ params.host }}/{{ outputs.get('primary') }}")}
    parameters = [{"name": "host", "default": "none"}]
    outputs = [{"name": "primary", "value": "{{ params.host }}", "keep": True}]
    client = instance("client")
    client["spec"]["parametersFrom"] = [
        {"name": "host", "outputRef": {"instance": "db", "name": "primary"}}
    ]
    space.apply(operator_version(templates, parameters=parameters, outputs=outputs), client)
    space.wait_message('waits for Instance "db"', "client")
    for primary in ("db-0", "db-1"):
        space.apply(instance(host=primary))
        space.wait_for("ConfigMap", "client", lambda got, it=primary: it in got["data"]["value"])
    kept = secret(KEPT, **{"kudo.outputs.json": '{"primary":"db-1"}'})
    space.wait_for("Secret", KEPT, lambda got: got["data"] == kept["data"])
    assert VALUES not in space.names("Secret")
    client["spec"]["parametersFrom"][0]["outputRef"]["name"] = "primery"
    space.apply(client)
    space.wait_message('output "primery" of Instance "db". Did you mean "primary"?', "client")

    space.delete(cascade="Foreground")
    space.wait_gone()
    space.apply(instance())
    space.wait_value("none/db-1")


def test_no_failure_gives_a_secret_away(cluster, space):
    password, token = 'Zq7"Planted<Value>\nSecondPlanted-line', "PlantedToken9"
    labelled = "{apiVersion: v1, kind: ConfigMap, metadata: {name: c, labels: {a: '{{ %s }}'}}}"
    templates = {
        "raw": labelled % "params.password",
        "encoded": labelled % "(params.password * 2) | b64encode",
        "lowered": labelled % "params.password | lower",
        "cut": labelled % '"!" ~ params.password[2:14]',
        "derived": labelled % '"!" ~ params.password | derive_password("app")',
        "input": labelled % '"!" ~ inputs.token',
        "failing": "{{ fail(params.password * 100) }}",
        "lookup": "{{ {}[params.password] }}",
        "named": config_map("{{ inputs.token | lower }}"),
    }
    inputs = [{"name": "token", "secret": True}]
    plans = {name: plan(name, inputs=inputs) for name in templates}
    plans["items"] = plan(step("done", forEach="[params.password]"), inputs=inputs)
    plans["told"] = plan("done", inputs=inputs)
    plans["typed"] = plan("done", inputs=[inputs[0] | {"value-type": "integer"}])
    outputs = [
        {"name": "url", "value": "db://app:{{ params.password if plan == 'told' else '' }}@db"},
        {"name": "host", "value": "{{ params.user }}.example"},
        {"name": "role", "value": "postgres"},
    ]
    parameters = [{"name": "password"}, {"name": "user"}]
    version = operator_version(
        templates, plans | {"deploy": plan("done")}, parameters, outputs=outputs
    )
    space.apply(version, secret(password=password, user="postgres"), reading("password", "user"))
    published = {"url": "db://app:@db", "host": "postgres.example", "role": "postgres"}
    assert space.wait_ready().outputs == published
    advice = {"named": "Name it after something else", "items": "Go over names"}
    advice["told"] = "publish the name of a Secret"
    for name in plans:
        space.apply(plan_run(name, name, inputs={"token": token}))
        assert advice.get(name, "[redacted]") in space.wait_plan_run(name).message, name
    cluster.settle()

    statuses = [each["status"] for each in (space.get("Instance"), *space.list("PlanRun"))]
    everything = json.dumps([statuses, space.list("Event"), cluster.controller.log]).lower()
    encoded = base64.b64encode(password.encode()).decode()[:12].lower()
    for scrap in ("planted", encoded, derive(password, "app")):
        assert scrap not in everything


def test_a_retry_has_the_secret_input_of_the_run_that_failed(space):
    templates = {
        "config": config_map("made", "{{ inputs.token }}{{ '' if run > 2 else fail('no') }}")
    }
    plans = {
        "deploy": plan("done"),
        "use": plan("config", inputs=[{"name": "token", "secret": True}]),
    }
    space.apply(operator_version(templates, plans), instance())
    space.wait_ready()
    assert not space.names("Secret")
    space.apply(plan_run("use", inputs={"token": "one-time-word"}))
    assert space.wait_plan_run().status == "FATAL_ERROR"
    space.delete("PlanRun", "run")
    space.apply(plan_run("use", "again", retryOf=space.status().run.uid))
    space.wait_value("one-time-word", "made")
    assert "one-time-word" not in json.dumps(space.get("Instance"))
