"""What the bundled operators render, and what they refuse to."""

import re

import pytest

from kudo_py import render_package
from kudo_py.errors import KudoError
from kudo_py.packages import load_package
from kudo_py.packages.sources.bundled import bundled_folder

PLACED = {
    "nodeSelector": {"disk": "fast"},
    "tolerations": [{"key": "databases", "operator": "Exists"}],
    "runAsUser": 4242,
    "metrics": True,
}
PLANS = {
    "etcd": {"deploy": {}, "snapshot": {}, "restore": {"snapshot": "a"}},
    "mariadb": {"deploy": {}, "backup": {}, "restore": {"backup": "a"}},
    "postgres": {"deploy": {}, "backup": {}, "restore": {"backup": "a"}},
    "valkey": {"deploy": {"password": "secret"}},
}


def pods_of(operator):
    for plan, given in PLANS[operator].items():
        folder = bundled_folder() / operator / "2.0.0"
        for body in render_package(folder, PLACED | given, plan=plan):
            if body["kind"] in ("StatefulSet", "Deployment", "Job", "Pod"):
                yield body["spec"].get("template", body)["spec"]


@pytest.mark.parametrize("operator", PLANS)
def test_a_pod_runs_where_and_as_whom_it_is_told_with_images_that_cri_o_takes(operator):
    pods = list(pods_of(operator))
    assert len(pods) >= 2
    for pod in pods:
        assert pod["nodeSelector"] == PLACED["nodeSelector"]
        assert pod["tolerations"] == PLACED["tolerations"]
        assert pod["securityContext"]["runAsUser"] == PLACED["runAsUser"]
        for container in (*pod.get("initContainers", ()), *pod["containers"]):
            assert container["image"].startswith(("docker.io/", "quay.io/"))
            assert "runAsUser" not in container["securityContext"]


@pytest.mark.parametrize("user", ["pg_app", "public", "none"])
def test_postgres_refuses_a_name_that_the_server_would(user):
    with pytest.raises(KudoError, match="PostgreSQL reserves the user names"):
        render_package(bundled_folder() / "postgres/2.0.0", {"users": [user]})


@pytest.mark.parametrize("operator", PLANS)
@pytest.mark.parametrize("size", ["8GB", "512m"])
def test_a_mistyped_size_is_refused_by_the_name_of_its_parameter(operator, size):
    folder = bundled_folder() / operator / "2.0.0"
    names = load_package(folder).parsed_version("default").parameters
    sizes = [name for name in names if re.search("[sS]torage$|^memory$", name)]
    assert len(sizes) == 2
    for name in sizes:
        with pytest.raises(KudoError, match=f'Parameter "{name}"'):
            render_package(folder, PLANS[operator]["deploy"] | {name: size})
