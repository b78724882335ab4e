import os
import subprocess
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml

from kudo_py.kube.credentials import load_credentials
from kudo_py.kube.kubeconfig import writing
from kudo_py.testing.kubeconfig import current_context
from tests.integration.kube.kubeconfig.servers import HOST, Issuer, id_token, serving


@pytest.fixture
def issuer(chain):
    with serving(Issuer(chain)) as server:
        yield server


@pytest.fixture
def logged_in(configure, issuer, chain):
    """Writes a kubeconfig whose ID token has expired. A change to None removes that key."""

    def write(changes=None):
        config = {
            "idp-issuer-url": issuer.url,
            "idp-certificate-authority-data": b64encode(chain.authority.read_bytes()).decode(),
            "client-id": "kube",
            "client-secret": issuer.secret,
            "id-token": id_token(-60),
            "refresh-token": "refresh-0",
        } | (changes or {})
        kept = {key: value for key, value in config.items() if value}
        return configure({"auth-provider": {"name": "oidc", "config": kept}})

    return write


def saved(path):
    config = yaml.safe_load(path.read_text())["users"][0]["user"]["auth-provider"]["config"]
    return config.get("id-token"), config["refresh-token"]


@pytest.mark.parametrize("secret", ["s3cret", ""])
@pytest.mark.parametrize("changes", [{}, {"id-token": None}])
def test_the_new_tokens_are_saved_and_used_again(logged_in, issuer, api, either, secret, changes):
    issuer.secret = secret
    path = logged_in(changes)
    assert either() == either() == ""
    assert saved(path) == (issuer.id_token, "refresh-1")
    assert api.tokens == [issuer.id_token] * 2


def test_a_token_with_a_minute_left_is_used_as_it_is(logged_in, issuer, api, either):
    logged_in({"id-token": (token := id_token(60))})
    assert either() == ""
    assert (api.tokens, issuer.refreshes) == ([token], 0)


def test_an_issuer_need_not_rotate_the_refresh_token(logged_in, issuer, either):
    issuer.omitted = ["refresh_token"]
    path = logged_in()
    assert either() == ""
    assert saved(path) == (issuer.id_token, "refresh-0")


@pytest.mark.parametrize("link", ["symlink_to", "hardlink_to"])
def test_only_the_users_own_file_changes_and_keeps_its_links_and_mode(
    logged_in, issuer, either, tmp_path, monkeypatch, link
):
    real = logged_in()
    content = yaml.safe_load(real.read_text())
    (shadowed := tmp_path / "shadowed").write_text(original := real.read_text())
    users = [*content.pop("users"), other := {"name": "other", "user": {"token": "0123"}}]
    (first := tmp_path / "first").write_text(context := yaml.safe_dump(content))
    real.write_text(yaml.safe_dump({"users": users}))
    real.chmod(0o640)
    getattr(linked := tmp_path / "linked", link)(real)
    monkeypatch.setenv("KUBECONFIG", f"{first}:{linked}:{shadowed}")
    assert either() == ""
    assert saved(real) == saved(linked) == (issuer.id_token, "refresh-1")
    assert yaml.safe_load(real.read_text())["users"][1] == other
    assert real.stat().st_mode & 0o777 == 0o640
    assert (first.read_text(), shadowed.read_text()) == (context, original)
    assert list(real.parent.iterdir()) == [real]
    assert not list(tmp_path.glob("*.lock"))


def test_the_issuers_certificate_is_checked(logged_in, issuer, api, either):
    logged_in({"idp-certificate-authority-data": None})
    assert "certificate" in either()
    assert (issuer.refreshes, api.tokens) == (0, [])


def test_the_issuer_is_reached_through_the_environments_proxy(
    logged_in, issuer, proxy, either, monkeypatch
):
    logged_in({"idp-issuer-url": issuer.url.replace("127.0.0.1", HOST)})
    monkeypatch.setenv("HTTPS_PROXY", f"socks5://{proxy.address}")
    assert either() == ""
    assert proxy.hosts == [HOST]


def test_the_refresh_token_is_not_sent_without_tls(logged_in, issuer, kudo):
    logged_in()
    issuer.token_endpoint = f"http://{HOST}:{issuer.server_port}/token"
    assert "has no TLS" in kudo()


def test_commands_at_once_spend_the_token_once(logged_in, issuer):
    with ThreadPoolExecutor(6) as pool:
        logins = list(pool.map(load_credentials, [str(logged_in())] * 6))
    assert issuer.refreshes == 1
    assert {each.authorization[0][1] for each in logins} == {f"Bearer {issuer.id_token}"}


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write any file")
def test_the_token_is_not_spent_if_the_file_is_read_only(logged_in, issuer, kudo):
    logged_in().chmod(0o400)
    assert "Permission denied. The refresh token was not used" in kudo()
    assert issuer.refreshes == 0


def test_the_token_is_not_spent_while_kubectl_has_its_lock(logged_in, issuer, kudo, monkeypatch):
    monkeypatch.setattr(writing, "_LOCK_SECONDS", 0)
    (lock := logged_in().with_name("config.lock")).touch()
    assert f"locked by {lock}. The refresh token was not used" in kudo()
    assert issuer.refreshes == 0
    assert lock.exists()


def test_the_refresh_token_is_saved_even_if_no_id_token_comes(logged_in, issuer, kudo):
    issuer.omitted = ["id_token"]
    path = logged_in()
    assert "sent no ID token" in kudo()
    assert saved(path)[1] == "refresh-1"


def test_a_refused_token_is_not_shown(logged_in, api, kudo):
    logged_in({"refresh-token": "revoked-token"})
    error = kudo()
    assert "(invalid_grant). Log in again." in error
    assert "revoked-token" not in error
    assert api.tokens == []


def test_the_kubeconfig_of_kudo_test_refreshes_the_users_own(
    logged_in, issuer, api, commands, tmp_path
):
    (copy := tmp_path / "copy").write_text(
        current_context(str(logged_in({"id-token": id_token(60)})))
    )
    path = logged_in()  # The token expires while the suite runs.
    subprocess.run([*commands["kubectl"], "--kubeconfig", copy], check=True)
    assert saved(path) == (issuer.id_token, "refresh-1")
    assert api.tokens == [issuer.id_token]
    assert "refresh-" not in copy.read_text()
