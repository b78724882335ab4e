from tests.support.manifests import instance, operator_version, plan

MAIN = """
load("lib.star", "config_map")

def main(ctx):
    return config_map(ctx.name, str(ctx.params.replicas + int(ctx.params.pin)))
"""
LIB = """
def config_map(name, value):
    metadata = {"name": name}
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"value": value}}
"""


def test_a_starlark_package_is_applied_and_repaired_and_its_errors_keep_secrets(space):
    parameters = [{"name": "replicas", "value-type": "integer"}, {"name": "pin", "secret": True}]
    task = {"name": "config", "kind": "Apply", "spec": {"resources": ["main.star"]}}
    version = operator_version({}, {"deploy": plan("config")}, parameters, [task], engine=None)
    version["spec"]["templates"] = {"main.star": MAIN, "lib.star": LIB}
    space.apply(version, instance(replicas=2, pin="1000"))
    space.wait_ready()
    assert space.value() == "1002"

    space.delete("ConfigMap", "db")
    space.wait_value("1002")

    space.apply(instance(replicas=2, pin="open-sesame"))
    space.wait_message("Template main.star, line 5: Cannot parse `[redacted]` as an integer")
