"""All six routes through kubectl, about an application, its database and its backup."""

import json
from base64 import b64decode, b64encode
from pathlib import Path

import pytest

from kudo_py import kyaml
from kudo_py.cli import main
from kudo_py.discovery.routes import ROUTES
from kudo_py.kube.kinds import RBAC
from tests.support.cluster import eventually
from tests.support.manifests import instance, operator_version, plan, resource, workload
from tests.support.samples import typed
from tests.support.servers.aggregated import ask
from tests.support.space import Space

MOODLE = "learning.example/v1/Moodle"
PASSWORDS = ("first-s3cret", "second-s3cret", "default-s3cret", "site-s3cret")
STUDENT = ("--as=sam", "--as-group=students")
LOGIN = """
    apiVersion: v1
    kind: Secret
    metadata: {name: "{{ name }}-login"}
    stringData: {password: "{{ params.password }}"}
    """
# A question, and the command that should give the same reply.
QUESTIONS = [
    ("man", {"kind": "Postgres"}, "man Postgres"),
    ("explain", {"kind": "Postgres.spec"}, "explain Postgres.spec -o json"),
    ("functions", {"kind": "Postgres"}, "man Postgres --only functions -o json"),
    ("configurables", {"kind": "Postgres"}, "man Postgres --only configurables -o json"),
    ("composition", {"kind": "Moodle", "instance": "site"}, "composition Moodle site -o json"),
    ("provenance", {"kind": "Postgres", "instance": "db"}, "provenance Postgres db -o json"),
    ("provenance", {"kind": "Moodle", "instance": "site"}, "provenance Moodle site -o json"),
]


@pytest.fixture(scope="module")
def school(cluster, server):
    space = cluster.space()
    Space(cluster, "default").apply(Path(__file__).with_name("stack.yaml").read_text())
    parameters = [
        {"name": "users", "value-type": "array", "default": [], "description": "Who may log in."},
        {"name": "password", "secret": True, "default": PASSWORDS[2]},
    ]
    space.apply(
        typed.version_for(
            "Postgres",
            templates={"login": LOGIN, "server": workload("StatefulSet")},
            plans={"deploy": plan("login", "server"), "vacuum": plan("done")},
            parameters=parameters,
        ),
        operator_version({"dump": workload("Job")}),
    )
    typed.apply(space, moodle("quiz"))
    owner = {"apiVersion": "learning.example/v1", "kind": "Moodle", "name": "site"}
    owner["uid"] = space.get(MOODLE, "site")["metadata"]["uid"]

    def make(body):
        body["metadata"]["ownerReferences"] = [owner]
        typed.apply(space, body)

    make(kyaml.load(workload("Deployment", "site"), source="the test"))
    make(resource("Secret", "site", "v1", stringData={"key": PASSWORDS[3]}))
    make(instance("backup"))
    for users, password in ((["moodle"], PASSWORDS[0]), (["moodle", "alice"], PASSWORDS[1])):
        make(typed.typed("Postgres", users=users, password=password))
        typed.wait_ready(space, "Postgres")
    space.wait_ready("backup")
    about = {"kind": "Moodle", "instance": "site", "namespace": space.name}
    eventually(lambda: "quiz" in ask(space, "provenance", **about).stdout, "the first record")
    typed.apply(space, moodle("quiz", "wiki"))
    eventually(lambda: "wiki" in ask(space, "provenance", **about).stdout, "the second record")
    eventually(lambda: "Waiting" not in ask(space, "composition", **about).stdout, "health")

    rules = [
        {"apiGroups": [group], "resources": ["*"], "verbs": ["get", "list"]}
        for group in ("learning.example", "operators.kudo.dev", "kudo.dev", "apps")
    ]
    space.apply(resource("Role", "students", RBAC, rules=rules))
    space.kubectl("create", "rolebinding", "students", "--role=students", "--group=students")
    typed.comes_to(space, "auth", "can-i", "get", "instances", *STUDENT)
    return space


def moodle(*plugins):
    return resource("Moodle", "site", "learning.example/v1", spec={"plugins": plugins})


def reply(space, route, *flags, **parameters):
    done = ask(space, route, *flags, namespace=space.name, **parameters)
    assert done.returncode == 0, done.stderr
    return done.stdout if route == "man" else json.loads(done.stdout)


def refusal(space, route, *flags, **parameters):
    done = ask(space, route, *flags, **{"namespace": space.name} | parameters)
    assert (done.returncode, done.stdout) == (1, "")
    return done.stderr


def branches(nodes, above=""):
    for node in nodes:
        yield (path := f"{above}/{node['Kind']}")
        yield from branches(node["Children"], path)


