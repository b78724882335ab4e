"""What `kudo diff` and the bundled databases make of unfinished specs and changed environments."""

import pytest

from tests.support.cluster import PATIENCE
from tests.support.manifests import resource, step
from tests.support.paths import REPOSITORY
from tests.support.samples.unfinished_specs import SHRINKS, get_stuck, install

OPERATORS = REPOSITORY / "operators"
WAIT = f"--wait --wait-time {PATIENCE}"


def members(space):
    """What changes when a member is restarted or wiped."""
    sets, claims = space.list("StatefulSet"), space.list("PersistentVolumeClaim")
    return [(each["metadata"]["uid"], each["spec"].get("template")) for each in sets + claims]


def test_a_preview_shows_the_step_that_an_unfinished_spec_needs(kudo, space):
    install(space, step("drain", when=SHRINKS))
    get_stuck(space, 5)
    shown, _ = kudo.run("diff --instance db -p size=3 -p stuck=false", code=1)
    assert "`previous` is the unfinished spec 1.1" in shown
    assert "echo 5-3" in shown


def test_postgres_keeps_its_members_when_a_shrink_is_taken_back_and_a_setting_changes(kudo, space):
    kudo(f"install {OPERATORS}/postgres/2.0.0 --instance db -p replicas=2 {WAIT}")
    before = members(space)
    space.apply(resource("Secret", "db-user-taken", "v1"))
    kudo("update --instance db -p replicas=0 -p users=[taken]")
    space.wait_stalled()
    change = ("-p", "replicas=2", "-p", "users=[]", "-p", "settings={work_mem: 8MB}")
    shown, _ = kudo.run("diff --instance db", *change, code=1)
    assert "delete:" not in shown
    assert "No workload would restart its pods" in shown
    kudo(f"update --instance db {WAIT}", *change)
    assert "8MB" in space.get("ConfigMap", "db-config")["data"]["POSTGRESQL_CONF"]
    assert members(space) == before


@pytest.mark.parametrize("operator", ["postgres/2.0.0", "etcd/2.0.0", "mariadb/2.0.0"])
def test_running_deploy_again_restarts_no_member(kudo, space, operator):
    kudo(f"install {OPERATORS / operator} --instance db {WAIT}")
    before = members(space)
    kudo(f"plan trigger --instance db --name deploy {WAIT}")
    assert members(space) == before
