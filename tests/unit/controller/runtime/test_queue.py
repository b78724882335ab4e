"""Who is served next."""

import asyncio

from kudo_py.controller.runtime import queue as queues
from kudo_py.controller.runtime.queue import DependencyIndex, WorkQueue, pause_after

A1, A2, A3, B1 = ("a", "1"), ("a", "2"), ("a", "3"), ("b", "1")


def available(queue):
    """All the keys that workers would be given now."""

    async def take_all():
        queue._changed = asyncio.Event()  # Each call has a loop of its own.
        takers = [asyncio.create_task(queue.take()) for _ in range(10)]
        await asyncio.sleep(0)  # One turn of the loop.
        return [taker.result() for taker in takers if not taker.cancel()]

    return asyncio.run(take_all())


def filled(*keys, most=10, workers=10):
    queue = WorkQueue(most, workers)
    for key in keys:
        queue.add(key)
    return queue


def test_namespaces_take_turns_and_repeats_are_merged():
    assert available(filled(A1, A2, A1, A3, B1)) == [A1, B1, A2, A3]


def test_no_namespace_gets_every_worker():
    queue = filled(A1, A2, A3, B1, most=2)
    assert available(queue) == [A1, B1, A2]
    queue.done(A1)
    assert available(queue) == [A3]


def test_a_namespace_gets_one_worker_though_others_hold_them_all():
    queue = filled(A1, A2, A3, workers=2)
    assert available(queue) == [A1, A2]
    queue.reopen([B1, ("b", "2")])
    assert available(queue) == [B1]


def test_a_burst_over_many_namespaces_is_bounded(monkeypatch):
    monkeypatch.setattr(queues, "_SLOW_SECONDS", 3600)
    queue = filled(*((name, "1") for name in "abcdef"), workers=2)
    assert available(queue) == [A1, B1]
    queue.done(B1)
    assert available(queue) == [("c", "1")]


def test_however_many_namespaces_never_finish_the_next_gets_its_turn(monkeypatch):
    monkeypatch.setattr(queues, "_SLOW_SECONDS", 0.001)

    async def last_served():
        queue = filled(*((f"slow-{n}", name) for n in range(50) for name in "12"), B1, workers=2)
        while await asyncio.wait_for(queue.take(), 60) != B1:
            pass
        return len(queue)

    assert asyncio.run(last_served()) == 50


def test_a_key_added_while_it_is_worked_on_comes_again_afterwards():
    queue = filled(A1)
    assert available(queue) == [A1]
    queue.add(A1)
    assert available(queue) == []
    queue.done(A1)
    assert available(queue) == [A1]


def test_a_failed_key_comes_back_by_itself():
    async def fail_once():
        queue = filled(A1)
        queue.retry(await queue.take())
        return await asyncio.wait_for(queue.take(), 60)

    assert asyncio.run(fail_once()) == A1


def test_an_event_does_not_cut_short_what_the_server_asked_for():
    async def throttled():
        queue = filled(A1)
        queue.retry(await queue.take(), not_before=3600)
        queue.add(A1)
        return queue

    assert available(asyncio.run(throttled())) == []


def test_pauses_grow_to_a_limit_and_vary():
    assert pause_after(1) <= 0.5 < pause_after(4) < 15 <= pause_after(10_000) <= 30
    assert len({pause_after(5) for _ in range(10)}) > 1


def test_only_present_readers_are_woken():
    queue = filled()
    dependents = DependencyIndex(queue)
    for key, topic in ((A1, "x"), (A2, "x"), (A3, "y")):
        dependents.add(key, topic)
    dependents.forget(A1)
    dependents.notify("x")
    assert available(queue) == [A2]
