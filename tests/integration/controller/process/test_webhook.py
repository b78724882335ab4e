"""Mistakes are refused at `kubectl apply`, and nothing depends on that."""

import base64
import json
import ssl
from contextlib import closing
from datetime import UTC, datetime, timedelta
from http.client import HTTPSConnection
from urllib.parse import urlsplit

import pytest

from kudo_py.serving.certificates import Certificate
from tests.support.manifests import config_map, instance, operator_version, plan, plan_run
from tests.support.paths import REPOSITORY
from tests.support.samples.typed import apply, typed, version_for, wait_verdict
from tests.support.servers.installed import free_port
from tests.support.space import Space

CONFIGURATION = "admissionregistration.k8s.io/v1/ValidatingWebhookConfiguration", "kudo-validation"
SECRET = "Secret", "kudo-webhook-certificate"
PARAMETERS = [
    {"name": "replicas", "value-type": "integer", "default": 1},
    {"name": "disk", "default": "small", "immutable": True},
]
BROKEN = operator_version(plans={"deploy": plan("dne")})


def answer(space, manifest, *flags):
    """kubectl's exit code, and what it says beside its output."""
    done = space.kubectl("apply", "-f", "-", *flags, text=json.dumps(manifest), check=False)
    return done.returncode, done.stderr


def point(system, port):
    target = {"url": f"https://127.0.0.1:{port}/validate"}
    patch = [{"op": "replace", "path": "/webhooks/0/clientConfig", "value": target}]
    system.kubectl(
        "patch",
        "validatingwebhookconfiguration",
        CONFIGURATION[1],
        "--type=json",
        "-p",
        json.dumps(patch),
    )


def comes_to(system, code):
    """The API server takes a moment to follow its own configuration, and has no watch for it."""
    return any(answer(system, BROKEN, "--dry-run=server")[0] == code for _ in range(300))


@pytest.fixture(scope="module", autouse=True)
def webhook(cluster, replica):
    system = Space(cluster, "kudo-system")
    point(system, replica.webhook)
    assert comes_to(system, 1)
    yield
    system.delete(*CONFIGURATION)
    system.kubectl("apply", "-f", next((REPOSITORY / "deploy").glob("*webhook.yaml")))


@pytest.mark.parametrize("flags", [(), ("--dry-run=server",), ("--server-side",)])
def test_a_bad_parameter_is_refused(space, flags):
    space.apply(operator_version(parameters=PARAMETERS))
    code, said = answer(space, instance(replicas="many", dsk="x"), *flags)
    assert code == 1
    assert 'Parameter "replicas" must be an integer' in said
    assert 'Did you mean "disk"?' in said


def test_a_changed_immutable_parameter_or_an_unknown_plan_is_refused(space):
    space.apply(operator_version(parameters=PARAMETERS), instance())
    space.wait_ready()
    assert 'is immutable. Set it back to "small"' in answer(space, instance(disk="large"))[1]
    assert 'Did you mean "deploy"?' in answer(space, instance(request={"planName": "deplyo"}))[1]
    assert answer(space, instance(replicas=2))[0] == 0


@pytest.mark.parametrize(
    ("package", "complaint"),
    [
        (BROKEN, 'unknown task "dne". Did you mean "done"?'),
        (operator_version({"c": "a: 1\nb: {% if %}"}), "c.yaml, line 2"),
        (operator_version({"c": "a: 1\nb: {{ if .Name }}"}, engine=None), "c.yaml, line 2"),
        (operator_version(parameters=[{"name": "a", "value-type": "map", "default": 1}]), "a map"),
    ],
)
def test_a_broken_operator_version_is_refused(space, package, complaint):
    code, said = answer(space, package)
    assert code == 1
    assert complaint in said


def test_a_kudo_package_is_accepted_with_the_faults_that_kudo_let_pass(space):
    parameters = [{"name": "N", "value-type": "integer", "default": "1e+06", "trigger": "gone"}]
    templates = {"c": config_map("{{ .Name }}", "{{ .Params.N }}")}
    package = operator_version(templates, parameters=parameters, engine=None)
    package["spec"]["templates"]["unused.yaml"] = "{{ end }}"
    code, said = answer(space, package)
    assert code == 0
    assert all(each in said for each in ("must be an integer", '"gone"', "unused.yaml, line 1"))
    assert "must be an integer" in answer(space, instance(N="many"))[1]
    assert answer(space, instance()) == (0, "")


def test_a_setting_that_nothing_reads_is_only_a_warning(space):
    package = operator_version({"c": config_map()})
    package["spec"]["tasks"][0]["spec"]["condition"] = "Ready"
    code, said = answer(space, package)
    assert code == 0 and "does not read `condition`" in said


