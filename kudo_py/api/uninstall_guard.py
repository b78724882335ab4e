"""The admission policy that keeps an uninstall of kudo-py from deleting applications.

It is in none of the manifests and lacks their label, so whatever deletes those leaves it.
"""

from kudo_py.api import well_known
from kudo_py.api.base import GROUP, Json
from kudo_py.api.crds import RESOURCES

NAME = "kudo-uninstall-guard"

_API_VERSION = "admissionregistration.k8s.io/v1"
_NAMESPACE = "kudo-system"
_OVERRIDE = (
    "If no controller runs and you mean to go on without one, remove this guard: "
    f"`kubectl delete validatingadmissionpolicy,validatingadmissionpolicybinding {NAME}`."
)
_INSTANCES_EXIST = (
    "Instances need this, and their applications would go with the CRDs. To remove everything on "
    "purpose, install the controller again if it has gone, delete the typed objects, run "
    f"`kubectl delete instances.{GROUP} --all -A`, and repeat this command. {_OVERRIDE}"
)
_TYPED_OBJECTS_EXIST = (
    "Objects of this kind exist. Delete them first, while the controller runs; with "
    f"--cascade=orphan their applications go on as Instances. {_OVERRIDE}"
)


def manifests() -> list[Json]:
    """Return the policy and its binding, with every default spelled out as the server stores it."""
    needed = [*(f"{each.PLURAL}.{GROUP}" for each in RESOURCES), _NAMESPACE]
    policy = {
        "failurePolicy": "Fail",
        "matchConstraints": {
            "matchPolicy": "Equivalent",
            "namespaceSelector": {},
            "objectSelector": {},
            "resourceRules": [
                _deletions_of("apiextensions.k8s.io", "customresourcedefinitions"),
                _deletions_of("", "namespaces"),
            ],
        },
        "validations": [
            # Not `resourceNames`: a request to delete a whole collection has no name.
            _rule(f"!(oldObject.metadata.name in {needed})", _INSTANCES_EXIST),
            # The same as kudo-kinds-in-use, which an uninstall takes away.
            _rule(
                "request.resource.resource == 'namespaces'"
                f" || !oldObject.metadata.?labels[?'{well_known.KIND_OF}'].hasValue()"
                f" || oldObject.metadata.?annotations[?'{well_known.IN_USE}']"
                ".orValue('') != 'true'",
                _TYPED_OBJECTS_EXIST,
            ),
        ],
    }
    binding = {"policyName": NAME, "validationActions": ["Deny"]}
    return [
        _manifest("ValidatingAdmissionPolicy", policy),
        _manifest("ValidatingAdmissionPolicyBinding", binding),
    ]


def _deletions_of(group: str, resource: str) -> Json:
    return {
        "apiGroups": [group],
        "apiVersions": ["*"],
        "resources": [resource],
        "operations": ["DELETE"],
        "scope": "*",
    }


def _rule(allowed_if: str, message: str) -> Json:
    return {"expression": allowed_if, "message": message, "reason": "Forbidden"}


def _manifest(kind: str, spec: Json) -> Json:
    return {"apiVersion": _API_VERSION, "kind": kind, "metadata": {"name": NAME}, "spec": spec}
