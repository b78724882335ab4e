import asyncio

from kudo_py.api.base import Metadata
from kudo_py.controller.runtime.events import Recorder
from kudo_py.engine.status.events import Event
from kudo_py.kube.kinds import EVENT
from kudo_py.kube.watch import list_all, version_of


def test_namespaces_take_turns_and_each_keeps_its_order(cluster, space):
    busy, quiet = space.name, cluster.space().name

    async def stored():
        recorder = Recorder(cluster.client)
        for namespace, message in (*((busy, f"busy {n}") for n in range(20)), (quiet, "quiet")):
            recorder.record(Metadata(name="db", namespace=namespace), Event("Test", message))
        poster = asyncio.create_task(recorder.post_forever())
        await recorder.drained()
        poster.cancel()
        events = [
            each for at in (busy, quiet) for each in await list_all(cluster.client, EVENT, at)
        ]
        return [each["message"] for each in sorted(events, key=version_of)]

    assert cluster.run(stored()) == ["busy 0", "quiet", *(f"busy {n}" for n in range(1, 20))]
