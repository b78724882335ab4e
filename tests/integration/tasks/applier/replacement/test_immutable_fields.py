"""A change that the server refuses replaces the object, or says what that would take."""

from base64 import b64decode

import pytest

from tests.integration.tasks.applier.replacement.helpers import (
    CLAIM,
    FAILS_AT_2,
    RBAC,
    REPLACE,
    SET,
    claim_template,
    held_in_deletion,
    install,
    package,
    refusal,
    rolled_back,
    stateful_set,
    uid,
    uids,
    update,
    with_account,
)
from tests.support.manifests import claim, config_map, instance, operator_version, resource

BINDING = f"{RBAC}/RoleBinding"
FROZEN = config_map(value="{{ params.v }}") + "immutable: true"


def manifest(kind, fields, metadata=""):
    api_version, _, kind = kind.rpartition("/")
    head = f"apiVersion: {api_version or 'v1'}\nkind: {kind}\n"
    return f"{head}metadata:\n  name: db\n  {metadata}\n{fields}"


def binding(before="view", after="edit", account="default"):
    role = f'{{{{ "{before}" if params.v == 1 else "{after}" }}}}'
    subjects = f"subjects: [{{kind: ServiceAccount, name: {account}}}]"
    reference = (
        f'roleRef: {{apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "{role}"}}'
    )
    return manifest(BINDING, f"{reference}\n{subjects}")


def deployment(metadata=""):
    labels = '{app: "v{{ params.v }}"}'
    pods = f"{{metadata: {{labels: {labels}}}, spec: {{containers: [{{name: c, image: app}}]}} }}"
    spec = f"spec: {{selector: {{matchLabels: {labels}}}, template: {pods}}}"
    return manifest("apps/v1/Deployment", spec, metadata)


def test_what_holds_no_state_is_replaced_and_a_preview_shows_it(kudo, space):
    secret = manifest("Secret", 'immutable: true\nstringData: {key: "hush{{ params.v }}"}')
    install(space, binding(), FROZEN, secret)
    before = uid(space, BINDING)
    preview = "".join(kudo.run("diff --instance db -p v=2", code=1))
    for kind in ("RoleBinding", "ConfigMap", "Secret"):
        assert f"replace: {kind} db" in preview
    assert "+  name: edit" in preview
    assert "aHVzaD" not in preview
    assert uid(space, BINDING) == before

    status = update(space)
    assert space.get(BINDING)["roleRef"]["name"] == "edit"
    assert (space.value(), space.get("Secret")["data"]) == ("2", {"key": "aHVzaDI="})
    assert not any(entry.replacement for entry in status.inventory)
    space.wait_event("Replaced", "Replaced RoleBinding db, since roleRef is immutable.")


