"""Get, RunPlan, Certificate and `forceAfter` in `kudo package verify` and `render`."""

import pytest

from kudo_py import render_package, verify_package
from tests.support.samples.package import PUBLISHABLE, with_task, write_flavour, write_package

POD = "kind: Get, spec: {apiVersion: v1, kind: Pod, output: found, "
CERTIFICATE = "kind: Certificate, spec: {secret: tls, "


def package(folder, task, *edits):
    return write_package(folder, PUBLISHABLE, *with_task(task, "retries: 1"), *edits)


def errors(folder):
    return [str(each).removeprefix(f"{folder}/") for each in verify_package(folder).errors]


@pytest.mark.parametrize(
    ("task", "expected"),
    [
        (POD + "value: self}", "needs either `name`"),
        (POD + "name: a}", "has no `value`"),
        (POD + "name: a, value: 'self.'}", "not valid CEL"),
        (POD + "name: a, value: params.replicsa}", 'Did you mean "replicas"'),
        (POD + "selector: {'a,b': c}, value: self}", "cannot be the key of a label"),
        (POD.replace("Pod", "Secret") + "name: a, value: self.data.key}", "outputs are public"),
        ("kind: RunPlan, spec: {plan: backup}", "needs `instance`"),
        ("kind: RunPlan, spec: {instance: '{{ name }}', plan: backup}", "its own Instance"),
        (CERTIFICATE + "dnsNames: ['a,b']}", "neither a DNS name nor an IP address"),
        (CERTIFICATE + "dnsNames: '{{ name }}'}", "must be a list"),
        (CERTIFICATE + "dnsNames: [a, '{{ params.image }}']}", '"web:1" in `dnsNames`'),
        (CERTIFICATE + "dnsNames: [a], renewBefore: '{{ 3000 }}h'}", "within ten minutes"),
        (CERTIFICATE + "dnsNames: [a], duration: 90d}", "is not a duration"),
        (CERTIFICATE + "dnsNames: [a], duration: 1h, renewBefore: 1h}", "within ten minutes"),
        (CERTIFICATE + "dnsNames: [a], onRenew: deplyo}", 'Did you mean "deploy"'),
        ("kind: Delete, spec: {resources: [config.yaml], forceAfter: soon}", "is not a duration"),
    ],
)
def test_a_mistake_is_found_with_its_line(tmp_path, task, expected):
    (found,) = errors(package(tmp_path, task))
    assert found.startswith("operator.yaml:") and expected in found


def test_a_secret_parameter_may_not_go_into_a_plan_run(tmp_path):
    task = "kind: RunPlan, spec: {instance: a, plan: b, inputs: {c: '{{ params.greeting }}'}}"
    secret = "name: greeting\n", "name: greeting\n    secret: true\n"
    (found,) = errors(package(tmp_path, task, secret))
    assert 'the secret parameter "greeting" in its `inputs`' in found


@pytest.mark.parametrize(
    ("task", "read", "expected"),
    [
        (POD + "selector: {}, value: size(self)}", "outputs.found + 1", "2"),
        (POD + "selector: {}, value: 'self.map(p, p.kind)'}", "outputs.found | length", "0"),
        (POD + "name: a, value: self.spec, default: {b: 7}}", "outputs.found.b", "7"),
        (
            "kind: RunPlan, spec: {instance: a, plan: b, output: found}",
            "outputs.found.c",
            "unknown",
        ),
    ],
)
def test_later_steps_render_with_a_value_of_the_right_type(tmp_path, task, read, expected):
    later = "  relabel:", "          - {name: later, tasks: [config]}\n  relabel:"
    not_earlier = "          - name: config\n            tasks: [config]\n", ""
    folder = package(tmp_path, task, not_earlier, later, ("params.greeting", f"({read}) | string"))
    assert errors(folder) == []
    assert render_package(folder)[-1]["data"]["greeting"] == expected


def test_names_that_only_a_run_knows_are_not_faulted(tmp_path):
    task = CERTIFICATE + "dnsNames: ['{{ item }}.svc']}"
    assert errors(write_package(tmp_path, PUBLISHABLE, *with_task(task, "forEach: []"))) == []


def test_a_certificate_is_rendered_without_data(tmp_path):
    folder = package(tmp_path, CERTIFICATE + "dnsNames: ['{{ name }}.SVC', '0::1']}")
    [secret] = (each for each in render_package(folder) if each["kind"] == "Secret")
    assert secret["metadata"]["annotations"]["kudo.dev/dns-names"].endswith(".svc,::1")
    assert "data" not in secret


def test_a_jinja_flavour_of_a_go_package_gives_them_typed_values(tmp_path):
    write_package(
        tmp_path / "web",
        ("Engine: jinja", "Engine: go"),
        ("{{ params.labels }}", "{{ toJson .Params.labels }}"),
        ("{{ params.", "{{ .Params."),
        ("{{ name }}", "{{ .Name }}"),
    )
    task = "{name: config, " + CERTIFICATE + "dnsNames: ['web-{{ params.replicas + 1 }}']}}"
    flavour = write_flavour(tmp_path / "tls", f"templateEngine: jinja\ntasks: [{task}]")
    assert render_package(flavour)[0]["metadata"]["annotations"]["kudo.dev/dns-names"] == "web-2"
