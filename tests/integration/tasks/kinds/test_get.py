"""The Get task."""

import base64
import json

from kudo_py import kyaml
from tests.support.cli import diff
from tests.support.manifests import config_map, instance, operator_version, plan, resource, workload


def get(output, kind, value, **spec):
    spec = {"apiVersion": "v1", "kind": kind, "value": value, "output": output, **spec}
    return {"name": output, "kind": "Get", "spec": spec}


def reading(*tasks, templates=None):
    """A package that runs the tasks, and then applies the templates."""
    steps = [*(each["name"] for each in tasks), *(templates or ())]
    return operator_version(templates, {"deploy": plan(*steps)}, tasks=tasks)


def test_objects_and_lists_become_outputs_of_their_own_type(space):
    pods = {"selector": {"app": "web"}}
    tasks = [
        get("count", "Pod", "size(self)", **pods),
        get("nodes", "Pod", "self.map(pod, pod.spec.nodeName)", **pods),
        get("none", "Pod", "size(self)", selector={"app": "other"}),
        get("first", "Pod", "self[0].metadata.name", selector={"app": "other"}, default=False),
        get("data", "ConfigMap", "self.data", name="{{ name }}-facts"),
        get("absent", "ConfigMap", "self.data", name="absent", default="{{ [name] }}"),
        get("lacking", "ConfigMap", "self.data.other", name="db-facts", default=0),
    ]
    templates = {
        "web": workload("Deployment", "web", spec="replicas: 2"),
        "after": config_map(value="{{ outputs.count + 1 }}"),
    }
    plans = {"deploy": plan("web", *(each["name"] for each in tasks), "after")}
    foreign = resource("Pod", "foreign", "v1", spec={"containers": [{"name": "a", "image": "a"}]})
    foreign["metadata"]["labels"] = {"app": "web"}
    space.apply(foreign, resource("ConfigMap", "db-facts", "v1", data={"a": "1"}))
    space.apply(operator_version(templates, plans, tasks=tasks), instance())

    assert space.wait_ready().outputs == {
        "count": 2,
        "nodes": ["simulated-node"] * 2,
        "none": 0,
        "first": False,
        "data": {"a": "1"},
        "absent": ["db"],
        "lacking": 0,
    }
    assert space.value() == "3"


def test_with_no_object_and_no_default_it_fails_until_retried(kudo, space):
    space.apply(reading(get("word", "ConfigMap", "self.data.word", name="facts")), instance())
    assert (
        "ConfigMap facts does not exist. Give the task a `default`" in space.wait_stalled().message
    )
    space.apply(resource("ConfigMap", "facts", "v1", data={"word": "x" * 20_000}))
    kudo("plan retry --instance db")
    space.wait_message('Output "word" does not fit')


def test_no_expression_reaches_a_secrets_data(space):
    secret = resource("Secret", "login", "v1", stringData={"password": "hunter2hunter2"})
    space.kubectl(
        "apply", "-f", "-", text=kyaml.dump(secret)
    )  # It copies the data to an annotation.
    tasks = get("one", "Secret", "self", name="login"), get("all", "Secret", "self", selector={})
    space.apply(reading(*tasks), instance())

    outputs = space.wait_ready().outputs
    assert outputs["all"] == [outputs["one"]] and outputs["one"]["type"] == "Opaque"
    for form in ("password", "hunter2", base64.b64encode(b"hunter2hunter2").decode()):
        assert form not in json.dumps(outputs)


def test_it_reads_with_the_instances_rights(space):
    wanted = instance()
    wanted["spec"]["serviceAccountName"] = "default"
    space.apply(reading(get("found", "ConfigMap", "size(self)", selector={})), wanted)
    assert not space.wait_message('cannot list resource "configmaps"').outputs


def test_a_preview_uses_what_is_there_now(kudo, space, tmp_path):
    task = get("word", "ConfigMap", "self.data.word", name="facts")
    version = reading(task, templates={"after": config_map(value="{{ outputs.word }}")})
    file = tmp_path / "db.yaml"
    file.write_text("---\n".join(map(kyaml.dump, (version, instance()))))
    space.apply(resource("ConfigMap", "facts", "v1", data={"word": "live"}))

    shown = diff(kudo, "", "-f", file)
    assert 'output "word" would be "live"' in shown and "value: live" in shown
