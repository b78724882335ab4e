"""Informers that select the same objects share one watch."""

from kudo_py.controller.cache.informer import Informer, Store
from kudo_py.controller.cache.watches import Selector, WatchPool
from kudo_py.controller.runtime.liveness import Liveness
from kudo_py.kube.kinds import CONFIG_MAP
from kudo_py.kube.watch import version_of
from tests.support.cluster import eventually
from tests.support.manifests import config_map


def test_one_that_joins_late_sees_everything_and_outlasts_the_first(cluster, space):
    pool, selector = WatchPool(cluster.client, Liveness()), Selector(CONFIG_MAP, space.name)
    first, second = (Informer(pool, selector, Store(version_of, version=int)) for _ in range(2))

    async def stop(informer):
        informer.stop()

    def has(informer, name):
        return (space.name, name) in informer.store

    space.apply(config_map("early"))
    cluster.run(first.synced())
    cluster.run(second.synced())
    assert has(second, "early")
    space.apply(config_map("both"))
    eventually(lambda: has(first, "both") and has(second, "both"), "both to see it")
    assert len(pool._tasks) == 1

    cluster.run(stop(first))
    space.apply(config_map("late"))
    eventually(lambda: has(second, "late"), "the second to see it")
    assert not has(first, "late")
    cluster.run(stop(second))
    assert not pool._tasks
