"""The API server stores values that nest deeper than Python can read."""

import json

from tests.support.manifests import config_map, instance, operator_version, plan, plan_run

DEEP = "deep value"
REFUSAL = "nests more than 100 levels deep"


def test_such_a_value_is_refused_and_stops_nothing_else(cluster, space, tmp_path):
    def create(manifest, levels):
        text = json.dumps(manifest).replace(f'"{DEEP}"', "[" * levels + '"]"' + "]" * levels)
        (tmp_path / "deep.json").write_text(text)
        space.kubectl("create", "-f", tmp_path / "deep.json")

    rows = {"name": "rows", "value-type": "array"}
    plans = {"deploy": plan("a"), "check": plan("done", inputs=[rows])}
    space.apply(operator_version({"a": config_map()}, plans, [rows]))
    create(operator_version(parameters=[rows | {"default": DEEP}], version="2"), 1500)
    for levels in (101, 190, 900, 1500):
        create(instance(f"deep-{levels}", rows=DEEP), levels)
        space.wait_message(REFUSAL, f"deep-{levels}")
    create(instance(rows=DEEP), 100)
    space.wait_ready()

    with cluster.controller.down():
        create(plan_run("check", inputs={"rows": DEEP}), 1500)
        space.apply(instance("by-default", version="2"))
    assert REFUSAL in space.wait_plan_run().message
    space.wait_message(REFUSAL, "by-default")
    space.kubectl("delete", "planruns,instances,operatorversions", "--all")
