"""Keeping an Instance's own rights while the binding that gives them is replaced."""

from kudo_py.api.base import Json
from kudo_py.api.instance import Instance
from kudo_py.engine.base.trees import maps_in
from kudo_py.engine.objects.kinds import group_kind
from kudo_py.engine.replacement.policy import BINDINGS
from kudo_py.engine.spec.tenancy import account_user


def own_subjects(binding: Json, instance: Instance) -> list[Json]:
    """Return the subjects of a live binding that stand for the Instance's service account."""
    namespace, account = instance.metadata.namespace, instance.spec.service_account_name
    if group_kind(binding) not in BINDINGS or not account:
        return []
    groups = ("system:authenticated", "system:serviceaccounts")
    names = {
        ("User", account_user(namespace, account)),
        *(("Group", each) for each in (*groups, f"system:serviceaccounts:{namespace}")),
    }

    def is_own(subject: Json) -> bool:
        if subject["kind"] != "ServiceAccount":
            return (subject["kind"], subject["name"]) in names
        home = subject.get("namespace") or binding["metadata"].get("namespace")
        return (home, subject["name"]) == (namespace, account)

    return list(filter(is_own, maps_in(binding.get("subjects"))))