@pytest.mark.parametrize(
    ("kind", "template", "field", "cost"),
    [
        ("Deployment", deployment, "spec.selector", "all its pods stop"),
        (
            "Service",
            lambda metadata: manifest(
                "Service",
                "spec:\n  ports: [{port: 80}]\n  clusterIP: "
                '{{ "None" if params.v == 2 else "127.96.0.77" }}',
                metadata,
            ),
            "spec.clusterIPs[0]",
            "traffic is interrupted",
        ),
        (
            "Service",
            lambda metadata: manifest(
                "Service",
                "spec:\n  ports: [{port: 80}]\n  {% if params.v == 1 %}clusterIP: None{% endif %}",
                metadata,
            ),
            "spec.clusterIP",
            "a new cluster IP",
        ),
        (
            "Secret",
            lambda metadata: manifest("Secret", "type: example.com/v{{ params.v }}", metadata),
            "type",
            "keys that others have added",
        ),
        (
            SET,
            lambda metadata: stateful_set(
                claim_template(size="1Gi"), spec="serviceName: s{{ params.v }}", metadata=metadata
            ),
            "spec.serviceName",
            "its claims stay",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) and value[0].isupper() else "",
)
def test_anything_else_is_replaced_only_with_the_annotation(space, kind, template, field, cost):
    install(space, template(""))
    before, message = uid(space, kind), refusal(space)
    for text in (f"{field} is immutable", 'kudo.dev/replace: "true"', cost):
        assert text in message
    assert uid(space, kind) == before
    space.apply(package(template(REPLACE)))
    space.wait_for(kind, "db", lambda got: got["metadata"]["uid"] != before)
    space.wait_ready()


def test_a_custom_resource_is_replaced_whatever_its_rule_says_unless_it_owns_a_claim(space):
    group = f"{space.name}.example.com"
    rule = {"rule": "self == oldSelf", "message": "once and for all"}
    spec = {"type": "object", "properties": {"n": {"type": "integer"}}}
    schema = {"type": "object", "properties": {"spec": spec | {"x-kubernetes-validations": [rule]}}}
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}
    names = {"kind": "Thing", "plural": "things"}
    definition = {"group": group, "scope": "Namespaced", "names": names, "versions": [version]}
    crd = "CustomResourceDefinition"
    space.apply(resource(crd, f"things.{group}", "apiextensions.k8s.io/v1", spec=definition))
    space.wait_for(crd, f"things.{group}", lambda got: got["status"]["acceptedNames"]["kind"])
    kind = f"{group}/v1/Thing"
    install(space, manifest(kind, 'spec: {"n": {{ params.v }} }', REPLACE))
    update(space)
    assert space.get(kind)["spec"] == {"n": 2}

    owner = {"apiVersion": f"{group}/v1", "kind": "Thing", "name": "db", "uid": uid(space, kind)}
    space.apply(claim("data"))
    space.patch(CLAIM, "data", {"metadata": {"ownerReferences": [owner]}})
    message = refusal(space, 3)
    assert "once and for all" in message
    assert "PersistentVolumeClaim data would be deleted with it" in message
    assert uid(space, kind) == owner["uid"]


@pytest.mark.parametrize(
    ("kind", "template", "advice"),
    [
        (
            CLAIM,
            claim(
                annotations='{kudo.dev/replace: "true", kudo.dev/keep: "false"}',
                spec='volumeMode: {{ "Block" if params.v == 2 else "Filesystem" }}',
            ),
            "A claim is never replaced",
        ),
        ("ConfigMap", FROZEN.replace("{}", '{kudo.dev/keep: "true"}'), "It is kept"),
        ("ConfigMap", FROZEN.replace("{}", '{kudo.dev/replace: "false"}'), "annotate it with"),
        (
            "ConfigMap",
            FROZEN.replace("value:", '{{ "a" if params.v == 1 else "a/b" }}:'),
            "a valid config key",
        ),
    ],
    ids=["claim", "kept", "opted out", "invalid successor"],
)
def test_these_are_never_deleted(space, kind, template, advice):
    install(space, template)
    before = uid(space, kind)
    assert advice in refusal(space)
    assert uid(space, kind) == before


def test_a_stateful_set_that_would_delete_its_claims_is_replaced_without_them(kudo, space):
    policy = "persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}"
    data = claim_template(size="1Gi")
    install(space, stateful_set(data, spec=policy, metadata=REPLACE, app="v{{ params.v }}"))
    space.wait_for(CLAIM, "data-db-0", lambda got: got["metadata"].get("ownerReferences"))
    claims = uids(space, CLAIM)
    preview = "".join(kudo.run("diff --instance db -p v=2", code=1))
    assert "replace: StatefulSet db" in preview
    assert "Pods that would restart: db-0" in preview
    update(space)
    assert space.get("Pod", "db-0")["metadata"]["labels"]["app"] == "v2"
    assert uids(space, CLAIM) == claims
    assert "deletionTimestamp" not in space.get(CLAIM, "data-db-0")["metadata"]


def test_a_binding_that_gives_the_instance_its_rights_is_replaced_only_within_them(space):
    role = "rules: [{apiGroups: ['', rbac.authorization.k8s.io], resources: ['*'], verbs: ['*']}]"
    names = [f"{space.name}-{each}" for each in "ab"]
    for name in names:
        space.apply(manifest(f"{RBAC}/ClusterRole", role).replace("db", name))
    space.apply(resource("ServiceAccount", "tenant", "v1"))
    own = binding(*names, account="tenant")
    adoptable = own.replace("db\n", 'db\n  annotations: {kudo.dev/adopt: "true"}')
    space.apply(adoptable.replace(own.split('name: "')[1].split('"}')[0], names[0]))
    space.apply(package(own), with_account(instance(v=1), "tenant"))
    space.wait_ready()
    space.apply(with_account(instance(v=2), "tenant"))
    status = space.wait_ready()
    assert [each["roleRef"]["name"] for each in space.list(BINDING)] == [names[1]]
    assert [entry.name for entry in status.inventory] == ["db"]


