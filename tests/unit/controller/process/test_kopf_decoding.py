"""kopf's watch reads an event of any depth, and the rest of the process keeps the usual `json`."""

import asyncio
import json
import logging

import aiohttp
import kopf
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from kopf._cogs.clients import api, fetching, watching

from kudo_py.controller.process.kopf_adapter.watches import patch_kopf

DEEP = "[" * 5000 + "]" * 5000


@pytest.fixture
def patched(monkeypatch):
    for module, name in ((api, "json"), (fetching, "fetch_objs"), (watching, "continuous_watch")):
        monkeypatch.setattr(module, name, getattr(module, name))  # So that it is put back.
    before = dict(vars(json))
    patch_kopf({})
    return before


def test_the_standard_library_is_untouched(patched):
    assert vars(json) == patched
    with pytest.raises(RecursionError):
        json.loads(DEEP)


def test_kopf_reads_a_line_that_the_standard_library_cannot(patched, monkeypatch):
    async def lines(request):
        return web.Response(text=f'{{"deep": {DEEP}, "name": "a"}}\n{{"name": "b"}}\n')

    async def names():
        app = web.Application()
        app.router.add_get("/", lines)
        async with TestServer(app) as server, aiohttp.ClientSession() as session:
            monkeypatch.setattr(api, "request", lambda url, **_: session.get(url))
            options = {"settings": kopf.OperatorSettings(), "logger": logging.getLogger()}
            return [each["name"] async for each in api.stream(str(server.make_url("/")), **options)]

    assert asyncio.run(names()) == ["a", "b"]
