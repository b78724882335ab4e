import asyncio
from unittest.mock import AsyncMock, Mock

import pytest
from aiohttp import web

from kudo_py.controller.process import webhook


def test_a_caller_that_hangs_up_in_mid_request_is_no_crash():
    """aiohttp logs a traceback for any other exception."""
    [route] = webhook.routes(None, lambda path: True)
    with pytest.raises(web.HTTPBadRequest):
        asyncio.run(route.handler(Mock(json=AsyncMock(side_effect=ConnectionResetError))))
