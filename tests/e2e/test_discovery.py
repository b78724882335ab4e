"""The add-on deploy/discovery, from applying it to removing it."""

import json
import re

import pytest

from tests.e2e.installation import apply_with_image
from tests.support.cluster import eventually
from tests.support.paths import REPOSITORY
from tests.support.servers.aggregated import ADD_ON, API_SERVICE, NAME, ask, is_available
from tests.support.space import Space


@pytest.fixture
def home(cluster, image):
    home = Space(cluster, NAME)
    assert not home.get("Namespace", NAME), "The add-on is installed already. Use another cluster."
    try:
        apply_with_image(home, ADD_ON, image)
        yield home
    finally:
        home.delete(*API_SERVICE)
        home.kubectl("delete", "-k", ADD_ON, "--ignore-not-found", "--wait=false")


def test_two_replicas_answer_kubectl_and_one_can_go(home, web):
    def tree():
        done = ask(home, "composition", kind="Instance", instance="site", namespace=web.space.name)
        return done.stdout

    web.deploy()
    home.wait_for("Deployment", NAME, lambda got: got["status"].get("readyReplicas") == 2)
    assert home.wait_for(*API_SERVICE, is_available)["spec"]["caBundle"]
    [root] = json.loads(eventually(tree, "the first answer"))
    assert (root["Name"], root["Status"]) == ("site", "Healthy")

    pod = min(home.names("Pod"))
    home.delete("Pod", pod)
    home.wait_gone("Pod", pod)
    assert '"site-0"' in eventually(tree, "an answer without that replica")

    manual = (REPOSITORY / "docs/administration/install.md").read_text()
    for command in re.findall(r"^kubectl (delete (?:apiservice|-f deploy/disc).*)", manual, re.M):
        home.kubectl(*command.replace("deploy/discovery", str(ADD_ON)).split())
    left = home.kubectl("get", "-k", ADD_ON, "--ignore-not-found", "-o", "name").stdout
    assert left == f"namespace/{NAME}\n"
