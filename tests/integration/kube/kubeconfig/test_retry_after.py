import asyncio

import pytest

from kudo_py.kube import ApiError, connect
from kudo_py.kube.connection import retry_delay

AT_ONCE = ("Retry-After", "0")


@pytest.mark.parametrize("status", [429, 503, 504])
def test_a_request_is_repeated_when_the_server_asks(configure, api, either, status):
    configure()
    api.refusals = [(status, AT_ONCE)] * 10
    assert either() == ""
    assert len(api.tokens) == 11


@pytest.mark.parametrize(("refusal", "requests"), [((429, AT_ONCE), 11), ((429,), 1)])
def test_but_only_then_and_only_ten_times(configure, api, either, refusal, requests):
    configure()
    api.refusals = [refusal] * 20
    assert either()
    assert len(api.tokens) == requests


def test_it_does_not_wait_past_the_request_timeout(configure, api, kudo):
    configure()
    api.refusals = [(429, ("Retry-After", "1")), (429, ("Retry-After", "3600"))]
    assert "not now" in kudo()
    assert len(api.tokens) == 2


def test_a_write_is_repeated_unless_it_may_have_happened(configure, api):
    async def create():
        async with connect(str(configure())) as client:
            await client.create("/things", {})

    api.refusals = [(429, AT_ONCE), (504, AT_ONCE)]
    with pytest.raises(ApiError) as caught:
        asyncio.run(create())
    assert (caught.value.code, len(api.tokens)) == (504, 2)


@pytest.mark.parametrize(
    ("status", "header", "delay"),
    [(429, "7", 7), (429, "-1", None), (429, "tomorrow", None), (403, "7", None), (200, "7", None)],
)
def test_the_delay_is_the_servers(status, header, delay):
    assert retry_delay("GET", status, header) == delay
