"""What `kudo uninstall` says of what it leaves undone."""

from textwrap import dedent

from kudo_py.api import well_known
from tests.support.manifests import claim, config_map, instance, operator_version, plan, workload

KEPT = f'{{{well_known.KEEP}: "true"}}'
GENERATED = [{"name": "password", "generate": True, "immutable": True}]


def test_all_that_is_kept_is_listed_and_nothing_else(kudo, space):
    maps = [f"map-{number:02}" for number in range(21)]
    templates = {
        "maps": "---\n".join(dedent(config_map(name, annotations=KEPT)) for name in maps),
        "scratch": claim("scratch", f'{{{well_known.KEEP}: "false"}}'),
    }
    spec = {"package": "app", "operatorVersion": "2", "instanceName": "child"}
    tasks = [{"name": "child", "kind": "KudoOperator", "spec": spec}]
    parent = operator_version(templates, {"deploy": plan([*templates, "child"])}, GENERATED, tasks)
    child = operator_version({"data": claim()}, parameters=GENERATED, version="2")
    space.apply(child, parent, instance())
    space.wait_ready()

    listed = kudo("uninstall --instance db")[-1].partition(": ")[2].split(", ")
    assert listed == [
        *(f"ConfigMap {name}" for name in maps),
        "PersistentVolumeClaim child",
        "Secret child-kudo-kept",
        "Secret db-kudo-kept",
    ]


def test_claims_in_another_namespace_are_listed_for_their_own_instance(kudo, cluster, space):
    other, account = cluster.space(), f"--serviceaccount={space.name}:installer"
    for each in (space, other):
        each.kubectl("create", "rolebinding", "installer", "--clusterrole=cluster-admin", account)
    claims = (
        "volumeClaimTemplates: [{metadata: {name: data}, spec: "
        "{accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]"
    )
    theirs = dedent(workload("StatefulSet", spec=claims))
    other.apply(operator_version({"set": theirs}), instance())
    other.wait_ready()

    def install(version, name):
        ours = dedent(workload("StatefulSet", name, spec=claims))
        ours = ours.replace("\nmetadata:\n", f"\nmetadata:\n  namespace: {other.name}\n")
        manifest = instance(version=version)
        manifest["spec"]["serviceAccountName"] = "installer"
        templates = {"set": ours} if name else {"map": config_map()}
        space.apply(operator_version(templates, version=version), manifest)
        space.wait_ready()

    install("1", "ours")
    expected = f"PersistentVolumeClaim {other.name}/data-ours-0"
    assert kudo("uninstall --instance db --wait")[-1].partition(": ")[2] == expected
    assert kudo("uninstall --instance db", "-n", other.name)[-1].endswith(
        ": PersistentVolumeClaim data-db-0"
    )
    install("1", "ours")
    install("2", "")  # The StatefulSet is pruned, and nothing in the status names its namespace.
    assert kudo("uninstall --instance db")[-1].partition(": ")[2] == expected


def test_a_cleanup_that_is_cut_short_is_reported(kudo, space):
    space.apply(operator_version(plans={"deploy": plan("done"), "cleanup": plan("never")}))
    space.apply(instance())
    space.wait_ready()
    uninstall = kudo.start("uninstall --instance db --wait")
    next(line for line in uninstall.stdout if "never finishes" in line)
    space.patch("Instance", "db", {"metadata": {"finalizers": None}})
    assert 'The "cleanup" plan did not complete' in uninstall.stderr.read()
