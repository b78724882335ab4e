"""The discovery server's decisions that a real API server cannot be made to call for."""

import asyncio
import json

import pytest
from aiohttp.test_utils import make_mocked_request

from kudo_py.discovery.query import RouteError
from kudo_py.discovery.server.authorization import Caller
from kudo_py.discovery.server.front_proxy import FrontProxy
from kudo_py.discovery.server.handler import RequestHandler
from kudo_py.kube import ApiError

SETTINGS = {
    "requestheader-client-ca-file": "an authority",
    "requestheader-username-headers": '["X-Login", "X-Remote-User"]',
}
PEER = {"subject": ((("commonName", "proxy"),), (("commonName", "last"),))}


def caller(headers, peer=PEER, names="[]"):
    return FrontProxy.read(SETTINGS | {"requestheader-allowed-names": names}).caller(peer, headers)


def test_only_the_configured_headers_count_in_their_order():
    headers = [("X-Remote-User", "bob"), ("x-login", "ada"), ("X-Remote-Group", "system:masters")]
    assert caller(headers) == Caller("ada", "", [], {})


@pytest.mark.parametrize(
    ("user", "peer", "names"), [("", PEER, "[]"), ("ada", None, "[]"), ("ada", PEER, '["proxy"]')]
)
def test_it_takes_a_user_and_a_certificate_whose_last_name_is_allowed(user, peer, names):
    with pytest.raises(RouteError) as caught:
        caller([("X-Login", user)], peer, names)
    assert caught.value.code == 401


@pytest.mark.parametrize("names", ["proxy", '"proxy"', "{}", "[1]"])
def test_malformed_names_do_not_pass_for_any_name(names):
    with pytest.raises(ValueError, match="requestheader-allowed-names"):
        caller([], names=names)


@pytest.mark.parametrize(
    ("fault", "code", "reason", "words"),
    [
        (None, 504, "Timeout", "no answer in 0.01 seconds"),
        (ApiError(403, "the server's account"), 500, "InternalError", "the server's account"),
        (ApiError(0, "Cannot reach"), 503, "ServiceUnavailable", "Cannot reach"),
        (KeyError("hunter2"), 500, "InternalError", "Its log has the details"),
    ],
)
def test_a_route_that_fails_or_never_ends_gives_a_status(fault, code, reason, words):
    async def route(reader, question):
        if fault:
            raise fault
        await asyncio.Future()

    async def ask():
        handler = RequestHandler(
            None, {"man": route}, lambda _: Caller("ada", "", [], {}), deadline=0.01
        )
        return await handler.handle(make_mocked_request("GET", "/apis/platform-as-code/v1/man"))

    reply = asyncio.run(ask())
    status = json.loads(reply.text)
    assert (reply.status, status["code"], status["reason"]) == (code, code, reason)
    assert words in status["message"]
    assert "hunter2" not in reply.text
