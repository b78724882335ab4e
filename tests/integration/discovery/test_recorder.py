"""The provenance of others' kinds. The recorder runs twice over, as in the server's replicas."""

import asyncio
from contextlib import contextmanager

import pytest

from kudo_py.discovery.provenance import records
from kudo_py.discovery.provenance.recorder import record_forever
from kudo_py.discovery.provenance.route import provenance
from kudo_py.discovery.query import RouteError, RouteQuery
from kudo_py.discovery.reader import Reader
from tests.support.manifests import resource
from tests.support.samples.typed import CRD, apply, comes_to

GROUP = "provenance.example.com"


@pytest.fixture
def home(cluster):
    return cluster.space()


@contextmanager
def recording(home, count=2):
    cluster = home.cluster

    async def start():
        return [
            asyncio.create_task(record_forever(cluster.client, home.name)) for _ in range(count)
        ]

    async def stop():
        assert all(task.cancel() for task in replicas)
        await asyncio.wait(replicas)

    replicas = cluster.run(start())
    try:
        yield
    finally:
        cluster.run(stop())


def define(space, kind, *, scope="Namespaced", status=True, served=True, asked="true"):
    schema = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    version = {"name": "v1", "served": served, "storage": True}
    version |= {"schema": {"openAPIV3Schema": schema}}
    version |= {"subresources": {"status": {}} if status else {}}
    names = {"kind": kind, "plural": f"{kind.lower()}s"}
    spec = {"group": GROUP, "scope": scope, "names": names, "versions": [version]}
    crd = resource(CRD, f"{names['plural']}.{GROUP}", "apiextensions.k8s.io/v1", spec=spec)
    crd["metadata"]["annotations"] = {records.ENABLE_ANNOTATION: asked}
    space.apply(crd)


def write(space, manager, kind, name="db", **spec):
    """Returns its UID."""
    manifest = resource(kind, name, f"{GROUP}/v1", spec=spec)
    flags = ("--server-side", "--force-conflicts", f"--field-manager={manager}")
    return apply(space, manifest, *flags, "-o", "jsonpath={.metadata.uid}")


def wait_record(home, uid, generation):
    def is_there(secret):
        return records.record_in(secret).generation >= generation

    return home.wait_for("Secret", records.PREFIX + uid, is_there)


def ask(space, home, kind, client=None, rights=None, **more):
    reader = Reader(client or space.cluster.client, rights, home.name)
    question = RouteQuery({"kind": kind, "instance": "db", "namespace": space.name, **more})
    return space.cluster.run(provenance(reader, question))


def refusal(*arguments, **more):
    with pytest.raises(RouteError) as caught:
        ask(*arguments, **more)
    return f"{caught.value.code} {caught.value}"


def outline(reply):
    return [(each["revision"], each["manager"], each["afterGap"]) for each in reply["revisions"]]


def test_a_record_outlasts_restarts_and_goes_with_its_object(space, home):
    define(space, "Unserved", served=False)
    define(space, "Ledger")
    ann, bob = {"username": "ann"}, {"username": "bob"}
    with recording(home):
        kept, doomed = (write(space, "ann", "Ledger", name, users=[ann]) for name in ("db", "old"))
        wait_record(home, kept, 1), wait_record(home, doomed, 1)
        write(space, "bob", "Ledger", users=[ann, bob])
        wait_record(home, kept, 2)
    write(space, "cat", "Ledger", users=[ann, bob], size=3)
    write(space, "dan", "Ledger", users=[ann, bob], size=4)
    space.delete(f"{GROUP}/v1/Ledger", "old")
    assert ask(space, home, "Ledger")["notes"] == ["The present spec has not been recorded."]

    with recording(home):
        wait_record(home, kept, 4)
        reply = ask(space, home, "Ledger")
        assert outline(reply) == [("1", "ann", False), ("2", "bob", False), ("4", "dan", True)]
        assert reply["revisions"][1]["changes"] == [
            {"field": "spec.users[bob]", "change": "added", "to": bob}
        ]
        assert ask(space, home, "Ledger", field="username", value="bob")["first"] == "2"
        assert ask(space, home, "Ledger", field="size", value="4")["orEarlier"]
        home.wait_gone("Secret", records.PREFIX + doomed)
        space.delete(f"{GROUP}/v1/Ledger")
        home.wait_gone("Secret", records.PREFIX + kept)


def test_recording_follows_the_annotation_and_not_the_status(space, home):
    """Without the status subresource, a change of status counts as a generation."""
    parish, crd = f"{GROUP}/v1/Parish", f"parishs.{GROUP}"
    define(space, "Parish", scope="Cluster", status=False, asked="false")
    uid = write(space, "ann", "Parish", size=1)
    assert f"kubectl annotate crd {crd} {records.ENABLE_ANNOTATION}=true" in refusal(
        space, home, "Parish"
    )

    with recording(home, count=1):
        space.annotate(CRD, crd, records.ENABLE_ANNOTATION, "true")
        wait_record(home, uid, 1)
        for phase in "abc":
            space.patch(parish, "db", {"status": {"phase": phase}})
        space.kubectl("patch", crd, "db", "--type=merge", "-p", '{"spec": {"size": 2}}')
        wait_record(home, uid, 5)
        labels = [each[:2] for each in outline(ask(space, home, "Parish"))]
        assert labels == [("1", "ann"), ("5", "kubectl-patch")]

        space.annotate(CRD, crd, records.ENABLE_ANNOTATION, None)
        define(space, "Witness")  # Its record shows that the recorder has got past the annotation.
        wait_record(home, write(space, "ann", "Witness", size=1), 1)
        write(space, "bob", "Parish", size=3)
    with recording(home):
        wait_record(home, write(space, "ann", "Witness", size=2), 2)
        reply = ask(space, home, "Parish")
        assert len(reply["revisions"]) == 2
        assert reply["notes"][0].startswith("Recording is off.")
        space.delete(parish)
        home.wait_gone("Secret", records.PREFIX + uid)


def test_only_those_who_may_get_the_object_learn_its_past(space, home):
    define(space, "Diary")
    with recording(home):
        wait_record(home, write(space, "ann", "Diary", size=1), 1)
    space.kubectl("create", "role", "diaries", "--verb=get", f"--resource=diarys.{GROUP}")
    space.kubectl("create", "rolebinding", "diaries", "--role=diaries", "--user=reader")
    comes_to(space, "get", f"diarys.{GROUP}", "db", "--as=reader")

    async def nothing(*access):
        return False

    assert refusal(space, home, "Diary", rights=nothing).startswith("403 You may not get Diary")
    reader = space.cluster.client.acting_as("reader")
    assert f'Secrets in the namespace "{home.name}"' in refusal(space, home, "Diary", reader)
    assert refusal(space, home, "ConfigMap", instance="kube-root-ca.crt").startswith(
        "404 ConfigMap has no provenance"
    )


@pytest.mark.parametrize(
    ("parameters", "words"),
    [
        ({"instance": ""}, 'The parameter "instance" is missing'),
        ({"instance": "db/status"}, "must be the name of an object"),
        ({"value": "ann"}, 'The parameter "field" is missing'),
        ({"field": "users", "start": "1"}, "but not both"),
    ],
)
def test_a_malformed_question(cluster, parameters, words):
    with pytest.raises(RouteError, match=words) as caught:
        question = RouteQuery({"kind": "Instance", "instance": "db"} | parameters)
        cluster.run(provenance(Reader(cluster.client), question))
    assert caught.value.code == 400
