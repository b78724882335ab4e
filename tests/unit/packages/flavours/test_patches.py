"""What a patch reaches, and when it counts as matching nothing."""

from pathlib import Path

import pytest

from tests.support.samples.package import with_parameter, write_flavour

A, B = Path("a"), Path("b")
MARK = "metadata: {labels: {mark: '{{ step }}'}}"
SECRET = "{apiVersion: v1, kind: Secret, metadata: {name: '{{ name }}-%s'}}\n"
EXTRA, BY_ITEM = SECRET % "extra", SECRET % "{{ item }}"


def patching(*targets, template="mark.yaml"):
    return "patches:\n" + "".join(
        f"  - {{template: {template}, target: {each}}}\n" for each in targets
    )


def marked(objects):
    return {key for key, body in objects.items() if "mark" in body["metadata"]["labels"]}


def with_extra(web, text, parameter="{name: it, default: x}", step="", plan="deploy"):
    """The base, with one more step that applies `text`."""
    task = "  - {name: extra, kind: Apply, spec: {resources: [extra.yaml]}}\nplans:"
    start = {"deploy": "  deploy:\n", "relabel": "    strategy: parallel\n"}[plan] + "    phases:\n"
    phase = f"      - {{name: extra, steps: [{{name: extra, tasks: [extra], {step}}}]}}\n"
    edits = ("plans:", task), (start, start + phase), with_parameter(parameter)
    web(*edits, files={"templates/extra.yaml": text})


def test_a_target_is_a_kind_and_perhaps_a_name(web, render):
    with_extra(web, BY_ITEM, step="forEach: [a, b]")
    write_flavour(A, patching("{kind: Secret}"), mark=MARK)
    assert marked(render(A)) == {"Secret db-a", "Secret db-b"}
    write_flavour(A, patching("{kind: Secret, name: '{{ name }}-b'}", "{kind: ConfigMap}"))
    assert marked(render(A)) == {"Secret db-b", "ConfigMap db"}


def test_patches_apply_from_the_base_up_and_may_delete(render, verify):
    write_flavour(A, patching("{kind: Deployment}", "{kind: ConfigMap}"), mark=MARK)
    write_flavour(
        B,
        patching("{kind: Deployment}", template="env.yaml")
        + "  - {template: gone.yaml, target: {kind: ConfigMap}}",
        base="../a",
        env="""\
metadata: {labels: {mark: last}}
spec:
  template:
    spec:
      containers:
        - name: web
          env:
            - name: A
              value: {{ params.greeting }}
""",
        gone="$patch: delete",
    )
    [body] = render(B, "-p", "greeting=a: b\n---\nno").values()
    assert body["metadata"]["labels"]["mark"] == "last"
    assert body["spec"]["template"]["spec"]["containers"] == [
        {"name": "web", "image": "web:1", "env": [{"name": "A", "value": "a: b\n---\nno"}]}
    ]
    assert verify(B) == ([], [])


def test_a_patch_is_rendered_only_where_its_target_is(web, render, verify):
    with_extra(web, BY_ITEM.replace("item", "item.id"), step="forEach: [{id: a}]")
    write_flavour(A, patching("{kind: Secret}"), mark=MARK.replace("step", "item.id"))
    assert render(A)["Secret db-a"]["metadata"]["labels"]["mark"] == "a"
    assert verify(A)[0] == []


@pytest.mark.parametrize(
    ("target", "miss"),
    [
        ("{kind: deployment}", 'a deployment. Nearest: Deployment "{{ name }}", ConfigMap'),
        (
            "{kind: ConfigMap, name: '{{ name }}s'}",
            'ConfigMap "{{ name }}s". Nearest: ConfigMap "{',
        ),
        ("{kind: ConfigMap, name: a-instance}", 'ConfigMap "a-instance".'),
    ],
)
def test_a_patch_that_matches_nothing_is_refused(kudo, verify, target, miss):
    write_flavour(A, patching(target), mark="")
    [error] = verify(A)[0]
    start = 'a/operator.yaml:5: The patch "mark.yaml" matches nothing: no plan makes '
    assert error.startswith(start + miss)
    assert kudo("install", "./a", "--skip-instance").err == f"Error: {error}\n"


