"""Our own manifests, applied by one tool after another: no conflict, no diff and no change."""

import pytest

from tests.support.servers.shards import write_shard

CLIENT_SIDE, SERVER_SIDE = "", "--server-side"
ANOTHER_TOOL = "--server-side --field-manager=kustomize-controller"
UNINSTALL = "delete -f deploy/ -l app.kubernetes.io/name=kudo-py --ignore-not-found --wait=false"


def apply_every_way(kubectl, source):
    def specs():
        return [each.get("spec") for each in kubectl.get(source)["items"]]

    before = specs()
    for way in (ANOTHER_TOOL, SERVER_SIDE, CLIENT_SIDE):
        kubectl(f"apply {way} {source}", warning="last-applied-configuration")
        assert kubectl(f"diff {way} {source}") == ""
    assert specs() == before


@pytest.mark.parametrize("first", [CLIENT_SIDE, SERVER_SIDE], ids=["client-side", "server-side"])
def test_after_kubectl(kubectl, first):
    kubectl(f"apply {first} -k deploy/")
    apply_every_way(kubectl, "-k deploy/")
    kubectl(UNINSTALL)


def test_after_init(kubectl, init):
    init()
    apply_every_way(kubectl, "-k deploy/")
    assert init().effects == {"unchanged"}


@pytest.mark.parametrize(
    "source",
    [
        "-k deploy/kudo-compatible",
        "-n default -f examples/confined/",
        "-k {shard}",
        "-k deploy/discovery",  # Last, since nothing here answers for its APIService.
    ],
)
def test_the_add_ons(kubectl, tmp_path, source):
    source = source.format(shard=write_shard("blue", tmp_path))
    kubectl("apply --server-side -f deploy/1-namespace.yaml")
    kubectl(f"apply {source}")
    apply_every_way(kubectl, source)
