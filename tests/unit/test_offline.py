"""The unit tests cannot download or leave loopback. No test here names another host to a socket."""

import socket
import subprocess
import sys
from urllib.parse import urlsplit

import pytest
import rattler

from kudo_py.render.helm.program import cache_folder
from tests.support import offline


def test_no_downloaded_program_is_there_and_none_can_be_fetched(tmp_path_factory):
    assert cache_folder().is_relative_to(tmp_path_factory.getbasetemp())
    assert not cache_folder().exists()
    with pytest.raises(pytest.fail.Exception, match="started a download"):
        rattler.solve([], [])


def test_only_loopback_is_allowed():
    hosts = ["127.0.0.1", "::1", "localhost", "192.0.2.1", "2001:db8::1", "example.invalid"]
    assert list(filter(offline.is_loopback, hosts)) == hosts[:3]


def test_lookups_and_connections_are_checked(site, monkeypatch):
    address = ("127.0.0.1", urlsplit(site.url).port)
    socket.create_connection(address).close()
    monkeypatch.setattr(offline, "is_loopback", lambda host: False)
    with socket.socket() as client:
        for attempt in (client.connect, client.connect_ex, lambda to: socket.getaddrinfo(*to)):
            with pytest.raises(pytest.fail.Exception, match="tried to reach"):
                attempt(address)


def test_a_child_process_gets_a_proxy_on_loopback():
    code = "import urllib.request as r; print(r.getproxies()['https'])"
    proxy = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert urlsplit(proxy).hostname == "127.0.0.1"
