from contextlib import suppress

from kudo_py.kube.errors import UnreachableError
from kudo_py.kube.kinds import CONFIG_MAP
from tests.support.cluster import eventually
from tests.support.manifests import config_map, resource


def test_a_watch_with_no_news_is_not_taken_for_an_outage(cluster, space):
    space.apply(config_map("still"), resource("ServiceAccount", "later", "v1"))
    # With no version the server first waits for its cache, which on etcd 3.4 a quiet kind holds up.
    query = {"watch": "1", "resourceVersion": "0", "fieldSelector": "metadata.name=still"}

    async def heard():
        with suppress(UnreachableError):  # A busy server may not even begin in that time.
            events = cluster.client.stream(CONFIG_MAP.path(space.name), query, silence=1)
            return [event["type"] async for event in events]

    assert eventually(lambda: cluster.run(heard()), "a watch that ends quietly") == ["ADDED"]
