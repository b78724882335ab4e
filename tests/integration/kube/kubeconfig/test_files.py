import json
import os

import pytest
import yaml

from kudo_py.kube.credentials import load_credentials
from kudo_py.kube.kubeconfig.files import find_context
from tests.integration.kube.kubeconfig.servers import Chain


def test_an_intermediate_authority_is_enough(configure, api, either):
    configure()
    assert either() == ""
    assert api.tokens == ["fixed"]


def test_another_intermediate_authority_is_not(configure, api, either, tmp_path):
    configure(cluster={"certificate-authority": str(Chain(tmp_path).authority)})
    assert "certificate" in either()
    assert api.tokens == []


@pytest.mark.parametrize("text", ["", "\n# nothing yet\n", "---\n", "{}", "clusters: null\n"])
def test_files_that_hold_nothing_are_skipped(configure, api, either, tmp_path, monkeypatch, text):
    (empty := tmp_path / "empty").write_text(text)
    paths = [empty, "", os.devnull, tmp_path / "missing", configure(), empty]
    monkeypatch.setenv("KUBECONFIG", ":".join(map(str, paths)))
    assert either() == ""
    assert api.tokens == ["fixed"]


def test_a_renewal_stays_with_its_cluster_when_the_current_context_changes(configure, api):
    path = configure()
    first, content = load_credentials(str(path)), yaml.safe_load(path.read_text())
    content["clusters"].append({"name": "other", "cluster": {"server": "https://127.0.0.1:1"}})
    content["contexts"].append({"name": "other", "context": {"cluster": "other", "user": "dev"}})
    path.write_text(yaml.safe_dump(content | {"current-context": "other"}))
    assert load_credentials(str(path)).server != api.url
    assert load_credentials(str(path), first).server == api.url


def test_empty_fields_count_as_unset(configure, api, either):
    path = configure(
        {"token": "", "tokenFile": "token", "exec": None, "client-certificate": ""},
        {"certificate-authority-data": "", "proxy-url": "", "tls-server-name": None},
    )
    path.with_name("token").write_text("from-a-file\n")
    assert either() == ""
    assert api.tokens == ["from-a-file"]


def test_the_scheme_may_be_in_capitals(configure, api, either):
    configure(cluster={"server": api.url.upper()})
    assert either() == ""


def test_json_may_be_indented_with_tabs(configure, either):
    path = configure()
    path.write_text(json.dumps(yaml.safe_load(path.read_text()), indent="\t"))
    assert either() == ""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_byte_order_mark_gives_the_encoding(configure, either, encoding):
    path = configure()
    path.write_text(f"\ufeff{path.read_text()}", encoding)
    assert either() == ""


def test_a_kubeconfig_may_be_a_pipe_though_it_is_read_again(configure, api, kudo):
    reading, writing = os.pipe()
    with os.fdopen(writing, "wb") as pipe:
        pipe.write(configure().read_bytes())
    api.refusals = [(401,)]
    with os.fdopen(reading):
        assert kudo("--kubeconfig", f"/dev/fd/{reading}") == ""


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "is empty. Name one"),
        ("contexts: [{name: a}]", "use-context"),
        ("- a", "is not a kube"),
    ],
)
def test_a_kubeconfig_that_leads_nowhere_is_explained(configure, kudo, text, said):
    configure().write_text(text)
    assert said in kudo()


def test_in_a_pod_an_empty_kubeconfig_gives_way_to_the_service_account(configure, monkeypatch):
    configure().write_text("")
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    assert find_context(None) is None


def test_an_auth_provider_that_kubectl_has_dropped_is_refused(configure, api, either):
    configure({"auth-provider": {"name": "azure"}})
    assert "kubelogin" in either()
    assert api.tokens == []
