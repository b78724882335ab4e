"""Keeps a test from downloading a program and from reaching any host but this one."""

import ipaddress
import os
import socket
import subprocess
from contextlib import contextmanager

import pytest
import rattler

ADVICE = "A test that needs a downloaded program or the network belongs in tests/integration."


def is_loopback(host):
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


@contextmanager
def offline(cache):
    """Use the empty folder `cache` for downloaded programs, and fail on leaving loopback."""
    with pytest.MonkeyPatch.context() as patch, socket.socket() as refusing:
        patch.setenv("XDG_CACHE_HOME", str(cache))
        for name in [each for each in os.environ if each.lower().endswith("_proxy")]:
            patch.delenv(name)
        patch.setattr(rattler, "solve", _refuse_download)
        patch.setattr(socket, "getaddrinfo", _checked_lookup(socket.getaddrinfo))
        for name in ("connect", "connect_ex"):
            patch.setattr(socket.socket, name, _checked_connect(getattr(socket.socket, name)))
        # Patches do not reach child processes. They get a proxy that refuses every connection.
        refusing.bind(("127.0.0.1", 0))
        proxy = f"http://127.0.0.1:{refusing.getsockname()[1]}"
        patch.setattr(subprocess.Popen, "__init__", _with_proxy(subprocess.Popen.__init__, proxy))
        yield


def _refuse_download(*_, **__):
    pytest.fail(f"The test started a download. {ADVICE}")


def _require_loopback(host):
    # Not an OSError, which the code under test would report as an ordinary failure to connect.
    if not is_loopback(host):
        pytest.fail(f"The test tried to reach {host}. {ADVICE}")


def _checked_lookup(lookup):
    def checked(host, *arguments, **options):
        if host is not None:
            _require_loopback(host)
        return lookup(host, *arguments, **options)

    return checked


def _checked_connect(connect):
    def checked(self, address):
        if self.family in (socket.AF_INET, socket.AF_INET6):
            _require_loopback(address[0])
        return connect(self, address)

    return checked


def _with_proxy(start, proxy):
    """Not set in this process, where it would hide the host from `_require_loopback`."""
    settings = {"http_proxy": proxy, "https_proxy": proxy, "no_proxy": "127.0.0.1,localhost"}
    settings |= {name.upper(): value for name, value in settings.items()}

    def started(self, *arguments, env=None, **options):
        # An environment that the caller has built may be what the test is about.
        start(self, *arguments, env=os.environ | settings if env is None else env, **options)

    return started
