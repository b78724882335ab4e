import json

from tests.support.manifests import config_map, dummy, instance, operator_version, plan
from tests.support.samples import typed

PARAMETERS = [
    {"name": "users", "value-type": "array", "default": []},
    {"name": "size", "value-type": "integer", "default": 1},
    {"name": "mode", "default": "good", "trigger": "breaks"},
    {"name": "token", "default": "none"},
]
FIELDS = {
    "templates": {"map": config_map()},
    "plans": {"deploy": plan("map"), "breaks": plan("bad")},
    "tasks": [dummy("bad", wantErr=True, fatal=True)],
}


def write(space, manager, manifest):
    typed.apply(space, manifest, "--server-side", "--force-conflicts", f"--field-manager={manager}")


def outline(reply):
    facts = ("revision", "manager", "plans", "outcome")
    return [tuple(map(each.get, facts)) for each in reply["revisions"]]


def test_the_life_of_an_instance(space, kudo):
    def asked(flags=""):
        return json.loads("\n".join(kudo(f"provenance instance db -o json {flags}")))

    secret = [*PARAMETERS[:3], PARAMETERS[3] | {"secret": True}]
    space.apply(operator_version(parameters=PARAMETERS, **FIELDS))
    space.apply(operator_version(parameters=secret, version="2", **FIELDS))
    users = [{"name": "alice", "role": "reader"}]
    write(space, "ann", instance(token="first-token"))
    space.wait_ready()
    write(space, "bob", instance(token="second-token", users=users, mode="bad"))
    space.wait_stalled()
    with space.cluster.controller.down():
        write(space, "cat", instance(version="2", token="third-token", users=users, mode="good"))
        space.patch("Instance", "db", {"spec": {"drift": "report"}})
    space.wait_ready()
    write(space, "dan", instance(version="2", token="third-token", users=users, size="many"))
    space.wait_stalled()

    reply = asked()
    assert outline(reply) == [
        ("1", "ann", ["deploy"], "Completed"),
        ("1.1", "bob", ["breaks", "deploy"], "Failed"),
        ("2", "cat", ["deploy"], "Completed"),
    ]
    assert 'Parameter "size" must be an integer' in reply["notes"][0]
    assert "-token" not in json.dumps([reply, space.get("Instance")["status"]])
    assert [line.split()[0] for line in kudo("rollback --instance db --list")[1:]] == ["2", "1"]

    table = "\n".join(kudo("provenance instance db"))
    assert '+ spec.parameters.users[alice]: {"name": "alice", "role": "reader"}' in table
    assert kudo("provenance instance db --start 1.1") == [
        "From revision 1.1 to 2:",
        '  ~ spec.operatorVersion.name: "app-1" -> "app-2"',
        '  ~ spec.parameters.mode: "bad" -> "good"',
        "  ~ spec.parameters.token: changed (secret)",
    ]
    (answer,) = kudo("provenance instance db --field users --value alice")
    assert answer.startswith("It first appeared in revision 1.1 (")
    assert "The first to complete with it was revision 2 (" in answer
    assert "is secret" in kudo.error("provenance instance db --field token --value first-token")
    assert 'no Instance "other"' in kudo.error("provenance instance other")


def test_a_typed_object_has_its_own_managers(space, kudo):
    kind, request = "Chronicle", {"scale": {"parameter": "size"}}
    space.apply(typed.version_for(kind, request=request, parameters=PARAMETERS, **FIELDS))
    typed.wait_verdict(space, "chronicle-1")
    write(space, "ann", typed.typed(kind))
    typed.wait_ready(space, kind)
    write(space, "bob", typed.typed(kind, size=2))
    typed.wait_ready(space, kind)
    space.kubectl("scale", "chronicle", "db", "--replicas=3")
    typed.wait_ready(space, kind)

    reply = json.loads("\n".join(kudo("provenance chronicle db -o json")))
    assert [each["manager"] for each in reply["revisions"]] == ["ann", "bob", "kubectl"]
    assert reply["revisions"][2]["changes"] == [
        {"field": "spec.size", "change": "changed", "from": 2, "to": 3}
    ]


def test_a_large_secret_shows_as_changed_only_where_it_did(space, kudo):
    secret = [*PARAMETERS[:3], PARAMETERS[3] | {"secret": True}]
    space.apply(operator_version(parameters=secret, **FIELDS))
    write(space, "ann", instance(mode="good"))
    space.wait_ready()
    write(space, "bob", instance(token="z" * 40_000, mode="bad"))
    space.wait_stalled()
    write(space, "cat", instance(token="z" * 40_000, mode="good", size=2))
    space.wait_ready()

    revisions = json.loads("\n".join(kudo("provenance instance db -o json")))["revisions"]
    fields = [[each["field"].split(".")[-1] for each in one["changes"]] for one in revisions[1:]]
    assert fields == [["mode", "token"], ["mode", "size"]]
    assert "zzzz" not in json.dumps(space.get("Instance")["status"])
