"""Stands in for the webhook's Service: one port on loopback, in front of the replicas."""

import asyncio
from contextlib import asynccontextmanager, closing, suppress

from kudo_py.sandbox.flags import LOOPBACK


@asynccontextmanager
async def in_front_of(replicas):
    """Passes each connection to the first replica that takes it, and gives its own port."""
    connections = set()

    def accept(reader, writer):
        connections.add(task := asyncio.create_task(_forward(replicas, reader, writer)))
        task.add_done_callback(connections.discard)

    with closing(await asyncio.start_server(accept, LOOPBACK, 0)) as server:
        try:
            yield server.sockets[0].getsockname()[1]
        finally:
            for task in connections:
                task.cancel()
            await asyncio.gather(*connections, return_exceptions=True)


async def _forward(replicas, reader, writer):
    with closing(writer):
        # A frozen replica would fail its readiness probe. Its open connections hang.
        for replica in (each for each in replicas if not each.is_frozen):
            with suppress(OSError):
                answers, requests = await asyncio.open_connection(LOOPBACK, replica.webhook_port)
                await asyncio.gather(_copy(reader, requests), _copy(answers, writer))
                return


async def _copy(reader, writer):
    with closing(writer), suppress(OSError):
        while data := await reader.read(2**16):
            writer.write(data)
            await writer.drain()