def test_a_binding_stays_if_its_successor_would_escalate(space):
    rules = "rules: [{apiGroups: [rbac.authorization.k8s.io], resources: [rolebindings], verbs: "
    names = [f"{space.name}-{each}" for each in ("writer", "other")]
    for name, verbs in zip(names, ("[get, create, patch, delete]", "[list]"), strict=True):
        space.apply(manifest(f"{RBAC}/ClusterRole", f"{rules}{verbs}}}]").replace("db", name))
    space.apply(resource("ServiceAccount", "tenant", "v1"))
    account = f"--serviceaccount={space.name}:tenant"
    space.kubectl("create", "rolebinding", "tenant", f"--clusterrole={names[0]}", account)
    space.apply(package(binding(*names)), with_account(instance(v=1), "tenant"))
    space.wait_ready()
    before = uid(space, BINDING)
    space.apply(with_account(instance(v=2), "tenant"))
    space.wait_message("permissions not currently held")
    assert uid(space, BINDING) == before


def test_a_service_stays_if_its_successor_cannot_have_its_address(space):
    address = '{{ {1: "None", 2: "127.96.0.1", 3: "127.96.0.79"}[params.v] }}'
    spec = f"spec:\n  ports: [{{port: 80}}]\n  clusterIP: {address}"
    install(space, manifest("Service", spec, REPLACE))
    before = uids(space, "Service")
    assert "already allocated" in refusal(space)
    assert uids(space, "Service") == before
    update(space, 3)
    assert [each["spec"]["clusterIP"] for each in space.list("Service")] == ["127.96.0.79"]


def test_a_full_quota_does_not_keep_an_object_from_being_replaced(space):
    install(space, FROZEN)
    space.wait_for("ConfigMap", "kube-root-ca.crt")
    space.apply(resource("ResourceQuota", "few", "v1", spec={"hard": {"configmaps": "2"}}))
    space.wait_for("ResourceQuota", "few", lambda got: got["status"].get("used"))
    space.apply(instance(v=2))
    space.wait_value("2")


def test_a_secret_with_a_generated_value_is_finished_after_a_crash_and_a_cancel(cluster, space):
    secret = manifest(
        "Secret", 'immutable: true\nstringData: {a: "{{ params.v }}{{ params.key }}"}'
    )
    declared = [{"name": "v"}, {"name": "key", "generate": True}]
    space.apply(operator_version({"s": secret}, parameters=declared), instance(v="1"))
    space.wait_ready()
    before = space.get("Secret")
    with held_in_deletion(space, "Secret") as release:
        space.apply(instance(v="2"))
        status = space.wait_message("Secret db is being replaced")
        with cluster.controller.down():
            release()
            space.annotate("Instance", "db", "kudo.dev/cancel", status.run.uid)
    after = space.wait_for("Secret", "db", lambda got: got["data"] != before["data"])
    assert b64decode(after["data"]["a"]) == b"2" + b64decode(before["data"]["a"])[1:]


def test_repair_replaces_what_a_hand_edit_has_frozen(space):
    install(space, config_map())
    space.patch("ConfigMap", "db", {"immutable": True, "data": {"value": "edited"}})
    assert "immutable" not in space.wait_value("x")


def test_a_rollback_replaces_what_the_failed_plan_did(space):
    annotated = 'annotations: {{ {"kudo.dev/replace": "true"} if params.v == 2 else {} }}'
    install(space, FROZEN, deployment(annotated), FAILS_AT_2, rollback=True)
    rolled_back(space)
    assert space.value() == "1"
    assert space.get("Deployment")["spec"]["selector"] == {"matchLabels": {"app": "v1"}}
    space.wait_event("Replaced", "Deployment db")
