"""Logins, TLS, and registries that are not there or misbehave."""

import json
import os
import socket
import subprocess
import sys
from base64 import b64encode

import pytest

from kudo_py.packages.files import download
from kudo_py.packages.sources.oci import connection
from kudo_py.packages.sources.oci.artifact import Artifact, oci_digest
from kudo_py.packages.versions import PackageRelease
from kudo_py.sandbox.certificates import Authority
from tests.support.servers.registry import PASSWORD, USER, htpasswd, serving
from tests.support.servers.site import Site, reply
from tests.support.servers.tokens import REFRESH_TOKEN, TokenService


def log_in(config, key, password=PASSWORD, **more):
    entry = {"auth": b64encode(f"{USER}:{password}".encode()).decode(), **more}
    config.write_text(json.dumps({"auths": {key: entry}}), encoding="utf-8-sig")


def test_a_password_comes_from_docker(
    tmp_path, monkeypatch, docker_config, push, version_at, refusal, web
):
    with serving(tmp_path, auth=htpasswd(tmp_path)) as registry:
        reference, advice = registry.reference("web"), f"`docker login {registry.host}`"
        assert f"no login, as {docker_config} has none" in refusal("install", reference)

        log_in(docker_config, registry.host, "mistyped")
        error = refusal("install", reference)
        assert f"401 (authentication required) to the login in {docker_config}" in error
        assert advice in error
        assert "mistyped" not in error

        log_in(docker_config, f"https://{registry.host}/v1/")
        push(web(), reference)
        assert version_at(reference) == "web-1.10-1.0.0"

        docker_config.write_text('{"auths": ')
        assert f"the credentials in {docker_config} cannot be read" in refusal("install", reference)

        docker_config.write_text(json.dumps({"credHelpers": {registry.host: "for-tests"}}))
        assert "docker-credential-for-tests not installed" in refusal("install", reference)
        helper = tmp_path / "docker-credential-for-tests"
        helper.write_text(f"#!/bin/sh\necho '{json.dumps({'Username': USER, 'Secret': PASSWORD})}'")
        helper.chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
        assert version_at(reference) == "web-1.10-1.0.0"


def test_a_token_is_fetched(
    tmp_path, monkeypatch, site, docker_config, push, version_at, refusal, web
):
    (tmp_path / "netrc").write_text("default login anonymous password for-other-servers")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    with serving(tmp_path, auth=TokenService(site, tmp_path / "keys").auth) as registry:
        reference = registry.reference("team/web")
        assert "a request with no login" in refusal("package push", web(), reference)
        log_in(docker_config, registry.host, "mistyped")
        assert "401 to the login" in refusal("install", reference)

        log_in(docker_config, registry.host)
        push(web(), reference)
        log_in(docker_config, registry.host, "", identitytoken=REFRESH_TOKEN)
        push(web("2.0.0"), reference)

        docker_config.unlink()
        assert version_at(reference) == "web-1.10-2.0.0"


def test_a_private_authority_must_be_named(tmp_path, refusal, web):
    authority = Authority(tmp_path / "keys")
    with serving(tmp_path, tls=authority.server("127.0.0.1")) as registry:
        reference = registry.reference("web")
        assert "set SSL_CERT_FILE" in refusal("install --plain-http", reference)
        command = [sys.executable, "-m", "kudo_py", "package", "push", web(), reference]
        trusting = os.environ | {"SSL_CERT_FILE": str(authority.certificate)}
        done = subprocess.run(command, env=trusting, capture_output=True, text=True, timeout=600)
        assert done.stdout.startswith(f"{reference}:1.0.0@sha256:"), done.stderr


def test_beyond_loopback_plain_http_takes_a_flag(
    monkeypatch, push, version_at, refusal, web, repository
):
    monkeypatch.setattr(connection, "is_loopback", lambda host: False)
    assert "add --plain-http" in refusal("package push", web(), repository)
    push(web(), repository, "--plain-http")
    assert "add --plain-http" in refusal("install", repository)
    assert version_at(repository, "--plain-http") == "web-1.10-1.0.0"


def test_a_registry_that_is_down_or_silent_is_reported(monkeypatch, refusal):
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        reference = f"oci://127.0.0.1:{port.getsockname()[1]}/web"
        assert f"Cannot get {reference}: no connection" in refusal("install", reference)
        port.listen()
        assert "more than 1 s" in refusal("install --request-timeout 1", reference)
        monkeypatch.setattr(download, "_SECONDS_TO_CONNECT", 0.1)
        assert "no answer in 0.1 s" in refusal("install", reference)


@pytest.fixture
def imitation(site):
    """For what docker-registry never does."""
    return f"{site.url.replace('http', 'oci')}/web"


def answer(site, path, *arguments, **more):
    site.answers[f"/v2/web/{path}"] = lambda request: reply(request, *arguments, **more)


@pytest.mark.parametrize(
    ("status", "body", "complaint"),
    [
        (200, b"<html>Welcome</html>", "Is the host a registry?\n"),
        (200, b'{"schemaVersion": 2, "manifests": [{}]}', "an index of container images"),
        (200, b" " * (4 * 2**20 + 1), "larger than the limit of 4 MiB"),
        (429, b'{"errors": [{"message": "slow down"}]}', "answered 429 (slow down)"),
        (500, b"[]", "answered 500."),
    ],
    ids=["page", "index", "huge", "limited", "broken"],
)
def test_an_odd_answer_is_explained(site, imitation, refusal, status, body, complaint):
    answer(site, "manifests/1", body, status)
    assert complaint in refusal("install", f"{imitation}:1")


def test_tags_are_read_from_every_page(site, imitation, refusal):
    answer(site, "tags/list", b'{"tags": ["a"]}', headers={"Link": '</v2/web/more>; rel="next"'})
    answer(site, "more", b'{"tags": ["b"]}')
    assert "Give one of its tags: a, b." in refusal("install", imitation)
    answer(site, "more", b"{}", headers={"Link": '</v2/web/more>; rel="next"'})
    assert "more than 100 pages" in refusal("install", imitation)


def test_the_login_does_not_follow_a_blob_to_other_storage(
    tmp_path, monkeypatch, site, imitation, docker_config, kudo, version_at, refusal, web
):
    kudo("package", "create", web(), "-d", tmp_path / "dist")
    [archive] = (path.read_bytes() for path in (tmp_path / "dist").iterdir())
    log_in(docker_config, site.url)
    seen = []

    def guarded(request):
        if not request.headers["Authorization"]:
            return reply(request, status=401, headers={"WWW-Authenticate": 'Basic realm="x"'})
        return reply(
            request, Artifact.from_archive(PackageRelease("web", "", "1"), archive).manifest
        )

    def stored(request):
        seen.append((request.path, request.headers["Authorization"]))
        reply(request, archive)

    with Site(tmp_path / "storage") as storage:
        site.answers["/v2/web/manifests/1"], storage.answers["/blob"] = guarded, stored
        elsewhere = {"Location": f"{storage.url}/blob?signed=a%2Fb%7E"}
        answer(site, f"blobs/{oci_digest(archive)}", status=307, headers=elsewhere)
        assert version_at(f"{imitation}:1") == "web-1.10-1.0.0"

        elsewhere["Location"] = elsewhere["Location"].replace("127.0.0.1", "localhost")
        monkeypatch.setattr(connection, "is_loopback", lambda host: host == "127.0.0.1")
        assert "which has no TLS" in refusal("install", f"{imitation}:1")
    assert seen == [("/blob?signed=a%2Fb%7E", None)]
