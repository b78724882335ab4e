"""A replica that starts just as the API server does."""

import asyncio

import pytest

from kudo_py.controller import requirements
from kudo_py.errors import KudoError
from kudo_py.kube import ApiError


def start_against(*errors):
    """Return the errors that the check never came to raise."""
    left = list(errors)

    async def check():
        if left:
            raise left.pop(0)

    asyncio.run(requirements.outlast_outage(check))
    return left


def test_a_server_that_refuses_even_discovery_is_waited_for(monkeypatch):
    monkeypatch.setattr(requirements, "_RETRY_SECONDS", 0)
    refusal = ApiError(403, 'forbidden: User "controller" cannot get path "/apis/kudo.dev/v1beta1"')
    assert not start_against(refusal, KudoError("The CRDs are not installed."))


def test_a_lacking_right_is_reported_at_once():
    with pytest.raises(KudoError, match="Grant that"):
        start_against(KudoError("It cannot list instances. Grant that."))