def test_the_tree_crosses_three_operators_and_holds_what_the_caller_may_read(school):
    open_to_students = {
        "/moodle",
        "/moodle/Deployment",
        "/moodle/Deployment/ReplicaSet",
        "/moodle/Instance",
        "/moodle/Postgres",
        "/moodle/Postgres/Instance",
        "/moodle/Postgres/Instance/StatefulSet",
    }
    closed = {
        "/moodle/Secret",
        "/moodle/Deployment/ReplicaSet/Pod",
        "/moodle/Instance/Job",
        "/moodle/Instance/Job/Pod",
        "/moodle/Postgres/Instance/Secret",
        "/moodle/Postgres/Instance/StatefulSet/Pod",
    }
    about = {"kind": "Moodle", "instance": "site"}
    assert set(branches(reply(school, "composition", **about))) >= open_to_students | closed
    seen = set(branches(reply(school, "composition", *STUDENT, **about)))
    assert {each for each in seen if not each.endswith(("Revision", "Run"))} == open_to_students
    for route in ("composition", "provenance"):
        for said in (
            refusal(school, route, "--as=sam", **about),
            refusal(school, route, *STUDENT, **about, namespace="default"),
        ):
            assert said.startswith('Error from server (Forbidden): You may not get Moodle "site"')


def test_a_manual_is_for_those_who_may_read_it_until_it_is_labelled(cluster, school):
    manual = reply(school, "man", kind="Moodle")
    assert all(text in manual for text in ("Name the plugins", "It listens on port 8080."))
    for route, kind in (("man", "Moodle"), ("explain", "Moodle.MoodleSpec")):
        assert "(Forbidden)" in refusal(school, route, *STUDENT, kind=kind)
    label = "platform-as-code/documentation=true"
    Space(cluster, "default").kubectl("label", "configmap", "moodle-manual", label)
    assert reply(school, "man", *STUDENT, kind="Moodle") == manual
    assert "A site." in str(reply(school, "explain", *STUDENT, kind="Moodle.MoodleSpec"))


def test_a_package_tells_of_itself_and_of_its_history(school):
    def asked(route, **parameters):
        return reply(school, route, *STUDENT, **{"kind": "Postgres"} | parameters)

    assert "Who may log in." in asked("man")
    assert "Who may log in." in asked("explain", kind="Postgres.spec.users")["description"]
    assert {each["name"] for each in asked("functions")} == {"deploy", "vacuum"}
    assert {each["name"] for each in asked("configurables")} == {"users", "password"}
    assert asked("provenance", instance="db", field="users", value="alice")["first"] == "2"
    [change] = asked("provenance", kind="Moodle", instance="site", start=1, end=2)["changes"]
    assert change == {"field": "spec.plugins[1]", "change": "added", "to": "wiki"}


@pytest.mark.parametrize("flags", [(), STUDENT], ids=["admin", "student"])
def test_the_commands_give_the_same_replies_and_none_holds_a_secret(cluster, school, flags, capsys):
    assert {route for route, _, _ in QUESTIONS} == set(ROUTES)
    stored = b64decode(school.get("Secret", "db-login")["data"]["password"]).decode()
    assert stored == PASSWORDS[1]
    plane = cluster.control_plane
    kubeconfig = plane.kubeconfig_for("sam", ["students"]) if flags else plane.kubeconfig
    replies = [
        reply(school, "provenance", *flags, kind="Instance", instance="db", start=1),
        reply(school, "composition", *flags, kind="Instance", instance="*"),
        reply(school, "man", *flags, kind="Instance", instance="db"),
    ]
    for route, parameters, command in QUESTIONS:
        replies.append(reply(school, route, *flags, **parameters))
        with pytest.raises(SystemExit) as ending:
            main([*command.split(), "--kubeconfig", str(kubeconfig), "-n", school.name])
        out, err = capsys.readouterr()
        assert not ending.value.code, err
        assert (out if route == "man" else json.loads(out)) == replies[-1], command
    for password in PASSWORDS:
        assert password not in str(replies)
        assert b64encode(password.encode()).decode() not in str(replies)


@pytest.mark.parametrize(
    ("route", "parameters", "words"),
    [
        ("man", {"kind": "Modle"}, '(NotFound): The cluster has no kind "Modle". Did you mean "Mo'),
        ("man", {"kind": "Event"}, '(BadRequest): The kind "Event" is in several groups'),
        ("composition", {"kind": "Moodle"}, '(BadRequest): The parameter "instance" is missing'),
        ("composition", {"kind": "Moodle", "instance": "../a"}, "(BadRequest): "),
    ],
)
def test_kubectl_shows_what_is_wrong_with_a_question(school, route, parameters, words):
    assert words in refusal(school, route, **parameters)


def test_kubectl_shows_what_is_wrong_with_an_annotation(school):
    crd, key = ("CustomResourceDefinition", "moodles.learning.example"), "platform-as-code/usage"
    school.annotate(*crd, key, "no-key")
    said = refusal(school, "man", kind="Moodle")
    school.annotate(*crd, key, "moodle-manual.usage")
    assert all(words in said for words in (key, "no-key")), said
