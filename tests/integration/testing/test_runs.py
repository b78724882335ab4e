"""Whole runs on the current cluster and on kind: what they keep, and what they leave."""

import json
import os
import re
import select
import signal

import pytest

from tests.support.cluster import PATIENCE
from tests.support.manifests import resource
from tests.support.samples import kuttl
from tests.support.samples.kuttl import script, suite, write
from tests.support.space import Space
from tests.support.streams import read_until

PASSES = {"cases/one/00-assert.yaml": "{apiVersion: v1, kind: ServiceAccount}"}
MAP = "{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, data: {by: test}}\n"
# There is no Docker to run the real one with. This hands over the tests' own cluster.
KIND = """#!/bin/sh
echo "$@" >> calls
case $1 in
  get) echo taken ;;
  create) cp "$CLUSTER" "${4#*=}"; cp "${5#*=}" config-seen ;;
esac
"""
DOCKER = '#!/bin/sh\nif [ "$2" = create ]; then echo "$3"; else echo "/volumes/$4"; fi'


def namespace_in(cluster, out):
    name = re.search(r"Namespace (\S+) created", out)[1]
    return Space(cluster, name).get("Namespace", name)


def test_in_a_named_namespace_only_what_the_case_created_is_deleted(space, tmp_path):
    space.apply(resource("ConfigMap", "mine", "v1"))
    files = {"kubeconfig": "mine", "cases/one/00-make.yaml": f"{MAP % 'mine'}---\n{MAP % 'new'}"}
    flags = ("-n", space.name, "--kubeconfig", space.cluster.kubeconfig, "--start-kudo")
    assert kuttl.run(write(tmp_path, files), "cases", *flags).code == 0
    assert space.names("ConfigMap") == {"mine"}
    assert space.get("ConfigMap", "mine")["data"] == {"by": "test"}
    assert space.get("Namespace", space.name)["status"]["phase"] == "Active"
    assert (tmp_path / "kubeconfig").read_text() == "mine"


def test_skip_delete_keeps_a_failed_case_and_a_json_report_replaces_the_last(cluster, tmp_path):
    files = {
        "kudo-test.yaml": suite("suppress: [events]\nreportName: nightly"),
        "nightly.json": '{"tests": 0, "failures": 0, "testsuite": []}',
        "cases/one/00-make.yaml": MAP % "kept",
        "cases/one/01-fail.yaml": script("false"),
    }
    flags = ("--skip-delete", "--report", "JSON")
    done = kuttl.run(write(tmp_path, files), *flags, **kuttl.on(cluster))
    assert Space(cluster, namespace_in(cluster, done.out)["metadata"]["name"]).names("ConfigMap")
    assert "events" not in done.out
    report = json.loads((tmp_path / "nightly.json").read_text())
    (case,) = report["testsuite"][0]["testcase"]
    assert (done.code, report["failures"], case["name"]) == (1, 1, "one")
    assert case["failure"]["message"] == "failed in step 1-fail"


@pytest.mark.parametrize(
    ("parallel", "text"),
    [
        ("1", "mkdir ../busy && sleep 0.5 && rmdir ../busy"),
        ("2", "touch here; until [ -e ../a/here -a -e ../b/here ]; do sleep 0.05; done"),
    ],
)
def test_parallel_is_how_many_cases_run_at_once(cluster, tmp_path, parallel, text):
    write(tmp_path, {f"cases/{name}/00-run.yaml": script(text) for name in "ab"})
    assert kuttl.run(tmp_path, "cases", "--parallel", parallel, **kuttl.on(cluster)).code == 0


def test_a_failed_setup_runs_no_case_and_is_in_the_report(cluster, tmp_path):
    write(tmp_path, PASSES | {"kudo-test.yaml": suite("commands: [{script: exit 4}]")})
    done = kuttl.run(tmp_path, "--report", "xml", **kuttl.on(cluster))
    assert (done.code, done.verdicts) == (255, {})
    assert "`exit 4` exited with 4" in (tmp_path / "kuttl-test.xml").read_text()


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_leaves_nothing_running(cluster, tmp_path, sent):
    os.mkfifo(tmp_path / "alive")
    alive = os.open(tmp_path / "alive", os.O_RDONLY | os.O_NONBLOCK)
    files = {
        "kudo-test.yaml": suite("commands: [{script: sleep 600 > alive, background: true}]"),
        "cases/one/00-run.yaml": script("""
            trap '' INT TERM; exec 3>../../alive
            sleep 600 & echo waiting; wait
            """),
    }
    process = kuttl.start(write(tmp_path, files), **kuttl.on(cluster))
    out = read_until(process.stdout, "| waiting")
    process.send_signal(sent)
    done = kuttl.finish(process)
    assert select.select([alive], [], [], PATIENCE)[0], "Something still holds the pipe open."
    os.close(alive)
    if sent != signal.SIGKILL:
        left = namespace_in(cluster, out)
        assert left is None or left["status"]["phase"] == "Terminating"
        assert (done.code, (tmp_path / "kubeconfig").is_symlink()) == (130, False)


@pytest.fixture
def with_kind(cluster, tmp_path):
    def run(fields, *flags):
        files = {"bin/kind": KIND, "bin/docker": DOCKER, "kudo-test.yaml": suite(fields)}
        write(tmp_path, PASSES | files)
        path = f"{tmp_path}/bin:{os.environ['PATH']}"
        done = kuttl.run(tmp_path, "--start-kind", *flags, PATH=path, CLUSTER=cluster.kubeconfig)
        done.calls = (tmp_path / "calls").read_text().splitlines()
        done.verbs = [call.split()[0] for call in done.calls]
        return done

    return run


def test_a_kind_cluster_is_made_loaded_and_deleted(with_kind, tmp_path):
    nodes = "{apiVersion: kind.x-k8s.io/v1alpha4, kind: Cluster, nodes: [{role: a}, {role: b}]}"
    write(tmp_path, {"kind.yaml": nodes})
    flags = ("--kind-context", "ci", "--kind-config", "kind.yaml", "--artifacts-dir", "out")
    done = with_kind("kindContainers: [app:1]\nkindNodeCache: true", *flags)
    assert (done.code, done.verbs) == (0, ["get", "create", "load", "export", "delete"])
    assert all("--name=ci" in call for call in done.calls[1:])
    assert "hostPath: /volumes/ci-1" in (tmp_path / "config-seen").read_text()


def test_a_kind_cluster_can_be_kept(with_kind):
    done = with_kind("", "--skip-cluster-delete")
    assert (done.code, done.verbs) == (0, ["get", "create"])


def test_a_kind_cluster_of_the_users_is_left_alone(with_kind):
    done = with_kind("kindContext: taken")
    assert (done.code, done.verbs) == (255, ["get"])
    assert 'already has a cluster "taken"' in done.out


def test_without_kind_it_says_so(tmp_path):
    done = kuttl.run(write(tmp_path, PASSES), "cases", "--start-kind", PATH=tmp_path)
    assert (done.code, "`kind` is not on the PATH" in done.out) == (255, True)
