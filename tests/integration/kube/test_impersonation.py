from pathlib import Path

from kudo_py import kyaml
from kudo_py.kube import connect


def test_a_kubeconfig_may_act_as_someone_else(cluster, tmp_path):
    config = kyaml.load(Path(cluster.kubeconfig).read_text(), source="kubeconfig")
    config["users"][0]["user"] |= {
        "as": "auditor",
        "as-uid": "7",
        "as-groups": ["red", "blue"],
        "as-user-extra": {"example.org/scope": ["read", "list"]},
    }
    (tmp_path / "config").write_text(kyaml.dump(config))

    async def who(client):
        path = "/apis/authentication.k8s.io/v1/selfsubjectreviews"
        return (await client.create(path, {}))["status"]["userInfo"]

    async def ask():
        async with connect(str(tmp_path / "config")) as client:
            return await who(client), await who(client.acting_as("tenant"))

    own, tenant = cluster.run(ask())
    assert own == {
        "username": "auditor",
        "uid": "7",
        "groups": ["red", "blue", "system:authenticated"],
        "extra": {"example.org/scope": ["read", "list"]},
    }
    assert tenant == {"username": "tenant", "groups": ["system:authenticated"]}
