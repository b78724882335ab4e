"""Pruning, `kudo diff` and the controller's checks see through `imports`."""

import base64

from tests.support.cli import diff
from tests.support.manifests import config_map, instance, operator_version, plan, step

LIBRARY = """
    {% set is_wanted = params.extra %}
    {% macro has_rotated() %}{{ previous and previous.pw != params.pw }}{% endmacro %}
    {% macro token() %}{{ params.pw | reverse | b64encode }}{% endmacro %}
    """


def version(imports):
    steps = step("extra", when="lib.is_wanted"), step("once", when="lib.has_rotated()")
    return operator_version(
        {
            "_lib": LIBRARY,
            "app": config_map(value="{{ lib.token() }}"),
            "extra": config_map("extra"),
            "once": config_map("once"),
        },
        {"deploy": plan("app", *steps)},
        [
            {"name": "extra", "value-type": "boolean", "default": True},
            {"name": "pw", "secret": True},
        ],
        imports=imports,
    )


def test_only_the_macros_in_a_condition_decide_what_is_pruned(space, kudo):
    space.apply(version({"lib": "_lib.yaml"}), instance(pw="first-secret"))
    space.wait_ready()
    shown = diff(kudo, "--instance db -p pw=second-secret")
    assert "ConfigMap db" in shown
    for secret in (b"first-secret", b"second-secret"):
        assert base64.b64encode(secret[::-1]).decode() not in shown
    space.apply(instance(pw="second-secret"))
    space.wait_value("x", "once")
    space.wait_ready()
    space.apply(instance(pw="second-secret", extra=False))
    space.wait_gone("ConfigMap", "extra")
    space.wait_ready()
    assert space.value("once") == "x"


def test_a_raw_operator_version_gets_the_same_fault(space):
    space.apply(version({"lib": "_lib.j2"}), instance(pw="first-secret"))
    space.wait_stalled()
    space.wait_message('names the unknown template "_lib.j2". Did you mean "_lib.yaml"?')
