"""Keeps nodes from pulling. An image with no tag is pulled every time, and there is no route."""

from kudo_py.kube import Client, Kind

_VERSION = "admissionregistration.k8s.io/v1beta1"
_NAME = "use-the-nodes-images"
_PODS = {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"], "operations": ["CREATE"]}

API_SERVER_FLAGS = {
    "feature-gates": "MutatingAdmissionPolicy=true",
    "runtime-config": f"{_VERSION}=true",
}


async def prefer_present_images(client: Client) -> None:
    policy = {
        "matchConstraints": {"resourceRules": [_PODS]},
        "reinvocationPolicy": "Never",
        "mutations": [_mutation("containers"), _mutation("initContainers")],
    }
    for name, plural, spec in (
        ("MutatingAdmissionPolicy", "mutatingadmissionpolicies", policy),
        (
            "MutatingAdmissionPolicyBinding",
            "mutatingadmissionpolicybindings",
            {"policyName": _NAME},
        ),
    ):
        collection = Kind(_VERSION, name, plural, namespaced=False).path()
        await client.create(collection, {"metadata": {"name": _NAME}, "spec": spec})


def _mutation(field: str) -> dict[str, object]:
    expression = f"""
        object.spec.?{field}.orValue([]).transformList(n, each, each.imagePullPolicy == "Always",
          JSONPatch{{
            op: "replace",
            path: "/spec/{field}/" + string(n) + "/imagePullPolicy",
            value: "IfNotPresent"
          }})
        """
    return {"patchType": "JSONPatch", "jsonPatch": {"expression": expression}}
