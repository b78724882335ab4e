"""`kudo diff`, --dry-run and `kudo rollback`."""

import re

import pytest

from kudo_py import kyaml
from tests.support import processes
from tests.support.cli import WAIT, diff
from tests.support.cluster import PATIENCE
from tests.support.manifests import (
    FAIL,
    HOLD,
    READY,
    claim,
    config_map,
    exec_task,
    instance,
    operator_version,
    plan,
    resource,
    step,
    workload,
)
from tests.support.samples.exec_tasks import pod
from tests.support.streams import read_until

SIZE = [{"name": "size", "value-type": "integer", "default": 1}]
MOUNT = "volumes: [{name: config, configMap: {name: db}}]"
KINDS = ("ConfigMap", "Deployment", "Job", "PersistentVolumeClaim", "Instance", "OperatorVersion")
SHARED = {
    "server": workload("Deployment", "server", pod_spec=MOUNT),
    "bystander": workload("Deployment", "bystander"),
    "seed": workload("Job", "seed"),
}


def claimed(text, deed):
    return set(re.findall(rf"^ +{deed}: (.*)$", text, re.MULTILINE))


def objects(space):
    return {
        f"{kind} {body['metadata']['name']}": (
            body["metadata"]["uid"],
            body.get("data") or body.get("spec"),
        )
        for kind in KINDS
        for body in space.list(kind)
    }


def test_what_a_preview_claims_comes_true(kudo, space, tmp_path):
    old = {"config": config_map(value="old"), **SHARED, "data": claim("data")}
    old |= {"dropped": config_map("dropped"), "forgotten": config_map("forgotten")}
    space.apply(operator_version(old, parameters=SIZE, drift="report"), instance(size=3))
    space.wait_ready()
    assert "no object differs" in diff(kudo, "--instance db", code=0)
    space.patch("ConfigMap", "dropped", {"data": {"value": "edited"}})
    assert claimed(diff(kudo, "--instance db"), "change") == {"ConfigMap dropped"}

    new = {"config": config_map(value="new {{ params.size }}"), **SHARED}
    new |= {"added": config_map("added"), "dropped": old["dropped"], "no": config_map("extra")}
    steps = ("config", *SHARED, "added", "delete-dropped", step("no", when="params.size > 1"))
    manifests = [operator_version(new, {"deploy": plan(*steps)}, SIZE, version="2")]
    manifests.append(instance(version="2"))
    file = tmp_path / "db.yml"
    file.write_text("\ufeff" + "---\n".join(map(kyaml.dump, manifests)), newline="\r\n")
    before, pods = objects(space), space.names("Pod")
    (mistyped := tmp_path / "other.yaml").write_text(kyaml.dump(instance() | {"kind": "instance"}))
    shown = diff(kudo, "", "-f", file, "-f", mistyped)
    assert 'no kind "instance", so that is left out. Did you mean "Instance"?' in shown
    assert objects(space) == before

    space.apply(*manifests)
    run = space.wait_ready().run
    space.wait_gone("ConfigMap", "forgotten")
    after = objects(space)
    both = {name for name in before.keys() & after.keys() if name != "Instance db"}
    replaced = {name for name in both if before[name][0] != after[name][0]}
    changed = {name for name in both - replaced if before[name] != after[name]}
    assert f'Plan "{run.plan}" would run ({run.cause})' in shown
    assert claimed(shown, "create") == after.keys() - before.keys() - {"OperatorVersion app-2"}
    assert claimed(shown, "delete") == {"ConfigMap dropped"}
    assert claimed(shown, "delete") | claimed(shown, "prune") == before.keys() - after.keys()
    assert claimed(shown, "run") == replaced == {"Job seed"}
    assert claimed(shown, "change") == changed
    assert claimed(shown, "skip") == {"its `when` is false"}
    assert f"+  value: {space.value()}\n" in shown
    notes = after["Deployment server"][1]["template"]["metadata"]["annotations"]
    assert re.search(
        rf"\+ +kudo.dev/dependencies-hash: \"?{notes['kudo.dev/dependencies-hash']}", shown
    )
    assert not re.search("managedFields|last-plan-execution|status:", shown)

    # A new version marks every pod template. A parameter restarts only what mounts its ConfigMap.
    for name in (restarts := re.search("would restart: (.*)", shown)[1].split(", ")):
        space.wait_gone("Pod", name)
    assert set(restarts) == {name for name in pods if not name.startswith("seed")}
    shown = "\n".join(kudo("update --instance db -p size=2 --dry-run"))
    assert "Deployment bystander" in claimed(shown, "unchanged")
    assert re.search("would restart: server-[^,]*$", shown)
    assert objects(space) == after


