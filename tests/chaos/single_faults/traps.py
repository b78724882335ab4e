"""Springs one fault at a chosen request or event."""

import asyncio
from contextlib import contextmanager

from tests.chaos.faults import spring
from tests.chaos.proxy import Moment, Trap
from tests.support.cluster import PATIENCE


@contextmanager
def fault(cluster, moment, aim, effect):
    """It has struck by the end of the block."""

    async def set_trap():
        springing = asyncio.create_task(spring(cluster.proxy, Trap(moment, aim, effect)))
        await asyncio.sleep(0)
        return [springing]

    springing = cluster.run(set_trap())
    yield
    assert cluster.run(asyncio.wait(springing, timeout=PATIENCE))[0]


def in_place_of_an_event(space, resource, effect, sign=b""):
    def aim(call):
        is_ours = space.name.encode() in call.event and call.event.startswith(sign)
        return is_ours and call.resource == resource

    return fault(space.cluster, Moment.EVENT, aim, effect)
