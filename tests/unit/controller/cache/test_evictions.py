"""Tenants choose names, so no cache may keep anything of an object that has been deleted."""

import asyncio
import gc
import sys
from types import FunctionType, ModuleType

from kudo_py.controller.cache.shards import Shards
from kudo_py.controller.cache.stores import OPERATOR_VERSIONS, OperatorVersions
from kudo_py.controller.cache.watches import WatchPool
from kudo_py.controller.process.kopf_adapter.watches import Feed
from kudo_py.controller.runtime.liveness import Liveness
from kudo_py.controller.runtime.queue import DependencyIndex, WorkQueue
from kudo_py.engine.spec.tenancy import Tenancy
from kudo_py.kube import Change
from tests.support.manifests import operator_version

READER = "ns", "db"
NO_CLIENT = None
"""Any request fails the test."""


def bytes_held_by(root):
    seen, todo = {}, [root]
    while todo:
        each = todo.pop()
        if id(each) not in seen and not isinstance(each, type | ModuleType | FunctionType):
            seen[id(each)] = each
            todo += gc.get_referents(each)
    return sum(map(sys.getsizeof, seen.values()))


def stored(manifest, name, version):
    metadata = {"namespace": "ns", "name": name, "uid": name, "resourceVersion": str(version)}
    return manifest | {"metadata": metadata}


def create_and_delete(feed, number):
    for kind, version in (("ADDED", 2 * number + 1), ("DELETED", 2 * number + 2)):
        event = {"type": kind, "object": stored(operator_version(), f"app-{number}", version)}
        feed.on_received(event)
        feed.handle(event)


def test_deleted_operator_versions_do_not_pile_up():
    dependents = DependencyIndex(WorkQueue(1))
    versions = OperatorVersions(NO_CLIENT, dependents, Tenancy())
    feed, waiting = Feed(versions.store), ("ns", "waiting")
    dependents.add(waiting, (OPERATOR_VERSIONS, ("ns", "app-0")))
    for number in range(1000):
        dependents.forget(READER)
        dependents.add(READER, (OPERATOR_VERSIONS, ("ns", f"app-{number}")))
        create_and_delete(feed, number)

    assert bytes_held_by(versions) < 30_000
    # An Instance that still waits for one is answered without a request.
    assert asyncio.run(versions.get(("ns", "app-0"), waiting)) is None


def test_a_late_response_does_not_bring_back_a_deleted_operator_version():
    versions = OperatorVersions(NO_CLIENT, DependencyIndex(WorkQueue(1)), Tenancy())
    create_and_delete(Feed(versions.store), 0)
    versions.put(stored(operator_version(), "app-0", 1))
    assert versions.contents() == set()


def test_deleted_leases_are_remembered_only_until_they_expire():
    shards = Shards(WatchPool(NO_CLIENT, Liveness()), DependencyIndex(WorkQueue(1)), "ns")
    for number in range(1000):
        lease = {"spec": {"holderIdentity": "" if number else "somebody"}}
        name = f"kudo-shard-s{number}"
        shards.on_change(Change(stored(lease, name, 2 * number + 1)))
        shards.on_change(Change(stored(lease, name, 2 * number + 2), deleted=True))

    assert bytes_held_by(shards) < 30_000
    assert not shards.is_vacant("s0")
