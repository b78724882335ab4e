"""When the probers of an Instance queue it. The test plays the part of the command."""

import asyncio
import time
from contextlib import asynccontextmanager
from functools import wraps
from types import SimpleNamespace

from kudo_py.api.automation import Probe
from kudo_py.controller.probes.instance_probes import Assignment, InstanceProbes
from kudo_py.engine.probes.pods import Container
from kudo_py.engine.probes.rendered import RenderedProbe
from kudo_py.engine.probes.results import Reason
from kudo_py.kube.execution import STDOUT


def in_a_loop(test):
    return wraps(test)(lambda: asyncio.run(test()))


@asynccontextmanager
async def probing(server_latency=lambda: asyncio.sleep(0, 0), **fields):
    """Yields the probes, a queue of the commands that start, and one of results at each requeue."""
    started, requeues = asyncio.Queue(), asyncio.Queue()

    async def run(command, transcript):
        exited = asyncio.get_running_loop().create_future()
        transcript.connected.set()
        started.put_nowait(
            SimpleNamespace(say=lambda line: transcript.add(STDOUT, line), exit=exited.set_result)
        )
        return await exited

    def requeue():
        requeues.put_nowait(own.results.by_probe["state"].pods["db-0"])

    own = InstanceProbes("", requeue, lambda: asyncio.sleep(0), lambda result: None)
    query = RenderedProbe.of(Probe(**{"timeout": "1h"} | fields)).query
    targets = {"db-0": Container("main", ("uid", 0), is_ready=True)}
    client = SimpleNamespace(run=run, server_latency=server_latency)
    own.assign({"state": Assignment(query, targets)}, lambda pod: client)
    try:
        async with asyncio.timeout(60):
            yield own, started, requeues
    finally:
        own.stop()


@in_a_loop
async def test_a_result_that_changes_on_every_line_is_queued_at_a_bounded_rate():
    async with probing(stream=True, type="integer") as (_, started, requeues):
        command, start = await started.get(), time.monotonic()
        for position in range(200):
            command.say(b"%d\n" % position)
            await asyncio.sleep(0)
        count = 1
        while (await requeues.get()).value != 199:
            count += 1
        assert count <= 1 + (time.monotonic() - start) / 0.39


@in_a_loop
async def test_a_flood_is_none_and_keeps_its_connection():
    async with probing(stream=True) as (own, started, requeues):
        command = await started.get()
        for _ in range(20):
            command.say(b"up\n" * 10_000)
        assert (await requeues.get()).reason is Reason.TOO_MUCH_OUTPUT
        assert started.empty() and own.results.values == {"state": {"db-0": None}}


@in_a_loop
async def test_a_poll_that_began_before_a_run_ended_is_not_believed():
    async with probing(every="1h") as (own, started, requeues):
        early = await started.get()
        own.probers["state", "db-0"].ask_again()
        answer(early, b"before")
        late = await started.get()
        assert own.results.unasked == {"state"}
        answer(late, b"after")
        assert (await requeues.get()).value == "after"


@in_a_loop
async def test_a_poll_that_times_out_after_a_result_is_repeated_at_once():
    async with probing(every="1h", timeout="1s") as (own, started, requeues):
        await answer_and_then_hang(own, started, requeues)
        assert (await requeues.get()).reason is Reason.TIMED_OUT
        answer(await started.get(), b"back")
        assert (await requeues.get()).value == "back"


@in_a_loop
async def test_a_result_that_follows_a_slow_answer_of_the_api_server_averts_the_timeout():
    has_recovered = asyncio.Event()

    async def stall():
        has_recovered.set()
        return 3600

    async with probing(stall, every="1h", timeout="1s") as (own, started, requeues):
        await answer_and_then_hang(own, started, requeues)
        await has_recovered.wait()
        answer(await started.get(), b"back")
        assert (await requeues.get()).value == "back"


def answer(command, output):
    command.say(output)
    command.exit(0)


async def answer_and_then_hang(own, started, requeues):
    answer(await started.get(), b"up")
    assert (await requeues.get()).value == "up"
    own.probers["state", "db-0"].ask_soon()
    await started.get()
