"""`kudo init --upgrade --dry-run`, over Instances that this controller runs."""

from kudo_py.installation.kudo_migration.findings import FindingCategory
from tests.support.cli import Kudo
from tests.support.cluster import Cluster


def test_it_finds_nothing_amiss_with_the_bundled_databases(plane, init):
    init("--crd-only")
    with Cluster(plane) as cluster:
        kudo = Kudo(space := cluster.space())
        for operator in ("postgres", "etcd", "mariadb -p password=in-the-spec"):
            kudo(f"install {operator} --instance {operator.split()[0]} --wait")
        out = init("--upgrade --dry-run").out
        assert [topic for topic in FindingCategory if topic in out] == [], out

        kudo("plan trigger --instance postgres --name switchover -p to=1 --wait")
        cluster.controller.kill()
        space.patch("Instance", "mariadb", {"spec": {"parameters": {"password": "another"}}})
        assert 'mariadb: plan "accounts" starts' in init("--upgrade --dry-run").out
