"""The informer's store: ordering, relisting, tombstones and indexes."""

from typing import NamedTuple

import pytest

from kudo_py.controller.cache.informer import Informer, Store
from kudo_py.controller.cache.watches import Selector
from kudo_py.controller.process.kopf_adapter.watches import Feed
from kudo_py.kube import Change, Listed
from kudo_py.kube.kinds import POD

A, B = ("ns", "a"), ("ns", "b")


class Value(NamedTuple):
    version: int
    colour: str


def body(key, version, colour="red", uid=None):
    metadata = {"namespace": key[0], "name": key[1], "resourceVersion": str(version)}
    return {"metadata": metadata | {"uid": uid or key[1]}, "colour": colour}


def unless_grey(body):
    value = Value(int(body["metadata"]["resourceVersion"]), body["colour"])
    return None if value.colour == "grey" else value


def relist(store, version, *bodies):
    for each in bodies:
        store.apply(Change(each, listed_at=version))
    names = {("ns", each["metadata"]["name"]): each["metadata"]["uid"] for each in bodies}
    store.apply_listing(Listed(names, version))


@pytest.fixture
def store():
    return Store(unless_grey, index=lambda key, value: value.colour)


@pytest.fixture
def updates(store):
    seen = []
    store.subscribe(lambda key, old, new: seen.append((key, old and old[0], new and new[0])))
    return seen


def test_a_watch_that_is_behind_our_write_does_not_undo_it(store, updates):
    store.put(body(A, 7, "blue"))

    assert not store.apply(Change(body(A, 5)))
    assert not store.apply(Change(body(A, 7, "blue")))
    assert store.apply(Change(body(A, 8, "green")))
    assert updates == [(A, None, 7), (A, 7, 8)]


def test_a_stale_version_is_not_transformed():
    transformed = []
    store = Store(lambda body: transformed.append(body) or unless_grey(body))
    for version in (5, 5, 4):
        store.put(body(A, version))
    assert transformed == [body(A, 5)]


def test_a_late_response_does_not_bring_back_what_the_watch_saw_deleted(store):
    store.apply(Change(body(A, 5)))
    store.apply(Change(body(A, 7), deleted=True))

    assert not store.put(body(A, 6))
    assert store.put(body(A, 8))


def test_a_late_deletion_spares_an_object_that_was_created_again(store):
    store.put(body(A, 9, uid="second"))
    assert not store.apply(Change(body(A, 7), deleted=True))
    assert store[A].version == 9


def test_a_tombstone_rejects_late_events_and_is_evicted_once_the_watch_has_passed_it(store):
    store.put(body(A, 5))
    store.remove(A, 8)

    assert not store.apply(Change(body(A, 6)))
    assert store._tombstones == {A: 8}
    store.apply(Change(body(B, 9)))
    assert store._tombstones == {}
    assert not store.put(body(A, 7))


def test_what_the_transform_rejects_is_absent_and_its_older_versions_stay_out(store, updates):
    store.put(body(A, 5))
    store.put(body(A, 8, "grey"))

    assert not store.apply(Change(body(A, 6)))
    assert store.apply(Change(body(A, 9)))
    assert updates == [(A, None, 5), (A, 5, None), (A, None, 9)]


def test_a_relist_reports_only_what_changed_in_the_gap(store, updates):
    relist(store, 6, body(A, 5), body(B, 3))
    updates.clear()

    relist(store, 20, body(B, 3))

    assert updates == [(A, 5, None)]
    assert not store.put(body(A, 19))
    assert store._tombstones == {}


def test_a_relist_spares_what_we_created_after_it_began(store):
    store.put(body(A, 21))
    relist(store, 20)
    assert list(store) == [A]


def test_an_older_listing_does_not_bring_back_what_a_newer_one_lacked(store):
    relist(store, 20)
    relist(store, 10, body(A, 5))
    assert not store


def test_a_relist_restores_an_object_that_was_removed_by_mistake(store):
    relist(store, 10, body(A, 5))
    store.remove(A, 5)
    relist(store, 10, body(A, 5))
    assert list(store) == [A]


def test_the_same_version_is_replaced_only_on_request(store):
    store.put(body(A, 5))

    assert not store.offer(A, Value(5, "blue"))
    assert not store.offer(A, Value(4, "blue"), or_same_version=True)
    assert store.offer(A, Value(5, "blue"), or_same_version=True)
    assert store[A].colour == "blue"


def test_the_index_follows_changes_and_keeps_no_empty_entry(store):
    for version, key in enumerate((A, B, A), 1):
        store.put(body(key, version))
    assert list(store.indexed("red").items()) == [(A, (3, "red")), (B, (2, "red"))]

    store.put(body(A, 4, "blue"))
    store.remove(B, 5)

    assert store._index == {"blue": {A: (4, "blue")}}


def test_clearing_tells_subscribers_and_forgets_how_far_it_was_synced(store, updates):
    relist(store, 10, body(A, 5))
    store.clear()

    assert updates[-1] == (A, 5, None)
    assert store.put(body(A, 5))


def received(feed, kind, body):
    feed.on_received(event := {"type": kind, "object": body})
    return event


def test_kopf_may_handle_the_events_of_different_objects_in_any_order(store):
    feed = Feed(store)
    events = [
        received(feed, "ADDED", body(B, 4)),
        received(feed, "ADDED", body(A, 5, uid="first")),
        received(feed, "DELETED", body(A, 6, uid="first")),
        received(feed, "ADDED", body(A, 7, uid="second")),
        received(feed, "DELETED", body(A, 8, uid="second")),
    ]

    for index in (3, 4, 1):
        feed.handle(events[index])
    assert A not in store
    for index in (2, 0):
        feed.handle(events[index])

    assert (list(store), store._tombstones) == ([B], {})


def test_kopf_may_handle_the_items_of_a_listing_after_its_end(store):
    store.put(body(A, 3))
    feed = Feed(store)
    feed.on_page(10)
    item = received(feed, None, body(B, 4))
    feed.on_listed({B})
    feed.handle(item)

    assert (list(store), store.synced_version, store._tombstones) == ([B], 10, {})


def test_a_bookmark_evicts_tombstones(store):
    store.remove(A, 5)
    received(Feed(store), "BOOKMARK", {"metadata": {"resourceVersion": "6"}})
    assert store._tombstones == {}


def test_kopfs_watch_sees_new_objects_after_etcd_is_restored(store):
    feed = Feed(store)
    feed.handle(received(feed, "ADDED", body(A, 1000)))
    feed.on_page(500)
    feed.on_listed(set())
    feed.handle(received(feed, "ADDED", body(B, 600)))
    assert B in store


def test_an_informer_sees_new_objects_after_etcd_is_restored(store):
    informer = Informer(pool=None, selector=Selector(POD), store=store)
    for event in (Change(body(A, 1000)), Listed({}, 500), Change(body(B, 600))):
        informer.handle(event)
    assert B in store
