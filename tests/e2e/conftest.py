"""One cluster and one installation for all the tests; a namespace each.

`make e2e` names the cluster and the image. $KUBECONFIG is never read.
"""

import os
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

from kudo_py.sandbox.download import binaries
from tests.e2e.harness import switchboard
from tests.e2e.installation import RealCluster
from tests.e2e.nodes import Nodes
from tests.e2e.web import Web


@pytest.fixture(scope="session")
def image():
    name = os.environ.get("KUDO_E2E_IMAGE", "")
    if ":" not in name.rpartition("/")[2] or "@" in name:
        _refuse(
            f'IMAGE is "{name}", and must be the name and tag of an image that the cluster has.'
        )
    return name


@pytest.fixture(scope="session")
def kubeconfig(tmp_path_factory):
    """A copy of the current context, so that switching it in mid-run does not move the tests."""
    named = os.environ.get("KUDO_E2E_KUBECONFIG", "")
    if not Path(named).is_file():
        _refuse(f'KUBECONFIG_FILE is "{named}", which is not a file.')
    view = ["config", "view", "--kubeconfig", named, "--minify", "--flatten"]
    done = subprocess.run([binaries() / "kubectl", *view], capture_output=True, text=True)
    if done.returncode:
        _refuse(f"Cannot use {named}: {done.stderr}")
    copy = tmp_path_factory.mktemp("cluster") / "kubeconfig"
    copy.write_text(done.stdout)
    yield copy
    copy.unlink()


@pytest.fixture(scope="session")
def cluster(kubeconfig, image):
    with RealCluster(SimpleNamespace(kubeconfig=kubeconfig, bin=binaries()), image) as running:
        yield running


@pytest.fixture
def controller(cluster):
    return cluster.controller


@pytest.fixture
def space(cluster):
    yield cluster.space()
    cluster.delete_spaces()


@pytest.fixture
def built_in():
    """For a test that needs volumes of an enforced size that can grow, or enforced policies."""
    if not switchboard.is_present():
        pytest.skip("This needs the built-in cluster")


@pytest.fixture
def nodes(built_in, cluster):
    return Nodes(cluster)


@pytest.fixture
def web(space):
    return Web(space)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if report.failed and (cluster := item.funcargs.get("cluster")):
        report.sections.append(("The cluster", cluster.controller.report()))
        report.sections.append(("The test's pods", cluster.logs()))
    return report


def _refuse(problem):
    pytest.exit(f"{problem} Run `make e2e`, or `make e2e KUBECONFIG_FILE=... IMAGE=name:tag`.", 2)
