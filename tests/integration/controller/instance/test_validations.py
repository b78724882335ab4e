"""A spec that breaks a package's `validations` is invalid, with or without a webhook."""

from tests.support.manifests import config_map, instance, operator_version, plan, plan_run

RULES = [
    {"ok": "params.size is odd", "message": "A size of {{ params.size }} has no majority."},
    {"ok": "params.pw | length > 8", "message": "The password {{ params.pw }} is too short."},
]
KEEP = '{kudo.dev/keep: "true"}'
VERSION = operator_version(
    {
        "app": config_map(value="{{ params.size }}"),
        "copy": config_map("{{ plan }}", "{{ params.size }}", KEEP),
    },
    {"deploy": plan("app"), "backup": plan("copy"), "cleanup": plan("copy")},
    [{"name": "size", "value-type": "integer", "default": 3}, {"name": "pw", "generate": True}],
    validations=RULES,
)


def test_other_plans_go_on_at_the_installed_revision(space, kudo):
    space.apply(VERSION, instance())
    space.wait_ready()
    for command in ("update", "update --dry-run"):
        assert "A size of 4 has no majority." in kudo.error(f"{command} --instance db -p size=4")
    space.apply(instance(size=4, pw="hunter2"))
    space.wait_stalled()
    stalled = space.status().condition("Stalled")
    assert (stalled.reason, stalled.message) == (
        "InvalidSpec",
        "A size of 4 has no majority. The password (hidden) is too short.",
    )
    space.apply(plan_run("backup"))
    space.wait_plan_run()
    assert (space.value(), space.value("backup")) == ("3", "3")
    space.apply(instance(size=5))
    space.wait_value("5")
    space.wait_ready()
    space.apply(instance(size=6))
    space.wait_stalled()
    space.delete()
    space.wait_gone()
    assert space.value("cleanup") == "5"
