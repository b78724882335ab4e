"""Docker Hub has several host names, and `docker login` keeps its login under one of them."""

import base64
import json
import os

import pytest

from kudo_py.packages.sources.oci.login import login_for

AS_DOCKER_KEEPS_IT = "https://index.docker.io/v1/"
HOSTS = ["docker.io", "index.docker.io", "registry-1.docker.io"]
HELPER = f"""#!/bin/sh
[ "$(cat)" = {AS_DOCKER_KEEPS_IT} ] && echo '{{"Username": "ann", "Secret": "x"}}' && exit
echo 'credentials not found in native keychain' && exit 1
"""


@pytest.fixture
def configure(tmp_path, monkeypatch):
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    return lambda **settings: (tmp_path / "config.json").write_text(json.dumps(settings))


def entry(user):
    return {"auth": base64.b64encode(f"{user}:x".encode()).decode()}


@pytest.mark.parametrize("key", [AS_DOCKER_KEEPS_IT, "registry-1.docker.io"])
def test_each_name_finds_the_login_and_no_other_host_does(configure, key):
    configure(auths={key: entry("ann")})
    assert [login_for(host).user for host in HOSTS] == ["ann"] * 3
    assert login_for("registry-1.docker.io.example.com") is None


def test_each_name_finds_the_login_of_a_credential_helper(configure, tmp_path, monkeypatch):
    helper = tmp_path / "docker-credential-ours"
    helper.write_text(HELPER)
    helper.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    configure(auths={AS_DOCKER_KEEPS_IT: {}}, credsStore="ours")
    assert [login_for(host).user for host in HOSTS] == ["ann"] * 3


def test_a_login_under_the_given_name_comes_first(configure):
    configure(auths={AS_DOCKER_KEEPS_IT: entry("ann"), "registry-1.docker.io": entry("bob")})
    assert [login_for(host).user for host in HOSTS] == ["ann", "ann", "bob"]