def test_a_missing_operator_version_is_only_a_warning(space):
    code, said = answer(space, instance(anything="goes"))
    assert code == 0
    assert said.startswith('Warning: Waiting for OperatorVersion "app-1"')


def test_a_plan_run_is_judged_by_its_instance(space):
    code, said = answer(space, plan_run("backup"), "--dry-run=server")
    assert (code, 'Warning: There is no Instance "db"' in said) == (0, True)
    plans = {"deploy": plan("done"), "backup": plan("done", inputs=PARAMETERS[:1])}
    space.apply(operator_version(plans=plans), instance())
    for request, complaint in (
        (plan_run("bakup"), 'Did you mean "backup"?'),
        (plan_run("backup", inputs={"replicas": "many"}), "must be an integer"),
        (plan_run("backup", instance=""), "Set spec.instance"),
    ):
        code, said = answer(space, request)
        assert (code, complaint in said) == (1, True), said
    assert answer(space, plan_run("backup", inputs={"replicas": 2})) == (0, "")

    space.wait_plan_run()
    space.apply(operator_version(plans={"deploy": plan("never")}, version="2"))
    space.apply(instance(version="2"))
    code, said = answer(space, plan_run("backup", "during-upgrade"))
    assert (code, 'has no plan "backup"' in said) == (0, True), said


def test_a_packages_schedule_is_checked_and_so_is_what_an_instance_makes_of_it(space):
    def version(plan_name):
        schedules = [{"name": "nightly", "plan": plan_name, "cron": "{{ params.when }}"}]
        parameters = [{"name": "when", "default": "@daily"}]
        return operator_version(
            plans={"deploy": plan("done")}, parameters=parameters, schedules=schedules
        )

    def suspending(name):
        body = instance()
        body["spec"]["schedules"] = [{"name": name, "suspend": True}]
        return body

    space.apply(version("deploy"))
    for body, words in (
        (version("bakup"), 'Schedule "nightly" cannot run'),
        (instance(when="0 25 * * *"), 'Parameter "when" has the cron line'),
        (suspending("nigthly"), 'Did you mean "nightly"'),
    ):
        code, said = answer(space, body)
        assert (code, words in said) == (1, True), said
    assert answer(space, suspending("nightly")) == (0, "")


def test_a_bad_schedule_is_refused_unless_it_is_already_stored(space):
    def scheduled(version="1", replicas=1, **fields):
        body = instance(version=version, replicas=replicas)
        body["spec"]["schedules"] = [{"name": "a", "plan": "backup", "cron": "@daily"} | fields]
        return body

    code, said = answer(space, scheduled(cron="0 25 * * *"))
    assert (code, "bad hour" in said) == (1, True)
    plans = {"deploy": plan("done"), "backup": plan("done")}
    space.apply(operator_version(plans=plans, parameters=PARAMETERS))
    space.apply(operator_version(parameters=PARAMETERS, version="2"))
    assert answer(space, scheduled()) == (0, "")
    for body in (scheduled(plan="bakup"), scheduled(version="2")):
        code, said = answer(space, body)
        assert (code, 'Schedule "a" cannot run' in said) == (1, True)
    space.apply(operator_version(parameters=PARAMETERS))
    space.wait_message('Schedule "a" cannot run')
    code, said = answer(space, scheduled(replicas=2))
    assert (code, said.startswith('Warning: Schedule "a"')) == (0, True)


def test_nothing_is_told_of_an_operator_version_that_is_not_shared(cluster, space):
    private = cluster.space()
    private.apply(operator_version(parameters=[{"name": "classified", "required": True}]))
    answers = set()
    for version in ("1", "absent"):
        manifest = instance(version=version, clasified="x")
        manifest["spec"]["operatorVersion"]["namespace"] = private.name
        answers.add(answer(space, manifest, "--dry-run=server"))
    [(code, said)] = answers
    assert code == 0
    assert "does not share" in said
    assert "classified" not in said


def test_an_instance_that_is_already_wrong_can_be_labelled_and_deleted(space):
    space.apply(instance(replicas="many"))
    space.apply(operator_version({"c": config_map()}, parameters=PARAMETERS))
    space.wait_stalled()
    space.kubectl("label", "instance", "db", "team=a")
    space.kubectl("delete", "instance", "db")


