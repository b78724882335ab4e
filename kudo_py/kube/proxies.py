"""Choosing the proxy for a server, by kubectl's rules."""

import os
from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import urlsplit

from kudo_py.errors import KudoError

SOCKS_SCHEMES = ("socks5", "socks5h")


def proxy_for(url: str, configured: str | None = None) -> str | None:
    """Return the kubeconfig's `proxy-url` if one is `configured`, or else the environment's."""
    if configured:
        return _checked(configured, "The kubeconfig's proxy-url")
    from kubernetes.client.rest import should_bypass_proxies  # It is slow to load.

    parts = urlsplit(url)
    variable = f"{parts.scheme.upper()}_PROXY"
    proxy = _environment(variable)
    if not proxy or is_loopback(parts.hostname or ""):
        return None
    if should_bypass_proxies(url, _environment("NO_PROXY")):
        return None
    return _checked(proxy if "://" in proxy else f"http://{proxy}", f"${variable}")


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost"


def _environment(name: str) -> str:
    return os.environ.get(name) or os.environ.get(name.lower(), "")


def _checked(proxy: str, source: str) -> str:
    with suppress(ValueError):
        parts = urlsplit(proxy)
        if parts.scheme in ("http", "https", *SOCKS_SCHEMES) and parts.hostname and parts.port != 0:
            return proxy
    # The value is not shown, since it may hold a password.
    raise KudoError(
        f"{source} is not a proxy that can be used. "
        "Write it as http://HOST:PORT, https://HOST:PORT or socks5://HOST:PORT."
    )