def test_a_rejection_is_reported_and_no_secret_is(kudo, space):
    secret = """
        apiVersion: v1
        kind: Secret
        metadata: {name: db}
        stringData:
          password: "{{ params.password }}"
          other: "plain-{{ params.size }}"
          supplied: "{{ params.token }} {{ params.made }}"
        """
    templates = {
        "secret": secret,
        "leaky": config_map(value="{{ params.password | reverse }} {{ params.size }}"),
        "server": workload("Deployment", "server", spec="replicas: {{ params.size }}"),
        "user": workload(
            "Deployment", "user", pod_spec="volumes: [{name: a, secret: {secretName: db}}]"
        ),
    }
    parameters = [*SIZE, {"name": "password", "secret": True}, {"name": "token"}]
    parameters.append({"name": "made", "generate": True})
    body = instance(password="first-horse")
    body["spec"]["parametersFrom"] = [
        {"name": "token", "secretKeyRef": {"name": "own", "key": "t"}}
    ]
    space.apply(resource("Secret", "own", "v1", stringData={"t": "third-donkey"}))
    space.apply(operator_version(templates, parameters=parameters), body)
    space.wait_ready()
    diff(kudo, "--instance db", code=0)
    shown = diff(kudo, "--instance db -p password=second-mule -p size=-1", code=255)
    assert claimed(shown, "change") == {"Secret db", "ConfigMap db", "Deployment user"}
    assert shown.count("(hidden, changed)") == 3
    assert not re.search("donkey|horse|esroh|mule|elum|plain|cGxhaW4|Zmlyc3Q|c2Vjb25k", shown)
    [failure] = claimed(shown, "would fail")
    assert "Deployment server was rejected" in failure

    kudo(f"update --instance db -p password=second-mule -p size=2 {WAIT}")
    kudo(f"rollback --instance db {WAIT}")
    assert space.get("Instance")["spec"]["parameters"] == {"password": "second-mule"}


def test_a_command_is_shown_and_then_its_output(kudo, space, tmp_path):
    hidden = "{{ params.password | reverse }}"
    script = ("sh", "-c", 'echo "hello $0"', "{{ inputs.user }} {{ item }}", hidden)
    task = exec_task("greet", *script, pod="{{ name }}-0")
    greet = plan(step("greet", forEach=[1]), inputs=[{"name": "user"}])
    plans = {"deploy": plan("done"), "greet": greet}
    version = operator_version({}, plans, [{"name": "password", "secret": True}], [task])
    space.apply(pod("db-0"), version, instance(password="first-horse"))
    space.wait_ready()
    trigger = "plan trigger --instance db --name greet -p user=ada"
    shown = "\n".join(kudo(f"{trigger} --dry-run"))
    assert claimed(shown, "run") == {"""sh -c 'echo "hello $0"' 'ada 1' '(hidden)' (in Pod db-0)"""}
    assert not space.names("PlanRun")
    with processes.running_in(tmp_path, space.name):
        kudo(f"{trigger} {WAIT}")
    assert "hello ada 1" in "".join(kudo("plan logs --instance db"))


