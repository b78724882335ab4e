"""What `kudo uninstall` says of what it leaves undone."""

from textwrap import dedent

from kudo_py.api import marks
from tests.support.manifests import claim, config_map, instance, operator_version, plan

KEPT = f'{{{marks.KEEP}: "true"}}'
GENERATED = [{"name": "password", "generate": True, "immutable": True}]


def test_all_that_is_kept_is_listed_and_nothing_else(kudo, space):
    maps = [f"map-{number:02}" for number in range(21)]
    templates = {
        "maps": "---\n".join(dedent(config_map(name, annotations=KEPT)) for name in maps),
        "scratch": claim("scratch", f'{{{marks.KEEP}: "false"}}'),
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


def test_a_cleanup_that_is_cut_short_is_reported(kudo, space):
    space.apply(operator_version(plans={"deploy": plan("done"), "cleanup": plan("never")}))
    space.apply(instance())
    space.wait_ready()
    uninstall = kudo.start("uninstall --instance db --wait")
    next(line for line in uninstall.stdout if "never finishes" in line)
    space.patch("Instance", "db", {"metadata": {"finalizers": None}})
    assert 'The "cleanup" plan did not complete' in uninstall.stderr.read()
