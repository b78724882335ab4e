import base64
import json
from urllib.parse import quote

import pytest

from kudo_py.diagnostics.bundle import filter_controller_log
from kudo_py.diagnostics.redaction import REDACTED, Scrubber, without_old_settings
from kudo_py.diagnostics.secrets import looks_secret, secret_values
from tests.support.manifests import resource


def redactor(*objects, stored=(), public=()):
    data = {str(n): base64.b64encode(value.encode()).decode() for n, value in enumerate(stored)}
    return Scrubber(secret_values(objects, [{"data": data}], set(public)))


def with_parameters(**parameters):
    return resource("Instance", "db", spec={"parameters": parameters})


@pytest.mark.parametrize(
    "name", ["PGPASSWORD", "adminPass", "api-key", "APIKEY", "TLS_KEY", "clientSecret", "token2"]
)
def test_names_that_look_secret(name):
    assert looks_secret(name)


@pytest.mark.parametrize(
    "name",
    ["", "key", "PASSWORD_FILE", "secretName", "AUTH_ENABLED", "bypass", "keyspace", "author"],
)
def test_names_that_do_not(name):
    assert not looks_secret(name)


@pytest.mark.parametrize(
    "line",
    [
        "password=%s",
        "level=info msg=db.password=%s",
        'saw {"apiKey": "%s", "user": "ada"}',
        r'{"body": "{\"token\":\"%s\"}"}',
        "auth_mode=plain,password=%s",
        "cut short: password='%s",
        "Authorization: Bearer %s",
        "started with --client-secret %s --verbose",
        "dial postgres://ada:%s@db/shop",
        "-----BEGIN RSA PRIVATE KEY-----%s-----END RSA PRIVATE KEY-----",
    ],
)
def test_text_that_gives_a_secret_away(line):
    assert redactor().text(line % "hunter2") == line % REDACTED


@pytest.mark.parametrize(
    "line",
    ["password: {{ .Params.PASSWORD }}", "secretName: tls", "auth: false", "http://db:80/a@b"],
)
def test_text_that_does_not(line):
    assert redactor().text(line) == line


def test_a_known_value_goes_in_every_spelling():
    secret = 'p@ss "wörd"/1'
    encoded = base64.b64encode(secret.encode()).decode().rstrip("=")
    for spelling in (secret, json.dumps(secret)[1:-1], quote(secret, safe=""), encoded):
        assert redactor(stored=[secret + "\n"]).text(f"p {spelling}!") == f"p {REDACTED}!"
        assert spelling not in redactor(stored=[secret + "\n"]).text(f"-p{spelling}!")


def test_a_replica_set_shows_only_the_settings_that_are_still_in_use():
    def workload(kind, image, phrase, **metadata):
        container = {"name": "main", "image": image, "args": ["serve", f"-p{phrase}"]}
        container["env"] = [{"name": "PHRASE", "value": phrase}, {"name": "MODE", "value": "fast"}]
        template = {"metadata": {"annotations": {"x": phrase}}, "spec": {"containers": [container]}}
        return {"kind": kind, "metadata": metadata, "spec": {"template": template}}

    deployment = workload("Deployment", "app:2", "new", uid="1")
    old = workload("ReplicaSet", "app:1", "swordfish", ownerReferences=[{"uid": "1"}])
    shown = json.dumps(without_old_settings(old, [deployment, old]))
    assert "swordfish" not in shown
    assert all(each in shown for each in ("app:1", "serve", "PHRASE", "fast"))
    new = workload("ReplicaSet", "app:2", "new", ownerReferences=[{"uid": "1"}])
    assert without_old_settings(new, [deployment, old, new]) == new


def test_a_password_goes_even_in_part_and_an_address_only_whole():
    log = redactor(stored=["correct-horse-battery", "postgres://db-primary/shop"]).text
    assert log("correct-hor... at db-primary") == f"{REDACTED}... at db-primary"
    assert log("at postgres://db-primary/shop") == f"at {REDACTED}"


def test_values_that_overlap_leave_no_remainder():
    assert redactor(stored=["abcdef", "defghi", "DACT"]).text("abcdefghi.") == f"{REDACTED}."


def test_one_line_of_a_secret_file_is_enough():
    log = redactor(stored=["[db]\nMIIEvQIBADANBgkq\npwd = hunter2\n"]).text
    assert log("MIIEvQIBADANBgkq in [db], hunter2") == f"{REDACTED} in [db], {REDACTED}"


def test_parameters_of_any_shape():
    body = with_parameters(
        PASSWORD="x",
        users=[{"name": "ada", "token": 123456}],
        legacy="- name: bob\n  password: two words\n",
        inside="swordfish",
        host="db-primary",
        replicas=3,
        useAuth=True,
    )
    clean = redactor(body, stored=["db-primary swordfish"], public=["db-primary"])
    assert clean.object(body)["spec"]["parameters"] == {
        "PASSWORD": REDACTED,
        "users": [{"name": "ada", "token": REDACTED}],
        "legacy": f"- name: bob\n  password: {REDACTED}\n",
        "inside": REDACTED,
        "host": "db-primary",
        "replicas": 3,
        "useAuth": True,
    }
    assert clean.text("x 123456 two words") == f"x {REDACTED} {REDACTED}"


def test_a_secret_may_be_the_name_of_a_field():
    body = with_parameters()
    assert redactor(body, stored=["metadata"]).object(body)["metadata"] == {"name": "db"}


def test_a_default_may_have_keys_that_a_container_has():
    parameters = [{"name": "limits", "default": {"args": 2, "command": True}}]
    body = resource("OperatorVersion", "db", spec={"parameters": parameters})
    assert redactor(body).object(body) == body


def test_a_pod_keeps_what_is_not_secret():
    container = {"name": "main", "args": ["--password", "hunter2"], "command": ["serve"]}
    container["env"] = [{"name": "PIN", "value": "12"}, {"name": "PORT", "value": "8012"}]
    spread = [{"topologyKey": "zone", "maxSkew": 12}]
    pod = resource("Pod", "db", "v1", spec={"containers": [container], "spread": spread})
    spec = redactor(pod, stored=["12"]).object(pod)["spec"]
    assert spec["spread"] == spread
    assert spec["containers"][0]["args"] == ["--password", REDACTED]
    assert [each["value"] for each in spec["containers"][0]["env"]] == [REDACTED, "8012"]


def test_the_controllers_lines_about_other_instances_are_left_out():
    lines = [json.dumps({"instance": each}) for each in ("a/db", None, "a/db2")]
    lines += ["12:00 INFO instance=a/db ran", "12:00 INFO instance=b/db ran", "[]", ""]
    kept = filter_controller_log({"a/db"}, "\n".join(lines)).split("\n")
    assert kept == [lines[index] for index in (0, 1, 3, 5, 6)]


def test_no_digest_is_left_to_try_a_password_against():
    digest, image = "0123456789abcdef" * 2, "app@sha256:" + "ab" * 32
    body = resource("Pod", "db", "v1", status={"hashes": [digest, digest[:16]], "imageID": image})
    body["metadata"]["annotations"] = {"checksum/config": digest}
    clean = redactor().object(body)
    assert digest[:16] not in json.dumps(clean)
    assert clean["metadata"]["annotations"]["checksum/config"] == clean["status"]["hashes"][0]
    assert clean["status"]["imageID"] == image
    assert redactor().object(body) != clean
