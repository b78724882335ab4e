import json
import socket
import stat

import pytest

from kudo_py.errors import KudoError
from kudo_py.sandbox import ControlPlane, binaries

INSTANCE = {
    "apiVersion": "kudo.dev/v1beta1",
    "kind": "Instance",
    "metadata": {"name": "db"},
    "spec": {"operatorVersion": {"name": "db-1.0.0"}},
}


@pytest.fixture
def dead_proxy():
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{unanswered.getsockname()[1]}"


def test_the_garbage_collector_knows_instances(kubectl):
    kubectl.apply(INSTANCE)
    uid = kubectl.get("instance/db")["metadata"]["uid"]
    owner = {"apiVersion": "kudo.dev/v1beta1", "kind": "Instance", "name": "db", "uid": uid}
    metadata = {"name": "owned", "ownerReferences": [owner]}
    kubectl.apply({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata})
    kubectl("delete", "instance/db")
    kubectl.wait("configmap/owned", "delete")


def test_another_user_may_do_only_what_is_granted(plane, kubectl, kubectl_for, eventually):
    guest = kubectl_for(plane.bin, plane.kubeconfig_for("a/guest", ["visitors"]), kubectl.namespace)
    assert 'User "a/guest" cannot list' in guest.attempt("get", "pods").stderr
    kubectl("create", "role", "reader", "--verb=list", "--resource=pods")
    kubectl("create", "rolebinding", "reader", "--role=reader", "--group=visitors")
    eventually(lambda: guest.attempt("get", "pods").returncode == 0)


def test_service_accounts_get_tokens(kubectl):
    assert kubectl("create", "token", "default").count(".") == 2


def test_the_audit_log_has_one_line_for_each_request(plane, kubectl, eventually):
    secrets = f"/api/v1/namespaces/{kubectl.namespace}/secrets"

    def logged():
        *lines, _unfinished = plane.audit_log.read_text().split("\n")
        return [line for line in map(json.loads, lines) if line["requestURI"].startswith(secrets)]

    kubectl("get", "--raw", f"{secrets}?watch=1&timeoutSeconds=1")
    kubectl("create", "secret", "generic", "login", "--from-literal=password=hunter2")
    eventually(lambda: "create" in [line["verb"] for line in logged()])
    assert [line["verb"] for line in logged()] == ["watch", "create"]
    assert all(line["userAgent"].startswith("kubectl") for line in logged())
    assert not any("requestObject" in line for line in logged())


def test_keys_and_etcds_socket_are_closed_to_other_users(plane):
    sensitive = [
        path for path in plane.directory.rglob("*") if path.is_socket() or path.suffix == ".key"
    ]
    private = plane.directory / "private"
    assert any(path.is_socket() for path in sensitive)
    assert all(path.is_relative_to(private) for path in sensitive)
    assert stat.S_IMODE(private.stat().st_mode) == 0o700


def test_a_second_one_runs_beside_the_first_whatever_the_environment(
    kubectl, kubectl_for, tmp_path, monkeypatch, dead_proxy
):
    monkeypatch.setenv("ETCD_DATA_DIR", str(tmp_path / "elsewhere"))
    monkeypatch.setenv("HTTPS_PROXY", dead_proxy)
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "the-users-own"))
    too_long_for_a_socket = tmp_path / ("a long name " * 12)
    with ControlPlane(too_long_for_a_socket, crds=False) as second:
        assert kubectl_for(second.bin, second.kubeconfig).get("crds")["items"] == []
        assert kubectl.get("crd/instances.kudo.dev")
    assert list(tmp_path.iterdir()) == [too_long_for_a_socket]


def test_a_program_that_cannot_start_is_reported_with_its_log(tmp_path, monkeypatch):
    real = binaries()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    damaged = tmp_path / "kudo" / real.parent.name / "bin"
    damaged.mkdir(parents=True)
    for program in real.iterdir():
        stand_in = real / "kubectl" if program.name == "kube-apiserver" else program
        (damaged / program.name).symlink_to(stand_in)
    with (
        pytest.raises(KudoError, match=r"(?s)kube-apiserver exited with 1.*unknown flag"),
        ControlPlane(tmp_path / "plane"),
    ):
        pass


def test_a_directory_in_use_is_refused(plane):
    with pytest.raises(KudoError, match="new or empty"), ControlPlane(plane.directory):
        pass
