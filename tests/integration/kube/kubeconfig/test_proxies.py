import asyncio
import ssl

import pytest

from kudo_py.packages.files import download
from tests.integration.kube.kubeconfig.servers import HOST, Chain, Proxy, serving
from tests.support.servers.site import Site


def named(server):
    return server.url.replace("127.0.0.1", HOST)


@pytest.mark.parametrize("scheme", ["socks5", "http"])
def test_proxy_url_is_used_even_for_loopback(configure, api, proxy, either, scheme):
    cluster = {"proxy-url": f"{scheme}://{proxy.address}", "tls-server-name": HOST}
    configure(cluster=cluster)
    assert either() == ""
    assert (proxy.hosts, api.tokens) == (["127.0.0.1"], ["fixed"])


@pytest.mark.parametrize("start", ["socks5://", "socks5h://", "http://", ""])
def test_the_environments_proxy_looks_the_name_up(
    configure, api, proxy, either, monkeypatch, start
):
    configure(cluster={"server": named(api)})
    monkeypatch.setenv("HTTPS_PROXY", f"{start}{proxy.address}")
    assert either() == ""
    assert proxy.hosts == [HOST]


def test_a_proxy_may_have_tls_itself(configure, api, chain, either):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(chain.certificate, chain.key)
    proxy = Proxy()
    proxy.socket = tls.wrap_socket(proxy.socket, server_side=True)
    configure(cluster={"proxy-url": f"https://{proxy.address}"})
    with serving(proxy):
        assert either() == ""
    assert (proxy.hosts, api.tokens) == (["127.0.0.1"], ["fixed"])


def test_the_environments_proxy_is_not_for_loopback(configure, proxy, either, monkeypatch):
    configure()
    monkeypatch.setenv("HTTPS_PROXY", f"socks5://{proxy.address}")
    assert either() == ""
    assert proxy.hosts == []


def test_a_socks_proxy_gets_its_password(configure, proxy, either):
    configure(cluster={"proxy-url": f"socks5://me:p%40ss@{proxy.address}"})
    assert either() == ""
    assert proxy.logins == [("me", "p@ss")]


@pytest.mark.parametrize("scheme", ["socks5", "http"])
def test_the_certificate_is_checked_behind_a_proxy(configure, api, proxy, kudo, tmp_path, scheme):
    stranger = str(Chain(tmp_path).authority)
    url = f"{scheme}://{proxy.address}"
    configure(cluster={"proxy-url": url, "certificate-authority": stranger})
    assert "certificate verify failed" in kudo()
    assert api.tokens == []


@pytest.mark.parametrize("scheme", ["socks5", "http"])
def test_a_proxy_that_fails_is_named_without_its_password(configure, proxy, kudo, scheme):
    configure(cluster={"proxy-url": f"{scheme}://me:hunter2@{proxy.address}"})
    proxy.is_refusing = True
    error = kudo()
    assert f"through the proxy {scheme}://{proxy.address}" in error
    assert "hunter2" not in error


def test_another_kind_of_proxy_is_refused(configure, proxy, either):
    configure(cluster={"proxy-url": f"socks4://{proxy.address}"})
    assert "socks5" in either()
    assert proxy.hosts == []


def test_downloads_can_use_the_same_socks_proxy(configure, proxy, tmp_path, monkeypatch):
    async def fetch(url):
        async with download.session(60) as web, web.get(url) as response:
            return await response.text()

    monkeypatch.setenv("HTTP_PROXY", f"socks5://me:p%40ss@{proxy.address}")
    with Site(tmp_path / "site") as site:
        (site.folder / "index.yaml").write_text("entries")
        assert asyncio.run(fetch(f"{named(site)}/index.yaml")) == "entries"
    assert (proxy.hosts, proxy.logins) == ([HOST], [("me", "p@ss")])
