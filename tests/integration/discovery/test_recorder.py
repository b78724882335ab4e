"""The recorder, run twice over as the server's replicas run it."""

import asyncio
from contextlib import contextmanager

import pytest

from kudo_py.discovery.provenance import records
from kudo_py.discovery.provenance.recorder import record_forever
from tests.support.manifests import resource
from tests.support.typed import CRD, apply

GROUP = "provenance.example.com"


@pytest.fixture
def home(cluster):
    return cluster.space()


@contextmanager
def recording(home):
    cluster = home.cluster

    async def start():
        return [asyncio.create_task(record_forever(cluster.client, home.name)) for _ in range(2)]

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
    crd["metadata"]["annotations"] = {records.ASKED: asked}
    space.apply(crd)


def write(space, manager, kind, name="db", **spec):
    """Returns its UID."""
    manifest = resource(kind, name, f"{GROUP}/v1", spec=spec)
    flags = ("--server-side", "--force-conflicts", f"--field-manager={manager}")
    return apply(space, manifest, *flags, "-o", "jsonpath={.metadata.uid}")


def wait_copies(home, uid, generation):
    def is_there(secret):
        return records.record_in(secret).generation >= generation

    return records.record_in(home.wait_for("Secret", records.PREFIX + uid, is_there)).copies


def test_a_record_outlasts_restarts_and_goes_with_its_object(space, home):
    define(space, "Unserved", served=False)
    define(space, "Ledger")
    with recording(home):
        kept, doomed = (write(space, "ann", "Ledger", name, size=1) for name in ("db", "old"))
        wait_copies(home, kept, 1), wait_copies(home, doomed, 1)
        write(space, "bob", "Ledger", size=2)
        wait_copies(home, kept, 2)
    write(space, "cat", "Ledger", size=3)
    write(space, "dan", "Ledger", size=4)
    space.delete(f"{GROUP}/v1/Ledger", "old")

    with recording(home):
        copies = wait_copies(home, kept, 4)
        assert [(each.generation, each.manager, each.missed) for each in copies] == [
            (1, "ann", 0),
            (2, "bob", 0),
            (4, "dan", 1),
        ]
        home.wait_gone("Secret", records.PREFIX + doomed)
        space.delete(f"{GROUP}/v1/Ledger")
        home.wait_gone("Secret", records.PREFIX + kept)