@pytest.mark.parametrize(
    ("condition", "parameter"),
    [
        ("params.it", "type: boolean, default: false"),
        ("not params.it", "type: boolean, default: true"),
        ("params.it", "required: false"),
        ("params.it == 'ha'", "default: single"),
        ("params.it[0] == params.greeting[0]", "default: single, enum: [single, ha]"),
        ("params.it > 1", "type: integer, default: 1"),
        ("params.it.tls.enabled", "type: map, default: {tls: {enabled: false}}"),
        ("params.it and params.replicas > 1", "type: boolean, default: false"),
    ],
)
def test_a_target_that_other_values_make_is_found(web, verify, condition, parameter):
    with_extra(web, f"{{% if {condition} %}}{EXTRA}{{% endif %}}", f"{{name: it, {parameter}}}")
    write_flavour(A, patching("{kind: Secret, name: '{{ name }}-extra'}"), mark=MARK)
    assert verify(A) == ([], [])


@pytest.mark.parametrize(
    ("text", "where"),
    [
        (EXTRA, {"step": "when: 'false'"}),
        (EXTRA, {"plan": "relabel"}),
        (
            BY_ITEM,
            {"step": "forEach: params.it", "parameter": "{name: it, type: array, default: []}"},
        ),
    ],
)
def test_a_target_in_a_step_that_an_install_does_not_run_is_found(kudo, web, text, where):
    with_extra(web, text, **where)
    write_flavour(A, patching("{kind: Secret}"), mark=MARK)
    result = kudo("install", "./a", "--dry-run")
    assert (result.code, result.err) == (0, "")


def test_a_target_that_cannot_be_rendered_with_made_up_values_is_given_the_doubt(web, verify):
    parameter = "{name: it, type: array, default: []}"
    with_extra(web, BY_ITEM.replace("item", "item.id"), parameter, "forEach: params.it")
    errors, [warning] = verify(write_flavour(A, patching("{kind: Secret}"), mark=MARK))
    assert (errors, "matches nothing" in warning) == ([], True)


def test_what_is_only_ever_deleted_is_no_target(web, verify):
    with_extra(web, EXTRA)
    deleting = "tasks: [{name: extra, kind: Delete, spec: {resources: [extra.yaml]}}]\n"
    [error] = verify(write_flavour(A, deleting + patching("{kind: Secret}"), mark=MARK))[0]
    assert "matches nothing" in error


def test_an_optional_patch_need_not_match_even_if_it_is_inherited(verify):
    write_flavour(A, patching("{kind: Secret}"), mark=MARK)
    write_flavour(B, patching("{kind: Secret}, optional: true"), base="../a")
    assert verify(B) == ([], [])


def test_install_warns_when_this_instance_calls_the_target_otherwise(kudo, web):
    with_extra(web, SECRET % "{{ params.it }}")
    write_flavour(A, patching("{kind: Secret, name: '{{ name }}-x'}"), mark=MARK)
    assert kudo("install", "./a", "--dry-run").err == ""
    result = kudo("install", "./a", "--dry-run", "--instance", "db", "-p", "it=y")
    assert 'Instance "db", which does not have Secret "db-x". Nearest: Secret "db-y"' in result.err


def test_every_patch_that_does_not_fit_is_reported(kudo, verify):
    container = "spec: {template: {spec: {containers: [{name: %s, args: []}]}}}"
    more = patching("{kind: Deployment}") + "  - {template: two.yaml, target: {kind: Deployment}}"
    write_flavour(A, more, mark=container % "webs", two=container % "other")
    (first, second), warnings = verify(A)
    assert first.startswith("a/templates/mark.yaml: cannot patch Deployment")
    assert 'has no "webs" to change. Did you mean "web"?' in first
    assert (second.startswith("a/templates/two.yaml: "), warnings) == (True, [])
    assert "There are 2 problems" in kudo("install", "./a", "--skip-instance").err


@pytest.mark.parametrize(
    ("more", "text", "message"),
    [
        ("patches: [{template: mark.yaml}]", MARK, "a/operator.yaml:4: Patch 1 needs"),
        (patching("{kind: ConfigMap}", template="mak.yaml"), MARK, 'Did you mean "mark.yaml"?'),
        (patching("{kind: ConfigMap, name: '{{ nme }}'}"), MARK, "5: In patches[0].target.name:"),
        (patching("{kind: ConfigMap}"), "a: 1\nb: {{ params.no }}", "a/templates/mark.yaml:2: "),
        (patching("{kind: ConfigMap}"), "a: 1\n---\nb: 2", "this is a second document"),
    ],
)
def test_a_faulty_patch_is_traced_to_its_line(kudo, verify, more, text, message):
    write_flavour(A, more, mark=text)
    errors, warnings = verify(A)
    assert message in "\n".join(errors)
    assert "no such template" not in "\n".join(errors + warnings)
    assert message in kudo("package", "render", "./a").err


def test_any_package_may_patch(web, render):
    web(("plans:", patching("{kind: ConfigMap}") + "plans:"), files={"templates/mark.yaml": MARK})
    assert marked(render("web")) == {"ConfigMap db"}
