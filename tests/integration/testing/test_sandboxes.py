"""Suites that start a sandbox of their own."""

import os
import pty
import re
import shutil
import signal
import socket

import pytest

from tests.support.samples import kuttl
from tests.support.streams import read_until

PENDING = """
apiVersion: v1
kind: Pod
metadata: {name: a}
spec: {containers: [{name: main, image: web}]}
status: {conditions: [{reason: Unschedulable}]}
"""


def test_valkeys_suite_passes_with_nothing_else_installed(tmp_path):
    folder = shutil.copytree(kuttl.REPOSITORY / "operators/valkey", tmp_path / "valkey")
    (tmp_path / "rm").symlink_to(shutil.which("rm"))
    done = kuttl.run(folder, PATH=tmp_path)
    assert (done.code, done.verdicts) == (0, {"lifecycle": "PASS", "metrics": "PASS"})


def test_the_manuals_example_passes(cluster, tmp_path):
    manual = (kuttl.REPOSITORY / "docs/guides/testing.md").read_text()
    kuttl.write(tmp_path, dict(re.findall(r"^```yaml\n# (\S+)\n(.*?)^```", manual, re.M | re.S)))
    done = kuttl.run(tmp_path, "tests", "--no-start-control-plane", **kuttl.on(cluster))
    assert done.verdicts == {"install": "PASS", "switchover": "PASS"}
    assert "Starting Kubernetes" not in done.out


def test_a_control_plane_has_no_node_takes_arguments_and_is_kept_until_ctrl_c(tmp_path):
    fields = """
        startControlPlane: true
        controlPlaneArgs: ["--etcd-servers={{ .EtcdURL }}", --service-node-port-range=7000-7000]
        attachControlPlaneOutput: true
        artifactsDir: out
        timeout: 120
        """
    files = {
        "kudo-test.yaml": kuttl.suite(fields),
        "cases/one/00-pod.yaml": PENDING,
        "cases/one/00-assert.yaml": PENDING,
        "cases/one/01-run.yaml": kuttl.script("kubectl create service nodeport a --tcp=80 -o yaml"),
    }
    terminal, stdin = pty.openpty()
    process = kuttl.start(kuttl.write(tmp_path, files), "--skip-cluster-delete", stdin=stdin)
    try:
        out = read_until(process.stdout, "export KUBECONFIG=")
        address = ("127.0.0.1", int(re.search(r"Testing on \S+:(\d+)", out)[1]))
        socket.create_connection(address).close()
    finally:
        process.send_signal(signal.SIGINT)
        done = kuttl.finish(process)
        os.close(terminal)
        os.close(stdin)
    assert done.code == 0, out
    assert "nodePort: 7000" in out
    assert "\nkube-apiserver | " in out
    (log,) = tmp_path.glob("out/sandbox-logs-*/controller.log")
    assert "Controller is ready" in log.read_text()
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(address)


def test_kudos_own_cases_pass_unchanged_but_for_one_removed_api(corpus, tmp_path):
    names = kuttl.kudos_suite(corpus, "integration", tmp_path, "startControlPlane: true")
    outdated = tmp_path / "cases/operator-with-custom-crd/00-assert.yaml"
    outdated.write_text(outdated.read_text().replace("k8s.io/v1beta1", "k8s.io/v1"))
    done = kuttl.run(tmp_path)
    assert len(names) == 19
    assert (done.code, done.verdicts) == (0, dict.fromkeys(names, "PASS"))


@pytest.mark.parametrize("name", ["etcd", "mariadb", "postgres"])
def test_a_bundled_database_passes_its_own_tests(cluster, tmp_path, name):
    suite = kuttl.REPOSITORY / f"operators/{name}/tests"
    cases = [each.name for each in suite.iterdir() if each.is_dir()]
    (tmp_path / "kudo-test.yaml").write_text(kuttl.suite("timeout: 240\nparallel: 4"))
    done = kuttl.run(tmp_path, str(suite), **kuttl.on(cluster))
    assert cases
    assert (done.code, done.verdicts) == (0, dict.fromkeys(cases, "PASS"))