def test_only_a_caller_who_knows_the_secret_path_is_answered(space, system, replica):
    def ask(path):
        pem = base64.b64decode(system.get(*SECRET)["data"]["ca.crt"]).decode()
        tls = ssl.create_default_context(cadata=pem)
        tls.verify_flags &= ~ssl.VERIFY_X509_STRICT
        with closing(HTTPSConnection("127.0.0.1", replica.webhook, context=tls)) as connection:
            connection.request("POST", path, json.dumps({"request": {"uid": "1", "object": run}}))
            response = connection.getresponse()
            return response.status, "deploy" in response.read().decode()

    space.apply(operator_version(), instance())
    run = plan_run("deplyo")
    run["metadata"]["namespace"] = space.name
    path = urlsplit(system.get(*CONFIGURATION)["webhooks"][0]["clientConfig"]["url"]).path
    assert ask(path) == (200, True)
    for wrong in ("/", "/validate", "/validate/", path[:-1], "/validate/%C3%A9%ff"):
        assert ask(wrong) == (404, False)


def test_applying_the_manifest_again_keeps_the_secret_path(system, replica):
    def service(configuration):
        return configuration["webhooks"][0]["clientConfig"]["service"]

    def wait_path():
        found = system.wait_for(*CONFIGURATION, lambda got: len(service(got).get("path", "")) > 32)
        return service(found)["path"]

    manifest = (REPOSITORY / "deploy/6-webhook.yaml").read_text()
    with_fixed_path = manifest.replace("port: 443", "port: 443\n        path: /validate")
    ways = [[], ["--server-side"], ["--server-side", "--field-manager=kustomize-controller"]]
    try:
        for first in ways[:2]:
            system.delete(*CONFIGURATION)
            system.kubectl("apply", "-f", "-", *first, text=with_fixed_path)
            wait_path()
            system.kubectl("apply", "-f", "-", *first, text=manifest)
            path = wait_path()
            for way in ways:
                applied = system.kubectl("apply", "-f", "-", *way, "-ojson", text=manifest).stdout
                assert service(json.loads(applied))["path"] == path
    finally:
        point(system, replica.webhook)
        assert comes_to(system, 1)


def test_it_fails_open(system, replica):
    point(system, free_port())
    assert comes_to(system, 0)
    point(system, replica.webhook)
    assert comes_to(system, 1)


@pytest.mark.parametrize("trouble", ["due", "damaged", "deleted"])
def test_the_certificate_is_replaced_when_it_must_be(system, trouble):
    old = Certificate.issue(["127.0.0.1"], datetime.now(UTC) - timedelta(days=70))
    before = {system.get(*SECRET)["data"]["tls.crt"], old.data["tls.crt"]}
    if trouble == "deleted":
        system.delete(*SECRET)
    else:
        system.patch(*SECRET, {"data": old.data if trouble == "due" else {"tls.key": "AAAA"}})

    data = system.wait_for(*SECRET, lambda got: got["data"]["tls.crt"] not in before)["data"]
    system.wait_for(*CONFIGURATION, lambda got: data["ca.crt"] in str(got["webhooks"]))
    assert base64.b64decode(data["ca.crt"]).count(b"BEGIN CERTIFICATE") == 2
    assert Certificate.read(data).is_good_for(["127.0.0.1"], datetime.now(UTC) + timedelta(days=59))
    assert comes_to(system, 1)


def test_typed_objects_and_the_versions_of_their_kind_are_judged(space, system):
    def version(number, **changes):
        parameters = [PARAMETERS[0] | changes, {"name": "disk", "default": "ssd"}, flags]
        return version_for("Mill", number, plans={"deploy": plan("done")}, parameters=parameters)

    flags = {"name": "flags", "value-type": "map", "schema": {"propertyNames": {"maxLength": 3}}}
    system.apply(version("1"))
    wait_verdict(system, "mill-1")
    apply(space, typed("Mill", replicas=5))
    assert 'Parameter "flags" does not fit' in answer(space, typed("Mill", flags={"long": 1}))[1]

    code, said = answer(system, version("2", maximum=3))
    assert (code, "would invalidate 1 stored object" in said, space.name in said) == (
        1,
        True,
        False,
    )
    assert answer(space, version("2", maximum=3)) == (0, "")
    assert "belongs to the operator" in answer(system, version_for("Mill", operator="rival"))[1]


def test_a_rule_across_parameters_refuses_with_its_message(space, system):
    rule = {"ok": "params.replicas is odd", "message": "{{ params.replicas }} has no majority."}
    space.apply(operator_version({"app": config_map()}, None, PARAMETERS, validations=[rule]))
    code, said = answer(space, instance(replicas=2))
    assert code == 1 and "2 has no majority." in said
    assert answer(space, instance(replicas=3)) == (0, "")
    plans = {"deploy": plan("done")}
    system.apply(version_for("Quorum", plans=plans, parameters=PARAMETERS, validations=[rule]))
    wait_verdict(system, "quorum-1")
    apply(space, typed("Quorum", "other", replicas=5))
    assert "4 has no majority." in answer(space, typed("Quorum", "other", replicas=4))[1]