def test_no_other_item_or_task_of_a_step_uncovers_a_secret(kudo, space):
    job = {"resources": ["job.yaml"], "outputs": [{"name": "id", "value": "{{ run }}"}]}
    tasks = [
        exec_task(
            "echo", "echo", "{{ params.password[::-1] if item == 1 else 'open' }}", pod="db-0"
        ),
        {"name": "identify", "kind": "Apply", "spec": job},
    ]
    templates = {
        "job": workload("Job", "identify"),
        "leaky": config_map(value="{{ params.password | reverse }}"),
        "later": config_map("later", value="{{ outputs.id }}"),
    }
    each = step("echo", forEach=[1, 2])
    plans = {"deploy": plan("done"), "show": plan(each, "identify", ["leaky", "later"])}
    version = operator_version(templates, plans, [{"name": "password", "secret": True}], tasks)
    space.apply(version, instance(password="first-horse"))
    space.wait_ready()
    shown = "\n".join(kudo("plan trigger --instance db --name show --dry-run"))
    assert claimed(shown, "run") == {"echo '(hidden)' (in Pod db-0)", "Job identify"}
    assert "ConfigMap db" in claimed(shown, "create")
    assert "esroh" not in shown
    assert len(claimed(shown, "not checked")) == 1


def test_a_failed_upgrade_is_steered_and_then_rolled_back(kudo, space):
    parameters = [*SIZE, {"name": "password", "generate": True}]
    space.apply(
        operator_version({"config": config_map(value="old {{ params.size }}")}, None, parameters)
    )
    space.apply(instance(size=2))
    content = space.wait_ready().completed.content
    job = workload("Job", "migrate", HOLD, spec="backoffLimit: 0")
    plans = {"upgrade": plan("config", step("job", approval=True), onFailure="rollback")}
    templates = {"config": config_map(value="new"), "job": job}
    space.apply(operator_version(templates, plans, parameters, version="2"), instance(version="2"))
    space.wait_message("waits for approval")
    waiter = kudo.start(f"plan status --instance db {WAIT}")
    kudo("plan approve --instance db")
    space.steer("migrate", FAIL)
    out, err = waiter.communicate(timeout=PATIENCE)
    assert 'rolled back to the last completed revision. Plan "upgrade" failed' in err
    assert "Plan rollback (built in) [COMPLETE]" in out
    assert "Step job [FATAL_ERROR]" in out

    retry = kudo.start(f"plan retry --instance db {WAIT}")
    read_until(retry.stdout, "waits for approval")
    kudo("plan approve --instance db")
    space.steer("migrate", READY)
    assert retry.wait(PATIENCE) == 0
    assert space.wait_ready().completed.number == 2

    space.delete("OperatorVersion", "app-1")
    assert [line.split()[0] for line in kudo("rollback --instance db --list")[1:]] == ["2", "1"]
    assert "      +  value: old 2" in kudo("rollback --instance db --dry-run")
    assert space.get("OperatorVersion", "app-1") is None
    assert "restored from its snapshot" in kudo(f"rollback --instance db {WAIT}")[0]
    assert (space.value(), space.status().completed.content) == ("old 2", content)


@pytest.mark.parametrize(
    ("name", "outputs", "cause"),
    [
        ("db-{{ params.password }}", [], "an object's name holds a secret value"),
        ("db", [{"name": "url", "default": "{{ params.password }}"}], 'Output "url" holds'),
        ("db", [{"name": "url", "value": "db://{{ params.password }}"}], 'Output "url" holds'),
    ],
)
def test_a_diff_fails_on_a_secret_where_the_run_does(kudo, space, tmp_path, name, outputs, cause):
    parameters = [{"name": "password", "secret": True}]
    space.apply(operator_version({"config": config_map(name)}, None, parameters, outputs=outputs))
    wanted, file = instance(password="correct-horse"), tmp_path / "instance.yaml"
    file.write_text(kyaml.dump(wanted))

    shown = diff(kudo, f"-f {file}", code=255)
    assert cause in shown
    assert "correct-horse" not in shown
    space.apply(wanted)
    space.wait_message(cause)
