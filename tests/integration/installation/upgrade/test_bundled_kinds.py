"""Typed objects of the bundled operators' first release move to today's."""

import pytest

from tests.support import earlier_release
from tests.support.cli import Kudo
from tests.support.cluster import Cluster, eventually
from tests.support.samples import typed

BACKUP_PLANS = {"Etcd": "snapshot", "MariaDB": "backup", "Postgres": "backup"}


def test_each_kind_upgrades_and_then_shows_its_last_backup(plane, init, tmp_path):
    if not earlier_release.unpack(tmp_path, ["operators"]):
        pytest.skip(f"This clone lacks the commit {earlier_release.COMMIT}")
    init("--crd-only")
    with Cluster(plane) as cluster:
        kudo = Kudo(space := cluster.space())
        for kind, plan in BACKUP_PLANS.items():
            name = kind.lower()
            kudo(f"install {tmp_path}/operators/{name}/1.0.0 --skip-instance")
            typed.wait_verdict(space, f"{name}-1.0.0")
            typed.apply(space, typed.typed(kind, name, "1.0.0"))
            typed.wait_ready(space, kind, name)

            kudo(f"install {name} --skip-instance")
            typed.wait_verdict(space, f"{name}-2.0.0")
            typed.apply(space, typed.typed(kind, name, "2.0.0"))
            typed.wait_ready(space, kind, name)

            kudo(f"plan trigger --instance {name} --name {plan} --wait")
            time = space.status(name).outputs[f"last{plan.capitalize()}"]
            eventually(lambda k=name, t=time: t in space.kubectl("get", k).stdout, "the column")
        assert "PRIMARY" in space.kubectl("get", "postgres").stdout
