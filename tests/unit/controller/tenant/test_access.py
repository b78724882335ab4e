"""As whom, and in which namespaces, an Instance's requests are made."""

from dataclasses import replace

import pytest

from kudo_py.api.instance import Instance
from kudo_py.controller.tenant.access import TenantAccess
from kudo_py.engine.spec.tenancy import Tenancy
from kudo_py.kube import ApiError, Client, Kind
from kudo_py.kube.kinds import CLUSTER_ROLE, SECRET

NAMESPACE = Kind("v1", "Namespace", "namespaces", namespaced=False)
# `authorize` makes no request, so the client needs no connection.
CONTROLLER = Client("kudo", None, None)
TENANCY = Tenancy(default_user="default-user", group="default-group")
CONFINED = replace(TENANCY, namespace="own")
AS_ACCOUNT = CONTROLLER.acting_as("system:serviceaccount:own:deployer")


def access(account="", tenancy=TENANCY):
    spec = {"serviceAccountName": account} if account else {}
    body = {"metadata": {"namespace": "own", "name": "db"}, "spec": spec}
    return TenantAccess(CONTROLLER, tenancy, Instance.model_validate(body))


def test_the_default_identity_has_its_group_in_the_instances_namespace():
    client, path = access().authorize(SECRET, "own", "key")
    assert client == CONTROLLER.acting_as("default-user", "default-group") != CONTROLLER
    assert path == "/api/v1/namespaces/own/secrets/key"


def test_the_default_identity_has_no_group_at_cluster_scope():
    client, path = access().authorize(CLUSTER_ROLE, "own", "admin")
    assert client == CONTROLLER.acting_as("default-user")
    assert path == "/apis/rbac.authorization.k8s.io/v1/clusterroles/admin"


@pytest.mark.parametrize(
    ("kind", "name", "has_group"),
    [(NAMESPACE, "own", True), (NAMESPACE, "other", False), (CLUSTER_ROLE, "own", False)],
)
def test_the_default_identity_reads_its_own_namespace_as_an_admin(kind, name, has_group):
    client, _ = access().authorize_reading(kind, "own", name)
    assert (client == CONTROLLER.acting_as("default-user", "default-group")) == has_group
    assert access().authorize(kind, "own", name)[0] == CONTROLLER.acting_as("default-user")


@pytest.mark.parametrize("kind", [SECRET, CLUSTER_ROLE], ids=lambda kind: kind.name)
def test_a_service_account_replaces_the_default_user_and_group(kind):
    assert access("deployer").authorize(kind, "own", "key")[0] == AS_ACCOUNT


def test_without_a_default_user_only_a_service_account_is_impersonated():
    assert access("", Tenancy()).authorize(SECRET, "own", "key")[0] is CONTROLLER
    assert access("deployer", Tenancy()).authorize(SECRET, "own", "key")[0] == AS_ACCOUNT


@pytest.mark.parametrize("tenancy", [TENANCY, Tenancy()], ids=["default user", "own rights"])
@pytest.mark.parametrize("namespace", ["other", ""], ids=["another", "all"])
def test_other_namespaces_are_forbidden_without_a_service_account(namespace, tenancy):
    with pytest.raises(ApiError, match="only with a service account") as raised:
        access("", tenancy).authorize(SECRET, namespace, "")
    assert raised.value.forbidden


def test_another_namespace_is_reached_as_the_account_of_the_instances_own():
    client, path = access("deployer").authorize(SECRET, "other", "key")
    assert (client, path) == (AS_ACCOUNT, "/api/v1/namespaces/other/secrets/key")


@pytest.mark.parametrize("account", ["", "deployer"])
def test_a_confined_controller_reaches_only_its_own_namespace(account):
    confined = access(account, CONFINED)
    assert confined.authorize(SECRET, "own", "key")[1] == "/api/v1/namespaces/own/secrets/key"
    with pytest.raises(ApiError, match='confined to namespace "own"') as raised:
        confined.authorize(SECRET, "other", "key")
    assert raised.value.forbidden


@pytest.mark.parametrize("text", [".", "..", "key/status", "../../other/secrets/key", "a%2Fb"])
def test_a_name_or_a_namespace_must_be_one_segment_of_the_path(text):
    for namespace, name in (("own", text), (text, "key")):
        with pytest.raises(ApiError, match="cannot be a name") as raised:
            access("deployer").authorize(SECRET, namespace, name)
        assert raised.value.invalid
