"""A mistake is named with its fix, and harms no other Instance."""

import pytest

from tests.support.manifests import claim, config_map, instance, operator_version, plan, workload

HEAD = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: db}\n"
SERVICE = "apiVersion: v1\nkind: Service\nmetadata: {name: %s}\nspec: {%s}"


@pytest.mark.parametrize(
    ("template", "complaints"),
    [
        (HEAD + "data:\n  a: {{ params.sise }}\n", ["line 5", 'Did you mean "size"?']),
        (HEAD + "data:\n  a: b: c\n", ["line 5"]),
        (HEAD + "dta: {}\n", [".dta", "spelling"]),
        (HEAD + "data: {a: 1}\n", [".data.a", "quote"]),
        (HEAD + "data: {a: x, a: z}\n", ["line 4"]),
        (HEAD + "binaryData: {a: not base64!}", ["b64encode"]),
        (claim().replace("1Gi", "1GB"), ["Write a quantity"]),
        (f"{HEAD}---\n{HEAD}", ["has ConfigMap db twice"]),
        (HEAD.replace("ConfigMap", "Configmap"), ['Did you mean "ConfigMap"?']),
        (HEAD.replace("v1", "example.com/v1"), ["install its CRD"]),
        (HEAD.replace("db", "a/b"), ['"a/b" cannot be a name']),
        (workload("Job").replace("batch/v1", "batch/v2"), ["Use apiVersion batch/v1"]),
        (config_map(annotations="{kudo.dev/keep: maybe}"), ['must be "true" or "false"']),
        (config_map(annotations="{kudo.dev/replace: always}"), ["kudo.dev/replace must be"]),
        (SERVICE % ("x" * 64, "ports: [{port: 80}]"), ["metadata.name", "Shorten"]),
        (SERVICE % ("db", "ports: [{port: 80}, {port: 80}]"), ["duplicate"]),
    ],
    ids=lambda value: value[-1] if isinstance(value, list) else "",
)
def test_a_bad_template_is_fatal_at_once(space, template, complaints):
    space.apply(operator_version({"bad": template}, parameters=[{"name": "size"}]), instance())
    message = space.wait_stalled().message
    assert [text for text in ("bad.yaml", *complaints) if text not in message] == [], message
    assert space.status().run.status == "FATAL_ERROR"


@pytest.mark.parametrize(
    ("deploy", "task", "complaint"),
    [
        (plan("config", "confg"), {}, 'unknown task "confg". Did you mean "config"?'),
        (plan("config", strategy="seriel"), {}, 'Did you mean "serial"?'),
        (plan("config", "t"), {"kind": "Aply"}, 'Did you mean "Apply"?'),
        (plan("config", "t"), {"spec": {"resources": ["config.yml"]}}, 'mean "config.yaml"?'),
    ],
)
def test_a_bad_plan_fails_before_it_changes_anything(space, deploy, task, complaint):
    tasks = [{"name": "t", "kind": "Apply"} | task]
    package = operator_version({"config": config_map()}, {"deploy": deploy}, tasks=tasks)
    space.apply(package, instance())
    assert complaint in space.wait_stalled().message
    assert space.names("ConfigMap") == set()


def test_a_kudo_package_loses_its_unknown_fields_with_a_warning(space):
    app = workload("Deployment", "db", spec="example.com/colour: red") + "          size: 1\n"
    space.apply(operator_version({"app": app}, engine="go"), instance())
    space.wait_ready()
    message = space.wait_event("UnknownField")["message"]
    assert ".spec.example.com/colour" in message
    assert '.containers[name="main"].size' in message


def test_a_kudo_package_keeps_the_last_of_two_keys_with_a_warning(space):
    twice = config_map("{{ .Name }}", "first") + "  value: last\n"
    space.apply(operator_version({"c": twice}, engine="go"), instance())
    space.wait_ready()
    assert space.get("ConfigMap")["data"] == {"value": "last"}
    assert 'c.yaml, line 9: the key "value"' in space.wait_event("DuplicateKey")["message"]


def test_too_many_objects_are_refused_before_any_is_made(space):
    many = "{% for n in range(1500) %}\n---\n" + HEAD.replace("db", "'{{ step }}-{{ n }}'")
    many += "{% endfor %}"
    tasks = [{"name": "t", "kind": "Apply", "spec": {"resources": ["a.yaml", "b.yaml"]}}]
    templates = {"a": many, "b": many.replace("step", "plan")}
    space.apply(operator_version(templates, {"deploy": plan("t")}, tasks=tasks), instance())
    assert "2000" in space.wait_stalled().message.replace(",", "")
    assert space.names("ConfigMap") == set()


def test_a_template_that_never_ends_stalls_no_one_else(cluster, space):
    names = [f"bomb-{number}" for number in range(3)]
    space.apply(operator_version({"bomb": "a: {{ 9**(9**9) }}"}), *map(instance, names))
    neighbour = cluster.space()
    neighbour.apply(operator_version({"c": config_map()}), instance())
    neighbour.wait_ready()
    for name in names:
        assert "bomb.yaml" in space.wait_stalled(name).message
