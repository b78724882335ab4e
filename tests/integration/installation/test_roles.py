"""Who may do what after `kubectl apply -k deploy/`, as the API server judges it."""

import pytest

from tests.support.manifests import resource

CONTROLLER = {"user": "system:serviceaccount:kudo-system:kudo-controller"}
TENANT = {"user": "system:serviceaccount:kudo-system:kudo-tenant"}
TENANT_IN_A_NAMESPACE = TENANT | {"groups": ["kudo.dev:tenants"]}
ADMIN, EDITOR, VIEWER = ({"user": role} for role in ("admin", "edit", "view"))


@pytest.fixture(scope="module")
def may(kubectl):
    kubectl("apply -k deploy/")
    for role in ("admin", "edit", "view"):
        kubectl(f"create rolebinding {role} --clusterrole {role} --user {role}")
    ours = '{.rules[?(@.apiGroups[0]=="kudo.dev")]}'
    finalizers = '{.rules[?(@.resources[0]=="instances/finalizers")]}'
    kubectl("wait clusterrole/view clusterrole/edit", f"--for=jsonpath={ours}")
    kubectl("wait clusterrole/admin", f"--for=jsonpath={finalizers}")

    def ask(who, request, namespace="default", name=""):
        verb, what = request.split()
        kind, _, subresource = what.partition("/")
        plural, _, group = kind.partition(".")
        attributes = {"verb": verb, "group": group, "resource": plural, "subresource": subresource}
        spec = who | {"resourceAttributes": attributes | {"namespace": namespace, "name": name}}
        review = resource("SubjectAccessReview", "", "authorization.k8s.io/v1", spec=spec)
        return (
            kubectl.create(review, flags="--validate=false -o jsonpath={.status.allowed}") == "true"
        )

    return ask


@pytest.mark.parametrize(
    ("request_", "allowed"),
    [
        ("list instances.kudo.dev", [ADMIN, EDITOR, VIEWER]),
        ("create instances.kudo.dev", [ADMIN]),
        ("patch operatorversions.kudo.dev", [ADMIN]),
        ("update instances.kudo.dev/finalizers", [ADMIN]),
        ("list postgreses.operators.kudo.dev", [ADMIN, EDITOR, VIEWER]),
        ("create postgreses.operators.kudo.dev", [ADMIN]),
        ("patch postgreses.operators.kudo.dev/scale", [ADMIN]),
        ("patch operatorversions.kudo.dev/status", []),
        ("update instances.kudo.dev/status", []),
        ("patch instances.kudo.dev/status", []),
    ],
)
def test_the_standard_roles(may, request_, allowed):
    assert [who for who in (ADMIN, EDITOR, VIEWER) if may(who, request_)] == allowed


def test_the_controller_cannot_write_workloads_or_roles_as_itself(may):
    assert may(CONTROLLER, "patch instances.kudo.dev/status")
    assert not may(CONTROLLER, "create pods")
    assert not may(CONTROLLER, "delete customresourcedefinitions.apiextensions.k8s.io", "")
    assert not may(CONTROLLER, "create clusterrolebindings.rbac.authorization.k8s.io", "")
    for verb in ("create", "patch", "delete"):
        request = f"{verb} validatingadmissionpolicies.admissionregistration.k8s.io"
        assert may(CONTROLLER, request, "", "kudo-uninstall-guard")
        assert not any(may(CONTROLLER, request, "", name) for name in ("", "kudo-own-crds"))
    assert may(CONTROLLER, "impersonate groups", "", "kudo.dev:tenants")
    assert not may(CONTROLLER, "impersonate groups", "", "system:masters")


def test_the_default_identity_has_rights_only_through_its_group(may):
    assert may(TENANT_IN_A_NAMESPACE, "create statefulsets.apps")
    assert not may(TENANT, "create statefulsets.apps")


def test_the_add_on_gives_it_everything_until_it_is_deleted(may, kubectl):
    request = "create clusterroles.rbac.authorization.k8s.io"
    overrides = "configmap kudo-controller-overrides -n kudo-system"
    kubectl(f"create {overrides} --from-literal SHARED_NAMESPACES=mine")
    kubectl("apply -k deploy/kudo-compatible")
    assert may(TENANT, request, "")

    kubectl("apply -k deploy/")  # An upgrade must not undo it.
    pod = kubectl.get("deployment/kudo-controller -n kudo-system")["spec"]["template"]["spec"]
    names = [source["configMapRef"]["name"] for source in pod["containers"][0]["envFrom"]]
    assert [
        kubectl.get(f"configmap/{name} -n kudo-system")["data"]["SHARED_NAMESPACES"]
        for name in names
    ] == ["kudo-system", "mine", "*"]

    kubectl("delete -k deploy/kudo-compatible")
    assert not may(TENANT, request, "")
    assert kubectl.get(overrides)["data"] == {"SHARED_NAMESPACES": "mine"}


def test_anyone_may_read_the_shared_versions_and_nothing_else_there(may):
    anyone = {"user": "ada", "groups": ["system:authenticated"]}
    assert may(anyone, "list operatorversions.kudo.dev", "kudo-system")
    assert may(anyone, "list operators.kudo.dev", "kudo-system")
    assert not may(anyone, "patch operatorversions.kudo.dev", "kudo-system")
    assert not may(anyone, "get instances.kudo.dev", "kudo-system")
    assert not may(anyone, "get operatorversions.kudo.dev", "default")
